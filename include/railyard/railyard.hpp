// The whole C++ API.
#pragma once

#include "railyard/node.hpp"
#include "railyard/stream.hpp"
