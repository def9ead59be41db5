// Where `send` reads.
#pragma once

#include <optional>

#include "cli/file_io.hpp"
#include "railyard/units.hpp"

namespace railyard::cli {

struct Input {
    File file;
    std::optional<Bytes> size;  ///< Of a regular file, to show progress.

    /// "-" is standard input.
    [[nodiscard]] static Result<Input> open(const std::string& path, const std::stop_token& stop);
};

}  // namespace railyard::cli
