#include "engine/routing/buffer_pool.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace railyard::engine {

ry_segment BufferPool::take() {
    most_in_use_ = std::max(most_in_use_, ++in_use_);
    was_used_ = true;
    if (size_.is_zero()) return {};
    const ry_segment buffer = ready_.back();
    ready_.pop_back();
    return buffer;
}

void BufferPool::give_back(const ry_segment& buffer) {
    --in_use_;
    if (!size_.is_zero()) ready_.push_back(buffer);
}

Result<void> BufferPool::grow() {
    // Not zeroed, so that a page costs nothing until a message reaches it.
    std::unique_ptr<Pages> pages{new (std::nothrow) Pages};
    if (pages == nullptr) return Error{Errc::no_resources, "the process is out of memory"};
    const std::span<std::byte> bytes = pages->bytes;
    Slab& slab = slabs_.emplace_back(Slab{std::move(pages)});
    const auto id = regions_.add(bytes);
    if (id) {
        slab.region = regions_.use(*id, bytes);
        regions_.release(*id);
    }
    for (std::size_t at = 0; at < bytes.size(); at += size_.count())
        ready_.push_back({&bytes[at], size_.count(), slab.region});
    return id ? Result<void>{} : id.error();
}

void BufferPool::release_if_unused() {
    if (std::exchange(was_used_, in_use_ > 0)) return;
    for (const Slab& slab : slabs_) {
        if (slab.region != nullptr) regions_.release(*slab.region);
    }
    regions_.sweep();
    slabs_.clear();
    ready_.clear();
}

}  // namespace railyard::engine
