// Which slave of a bond that Railyard runs should be active. Pure: time is an argument.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "plugins/bond-ib/settings.hpp"

namespace railyard::bond {

/// From the worst to the best.
enum class Fitness : std::uint8_t {
    down,
    failed,      ///< The net's driver does not come up on it.
    silent,      ///< It has a carrier, but peers did not answer on it.
    going_down,  ///< In its downdelay.
    coming_up,   ///< In its updelay.
    unproved,    ///< Back, but no peer has answered on it yet.
    up,
};

[[nodiscard]] const char* describe(Fitness fitness);

struct Choice {
    enum class Reason : std::uint8_t { carrier, driver, primary };

    SlaveIndex slave = 0;
    Reason reason{};
    friend bool operator==(const Choice&, const Choice&) = default;
};

class Election {
public:
    /// The delays do not apply to the carriers that the slaves start with.
    Election(const Settings& settings, const std::vector<bool>& carriers);

    [[nodiscard]] SlaveIndex active() const { return active_; }
    [[nodiscard]] std::size_t size() const { return slaves_.size(); }
    [[nodiscard]] bool has_carrier(SlaveIndex slave) const { return slaves_[slave].has_carrier; }
    [[nodiscard]] Fitness fitness(SlaveIndex slave) const;

    void set_carrier(SlaveIndex slave, bool has_carrier, TimePoint now);
    void found_silent(SlaveIndex slave, TimePoint now);
    void found_failed(SlaveIndex slave) { slaves_[slave].verdict = Fitness::failed; }
    void trust(SlaveIndex slave) { slaves_[slave].verdict = Fitness::up; }

    // A slave that is unproved or silent is on trial, until several probes in a row have been answered.
    [[nodiscard]] bool is_due_for_probe(SlaveIndex slave, TimePoint now) const;
    void probed(SlaveIndex slave, TimePoint now);
    void answered(SlaveIndex slave);

    using SpeedOf = std::function<Rate(SlaveIndex)>;
    /// Lets the delays run, and says if another slave should be active now.
    [[nodiscard]] std::optional<Choice> advance(TimePoint now, const SpeedOf& speed_of);
    /// Whoever chose it, it stays until it fails or the primary comes back.
    void activate(SlaveIndex slave);
    /// When advance or a probe is next due.
    [[nodiscard]] TimePoint next() const;

private:
    struct Slave {
        bool has_carrier = false;
        bool counts_as_up = false;  ///< The carrier, after the delays.
        TimePoint delay_ends = never;
        Fitness verdict = Fitness::up;

        unsigned answers_needed = 0, answers = 0, unanswered = 0;
        TimePoint last_probe{}, next_probe{};
        unsigned silences = 0;
        TimePoint last_silence{};
    };

    [[nodiscard]] bool is_on_trial(SlaveIndex slave) const;
    [[nodiscard]] std::optional<SlaveIndex> fittest_with_carrier() const;
    [[nodiscard]] bool takes_primary_back(SlaveIndex primary, const SpeedOf& speed_of);
    static void put_on_trial(Slave& slave, Fitness verdict, unsigned answers, TimePoint now);

    const Settings settings_;
    std::vector<Slave> slaves_;
    SlaveIndex active_ = 0;
    bool was_primary_away_ = false;
};

}  // namespace railyard::bond
