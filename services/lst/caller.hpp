// The calling side of lnet_selftest's RPCs. It runs on the node's loop.
#pragma once

#include <array>
#include <memory>

#include "railyard/node.hpp"
#include "services/lst/message.hpp"
#include "services/lst/slots.hpp"
#include "services/lst/tally.hpp"

namespace railyard::lst {

struct Call {
    PeerId to{};
    Service service{};
    Message request{};            ///< The caller adds the numbers of the reply and the bulk data.
    std::span<std::byte> bulk{};  ///< For the server to read or write.
    Access access = Access::get;
    Duration timeout = rpc_timeout;
    std::size_t tag = 0;
};

struct Answer {
    Errc error = Errc::none;  ///< Without one there is a reply, and if its status is `ok` all bulk has moved.
    Message reply{};
    std::size_t tag = 0;

    [[nodiscard]] bool ok() const { return error == Errc::none && reply.get(field::status) == Status::ok; }
};

class Caller {
public:
    static constexpr std::size_t most_calls = 16384;

    /// It is kept alive, with the bulk memory that it owns, until its calls have ended.
    class Owner {
    public:
        virtual ~Owner() = default;
        virtual void answered(const Answer& answer) = 0;
    };

    Caller(Node& node, Tally& tally);
    Caller(const Caller&) = delete;
    Caller& operator=(const Caller&) = delete;
    ~Caller() { close(); }

    /// Unless this fails, `owner` gets one answer, and never from inside this call.
    [[nodiscard]] Errc call(const Call& call, std::shared_ptr<Owner> owner);
    void cancel(const Owner& owner);
    [[nodiscard]] TimePoint now() const { return node_.now(); }
    /// From any thread.
    void close() { endpoint_.close(); }

private:
    enum Part : std::uint8_t { request, reply, bulk, part_count };

    struct Rpc {
        Call call;
        Answer answer;
        std::shared_ptr<Owner> owner;
        std::array<Ticket, part_count> pending{};
        TimePoint deadline;
        bool is_refused = false;
    };

    void handle(const Event& event);
    void replied(Rpc& rpc, const Event& event);
    void fail(Rpc& rpc, Errc error);
    void finish(std::size_t index);
    void watch_deadlines();
    void expire();

    Node& node_;
    Tally& tally_;
    Slots<Rpc> rpcs_;
    std::uint64_t last_id_;
    bool is_watching_ = false;
    Endpoint endpoint_;
};

}  // namespace railyard::lst
