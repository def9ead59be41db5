// A configuration file of any kind.
#pragma once

#include <cstdint>
#include <string>

#include "railyard/error.hpp"

namespace railyard::importer {

struct Source {
    enum class Kind : std::uint8_t { toml, modprobe, lnetctl, ifcfg };

    [[nodiscard]] static Result<Source> read(const std::string& path);
    /// Tells the kind from the content, but that `ifcfg-*` is known by its name.
    [[nodiscard]] static Result<Source> of(std::string name, std::string bytes);

    std::string name;
    std::string text;
    Kind kind = Kind::toml;
};

}  // namespace railyard::importer
