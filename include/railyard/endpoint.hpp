// Operations, posted buffers and their events.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>

#include "railyard/abi.hpp"
#include "railyard/address.hpp"
#include "railyard/atomic.hpp"
#include "railyard/counter.hpp"
#include "railyard/error.hpp"
#include "railyard/event.hpp"
#include "railyard/memory.hpp"
#include "railyard/status.hpp"
#include "railyard/units.hpp"

namespace railyard {

namespace engine {
class Mailbox;
}

enum class Priority : std::uint8_t {
    normal,
    urgent,  ///< It and its answer pass the normal work that waits, at both ends and in Railyard routers.
};

/// The most that an urgent operation may move.
inline constexpr Bytes largest_urgent = 3976_B;

/// Writes `data` into a buffer that the peer has posted.
struct Put {
    PeerId to{};
    Portal portal{};
    std::uint64_t match_bits = 0;
    ConstBuffer data{};
    Bytes offset{};                     ///< Into the target's buffer, if that lets the initiator choose.
    std::uint64_t header_data = 0;      ///< Shown in the target's event.
    std::optional<Duration> timeout{};  ///< From now to the deadline. By default, the node's.
    /// False: towards a kernel peer, ask for no ACK and count as done once sent. No effect otherwise.
    bool acknowledged = true;
    Priority priority = Priority::normal;
    Counter counter{};  ///< Counts its ending.
    Trigger trigger{};  ///< Starts it. Until then, `data` may still be written.
    std::uint64_t user = 0;
    Spare<4> spare{};
};

/// Reads from a buffer that the peer has posted.
struct Get {
    PeerId from{};
    Portal portal{};
    std::uint64_t match_bits = 0;
    Buffer into{};
    Bytes offset{};
    std::optional<Duration> timeout{};
    Priority priority = Priority::normal;
    Counter counter{};
    Trigger trigger{};
    std::uint64_t user = 0;
    Spare<4> spare{};
};

/// Updates one word of a buffer that the peer has posted with Access::atomic. Its event has the old value, so
/// this is atomic, fetch-atomic and swap in one. For Railyard peers only.
struct Atomic {
    PeerId to{};
    Portal portal{};
    std::uint64_t match_bits = 0;
    Bytes offset{};  ///< Of the word, whatever the buffer's placement. A multiple of the word's size.
    AtomicOp op = AtomicOp::sum;
    AtomicValue operand{};  ///< Its type is the word's.
    AtomicValue compare{};  ///< For compare_and_swap.
    /// For a triggered atomic: a word that is read when it starts, in place of the value of `operand`.
    ConstBuffer operand_from{};
    std::uint64_t header_data = 0;
    std::optional<Duration> timeout{};
    Priority priority = Priority::normal;
    Counter counter{};
    Trigger trigger{};
    std::uint64_t user = 0;
    Spare<4> spare{};
};

enum class Access : std::uint8_t { put = 1, get = 2, put_and_get = 3, atomic = 4 };

[[nodiscard]] constexpr Access operator|(Access left, Access right) {
    return static_cast<Access>(static_cast<unsigned>(left) | static_cast<unsigned>(right));
}

enum class Placement : std::uint8_t {
    appended,       ///< Each operation gets the bytes after those of the one before.
    at_its_offset,  ///< The initiator chooses.
};

/// Offers memory to peers: LNet's match entry and memory descriptor in one. An operation goes to the first
/// buffer on its portal that allows it, and whose match bits equal its own outside `ignore_bits`.
struct Post {
    static constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

    Portal portal{};
    std::uint64_t match_bits = 0;
    std::uint64_t ignore_bits = 0;
    std::optional<PeerId> from{};  ///< Only this peer, by any of its NIDs. By default, anybody.
    Buffer memory{};
    Access access = Access::put;
    Placement placement = Placement::appended;
    std::uint64_t uses = 1;  ///< Operations until it is used up, or `unlimited`.
    /// For a request buffer: the most that one operation gets. It is used up once less than that is left.
    std::optional<Bytes> max_size{};
    bool truncate = false;  ///< Shorten an operation that does not fit, instead of refusing it.
    bool at_front = false;  ///< Match before the buffers that are posted already.
    bool quiet = false;     ///< No event for a use that succeeds.
    Counter counter{};      ///< Counts each use, as it ends.
    std::uint64_t user = 0;
    Spare<4> spare{};
};

/// Runs on the node's loop, so it must not block or throw. It may submit.
using EventHandler = std::function<void(const Event&)>;

struct EndpointOptions {
    /// Operations and posted buffers whose final event has not been taken. Beyond it: Errc::queue_full.
    std::uint32_t max_pending = 16384;
    /// Events that wait in the queue. Beyond it, peers' operations wait at the peer.
    std::uint32_t max_events = 16384;
    Spare<4> spare{};
};

/// Owns operations and posted buffers, and gets their events. From Node::open. Any thread may use it.
///
/// Submitting never blocks. Once it has given a ticket, exactly one final event follows, and until then the
/// memory belongs to the node. Operations are not ordered.
class RAILYARD_API Endpoint {
public:
    Endpoint(Endpoint&& other) noexcept = default;
    Endpoint& operator=(Endpoint&& other) noexcept;
    /// Closes it, so declare it after the memory that it uses.
    ~Endpoint();

    Result<Ticket> put(Put put);
    Result<Ticket> get(Get get);
    Result<Ticket> atomic(Atomic atomic);
    Result<Ticket> post(Post post);
    /// An event after `delay`, on the node's clock.
    Result<Ticket> alarm(Duration delay, std::uint64_t user = 0);
    /// An event once the counter has reached the threshold; or a failed one, after `timeout`.
    Result<Ticket> alarm(Trigger trigger, Duration timeout, std::uint64_t user = 0);
    /// Brings the final event about soon, without the peer's help. Harmless if it has come already.
    void cancel(Ticket ticket);

    /// How things stand with one peer, if the node knows it.
    [[nodiscard]] std::optional<PeerStatus> status_of(const PeerId& peer) const;

    /// The next event, if one is waiting. An endpoint with a handler has none.
    [[nodiscard]] std::optional<Event> poll();
    /// The same, but waits; on a node that the caller drives, by driving it. Gives nothing at the timeout,
    /// once the endpoint is closed and empty, or when called from a handler with no event waiting.
    [[nodiscard]] std::optional<Event> wait(Duration timeout = Duration::max());
    /// For epoll: readable while poll() has an event. Do not read it.
    [[nodiscard]] Result<int> descriptor();

    /// Cancels everything, and returns once all memory is the user's again. The final events are delivered
    /// first, and the handler never runs afterwards; called from any handler, it drops them instead.
    void close();
    /// It was closed, or its node has stopped, and no more events will come. Some may still wait for poll().
    [[nodiscard]] bool is_closed() const;

private:
    friend class Node;
    RAILYARD_LOCAL Endpoint(std::shared_ptr<engine::Runtime> runtime,
                            std::shared_ptr<engine::Mailbox> mailbox);

    std::shared_ptr<engine::Runtime> runtime_;
    std::shared_ptr<engine::Mailbox> mailbox_;
};

}  // namespace railyard
