// The serving side of lnet_selftest's RPCs, on one portal. It runs on the node's loop.
#pragma once

#include <array>
#include <vector>

#include "railyard/node.hpp"
#include "services/lst/message.hpp"
#include "services/lst/slots.hpp"
#include "services/lst/tally.hpp"

namespace railyard::lst {

/// One request, from its arrival until it is answered or dropped.
struct Exchange {
    PeerId peer{};
    Service service{};
    Message request{};
    Message reply{};
    std::size_t index = 0;
    std::size_t note = 0;  ///< The handler's own.
};

class Listener {
public:
    /// Beyond it, requests are dropped.
    static constexpr std::size_t most_exchanges = 65536;

    /// Each call leads, at once or later, to one of the listener's four ways on.
    class Handler {
    public:
        virtual ~Handler() = default;
        virtual void serve(Exchange& exchange) = 0;
        /// A fetch or a delivery has ended, perhaps from inside the call that began it.
        virtual void moved(Exchange& exchange, bool is_whole) = 0;
    };

    Listener(Node& node, Portal portal, Tally& tally, Handler& handler);
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener() { close(); }

    /// These two are for any thread.
    [[nodiscard]] Result<void> start();
    void close();

    void fetch(Exchange& exchange, const Buffer& into);
    void deliver(Exchange& exchange, const ConstBuffer& data);
    void answer(Exchange& exchange, Status status);
    void drop(Exchange& exchange);

private:
    enum Step : std::uint8_t { receiving, moving, answering, step_count };
    static constexpr std::size_t requests_per_buffer = 256;

    [[nodiscard]] Result<Ticket> offer(std::size_t buffer);
    void handle(const Event& event);
    void received(const Event& event);

    Node& node_;
    Portal portal_;
    Tally& tally_;
    Handler& handler_;
    std::vector<std::array<Message, requests_per_buffer>> buffers_{4};
    Slots<Exchange> exchanges_;
    Endpoint endpoint_;
};

}  // namespace railyard::lst
