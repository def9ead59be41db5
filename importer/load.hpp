// One node's configuration from several files of any kind.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "importer/checked_node.hpp"
#include "importer/drivers.hpp"
#include "importer/site.hpp"
#include "importer/source.hpp"

namespace railyard::importer {

struct Loaded {
    Config config;
    Notes notes{};

    [[nodiscard]] std::vector<Error> warnings() const;
    /// With each note as a comment.
    [[nodiscard]] std::string to_toml() const;
};

/// What `-c` takes. LNet's files are read in their order, and then the TOML files apply on top of them.
[[nodiscard]] Result<Loaded> load(std::span<const std::string> paths);
[[nodiscard]] Result<Loaded> load(std::span<const Source> sources, const Drivers& drivers);

[[nodiscard]] Result<std::vector<Source>> read_sources(std::span<const std::string> paths);

/// What the files say. A TOML file says what its export would.
[[nodiscard]] Result<Site> gather(std::span<const Source> sources, NetTypes types);

/// Whether a node would take it, given the plugins of its nets. No name is looked up.
Result<void> verify(Config config, const Drivers& drivers);
/// The entries whose `ip_ranges` a host with these addresses does not match, each resolved by itself.
[[nodiscard]] Result<std::vector<OtherNet>> nets_of_other_hosts(const Config& config, const Drivers& drivers,
                                                                conf::OwnAddresses own);

[[nodiscard]] std::vector<Error> as_warnings(const Notes& notes);

}  // namespace railyard::importer
