#include "services/stream/connection.hpp"

#include <algorithm>
#include <stdexcept>

#include "services/stream/errors.hpp"

namespace railyard::stream {

namespace {

/// Short enough that the node works on one piece while the user works on the next.
constexpr std::size_t max_loan = (1_MiB).count();
constexpr Duration max_linger = 1s;
constexpr Duration retry_pause = 50ms;

bool may_start_soon(Errc rebuff) {
    return rebuff == Errc::peer_refused || rebuff == Errc::no_match || rebuff == Errc::peer_gone ||
           rebuff == Errc::peer_restarted;
}

}  // namespace

Connection::Connection(Node& node, Session::Setup setup, support::Pages rings, platform::Signal failed)
    : rings_{std::move(rings)},
      failed_{std::move(failed)},
      session_{endpoint_, std::move(setup), rings_.bytes().first(rings_.bytes().size() / 2),
               rings_.bytes().last(rings_.bytes().size() / 2)},
      endpoint_{node.open([this](const Event& event) { update([&] { session_.handle(event); }); })} {}

Connection::~Connection() { linger(); }

void Connection::update(const auto& change) {
    std::unique_lock lock{mutex_};
    change();
    announce_failure();
    const bool reader = reader_may_go();
    const bool writer = writer_may_go();
    const bool settled =
        session_.is_over() || (!session_.is_closing() && (session_.is_open() || session_.rebuff()));
    lock.unlock();  // Or a thread would wake only to wait for it.

    // With nobody waiting, these make no system call.
    if (reader) readable_.notify_one();
    if (writer) writable_.notify_one();
    if (settled) settled_.notify_all();
}

void Connection::announce_failure() {
    if (session_.failure() && !std::exchange(failure_announced_, true)) failed_.raise();
}

bool Connection::reader_may_go() const {
    const Inbound& inbound = session_.inbound();
    return !inbound.readable().empty() || inbound.is_whole() || session_.is_over() || session_.is_closing();
}

bool Connection::writer_may_go() const {
    return session_.outbound().is_roomy() || session_.is_over() || session_.is_finished();
}

Result<std::unique_ptr<Connection>> Connection::create(Node& node, Session::Setup setup) {
    auto rings = support::Pages::map(setup.options.window * 2);
    if (!rings) return rings.error();
    auto failed = platform::Signal::create();
    if (!failed) return failed.error();
    setup.peer_name = setup.peer.to_string(node.net_types());
    return std::make_unique<Connection>(node, std::move(setup), std::move(*rings), std::move(*failed));
}

Result<std::unique_ptr<Connection>> Connection::connect(Node& node, const PeerId& peer,
                                                        const StreamOptions& options) {
    if (auto checked = check(node, options); !checked) return checked.error();
    auto connection = create(node, {Side::connector, StreamId{support::random_id()}, peer, {}, options});
    if (!connection) return connection;
    if (auto opened = (*connection)->open(); !opened) return opened.error();
    return connection;
}

Result<void> Connection::open() {
    const auto begun = std::chrono::steady_clock::now();
    std::unique_lock lock{mutex_};
    const Session::Setup& setup = session_.setup();
    session_.start();
    while (!session_.is_over()) {
        session_.send_open();
        settled_.wait(lock, [this] { return session_.is_open() || session_.is_over() || session_.rebuff(); });
        if (session_.is_open()) return {};
        const auto rebuff = session_.rebuff();
        if (!rebuff) break;
        if (!may_start_soon(*rebuff) || std::chrono::steady_clock::now() - begun >= setup.options.patience) {
            return cannot_connect(setup.peer_name, setup.options.service, *rebuff);
        }
        settled_.wait_for(lock, retry_pause, [this] { return session_.is_over(); });
    }
    if (const auto& failure = session_.failure()) return *failure;
    return {};
}

Result<std::unique_ptr<Connection>> Connection::accept(Node& node, const PeerId& peer,
                                                       const Greeting& greeting,
                                                       const StreamOptions& options) {
    auto connection = create(node, {Side::acceptor, greeting.id, peer, {}, options});
    if (!connection) return connection;
    Connection& self = **connection;
    self.update([&] {
        self.session_.start();
        self.session_.accept(greeting.window);
    });
    return connection;
}

Result<std::span<const std::byte>> Connection::peek() {
    std::unique_lock lock{mutex_};
    readable_.wait(lock, [this] { return reader_may_go(); });
    shown_ = 0;
    const auto& failure = session_.failure();
    if (failure && (session_.is_closing() || !session_.inbound().is_whole())) return *failure;
    if (session_.is_closing()) return Error{Errc::invalid_argument, "cannot read a stream that was closed"};
    const auto bytes = session_.inbound().readable();
    shown_ = std::min(bytes.size(), max_loan);
    return bytes.first(shown_);
}

void Connection::consume(std::size_t count) {
    if (count > shown_) throw std::out_of_range{"Stream::consume: more bytes than peek() showed"};
    shown_ -= count;
    update([&] { session_.consume(Bytes{count}); });
}

Result<std::span<std::byte>> Connection::reserve() {
    std::unique_lock lock{mutex_};
    writable_.wait(lock, [this] { return writer_may_go(); });
    lent_ = 0;
    if (const auto& failure = session_.failure()) return *failure;
    if (session_.is_finished())
        return Error{Errc::invalid_argument, "cannot write to a stream that was finished"};
    if (session_.is_over()) return left_unread(session_.setup().peer_name);
    const auto room = session_.outbound().room();
    lent_ = std::min(room.size(), max_loan);
    return room.first(lent_);
}

void Connection::commit(std::size_t count) {
    if (count > lent_) throw std::out_of_range{"Stream::commit: more bytes than reserve() lent"};
    lent_ -= count;
    update([&] { session_.commit(Bytes{count}); });
}

void Connection::finish() {
    lent_ = 0;
    update([this] { session_.finish(); });
}

Result<void> Connection::close() {
    lent_ = 0;
    update([this] { session_.close(); });
    {
        std::unique_lock lock{mutex_};
        settled_.wait(lock, [this] { return session_.is_over(); });
    }
    linger();
    if (auto error = failure()) return *std::move(error);
    return {};
}

void Connection::abort(std::string_view reason) {
    update([&] { session_.abort(reason); });
}

void Connection::drop(std::string_view reason) try { abort(reason); } catch (const std::bad_alloc&) {
    endpoint_.close();  // The peer's next message finds no stream.
}

void Connection::linger() {
    {
        std::unique_lock lock{mutex_};
        settled_.wait_for(lock, max_linger, [this] { return !session_.is_lingering(); });
    }
    endpoint_.close();
}

std::optional<Error> Connection::failure() const {
    const std::scoped_lock lock{mutex_};
    return session_.failure();
}

PeerId Connection::peer() const {
    const std::scoped_lock lock{mutex_};
    return session_.setup().peer;
}

StreamProgress Connection::progress() const {
    const std::scoped_lock lock{mutex_};
    return {session_.outbound().written(), session_.outbound().delivered(), session_.bytes_read()};
}

}  // namespace railyard::stream
