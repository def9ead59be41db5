// What the engine is yet to hear. It may be told only from poll.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "plugins/ptl4/records.hpp"

namespace railyard::ptl4 {

struct Fault {
    ry_side side = RY_SIDE_UNKNOWN;
    std::string cause;
    ry_note_kind kind = RY_NOTE_CLOSED;
};

class News {
public:
    void report(const ry_process& peer, Fault fault) { notes_.emplace_back(peer, std::move(fault)); }
    void report_interface() { report({}, {RY_SIDE_LOCAL, "", RY_NOTE_INTERFACE}); }
    void finish(Work& work, ry_outcome outcome) {
        work.peer = nullptr;
        work.outcome = outcome;
        platform::move_to(finished_, work);
    }

    [[nodiscard]] bool is_empty() const { return notes_.empty() && finished_.empty(); }

    void tell(const ry_host& host) {
        for (const auto& [peer, fault] : std::exchange(notes_, {})) {
            const ry_note note{sizeof note, fault.kind, fault.side, peer, fault.cause.c_str()};
            host.notify(&host, &note);
        }
        while (!finished_.empty()) {
            const Work& work = platform::pop(finished_);
            host.finalize(&host, &work.msg, work.outcome, work.fetched);
        }
    }

private:
    std::vector<std::pair<ry_process, Fault>> notes_;
    platform::List<Work> finished_;
};

}  // namespace railyard::ptl4
