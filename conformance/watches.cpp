#include "conformance/watches.hpp"

#include <sys/stat.h>

namespace railyard::conformance {

void Watches::change(int descriptor, std::uint32_t events, ry_watcher* watcher) {
    struct stat file{};
    const bool is_open = ::fstat(descriptor, &file) == 0;
    if (const auto old = watches_.find(descriptor); old != watches_.end()) {
        record_.require(is_open && old->second.inode == file.st_ino, Rule::watch,
                        "descriptor {} was closed while it was watched", descriptor);
        watches_.erase(old);
    }
    if (events == 0) return;
    record_.require(is_open, Rule::watch, "it asked to watch descriptor {}, which is not open", descriptor);
    record_.require(watcher != nullptr && watcher->ready != nullptr, Rule::watch,
                    "it asked to watch descriptor {} with no watcher", descriptor);
    watches_[descriptor] = {events, watcher, file.st_ino};
}

std::vector<pollfd> Watches::ready() const {
    std::vector<pollfd> polled;
    polled.reserve(watches_.size());
    for (const auto& [descriptor, watch] : watches_) {
        const int in = (watch.events & RY_READABLE) != 0 ? POLLIN : 0;
        const int out = (watch.events & RY_WRITABLE) != 0 ? POLLOUT : 0;
        polled.push_back({descriptor, static_cast<short>(in | out), 0});
    }
    ::poll(polled.data(), polled.size(), 0);
    std::erase_if(polled, [](const pollfd& one) { return one.revents == 0; });
    for (const pollfd& one : polled) {
        record_.require((one.revents & POLLNVAL) == 0, Rule::watch,
                        "descriptor {} was closed while it was watched", one.fd);
    }
    return polled;
}

void Watches::tell_watchers() const {
    for (const pollfd& one : ready()) {
        std::uint32_t events = 0;
        if ((one.revents & (POLLIN | POLLERR | POLLHUP)) != 0) events |= RY_READABLE;
        if ((one.revents & (POLLOUT | POLLERR | POLLHUP)) != 0) events |= RY_WRITABLE;
        ry_watcher* watcher = watches_.at(one.fd).watcher;
        watcher->ready(watcher, events);
    }
}

void Watches::require_none(const char* after) const {
    record_.require(watches_.empty(), Rule::watch, "{} descriptors are still watched after {}",
                    watches_.size(), after);
}

}  // namespace railyard::conformance
