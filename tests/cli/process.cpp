#include "tests/cli/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

#include "tests/support/network.hpp"

namespace railyard::test {
namespace {

using platform::Descriptor;

constexpr auto patience = 60'000ms;

void make_pipe(Descriptor& reader, Descriptor& writer) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Failure{platform::system_error("cannot make a pipe")};
    reader.reset(ends[0]);
    writer.reset(ends[1]);
}

void drain(Descriptor& pipe, std::string& into) {
    std::array<char, 65536> part{};
    const ssize_t count = ::read(pipe.get(), part.data(), part.size());
    if (count > 0) {
        into.append(part.data(), static_cast<std::size_t>(count));
    } else {
        pipe.reset();
    }
}

/// For a state that no descriptor announces.
bool comes_true_within(Duration time, const auto& condition) {
    const auto deadline = std::chrono::steady_clock::now() + time;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        std::this_thread::sleep_for(5ms);
    }
    return true;
}

}  // namespace

void CommandTest::SetUp() {
    enter_private_network();
    ASSERT_EQ(::chdir("/run"), 0);
    shell("mkdir work");
    ASSERT_EQ(::chdir("work"), 0);
    const char* path = std::getenv("PATH");
    ::setenv("PATH",
             (RAILYARD_BINARY_DIR "/bin:/usr/sbin:/sbin:" + std::string{path != nullptr ? path : ""}).c_str(),
             1);
    ::unsetenv("RAILYARD_PLUGIN_PATH");
}

testing::AssertionResult ended(const Ending& ending, int status, const std::string& words) {
    if (ending.status == status && ending.err.find(words) != std::string::npos)
        return testing::AssertionSuccess();
    return testing::AssertionFailure() << "it ended with " << ending.status << " and said:\n" << ending.err;
}

Process::Process(const std::string& command) : command_{"exec " + command} {
    std::array<Descriptor, 3> theirs;
    make_pipe(theirs[STDIN_FILENO], in_);
    make_pipe(out_, theirs[STDOUT_FILENO]);
    make_pipe(err_, theirs[STDERR_FILENO]);
    pid_ = ::fork();
    if (pid_ < 0) throw Failure{platform::system_error("cannot fork")};
    if (pid_ > 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (std::size_t i = 0; i < theirs.size(); ++i) ::dup2(theirs[i].get(), static_cast<int>(i));
    ::execl("/bin/sh", "sh", "-c", command_.c_str(), nullptr);
    ::_exit(127);
}

Process::~Process() {
    if (pid_ <= 0) return;
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
}

void Process::write(const std::string& text) const {
    ASSERT_EQ(::write(in_.get(), text.data(), text.size()), static_cast<ssize_t>(text.size()));
}

std::string Process::await_output(const std::string& text) {
    while (ending_.out.find(text) == std::string::npos) {
        if (!read_more()) throw std::runtime_error{command_ + " ended early:\n" + ending_.err};
    }
    return ending_.out;
}

std::string Process::await_error(const std::string& text) {
    while (ending_.err.find(text) == std::string::npos) {
        if (!read_more()) throw std::runtime_error{command_ + " ended early:\n" + ending_.err};
    }
    return ending_.err;
}

void Process::await_blocked_output() const {
    // Only a writer can ask whether a pipe has room.
    const Descriptor writer{
        ::open(("/proc/self/fd/" + std::to_string(out_.get())).c_str(), O_WRONLY | O_CLOEXEC)};
    pollfd room{writer.get(), POLLOUT, 0};
    ASSERT_TRUE(writer);
    ASSERT_TRUE(comes_true_within(patience, [&] { return ::poll(&room, 1, 0) == 0; }));
}

bool Process::ends_within(Duration time) const {
    return comes_true_within(time, [this] {
        siginfo_t info{};
        return ::waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
               info.si_pid != 0;
    });
}

void Process::signal(int number) const {
    ASSERT_GT(pid_, 0);
    ::kill(pid_, number);
}

Ending Process::finish() {
    while (read_more()) {
    }
    if (!ends_within(patience)) throw std::runtime_error{command_ + " hangs:\n" + ending_.err};
    int status = 0;
    rusage usage{};
    ::wait4(std::exchange(pid_, -1), &status, 0, &usage);
    ending_.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    ending_.peak_memory = 1_KiB * static_cast<std::uint64_t>(usage.ru_maxrss);
    return std::move(ending_);
}

Ending Process::finish_unread() {
    const Descriptor still_open = std::move(out_);
    return finish();
}

bool Process::read_more() {
    if (!out_ && !err_) return false;
    std::array<pollfd, 2> pipes{{{out_.get(), POLLIN, 0}, {err_.get(), POLLIN, 0}}};
    if (::poll(pipes.data(), pipes.size(), patience.count()) == 0) {
        throw std::runtime_error{command_ + " hangs:\n" + ending_.err};
    }
    if (pipes[0].revents != 0) drain(out_, ending_.out);
    if (pipes[1].revents != 0) drain(err_, ending_.err);
    return true;
}

std::string contents(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream{path}.rdbuf();
    return text.str();
}

void write_file(const std::string& path, const std::string& text) { std::ofstream{path} << text; }

}  // namespace railyard::test
