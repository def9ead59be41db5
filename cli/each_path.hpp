// `--each-path`: runs a probe once on each path to a peer, from a node that has no other.
#pragma once

#include <functional>

#include "cli/context.hpp"

namespace railyard::cli {

/// Its text is one line. It may throw Failure.
using PathProbe = std::function<Report(Node&, const PeerId&)>;

struct TriedPath {
    Json::Object path;  ///< `interface`, `remote` and `gateway`.
    Report report;
};

[[nodiscard]] std::vector<TriedPath> try_each_path(Context& context, Duration timeout,
                                                   const PathProbe& probe);
/// As one table. It fails if any path has.
[[nodiscard]] Report report_each_path(const std::vector<TriedPath>& tried);

}  // namespace railyard::cli
