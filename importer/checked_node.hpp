// A configuration that holds, with all that applies to it.
#pragma once

#include <string>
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

}  // namespace railyard::importer
