// A commented configuration to start from.
#pragma once

#include <span>
#include <string>

#include "importer/drivers.hpp"
#include "railyard/units.hpp"

namespace railyard::importer {

struct HostInterface {
    enum class Kind : std::uint8_t { ethernet, roce, infiniband };

    std::string name;
    std::string address{};  ///< With its prefix, or empty.
    bool is_up = false;
    Rate rate{};  ///< Zero if unknown.
    Kind kind = Kind::ethernet;
};

/// Its nets have every interface that is up and has an address.
[[nodiscard]] std::string starter_config(std::span<const HostInterface> interfaces, const Drivers& drivers);

}  // namespace railyard::importer
