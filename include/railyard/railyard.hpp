// The whole C++ API.
#pragma once

#include "railyard/control.hpp"
#include "railyard/node.hpp"
#include "railyard/stream.hpp"
