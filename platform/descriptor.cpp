#include "platform/descriptor.hpp"

#include <unistd.h>

#include <string>
#include <system_error>

namespace railyard::platform {
namespace {

Errc code_of(int error_number) {
    switch (error_number) {
        case EACCES:
        case EPERM: return Errc::not_permitted;
        case EADDRINUSE: return Errc::address_in_use;
        case EMFILE:
        case ENFILE:
        case ENOBUFS:
        case ENOMEM:
        case ENOSPC: return Errc::no_resources;
        case ETIMEDOUT: return Errc::timed_out;
        default: return Errc::system;
    }
}

}  // namespace

void Descriptor::reset(int number) noexcept {
    const int old = std::exchange(number_, number);
    if (old < 0) return;
    const int saved = errno;
    ::close(old);
    errno = saved;
}

Error system_error(std::string_view doing, int error_number) {
    return {code_of(error_number), std::string{doing} + ": " + std::generic_category().message(error_number),
            error_number == EMFILE ? "raise the limit on open files (ulimit -n)" : ""};
}

}  // namespace railyard::platform
