// An interface's way to one peer: it turns messages into frames and back, a piece at a time.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <set>
#include <vector>

#include "tests/sim/driver/connection.hpp"
#include "tests/sim/driver/custody.hpp"

namespace railyard::sim {

class Link {
public:
    Link(Interface& interface, const PeerId& peer) : interface_{interface}, peer_{peer} {}

    /// Says hello on `connection`, in place of any on which it waits for an answer.
    void use(std::shared_ptr<Connection> connection, Side side);
    [[nodiscard]] bool is_ready() const { return is_ready_; }
    [[nodiscard]] bool uses(const Connection* connection) const { return connection_.get() == connection; }
    [[nodiscard]] Connection::Ending ending() const { return connection_->ending(side_); }
    [[nodiscard]] ry_link_facts facts() const { return connection_->facts(side_); }

    void send(Hold hold);
    /// Answers the arrival at which the lane waits. Hold::none skips it.
    void receive(Lane lane, Hold sink);
    /// Hold::none refuses.
    void serve_fetch(const Frame& fetch, Hold source);
    /// False if only breaking the link can free the message.
    [[nodiscard]] bool let_go(Hold hold);
    /// Does a bounded amount of work, and says whether there was any.
    bool poll();
    /// Ends the connection, and finalizes all that the link holds.
    void end(bool is_graceful);

private:
    struct Outgoing {
        std::shared_ptr<Frame> frame;
        Hold hold = Hold::none;  // None once the rest of the payload is in the frame.
        bool has_priority = false;
        std::uint64_t written = 0;
    };
    struct Unconfirmed {
        Hold hold;
        Lane lane;
        std::uint64_t end;
    };
    struct Reader {
        enum class State : std::uint8_t { header, verdict, payload } state = State::header;
        Hold sink = Hold::none;
        std::uint64_t taken = 0;  // Of the first frame.
    };

    void enqueue(Lane lane, Outgoing outgoing);
    bool write(Lane lane);
    void wrote(Lane lane, const Outgoing& outgoing);
    bool confirm();
    bool read(Lane lane);
    void begin(Lane lane, const std::shared_ptr<Frame>& frame, bool is_whole);
    void complete(const std::shared_ptr<Frame>& frame, Hold sink);
    [[nodiscard]] bool let_go_of_queued(std::deque<Outgoing>& queue,
                                        const std::deque<Outgoing>::iterator& outgoing);

    Interface& interface_;
    PeerId peer_;
    std::shared_ptr<Connection> connection_;
    Side side_ = dialler;
    bool is_ready_ = false;
    std::array<std::deque<Outgoing>, lanes.size()> queues_;
    std::array<Reader, lanes.size()> readers_;
    std::vector<Unconfirmed> unconfirmed_;
    std::set<Hold> fetching_;
};

}  // namespace railyard::sim
