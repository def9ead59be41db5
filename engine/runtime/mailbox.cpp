#include "engine/runtime/mailbox.hpp"

#include <algorithm>
#include <utility>

namespace railyard::engine {
namespace {

/// A user who takes no events at all is told of no more peers' ends than this.
constexpr std::uint64_t most_news = 65536;

}  // namespace

Mailbox::Mailbox(std::vector<Notification>& outbox, EventHandler handler, const EndpointOptions& options)
    : Client{outbox, options.max_events}, handler_{std::move(handler)}, options_{options} {}

std::optional<Ticket> Mailbox::issue_ticket() {
    std::uint64_t issued = issued_.load(std::memory_order_relaxed);
    do {
        if (issued >= ended_.load(std::memory_order_relaxed) + options_.max_pending) return std::nullopt;
    } while (!issued_.compare_exchange_weak(issued, issued + 1, std::memory_order_relaxed));
    return Ticket{issued + 1};
}

void Mailbox::offer_news(const Event& event) {
    if (is_closing || untaken_news_ >= most_news) return;
    ++untaken_news_;
    report_aside(event);
}

void Mailbox::account_for(const Event& event) {
    if (event.ticket == Ticket{}) {
        --untaken_news_;
        return;
    }
    count_taken();
    if (event.is_final()) ended_.store(ended_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

bool Mailbox::deliver(const Event& event) {
    if (is_muted_) return false;
    if (handler_) {
        account_for(event);  // First, so that the handler has room to submit the next.
        handler_(event);
        return false;
    }
    const std::scoped_lock lock{mutex_};
    const std::size_t count = queued_;
    if (count == ring_.size()) {
        std::rotate(ring_.begin(), ring_.begin() + static_cast<std::ptrdiff_t>(std::exchange(first_, 0)),
                    ring_.end());
        ring_.resize(std::max<std::size_t>(2 * count, 16));
    }
    ring_[(first_ + count) & (ring_.size() - 1)] = event;
    queued_ = count + 1;
    if (count == 0 && signal_) signal_->raise();
    return true;
}

std::optional<Event> Mailbox::take() {
    if (!has_event()) return std::nullopt;
    const std::scoped_lock lock{mutex_};
    if (queued_ == 0) return std::nullopt;
    const Event event = ring_[first_];
    first_ = (first_ + 1) & (ring_.size() - 1);
    if (--queued_ == 0 && signal_) signal_->clear();
    account_for(event);
    return event;
}

Result<int> Mailbox::descriptor() {
    const std::scoped_lock lock{mutex_};
    if (!signal_) {
        auto signal = platform::Signal::create();
        if (!signal) return signal.error();
        signal_.emplace(*std::move(signal));
        if (queued_ > 0) signal_->raise();
    }
    return signal_->descriptor();
}

}  // namespace railyard::engine
