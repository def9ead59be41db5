// What a driver has to say of its links and its interface. The engine may hear it only from poll.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "railyard/lnd.h"

namespace railyard::kit {

/// Why a link ends.
struct Fault {
    ry_side side = RY_SIDE_UNKNOWN;
    std::string cause;
    ry_note_kind kind = RY_NOTE_CLOSED;
};

class Notes {
public:
    void add(const ry_process& peer, Fault fault) { notes_.emplace_back(peer, std::move(fault)); }
    [[nodiscard]] bool empty() const { return notes_.empty(); }

    void tell(const ry_host& host) {
        for (const auto& [peer, fault] : notes_) {
            const ry_note note{sizeof note, fault.kind, fault.side, peer,
                               fault.cause.empty() ? nullptr : fault.cause.c_str()};
            host.notify(&host, &note);
        }
        notes_.clear();
    }

private:
    std::vector<std::pair<ry_process, Fault>> notes_;
};

}  // namespace railyard::kit
