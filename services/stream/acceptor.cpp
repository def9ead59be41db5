#include "services/stream/acceptor.hpp"

#include <algorithm>

#include "services/stream/errors.hpp"

namespace railyard::stream {

namespace {
constexpr Duration refusal_timeout = 10s;
constexpr Duration longest_wait = std::chrono::years{100};  // More could overflow the clock.
}  // namespace

Result<std::unique_ptr<Acceptor>> Acceptor::listen(Node& node, const StreamOptions& options) {
    if (auto checked = check(node, options); !checked) return checked.error();
    if (options.backlog == 0) return Error{Errc::invalid_argument, "a listener's backlog must be at least 1"};
    auto ready = platform::Signal::create();
    if (!ready) return ready.error();

    auto acceptor = std::make_unique<Acceptor>(node, options, std::move(*ready));
    const auto posted = acceptor->endpoint_.post(
        {.portal = portal,
         .match_bits = match_bits(Side::listener, Kind::open, StreamId{options.service}),
         .uses = Post::unlimited,
         .truncate = true});  // A later version may say more.
    if (!posted) return posted.error();
    return acceptor;
}

Acceptor::Acceptor(Node& node, const StreamOptions& options, platform::Signal ready)
    : node_{node},
      options_{options},
      ready_{std::move(ready)},
      endpoint_{node.open([this](const Event& event) { handle(event); })} {}

// NOLINTNEXTLINE(bugprone-exception-escape): it opens a Result only after checking it.
Acceptor::~Acceptor() {
    endpoint_.close();
    for (const auto& connection : backlog_) connection->drop("its listener closed before accepting it");
}

Result<std::unique_ptr<Connection>> Acceptor::take(Duration timeout) {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, std::min(timeout, longest_wait),
                      [this] { return stopped_ || !backlog_.empty(); });
    if (stopped_) return Error{Errc::shut_down, "the node stopped while it waited for a stream"};
    if (backlog_.empty()) return Error{Errc::timed_out, "no peer opened a stream in time"};
    auto connection = std::move(backlog_.front());
    backlog_.pop_front();
    if (backlog_.empty()) ready_.clear();
    return connection;
}

void Acceptor::handle(const Event& event) {
    const std::scoped_lock lock{mutex_};
    if (event.kind == EventKind::put_received && event.ok()) {
        admit(event.peer, Greeting::decode(event.header_data));
    }
    if (event.kind == EventKind::unlinked) stopped_ = true;
    if (stopped_ || !backlog_.empty()) {
        ready_.raise();
        changed_.notify_all();
    }
}

void Acceptor::admit(const PeerId& peer, const Greeting& greeting) {
    if (greeting.version < version || greeting.window.is_zero()) {
        return refuse(peer, greeting.id, "its version or window is invalid");
    }
    if (backlog_.size() >= options_.backlog) {
        return refuse(peer, greeting.id, "its listener's backlog is full");
    }
    auto connection = Connection::accept(node_, peer, greeting, options_);
    if (!connection) return refuse(peer, greeting.id, "it is out of memory or descriptors");
    backlog_.push_back(std::move(*connection));
}

void Acceptor::refuse(const PeerId& peer, StreamId id, std::string_view reason) {
    // If this is not sent, the connector's first keep-alive finds no stream.
    static_cast<void>(endpoint_.put({.to = peer,
                                     .portal = portal,
                                     .match_bits = match_bits(Side::connector, Kind::abort, id),
                                     .data = reason,
                                     .header_data = static_cast<std::uint64_t>(Cause::refused),
                                     .timeout = refusal_timeout}));
}

}  // namespace railyard::stream
