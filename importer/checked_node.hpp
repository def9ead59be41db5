// A configuration that holds, with all that applies to it.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "conf/resolve.hpp"

namespace railyard::importer {

/// An entry of [[net]] that is for other hosts than this one.
struct OtherNet {
    NetConfig written;
    conf::ResolvedNet resolved;
};

struct CheckedNode {
    std::string file;
    Config config;
    conf::Resolved resolved;
    std::vector<OtherNet> other_nets;

    /// This host's, and then the others.
    [[nodiscard]] std::vector<const conf::ResolvedNet*> all_nets() const {
        std::vector<const conf::ResolvedNet*> nets;
        nets.reserve(resolved.nets.size() + other_nets.size());
        for (const conf::ResolvedNet& net : resolved.nets) nets.push_back(&net);
        for (const OtherNet& net : other_nets) nets.push_back(&net.resolved);
        return nets;
    }
};

/// The net's setting of that name, or null.
[[nodiscard]] inline const conf::Setting* setting_of(const conf::ResolvedNet& net, std::string_view name) {
    const auto found = std::ranges::find_if(
        net.settings, [&](const conf::Setting& setting) { return setting.declared->name == name; });
    return found == net.settings.end() ? nullptr : &*found;
}

}  // namespace railyard::importer
