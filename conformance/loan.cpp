#include "conformance/loan.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "platform/descriptor.hpp"
#include "wire/buffer.hpp"

namespace railyard::conformance {
namespace {

constexpr std::size_t arena_size = std::size_t{512} << 20U;
constexpr std::size_t guard_size = 61;

bool is_all(std::span<const std::uint8_t> bytes, std::uint8_t value) {
    return bytes.front() == value && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

}  // namespace

Arena::Arena(Record& record)
    : record_{record},
      base_{static_cast<std::uint8_t*>(
          ::mmap(nullptr, arena_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))} {
    if (base_ == MAP_FAILED) record.refuse(platform::system_error("cannot map memory for messages"));
    record.arena_begin = reinterpret_cast<std::uintptr_t>(base_);
    record.arena_end = record.arena_begin + arena_size;
}

Arena::~Arena() {
    record_.arena_begin = record_.arena_end = 0;
    ::munmap(base_, arena_size);
}

std::span<std::uint8_t> Arena::take(std::size_t size) {
    const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    size = (size + page - 1) / page * page;
    if (used_ + size > arena_size) record_.refuse({Errc::no_resources, "the step ran out of memory"});
    const std::span pages{base_ + std::exchange(used_, used_ + size), size};
    protect(pages, PROT_READ | PROT_WRITE);
    return pages;
}

void Arena::protect(std::span<std::uint8_t> pages, int access) const {
    if (::mprotect(pages.data(), pages.size(), access) != 0) {
        record_.refuse(platform::system_error("cannot protect a message's memory"));
    }
}

Loan::Loan(Arena& arena, const Shape& shape) : arena_{arena} {
    const std::size_t total = shape.offset + shape.length + shape.spare;
    const std::size_t piece = shape.piece != 0 ? shape.piece : std::max<std::size_t>(total, 1);
    const std::size_t count = (total + piece - 1) / piece;
    const std::size_t head = sizeof(ry_msg) + count * sizeof(ry_segment);
    pages_ = arena.take(head + total + (count + 1) * guard_size);
    data_ = pages_.subspan(head);
    std::memset(data_.data(), blank, data_.size());

    std::uint8_t* at = data_.data() + total + (count + 1) * guard_size;
    for (std::size_t done = 0; done < total; done += piece) {
        const std::size_t length = std::min(piece, total - done);
        at -= guard_size + length;
        segments_.push_back({at, length, nullptr});
    }
    assign_regions(shape.registered);
    buffer_ = wire::window(segments_.data(), shape.offset, shape.length);

    auto* shown = reinterpret_cast<ry_segment*>(pages_.data() + sizeof(ry_msg));
    std::ranges::copy(segments_, shown);
    msg()->buffer = wire::window(shown, shape.offset, shape.length);
    std::memset(msg()->scratch, blank, sizeof msg()->scratch);  // Nobody promises that it is zero.
}

/// `partly` gives each half of the segments a region, and leaves every third segment out.
void Loan::assign_regions(Registered registered) {
    if (registered == Registered::no) return;
    const bool is_partly = registered == Registered::partly;
    const std::size_t group = is_partly ? (segments_.size() + 1) / 2 : segments_.size();
    for (std::size_t first = 0; first < segments_.size(); first += group) {
        const auto members = std::span{segments_}.subspan(first, std::min(group, segments_.size() - first));
        auto* begin = static_cast<std::uint8_t*>(members.back().base) - guard_size / 2;
        auto* end =
            static_cast<std::uint8_t*>(members.front().base) + members.front().length + guard_size / 2;
        ry_region& region = regions_.at(region_count_++);
        region = {sizeof region, 0, RY_MEMORY_HOST, begin, static_cast<std::uint64_t>(end - begin)};
        for (std::size_t i = 0; i < members.size(); ++i) {
            if (!is_partly || i % 3 != 1) members[i].region = &region;
        }
    }
}

void Loan::fill(std::span<const std::uint8_t> bytes) { wire::scatter(buffer_, bytes.data()); }

Loan::Contents Loan::seal() {
    Contents contents{std::vector<std::uint8_t>(length())};
    wire::gather(buffer_, contents.bytes.data());
    wire::for_each_piece(buffer_, [](std::uint8_t* piece, std::size_t size, const ry_segment&) {
        std::memset(piece, blank, size);
    });
    contents.are_guards_whole = is_all(data_, blank);
    std::memset(pages_.data(), poison, pages_.size());
    arena_.protect(pages_, PROT_NONE);
    is_sealed_ = true;
    is_held = false;
    return contents;
}

bool Loan::unseal() {
    if (!std::exchange(is_sealed_, false)) return true;
    arena_.protect(pages_, PROT_READ);
    return is_all(pages_, poison);
}

}  // namespace railyard::conformance
