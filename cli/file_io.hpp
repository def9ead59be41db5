// Blocking calls on files, pipes and devices, which supervise() can end.
#pragma once

#include <cstddef>
#include <span>
#include <stop_token>
#include <string>

#include "platform/descriptor.hpp"

namespace railyard::cli {

struct File {
    platform::Descriptor descriptor;
    std::string name;  ///< For errors.

    /// Opening a FIFO waits for its other end. A failure counts as bad usage.
    [[nodiscard]] static Result<File> open(const std::string& path, int flags, const std::stop_token& stop);
    /// A copy of standard input or output.
    [[nodiscard]] static Result<File> standard(int number);

    /// What is there, as soon as there is any. Zero is the end.
    [[nodiscard]] Result<std::size_t> read_some(std::span<std::byte> into, const std::stop_token& stop) const;
    Result<void> write_all(std::span<const std::byte> bytes, const std::stop_token& stop) const;
    [[nodiscard]] bool is_terminal() const;
};

/// "cannot `verb` `name`: the system's words"
[[nodiscard]] Error file_error(Errc code, std::string_view verb, std::string_view name,
                               int error_number = errno);

}  // namespace railyard::cli
