// Gathers the evidence on one peer's paths, and acts on what health/ makes of it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/paths/path.hpp"

namespace railyard::engine {

class Monitor {
public:
    explicit Monitor(Peer& peer);

    // A request's time on a path.
    void board(Flight& flight, Path& path);
    void land(Flight& flight);
    static void remove(Flight& flight);

    // Evidence.
    /// An answer to the probe or ping that left at `sent`. Only a proof lets the path have work.
    void answered(Path& path, TimePoint sent, bool is_proof);
    void link_failed(Path& path, ry_note_kind how, std::string_view cause);
    void interface_changed(const Interface& interface);
    void peer_reports(const Nid& nid, bool is_up);
    /// Once a turn: what the other paths have answered counts against those that have not.
    void compare_paths();

    /// The path is to have no work and no proof, through no fault of its own.
    void set_aside(Path& path);
    /// There is work for the peer: prove its paths, and keep trying those in doubt for a while.
    void take_interest();
    /// The next probe on each path goes at once.
    void hurry();
    void look_again();

    // As in PeerStatus.
    [[nodiscard]] std::string trouble() const;
    [[nodiscard]] bool is_refusing() const;

private:
    void check();
    void check_trial(Path& path);
    void check_suspect(Path& path);
    void check_link(Path& path);
    void resend_if_stuck(Path& path, bool is_moving);
    void check_proof(Path& path);
    void warn_if_cut_off();
    void probe_if_due(Path& path, std::optional<Duration> interval);
    [[nodiscard]] std::optional<Duration> witness_interval();
    [[nodiscard]] std::optional<Duration> probe_interval(const Path& path,
                                                         std::optional<Duration> witness) const;
    [[nodiscard]] bool is_interested() const;
    [[nodiscard]] bool has_hope_without_standbys() const;
    [[nodiscard]] bool all_nids_refuse() const;

    void blame(Path& path, PathState to, std::string_view evidence);
    void redial(Path& path, std::string_view evidence);
    void record(Path& path, PathState from, std::string_view evidence);
    void evacuate(Path& path);

    Peer& peer_;
    Timer timer_;
    TimePoint interest_until_ = long_ago;
    TimePoint cut_off_since_ = never;
    bool has_warned_ = false;
};

}  // namespace railyard::engine
