#include "services/support/pages.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include "platform/descriptor.hpp"

namespace railyard::support {

Result<Pages> Pages::map(Bytes size) {
    if (size.is_zero()) return Pages{nullptr, 0};
    void* start = mmap(nullptr, size.count(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        const int cause = errno;
        return platform::system_error(fmt::format("cannot map {} bytes of memory", size.count()), cause);
    }
    return Pages{static_cast<std::byte*>(start), size.count()};
}

void Pages::Unmap::operator()(std::byte* start) const noexcept { munmap(start, size); }

}  // namespace railyard::support
