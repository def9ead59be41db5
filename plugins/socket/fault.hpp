// Why a link ends.
#pragma once

#include <string>

#include "railyard/lnd.h"

namespace railyard::socklnd {

struct Fault {
    ry_side side = RY_SIDE_UNKNOWN;
    std::string cause;
    ry_note_kind kind = RY_NOTE_CLOSED;
    bool is_orderly = false;  ///< The peer closed, and more may be on its way on other connections.
};

}  // namespace railyard::socklnd
