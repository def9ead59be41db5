// Which entries of [[net]] count on one host, as LNet's `ip2nets` decides it.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "railyard/config.hpp"
#include "wire/nid_range.hpp"

namespace railyard::conf {

/// An interface's name, and one of its IP addresses.
using OwnAddresses = std::span<const std::pair<std::string, std::string>>;

/// Such as `198.18.[0-3].*`, as NIDs on net tcp.
[[nodiscard]] Result<wire::NidRange> parse_ip_range(const std::string& text, const std::string& place);

/// Those that are enabled and match. One that names no interface gets the first in range, or with
/// `match_interfaces` all of them.
[[nodiscard]] Result<std::vector<NetConfig>> nets_on_host(std::span<const NetConfig> nets, OwnAddresses own);

}  // namespace railyard::conf
