// All the state of one peer. There is no connection: only a session, which is two numbers and the credits.
#pragma once

#include <optional>
#include <span>

#include "plugins/ptl4/context.hpp"
#include "plugins/ptl4/credits.hpp"

namespace railyard::ptl4 {

class Peer : public platform::Link<>, public platform::Link<Timed> {
public:
    enum class State : std::uint8_t { idle, greeting, ready };
    /// Whether the peer should hear that its session is over.
    enum class Farewell : std::uint8_t { no, yes };

    Peer(Context& context, Commons& commons, PortalsId id, const ry_process& process)
        : context_{context}, commons_{commons}, id_{id}, process_{process} {}

    // peer.cpp: the session
    void drop(std::optional<Fault> fault, Farewell farewell);
    void fence(Work& work);
    void tick();
    void wake() { platform::move_to(commons_.woken, *this); }
    [[nodiscard]] bool query(ry_link_facts& facts) const;
    [[nodiscard]] PortalsId id() const { return id_; }
    [[nodiscard]] State state() const { return state_; }
    [[nodiscard]] TimePoint last_sign() const { return last_sign_; }
    [[nodiscard]] bool holds_nothing() const;

    // peer_send.cpp
    void send(std::uint32_t link_flags, std::span<ry_msg* const> msgs);
    /// Starts all that can start.
    void advance();
    void handle(Outgoing& outgoing, const Event& event);

    // peer_receive.cpp
    void receive(const Message& message);
    void answer(Arrival& arrival, ry_msg* msg);

    // peer_bulk.cpp
    void handle(Transfer& transfer, const Event& event);
    void release(Transfer& transfer);

    // show.cpp
    void show(const ry_report& report) const;
    /// How many messages it may have sent that have not come.
    [[nodiscard]] std::uint64_t expected_messages() const;

private:
    /// Operations beyond the credits, for HELLO, NAK, NOOP and priority messages.
    static constexpr std::uint32_t reserve = 8;

    struct Refusal {
        Reason reason;
        std::uint64_t own_session;
        std::uint64_t their_session;
    };

    void begin_session();
    void become_ready(const Message& first);
    void finish(Work& work, ry_outcome outcome);
    void wait(Duration first, Duration longest);
    [[nodiscard]] bool starve();

    [[nodiscard]] bool can_post(bool is_urgent);
    [[nodiscard]] bool can_start(const Work& work);
    void start(platform::List<Work>& queue);
    void post_control();
    Outgoing& post(Message message, const ry_buffer& payload = {});
    void transmit(Outgoing& outgoing);
    void free(Outgoing& outgoing);

    [[nodiscard]] bool accept(const Message& message);
    void refuse(const Message& message, Reason reason);
    void take_refusal(const Message& nak);
    void deliver(const Message& message);
    void start_answers();
    void retire(Arrival& arrival);

    [[nodiscard]] bool can_take_transfer(bool is_exposure);
    void start_transfer(Work& work, Call::Kind kind, std::uint32_t length, std::uint64_t cookie);
    void announce();
    void take_nak(const Message& nak);
    void conclude(Transfer& transfer, ry_outcome outcome, std::uint32_t moved);
    void end_move(Transfer& transfer);
    void set_aside(Transfer& transfer);
    void free(Transfer& transfer);

    Context& context_;
    Commons& commons_;
    PortalsId id_;
    ry_process process_;

    State state_ = State::idle;
    std::uint64_t own_session_ = 0;
    std::uint64_t their_session_ = 0;
    Credits credits_;
    bool owes_hello_ = false;
    bool has_hello_out_ = false;
    std::optional<Refusal> owed_refusal_;
    TimePoint since_;
    TimePoint last_sign_;  ///< Of life.
    std::uint64_t moved_bytes_ = 0;
    TimePoint retry_at_;
    Duration delay_{};

    platform::List<Work> urgent_;
    platform::List<Work> queued_;
    platform::List<Transfer> unannounced_;
    platform::List<Arrival> answers_;
    platform::List<Outgoing> stopped_;  ///< By the peer's flow control.

    // These outlast a session, as far as the library holds on to them.
    platform::List<Outgoing, OfPeer> outgoing_;
    platform::List<Transfer, OfPeer> transfers_;
    platform::List<Arrival, OfPeer> arrivals_;
    std::uint32_t outgoing_count_ = 0;
    std::uint32_t exposure_count_ = 0;
    std::uint32_t move_count_ = 0;
    std::uint32_t arrival_count_ = 0;
    std::uint32_t sends_in_flight_ = 0;
};

}  // namespace railyard::ptl4
