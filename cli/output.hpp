// Where `recv` writes.
#pragma once

#include <filesystem>
#include <memory>

#include "cli/file_io.hpp"

namespace railyard::cli {

/// A regular file takes its name only in commit(), whole. Anything else is written directly.
class Output {
public:
    /// "-" is standard output.
    [[nodiscard]] static Result<Output> open(const std::string& path, const std::stop_token& stop);
    /// Whether open() would give standard output, by whatever name.
    [[nodiscard]] static bool is_standard(const std::string& path);

    [[nodiscard]] const File& file() const { return file_; }
    /// Makes what was written last through a crash.
    Result<void> commit();

private:
    /// A temporary name, which is removed unless it was renamed.
    struct DraftName {
        explicit DraftName(std::filesystem::path name) : path{std::move(name)} {}
        DraftName(const DraftName&) = delete;
        DraftName& operator=(const DraftName&) = delete;
        ~DraftName();
        std::filesystem::path path;
    };

    explicit Output(File file) : file_{std::move(file)} {}
    [[nodiscard]] static Result<Output> open_draft(const std::string& path);
    Result<void> publish();

    File file_;
    bool needs_sync_ = false;
    std::filesystem::path final_name_;       ///< Empty if it is written directly.
    std::unique_ptr<DraftName> draft_name_;  ///< While the draft has one.
};

}  // namespace railyard::cli
