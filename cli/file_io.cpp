#include "cli/file_io.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

namespace railyard::cli {
namespace {

/// A larger pipe means fewer wake-ups. It is no fault if the system refuses, or if this is no pipe.
File with_large_pipe(File file) {
    constexpr int wanted = 1 << 20;
    const int size = ::fcntl(file.descriptor.get(), F_GETPIPE_SZ);
    if (size > 0 && size < wanted) ::fcntl(file.descriptor.get(), F_SETPIPE_SZ, wanted);
    return file;
}

/// Repeats a system call until it has an answer. The descriptor may have been made non-blocking by others.
ssize_t persist(pollfd ready, const std::stop_token& stop, const auto& call) {
    while (!stop.stop_requested()) {
        const ssize_t result = call();
        if (result >= 0 || (errno != EINTR && errno != EAGAIN)) return result;
        if (errno == EAGAIN && ready.fd >= 0) ::poll(&ready, 1, -1);
    }
    errno = ECANCELED;
    return -1;
}

}  // namespace

Error file_error(Errc code, std::string_view verb, std::string_view name, int error_number) {
    Error error = platform::system_error(fmt::format("cannot {} {}", verb, name), error_number);
    error.code = error_number == ECANCELED ? Errc::cancelled : code;
    return error;
}

Result<File> File::open(const std::string& path, int flags, const std::stop_token& stop) {
    const ssize_t number =
        persist({-1, 0, 0}, stop, [&] { return ::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY); });
    if (number < 0) return file_error(Errc::invalid_argument, flags == O_RDONLY ? "read" : "write", path);
    return with_large_pipe({platform::Descriptor{static_cast<int>(number)}, path});
}

Result<File> File::standard(int number) {
    const bool is_input = number == STDIN_FILENO;
    const char* name = is_input ? "standard input" : "standard output";
    const char* verb = is_input ? "read" : "write";
    if ((::fcntl(number, F_GETFL) & O_ACCMODE) == (is_input ? O_WRONLY : O_RDONLY)) {
        return file_error(Errc::invalid_argument, verb, name, EBADF);
    }
    platform::Descriptor copy{::fcntl(number, F_DUPFD_CLOEXEC, 0)};
    if (!copy) return file_error(Errc::system, verb, name);
    return with_large_pipe({std::move(copy), name});
}

Result<std::size_t> File::read_some(std::span<std::byte> into, const std::stop_token& stop) const {
    const int from = descriptor.get();
    const ssize_t count =
        persist({from, POLLIN, 0}, stop, [&] { return ::read(from, into.data(), into.size()); });
    if (count < 0) return file_error(Errc::system, "read", name);
    return static_cast<std::size_t>(count);
}

Result<void> File::write_all(std::span<const std::byte> bytes, const std::stop_token& stop) const {
    const int to = descriptor.get();
    while (!bytes.empty()) {
        const ssize_t count =
            persist({to, POLLOUT, 0}, stop, [&] { return ::write(to, bytes.data(), bytes.size()); });
        if (count <= 0) return file_error(Errc::system, "write", name, count == 0 ? ENOSPC : errno);
        bytes = bytes.subspan(static_cast<std::size_t>(count));
    }
    return {};
}

bool File::is_terminal() const { return ::isatty(descriptor.get()) != 0; }

}  // namespace railyard::cli
