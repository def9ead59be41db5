// The steps. Each returns if the plugin passes, and otherwise ends the process through the record.
#pragma once

#include "conformance/trial.hpp"

namespace railyard::conformance {

// steps_setup.cpp
void check_table(Trial& trial);
void check_tunables(Trial& trial);
void check_startup(Trial& trial);

// steps_data.cpp
void check_put(Trial& trial);
void check_get(Trial& trial);
void check_sizes(Trial& trial);
void check_regions(Trial& trial);
void check_no_match(Trial& trial);
void check_short_buffers(Trial& trial);
void check_deferred(Trial& trial);
void check_gateway(Trial& trial);

// steps_flow.cpp
void check_priority(Trial& trial);
void check_sleep(Trial& trial);
void check_query(Trial& trial);
void check_no_dial(Trial& trial);
void check_back_pressure(Trial& trial);

// steps_faults.cpp
void check_no_listener(Trial& trial);
void check_send_fences(Trial& trial);
void check_receive_fences(Trial& trial);
void check_reset(Trial& trial);
void check_shutdown(Trial& trial);

}  // namespace railyard::conformance
