#include "cli/input.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace railyard::cli {

Result<Input> Input::open(const std::string& path, const std::stop_token& stop) {
    auto file = path == "-" ? File::standard(STDIN_FILENO) : File::open(path, O_RDONLY, stop);
    if (!file) return file.error();
    struct stat facts{};
    if (::fstat(file->descriptor.get(), &facts) != 0) return file_error(Errc::system, "read", file->name);
    if (S_ISDIR(facts.st_mode)) {
        Error error = file_error(Errc::invalid_argument, "read", file->name, EISDIR);
        error.cure = "pipe it through tar: tar -c FOLDER | railyard send ...";
        return error;
    }
    Input input{*std::move(file), std::nullopt};
    if (S_ISREG(facts.st_mode) && facts.st_size > 0)
        input.size = Bytes{static_cast<std::uint64_t>(facts.st_size)};
    return input;
}

}  // namespace railyard::cli
