// The public face of an endpoint: it checks the user's arguments, and passes them on.
#include "railyard/endpoint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "engine/runtime/runtime.hpp"

namespace railyard {
namespace {

Error invalid(std::string cause, std::string cure) {
    return {Errc::invalid_argument, std::move(cause), std::move(cure)};
}

/// Any one message's part of the buffer must be something that a driver can take.
template <typename Byte>
bool is_too_fragmented(const BasicBuffer<Byte>& buffer) {
    constexpr std::size_t inner = RY_MAX_SEGMENTS - 1;
    std::size_t count = 0;
    buffer.for_each_segment([&](const auto&) { ++count; });
    if (count <= RY_MAX_SEGMENTS) return false;

    // One segment too many is touched if a message can reach across `inner` whole ones and a byte each side.
    std::vector<std::uint64_t> starts{0};
    buffer.for_each_segment(
        [&](const auto& segment) { starts.push_back(starts.back() + segment.bytes.size()); });
    for (std::size_t first = 1; first + inner < count; ++first) {
        if (starts[first + inner] - starts[first] + 2 <= RY_MTU_BYTES) return true;
    }
    return false;
}

template <typename Byte>
std::optional<Error> fault_in(Portal portal, const BasicBuffer<Byte>& buffer,
                              std::optional<Duration> timeout = {}) {
    const auto number = static_cast<unsigned>(portal);
    if (number == 0 || number >= wire::portal_count) {
        return invalid(fmt::format("there is no portal {} for users", number),
                       "set `portal` to one of 1 to 63");
    }
    if (is_too_fragmented(buffer)) {
        return invalid(fmt::format("the buffer has more than {} segments within 1 MiB", RY_MAX_SEGMENTS),
                       "copy the small segments together");
    }
    if (timeout && *timeout < Duration::zero())
        return invalid("the timeout is negative", "give the time from now");
    return std::nullopt;
}

}  // namespace

Endpoint::Endpoint(std::shared_ptr<engine::Runtime> runtime, std::shared_ptr<engine::Mailbox> mailbox)
    : runtime_{std::move(runtime)}, mailbox_{std::move(mailbox)} {}

Endpoint& Endpoint::operator=(Endpoint&& other) noexcept {
    if (this != &other) {
        close();
        mailbox_ = std::move(other.mailbox_);
        runtime_ = std::move(other.runtime_);
    }
    return *this;
}

Endpoint::~Endpoint() { close(); }

Result<Ticket> Endpoint::put(Put put) {
    if (auto fault = fault_in(put.portal, put.data, put.timeout)) return *std::move(fault);
    return runtime_->submit(*mailbox_, std::move(put));
}

Result<Ticket> Endpoint::get(Get get) {
    if (auto fault = fault_in(get.portal, get.into, get.timeout)) return *std::move(fault);
    return runtime_->submit(*mailbox_, std::move(get));
}

Result<Ticket> Endpoint::post(Post post) {
    if (auto fault = fault_in(post.portal, post.memory)) return *std::move(fault);
    if (post.uses == 0)
        return invalid("a buffer with 0 uses could never match", "give 1 or more, or Post::unlimited");
    if (post.max_size && *post.max_size > post.memory.size()) {
        return invalid(fmt::format("max_size is {} bytes, but the buffer has only {}", post.max_size->count(),
                                   post.memory.size().count()),
                       "post a larger buffer, or lower max_size");
    }
    return runtime_->submit(*mailbox_, std::move(post));
}

Result<Ticket> Endpoint::alarm(Duration delay, std::uint64_t user) {
    return runtime_->submit(*mailbox_, engine::AlarmCall{std::max(delay, Duration::zero()), user});
}

void Endpoint::cancel(Ticket ticket) { runtime_->cancel(*mailbox_, ticket); }

std::optional<PeerStatus> Endpoint::status_of(const PeerId& peer) const {
    std::optional<PeerStatus> status;
    runtime_->call([&](engine::Engine& engine) { status = engine.status_of(peer); });
    return status;
}

std::optional<Event> Endpoint::poll() { return mailbox_->take(); }

std::optional<Event> Endpoint::wait(Duration timeout) {
    return runtime_->wait(*mailbox_, std::max(timeout, Duration::zero()));
}

Result<int> Endpoint::descriptor() { return mailbox_->descriptor(); }

void Endpoint::close() {
    if (mailbox_ != nullptr) runtime_->close(*mailbox_);
}

}  // namespace railyard
