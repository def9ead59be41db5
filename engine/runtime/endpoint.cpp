// The public face of an endpoint: it checks the user's arguments, and passes them on.
#include "railyard/endpoint.hpp"

#include <algorithm>

#include "engine/runtime/arguments.hpp"
#include "engine/runtime/runtime.hpp"

namespace railyard {

using engine::fault_in;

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
    if (auto fault = fault_in(put, runtime_)) return *std::move(fault);
    return runtime_->submit(*mailbox_, std::move(put));
}

Result<Ticket> Endpoint::get(Get get) {
    if (auto fault = fault_in(get, runtime_)) return *std::move(fault);
    return runtime_->submit(*mailbox_, std::move(get));
}

Result<Ticket> Endpoint::atomic(Atomic atomic) {
    if (auto fault = fault_in(atomic, runtime_)) return *std::move(fault);
    return runtime_->submit(*mailbox_, std::move(atomic));
}

Result<Ticket> Endpoint::post(Post post) {
    if (auto fault = fault_in(post, runtime_)) return *std::move(fault);
    return runtime_->submit(*mailbox_, std::move(post));
}

Result<Ticket> Endpoint::alarm(Duration delay, std::uint64_t user) {
    return runtime_->submit(*mailbox_, engine::AlarmCall{std::max(delay, Duration::zero()), user});
}

Result<Ticket> Endpoint::alarm(Trigger trigger, Duration timeout, std::uint64_t user) {
    if (!trigger.counter) {
        return Error{Errc::invalid_argument, "the alarm's trigger has no counter",
                     "give it one from make_counter()"};
    }
    if (auto fault = fault_in(trigger, runtime_)) return *std::move(fault);
    if (auto fault = fault_in(timeout)) return *std::move(fault);
    return runtime_->submit(*mailbox_, engine::AlarmCall{timeout, user, std::move(trigger)});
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
