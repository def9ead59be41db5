// Where control sockets are, and who is at the other end of one.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "platform/descriptor.hpp"
#include "railyard/address.hpp"

namespace railyard::control {

// A name that begins with '@' is abstract: it belongs to the network namespace, and ends with its process.

/// A fresh abstract name. Its random part keeps another user from taking it first.
[[nodiscard]] std::string socket_name_for(Pid pid);

struct FoundSocket {
    std::string name;
    Pid pid;
};
/// Those with such a name in this network namespace, of any user.
[[nodiscard]] std::vector<FoundSocket> find_sockets();

/// A file is made for its owner alone, and replaces a socket that nobody listens at.
[[nodiscard]] Result<platform::Descriptor> bind_socket(const std::string& name);
[[nodiscard]] Result<platform::Descriptor> connect_socket(const std::string& name);

[[nodiscard]] std::optional<uid_t> user_behind(int socket);

}  // namespace railyard::control
