#include "tests/support/allocations.hpp"

#include <cstdlib>
#include <new>

namespace railyard::test {
namespace {

thread_local std::int64_t* allocations_left = nullptr;
thread_local Shortage current_shortage = Shortage::brief;

void* allocate(std::size_t size) {
    if (allocations_left == nullptr) return std::malloc(size);
    const std::int64_t left = (*allocations_left)--;
    const bool fails = current_shortage == Shortage::lasting ? left <= 0 : left == 0;
    return fails ? nullptr : std::malloc(size);
}

}  // namespace

FailingAllocation::FailingAllocation(std::int64_t& left, Shortage shortage) {
    allocations_left = &left;
    current_shortage = shortage;
}

FailingAllocation::~FailingAllocation() { allocations_left = nullptr; }

}  // namespace railyard::test

void* operator new(std::size_t size) {
    void* const memory = railyard::test::allocate(size);
    if (memory == nullptr) throw std::bad_alloc{};
    return memory;
}

// A sanitizer has its own of these, which would not match.
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
    return railyard::test::allocate(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
