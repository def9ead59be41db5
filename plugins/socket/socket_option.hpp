#pragma once

#include <sys/socket.h>

namespace railyard::socklnd {

inline bool set_option(int socket, int level, int name, int value) {
    return ::setsockopt(socket, level, name, &value, sizeof value) == 0;
}

}  // namespace railyard::socklnd
