#include "cli/output.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <random>

namespace railyard::cli {
namespace {

namespace fs = std::filesystem;

constexpr mode_t usual_mode = 0666;
constexpr int max_links = 40;

/// The file that a write to `path` would reach, even if it does not exist yet.
fs::path behind_links(fs::path path) {
    std::error_code not_a_link;
    for (int hops = 0; hops < max_links; ++hops) {
        const fs::path target = fs::read_symlink(path, not_a_link);
        if (not_a_link) break;
        path = path.parent_path() / target;
    }
    return path;
}

fs::path folder_of(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

fs::path draft_name_beside(const fs::path& file) {
    std::random_device random;
    return folder_of(file) / fmt::format(".railyard-{:08x}{:08x}.part", random(), random());
}

std::string name_in_proc(const platform::Descriptor& descriptor) {
    return fmt::format("/proc/self/fd/{}", descriptor.get());
}

/// Not even SIGKILL leaves a file behind that has no name. Empty where the system cannot do it.
platform::Descriptor open_nameless(const fs::path& folder, mode_t mode) {
    platform::Descriptor descriptor{::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)};
    if (descriptor && ::access(name_in_proc(descriptor).c_str(), F_OK) != 0) descriptor.reset();
    return descriptor;
}

/// EINVAL means that there is nothing to sync, as with a pipe.
bool sync(const platform::Descriptor& descriptor) {
    return ::fsync(descriptor.get()) == 0 || errno == EINVAL;
}

}  // namespace

Output::DraftName::~DraftName() { ::unlink(path.c_str()); }

bool Output::is_standard(const std::string& path) {
    if (path == "-") return true;
    struct stat named{};
    struct stat standard{};
    return path != "/dev/null" && ::stat(path.c_str(), &named) == 0 &&
           ::fstat(STDOUT_FILENO, &standard) == 0 && named.st_dev == standard.st_dev &&
           named.st_ino == standard.st_ino;
}

Result<Output> Output::open(const std::string& path, const std::stop_token& stop) {
    std::error_code unknown;
    const fs::file_type type = fs::status(path, unknown).type();
    const bool is_file =
        type == fs::file_type::regular || (type == fs::file_type::not_found && !path.empty());
    if (is_file && !is_standard(path)) return open_draft(path);

    auto file = is_standard(path) ? File::standard(STDOUT_FILENO) : File::open(path, O_WRONLY, stop);
    if (!file) return file.error();
    Output output{*std::move(file)};
    output.needs_sync_ = path != "-";
    return output;
}

Result<Output> Output::open_draft(const std::string& path) {
    const auto refuse = [&] { return file_error(Errc::invalid_argument, "write", path); };
    struct stat old{};
    const bool replaces = ::stat(path.c_str(), &old) == 0;
    if (replaces && ::access(path.c_str(), W_OK) != 0) return refuse();
    const mode_t mode = replaces ? old.st_mode & ACCESSPERMS : usual_mode;

    const fs::path final_name = behind_links(path);
    Output output{File{open_nameless(folder_of(final_name), mode), path}};
    platform::Descriptor& draft = output.file_.descriptor;
    if (!draft) {
        const fs::path name = draft_name_beside(final_name);
        draft.reset(::open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
        if (!draft) return refuse();
        output.draft_name_ = std::make_unique<DraftName>(name);
    }
    if (replaces) {
        // As far as this user and this file system allow.
        [[maybe_unused]] const int owner_kept = ::fchown(draft.get(), old.st_uid, old.st_gid);
        ::fchmod(draft.get(), mode);
    }
    output.needs_sync_ = true;
    output.final_name_ = final_name;
    return output;
}

Result<void> Output::commit() {
    if (needs_sync_ && !sync(file_.descriptor)) return file_error(Errc::system, "sync", file_.name);
    return final_name_.empty() ? Result<void>{} : publish();
}

Result<void> Output::publish() {
    // Only a rename can replace a file in one step, and only a file with a name can be renamed.
    if (!draft_name_) {
        const fs::path name = draft_name_beside(final_name_);
        if (::linkat(AT_FDCWD, name_in_proc(file_.descriptor).c_str(), AT_FDCWD, name.c_str(),
                     AT_SYMLINK_FOLLOW) != 0) {
            return file_error(Errc::system, "create", file_.name);
        }
        draft_name_ = std::make_unique<DraftName>(name);
    }
    if (std::rename(draft_name_->path.c_str(), final_name_.c_str()) != 0)
        return file_error(Errc::system, "create", file_.name);

    // A folder that may be written but not read cannot be synced by itself.
    const platform::Descriptor folder{
        ::open(folder_of(final_name_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (folder ? sync(folder) : ::syncfs(file_.descriptor.get()) == 0) return {};
    return file_error(Errc::system, "sync the folder of", file_.name);
}

}  // namespace railyard::cli
