// A simulation that fails the test if the checker objects. RAILYARD_SIM_TRACE=1 prints its trace.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <ostream>

#include "tests/sim/simulation.hpp"

namespace railyard {

inline void PrintTo(Bytes bytes, std::ostream* out) { *out << bytes.count() << " bytes"; }
inline void PrintTo(Errc error, std::ostream* out) { *out << describe(error); }
inline void PrintTo(PathState state, std::ostream* out) { *out << describe(state); }
inline void PrintTo(const Nid& nid, std::ostream* out) { *out << nid.to_string(); }

}  // namespace railyard

namespace railyard::sim {

class Scenario : public Simulation {
public:
    explicit Scenario(const Layout& layout = {})
        : Simulation{layout, std::getenv("RAILYARD_SIM_TRACE") != nullptr ? stdout : nullptr} {}
    Scenario(const Scenario&) = delete;
    Scenario& operator=(const Scenario&) = delete;
    ~Scenario() {
        for (const std::string& violation : finish()) ADD_FAILURE() << violation;
    }

    /// Posts a buffer that fits, and PUTs to it.
    static Operation& send(Host& from, Host& to, Bytes size = 4_KiB) {
        to.post({.size = size, .portal = own_portal, .match_bits = size.count()});
        return from.put(to, {.size = size, .portal = own_portal, .match_bits = size.count()});
    }
    /// Posts a buffer that fits, and GETs from it.
    static Operation& fetch(Host& by, Host& from, Bytes size = 4_KiB) {
        from.post({.size = size, .portal = own_portal, .match_bits = size.count()});
        return by.get(from, {.size = size, .portal = own_portal, .match_bits = size.count()});
    }

    /// Afterwards the two know each other, and have tried their paths.
    void acquaint(Host& from, Host& to) {
        for (int round = 0; round < 2; ++round) {
            send(from, to, 512_KiB);
            settle();
        }
    }

    /// Runs until the host is in the middle of receiving a payload. Returns the rail that it comes by.
    Rail& run_until_half_received(Host& from, Host& at) {
        const Bytes placed = at.statistics().placed;
        const Bytes on_first_rail = from.port(0).sent();
        run_until([&] { return at.statistics().placed > placed + 16_KiB; });
        return rail(from.port(0).sent() > on_first_rail + 16_KiB ? 0 : 1);
    }

private:
    static constexpr Portal own_portal{41};
};

/// For comparisons that print well.
inline double in_ms(Duration time) { return std::chrono::duration<double, std::milli>{time}.count(); }

inline std::string failure(std::string_view outcome, Errc error) {
    return std::string{outcome} + ": " + std::string{describe(error)};
}
/// As Work::ending() puts it.
inline std::string unknown(Errc error) { return failure("unknown", error); }
inline std::string not_carried_out(Errc error) { return failure("not carried out", error); }

}  // namespace railyard::sim
