// The timed part of a selftest. It runs in a handler, and each operation's end starts the next.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "railyard/node.hpp"
#include "services/selftest/histogram.hpp"
#include "services/selftest/pacer.hpp"

namespace railyard::selftest {

class Load {
public:
    /// Every operation moves all of `memory`.
    Load(Node& node, const PeerId& server, const Plan& plan, std::uint32_t concurrency,
         std::span<std::byte> memory);
    ~Load();

    /// Once only.
    [[nodiscard]] Result<Report> run();

private:
    /// The alarm at which a slot's turn comes has `turn` plus the slot.
    enum class Alarm : std::uint8_t { begin, give_up, stop, time_up, turn };

    void handle(const Event& event);
    void ring(std::uint64_t alarm);
    void begin();
    void pace(std::size_t slot, TimePoint now);
    void submit(std::size_t slot, TimePoint now);
    void succeed(std::size_t slot);
    void fail(std::size_t slot, Errc code);
    void fail_all(Errc code);
    void end(TimePoint now);

    PeerId server_;
    std::string server_name_;
    Plan plan_;
    std::span<std::byte> memory_;
    std::uint64_t id_;

    std::vector<std::optional<TimePoint>> slots_;  // When each one's operation began, unless one has failed.
    TimePoint begun_;
    Pacer pacer_;
    bool has_submitted_ = false;
    bool ended_ = false;
    Histogram round_trips_;
    Report report_;

    Endpoint caller_;  // Where run() waits, which also drives a node that has no thread.
    Endpoint endpoint_;
};

}  // namespace railyard::selftest
