#pragma once

#include "services/support/json.hpp"

namespace railyard::cli {
using support::Json;
}
