// Answers PING and BRW, with or without a session.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "services/lst/listener.hpp"
#include "services/lst/pattern.hpp"

namespace railyard::lst {

class TestServer final : private Listener::Handler {
public:
    /// A write that is checked needs a buffer of its own. It waits for one, and clients take turns.
    static constexpr std::size_t most_checks = 512;
    static constexpr std::size_t most_checks_per_client = 32;
    /// Beyond it, a client's checked writes are dropped.
    static constexpr std::size_t most_waiting_per_client = 4096;

    TestServer(Node& node, Tally& tally, SharedBuffers& buffers)
        : node_{node}, tally_{tally}, buffers_{buffers}, listener_{node, test_portal, tally, *this} {}

    [[nodiscard]] Listener& listener() { return listener_; }

private:
    struct Waiting {
        Exchange* exchange;
        TimePoint deadline;  ///< Its client has given up by then.
    };
    struct Client {
        std::deque<Waiting> waiting;
        std::size_t checks = 0;
        bool has_turn = false;
    };

    void serve(Exchange& exchange) override;
    void moved(Exchange& exchange, bool is_whole) override;
    void serve_brw(Exchange& exchange);
    void line_up(Client& client);
    void move_on(const PeerId& peer);
    void start_checks();
    [[nodiscard]] bool end_check(const Exchange& exchange);

    Node& node_;
    Tally& tally_;
    SharedBuffers& buffers_;
    std::map<PeerId, Client> clients_;
    std::deque<Client*> turns_;
    bool is_starting_ = false;
    Slots<std::vector<std::byte>> sinks_;
    Listener listener_;
};

}  // namespace railyard::lst
