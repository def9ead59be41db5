#include "cli/systemd.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>

#include "platform/descriptor.hpp"
#include "railyard/units.hpp"

namespace railyard::cli {
namespace {

void notify_manager(const std::string& message) {
    const char* named = std::getenv("NOTIFY_SOCKET");
    const std::string_view name = named != nullptr ? named : "";
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    if (name.empty() || name.size() >= sizeof address.sun_path) return;
    name.copy(address.sun_path, name.size());
    if (name.front() == '@') address.sun_path[0] = '\0';
    const platform::Descriptor socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
    ::sendto(socket.get(), message.data(), message.size(), MSG_NOSIGNAL,
             reinterpret_cast<const sockaddr*>(&address),
             static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size()));
}

}  // namespace

void notify_ready() { notify_manager("READY=1"); }

void notify_reloading() {
    notify_manager(fmt::format("RELOADING=1\nMONOTONIC_USEC={}",
                               std::chrono::steady_clock::now().time_since_epoch() / 1us));
}

void notify_stopping() { notify_manager("STOPPING=1"); }

}  // namespace railyard::cli
