// The protocol of one end of a stream. It never waits and takes no lock: Connection does both.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "railyard/endpoint.hpp"
#include "railyard/stream.hpp"
#include "services/stream/inbound.hpp"
#include "services/stream/message.hpp"
#include "services/stream/outbound.hpp"

namespace railyard::stream {

class Session {
public:
    struct Setup {
        Side side{};
        StreamId id{};
        PeerId peer{};
        std::string peer_name{};
        StreamOptions options{};
    };

    /// Every event of `endpoint` must go to handle(). It is not used before start().
    Session(Endpoint& endpoint, Setup setup, std::span<std::byte> inbound_ring,
            std::span<std::byte> outbound_ring);

    void start();
    void handle(const Event& event);

    /// Asks the peer's listener. It follows that the stream is open, has failed, or has a rebuff().
    void send_open();
    /// Why the last send_open() had no effect.
    [[nodiscard]] std::optional<Errc> rebuff() const { return rebuff_; }
    void accept(Bytes peer_window);

    void consume(Bytes count);
    void commit(Bytes count);
    void finish();
    /// Finishes, and from now on throws away what arrives, so that two ends that close never wait for each
    /// other. Once all is delivered, it tells the peer and is over.
    void close();
    void abort(std::string_view reason);

    [[nodiscard]] bool is_open() const { return open_; }
    [[nodiscard]] bool is_finished() const { return finished_; }
    [[nodiscard]] bool is_closing() const { return closing_; }
    /// It has failed, or one end has closed.
    [[nodiscard]] bool is_over() const { return over_; }
    /// It is over, but its last message is still on its way.
    [[nodiscard]] bool is_lingering() const { return lingering_; }
    [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

    [[nodiscard]] const Inbound& inbound() const { return inbound_; }
    [[nodiscard]] const Outbound& outbound() const { return outbound_; }
    [[nodiscard]] const Setup& setup() const { return setup_; }
    [[nodiscard]] Bytes bytes_read() const { return read_; }

private:
    void on_message(const Event& event);
    void on_accept(const Greeting& greeting);
    void on_closed(Bytes peer_has_read);
    void on_sent(const Event& event);
    void on_peer_end(Errc cause);
    void on_tick();
    void judge_silence();
    void hear_from(const PeerId& peer);
    void post_buffers();

    /// Sends whatever is due.
    void advance();
    void send_turned_away();
    Ticket send_chunk(const Outbound::Chunk& chunk);
    void send_credit();
    void send(Kind kind, std::uint64_t header_data, ConstBuffer payload = {});
    Ticket submit(Kind kind, Put put, std::uint64_t number = 0);
    Ticket ticket_of(const Result<Ticket>& submitted);

    void reject(std::string_view what);
    void fail_aloud(Error error, std::string_view reason);
    void fail(Error error);
    void withdraw();

    [[nodiscard]] bool is_delivered() const;
    [[nodiscard]] Duration tick() const;

    Endpoint& endpoint_;
    Setup setup_;
    std::span<std::byte> inbound_ring_;
    Inbound inbound_;
    Outbound outbound_;
    Bytes read_;

    std::array<char, max_reason> peer_reason_{};
    std::string own_reason_;
    std::vector<Ticket> posts_;
    std::vector<Event> turned_away_;  // By the peer's full queue. They go again on the next tick.

    bool identified_ = false;  // The peer has the stream, and setup_.peer has its incarnation.
    bool open_ = false;
    bool finished_ = false;
    bool end_delivered_ = false;
    bool closing_ = false;
    bool over_ = false;
    bool lingering_ = false;
    std::optional<Errc> rebuff_;
    std::optional<Error> failure_;

    bool heard_ = true;  // Since the last tick.
    Duration silence_{};
    std::uint32_t credits_in_flight_ = 0;
};

}  // namespace railyard::stream
