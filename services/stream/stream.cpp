#include "railyard/stream.hpp"

#include <algorithm>

#include "services/stream/acceptor.hpp"
#include "services/stream/connection.hpp"

namespace railyard {

Result<Stream> Stream::connect(Node& node, const PeerId& peer, const StreamOptions& options) {
    auto connection = stream::Connection::connect(node, peer, options);
    if (!connection) return connection.error();
    return Stream{std::move(*connection)};
}

Stream::Stream(std::unique_ptr<stream::Connection> connection) : connection_{std::move(connection)} {}
Stream::Stream(Stream&& other) noexcept = default;

Stream& Stream::operator=(Stream&& other) noexcept {
    Stream taken{std::move(other)};
    std::swap(connection_, taken.connection_);
    return *this;
}

// NOLINTNEXTLINE(bugprone-exception-escape): it opens a Result only after checking it.
Stream::~Stream() {
    if (connection_) connection_->drop("it was dropped without being closed");
}

Result<std::size_t> Stream::read(std::span<std::byte> into) {
    if (into.empty()) return Error{Errc::invalid_argument, "cannot read a stream into an empty buffer"};
    const auto bytes = peek();
    if (!bytes) return bytes.error();
    const std::size_t count = std::min(into.size(), bytes->size());
    std::ranges::copy(bytes->first(count), into.begin());
    consume(count);
    return count;
}

Result<void> Stream::write(std::span<const std::byte> data) {
    while (!data.empty()) {
        const auto room = reserve();
        if (!room) return room.error();
        const std::size_t count = std::min(data.size(), room->size());
        std::ranges::copy(data.first(count), room->begin());
        commit(count);
        data = data.subspan(count);
    }
    return {};
}

Result<std::span<const std::byte>> Stream::peek() { return connection_->peek(); }
void Stream::consume(std::size_t count) { connection_->consume(count); }
Result<std::span<std::byte>> Stream::reserve() { return connection_->reserve(); }
void Stream::commit(std::size_t count) { connection_->commit(count); }
void Stream::finish() { connection_->finish(); }
Result<void> Stream::close() { return connection_->close(); }
void Stream::abort(std::string_view reason) { connection_->abort(reason); }
std::optional<Error> Stream::failure() const { return connection_->failure(); }
int Stream::failure_descriptor() const { return connection_->failure_descriptor(); }
PeerId Stream::peer() const { return connection_->peer(); }
StreamProgress Stream::progress() const { return connection_->progress(); }

Result<StreamListener> StreamListener::listen(Node& node, const StreamOptions& options) {
    auto acceptor = stream::Acceptor::listen(node, options);
    if (!acceptor) return acceptor.error();
    return StreamListener{std::move(*acceptor)};
}

StreamListener::StreamListener(std::unique_ptr<stream::Acceptor> acceptor) : acceptor_{std::move(acceptor)} {}
StreamListener::StreamListener(StreamListener&& other) noexcept = default;
StreamListener& StreamListener::operator=(StreamListener&& other) noexcept = default;
StreamListener::~StreamListener() = default;

Result<Stream> StreamListener::accept(Duration timeout) {
    auto connection = acceptor_->take(timeout);
    if (!connection) return connection.error();
    return Stream{std::move(*connection)};
}

int StreamListener::descriptor() const { return acceptor_->descriptor(); }

}  // namespace railyard
