// Hands messages to the drivers, in batches and within LNet's credits, and takes their memory back.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "engine/base/pool.hpp"
#include "engine/paths/path.hpp"

namespace railyard::engine {

/// Only receive() and serve() call a driver at once: sends and fences wait for flush().
class Traffic {
public:
    struct Totals {
        Credits credits;
        std::optional<std::uint32_t> credit_limit;  ///< That of the last message to take one.
        Bytes sent;
        Bytes received;
        std::uint64_t messages_sent = 0;
        std::uint64_t messages_received = 0;
    };

    explicit Traffic(Counters& counters) : counters_{counters} {}

    void add_interface() { running_.push_back(&totals_.emplace_back()); }
    [[nodiscard]] const Totals& totals(const Interface& interface) const {
        return totals_[interface.index()];
    }

    /// They last while any path has them, so that a peer's new record does not start with new ones.
    [[nodiscard]] std::shared_ptr<Credits> credits_of(const ry_process& next_hop);

    /// The caller fills in the header's type, length and command part. What is urgent goes as control does,
    /// while there is room in that class.
    Transit& send(Path& path, const ry_buffer& buffer, TransitOwner* owner, bool is_urgent = false);
    /// The same for control; nothing if the path has its fill, as when the peer does not read.
    [[nodiscard]] Transit* send_control(Path& path);
    /// Takes back the relays that no driver has yet, which then count as never having left.
    void recall_relays(Path& path);
    /// Gives the driver the buffer for an arrival that is RY_WANTED.
    void receive(Path& path, std::uint64_t token, const ry_buffer& buffer, TransitOwner& owner);
    /// The same, to serve a fetch with a payload of the engine's own.
    void serve(Path& path, std::uint64_t token, std::vector<std::uint8_t> payload);
    void count_received(Path& path, Bytes payload);

    void fence(Transit& transit);
    void fence_all(TransitOwner& owner);
    /// Two copies at most use one range: fences the oldest, if there are two already.
    void make_room_for_copy(TransitOwner& owner, bool is_receiving);

    /// Keeps a path that its peer has dropped until the drivers are done with it.
    void retire(std::unique_ptr<Path> path);

    void run_fences();
    void flush();
    /// The driver has room again.
    void resume(Path& path) { move_to(unflushed_, path); }
    /// The same, for all that share its next hop.
    void resume_link(Path& path);
    void resume_retired();
    void finalize(Transit& transit, ry_outcome outcome, Bytes fetched);
    /// After the drivers have shut down and the paths are retired: ends all that was under way.
    void finalize_all();
    /// The same for one interface.
    void finalize_all_of(const Interface& interface);

    [[nodiscard]] bool has_work() const {
        return !unflushed_.empty() || !fences_.empty() || !returned_.empty();
    }
    [[nodiscard]] bool is_idle() const { return pool_.in_use() == 0; }

private:
    Transit& make(Path& path, TransitKind kind, const ry_buffer& buffer, TransitOwner* owner);
    void give_to_recv(Transit& transit, std::uint64_t token);
    void hand_over(Transit& transit);
    Transit& queue_control(Path& path, const ry_buffer& buffer, TransitOwner* owner);
    void serve_waiting(Credits& credits);
    /// Says whether the driver took anything.
    bool flush(Path& path);
    [[nodiscard]] std::uint32_t credits_for(const Path& path) const;

    Counters& counters_;
    Pool<Transit> pool_;
    std::deque<Totals> totals_;
    std::vector<Totals*> running_;  ///< Less those of removed interfaces.
    std::unordered_map<ry_process, std::weak_ptr<Credits>, wire::ProcessHash, wire::ProcessEqual>
        hop_credits_;
    List<Path> unflushed_;
    List<Credits> returned_;
    List<Transit> with_drivers_;
    List<Transit, FenceDue> fences_;
    std::vector<ry_msg*> batch_;
    std::vector<std::unique_ptr<Path>> retired_;
};

}  // namespace railyard::engine
