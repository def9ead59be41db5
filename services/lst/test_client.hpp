// One test, as a client runs it: units that each keep one PING or BRW in flight to a server.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "services/lst/caller.hpp"
#include "services/lst/pattern.hpp"

namespace railyard::lst {

struct TestPlan {
    std::optional<Transfer> transfer{};  ///< Without one, it pings.
    std::vector<PeerId> servers{};
    std::uint32_t concurrency = 1;  ///< Units for each server.
    std::uint32_t loops = endless;  ///< RPCs of each unit.
    std::uint32_t features = byte_lengths;
    bool stops_on_error = true;  ///< That unit does.
    Duration timeout = rpc_timeout;

    [[nodiscard]] std::size_t units() const { return servers.size() * concurrency; }
    /// Only a read that is checked needs any of its own.
    [[nodiscard]] Bytes memory_per_unit() const {
        const bool checks =
            transfer && transfer->direction == Direction::read && transfer->check != Check::none;
        return checks ? transfer->length : Bytes{};
    }
};

class TestClient final : public Caller::Owner, public std::enable_shared_from_this<TestClient> {
public:
    /// Told of each RPC's end, once active_units() counts it. `error` is Errc::protocol if the server refused
    /// or the data was wrong.
    using Observer = std::function<void(Errc error, Duration round_trip)>;

    /// Asked before each RPC. If it says no, that unit waits for resume().
    using Gate = std::function<bool(std::size_t unit)>;

    TestClient(Caller& caller, SharedBuffers& buffers, TestPlan plan, Observer observer, Gate gate = {});

    /// Only while no unit is active.
    void run();
    void resume(std::size_t unit);
    /// No more RPCs start.
    void stop() { is_stopping_ = true; }
    void abort();

    [[nodiscard]] std::size_t active_units() const { return active_; }
    [[nodiscard]] const TestPlan& plan() const { return plan_; }

private:
    struct Unit {
        std::uint32_t loops_left = 0;
        std::uint32_t sequence = 0;
        TimePoint called_at{};
    };

    void go_on(std::size_t unit);
    void call(std::size_t unit);
    void answered(const Answer& answer) override;
    [[nodiscard]] bool is_right(const Answer& answer);
    [[nodiscard]] std::span<std::byte> bulk_of(std::size_t unit, const Transfer& transfer);

    Caller& caller_;
    SharedBuffers& buffers_;
    TestPlan plan_;
    Observer observer_;
    Gate gate_;
    std::vector<Unit> units_;
    std::vector<std::vector<std::byte>> sinks_;
    std::size_t active_ = 0;
    std::uint32_t next_sequence_ = 0;
    bool is_stopping_ = false;
};

}  // namespace railyard::lst
