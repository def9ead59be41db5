// What the engine is yet to hear. It may be told only from poll.
#pragma once

#include <utility>

#include "plugins/kit/notes.hpp"
#include "plugins/ptl4/records.hpp"

namespace railyard::ptl4 {

using kit::Fault;

class News {
public:
    void report(const ry_process& peer, Fault fault) { notes_.add(peer, std::move(fault)); }
    void report_interface() { report({}, {RY_SIDE_LOCAL, "", RY_NOTE_INTERFACE}); }
    void finish(Work& work, ry_outcome outcome) {
        work.peer = nullptr;
        work.outcome = outcome;
        platform::move_to(finished_, work);
    }

    [[nodiscard]] bool is_empty() const { return notes_.empty() && finished_.empty(); }

    void tell(const ry_host& host) {
        notes_.tell(host);
        while (!finished_.empty()) {
            const Work& work = platform::pop(finished_);
            host.finalize(&host, &work.msg, work.outcome, work.fetched);
        }
    }

private:
    kit::Notes notes_;
    platform::List<Work> finished_;
};

}  // namespace railyard::ptl4
