// The public face of an endpoint: it checks the user's arguments, and passes them on.
#include "railyard/endpoint.hpp"

#include <algorithm>

#include "engine/runtime/arguments.hpp"
#include "engine/runtime/runtime.hpp"

namespace railyard {
namespace {

/// It takes `call`. A handler may submit, so nothing is thrown even if the words of a refusal find no memory.
template <typename Call>
Result<Ticket> submit_checked(const std::shared_ptr<engine::Runtime>& runtime, engine::Mailbox& mailbox,
                              Call& call) try {
    if (auto fault = engine::fault_in(call, runtime)) return *std::move(fault);
    return runtime->submit(mailbox, call);
} catch (const std::bad_alloc&) {
    return engine::out_of_memory();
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

Result<Ticket> Endpoint::put(Put put) { return submit_checked(runtime_, *mailbox_, put); }
Result<Ticket> Endpoint::get(Get get) { return submit_checked(runtime_, *mailbox_, get); }
Result<Ticket> Endpoint::atomic(Atomic atomic) { return submit_checked(runtime_, *mailbox_, atomic); }
Result<Ticket> Endpoint::post(Post post) { return submit_checked(runtime_, *mailbox_, post); }

Result<Ticket> Endpoint::alarm(Duration delay, std::uint64_t user) {
    engine::AlarmCall alarm{std::max(delay, Duration::zero()), user};
    return runtime_->submit(*mailbox_, alarm);
}

Result<Ticket> Endpoint::alarm(Trigger trigger, Duration timeout, std::uint64_t user) {
    engine::AlarmCall alarm{timeout, user, std::move(trigger)};
    return submit_checked(runtime_, *mailbox_, alarm);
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

bool Endpoint::is_closed() const { return mailbox_ == nullptr || mailbox_->is_closed; }

}  // namespace railyard
