#include "drill/lab/enclosure.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace railyard::drill {
namespace {

using platform::Descriptor;

constexpr const char* own_network = "/proc/thread-self/ns/net";
constexpr int grace_ms = 3000;
constexpr unsigned long inert = MS_NOSUID | MS_NODEV | MS_NOEXEC;

void check_call(bool succeeded, std::string_view doing) {
    if (!succeeded) throw Failure{platform::system_error(doing)};
}

void check_permitted(bool succeeded) {
    if (succeeded) return;
    throw Failure{
        {Errc::not_permitted,
         platform::system_error("this system does not allow the namespaces that the lab needs").cause,
         "run it as root, or allow user namespaces with whichever of these the kernel has: sysctl "
         "kernel.unprivileged_userns_clone=1, user.max_user_namespaces=10000, "
         "kernel.apparmor_restrict_unprivileged_userns=0; a container needs --privileged"}};
}

void make_namespaces() {
    constexpr int kinds = CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET;
    // In a user namespace, root would lose its right to other users' files, perhaps to this very program.
    if (::geteuid() == 0 && ::unshare(kinds) == 0) return;
    const std::string user = fmt::format("0 {} 1", ::geteuid());
    const std::string group = fmt::format("0 {} 1", ::getegid());
    check_permitted(::unshare(CLONE_NEWUSER | kinds) == 0);
    for (const auto& [file, text] :
         {std::pair{"setgroups", "deny"}, {"uid_map", user.c_str()}, {"gid_map", group.c_str()}}) {
        check_permitted((std::ofstream{fmt::format("/proc/self/{}", file)} << text << std::flush).good());
    }
}

/// Takes one from a signalfd that is readable.
int take_signal(int signals) {
    signalfd_siginfo caught{};
    return ::read(signals, &caught, sizeof caught) > 0 ? static_cast<int>(caught.ssi_signo) : SIGTERM;
}

[[noreturn]] void stand_outside(pid_t child, int lifeline, int stop_signals) {
    std::array<pollfd, 2> watched{{{lifeline, POLLIN, 0}, {stop_signals, POLLIN, 0}}};
    while (::poll(watched.data(), watched.size(), -1) < 0) {
    }
    if (watched[0].revents == 0) {
        ::kill(child, take_signal(stop_signals));
        if (::poll(watched.data(), 1, grace_ms) <= 0) ::kill(child, SIGKILL);
    }
    int status = 0;
    ::_exit(::waitpid(child, &status, 0) == child ? exit_status(status) : 1);
}

/// A file whose name says which network namespace is the lab's.
std::filesystem::path lab_marker() {
    std::error_code ignored;
    return lab_folder / std::filesystem::read_symlink(own_network, ignored) += ".lab";
}

void furnish() {
    check_permitted(::mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0);
    check_permitted(::mount("proc", "/proc", "proc", inert, nullptr) == 0);
    check_permitted(::mount("none", "/run", "tmpfs", 0, nullptr) == 0);
    std::filesystem::create_directory(lab_folder);
    write_text(lab_marker(), "");
    const char* path = std::getenv("PATH");
    ::setenv("PATH", fmt::format("{}:/usr/sbin:/sbin", path != nullptr ? path : "/usr/bin:/bin").c_str(), 1);
    run_tool({"ip", "link", "set", "lo", "up"});
}

void join_network(const Descriptor& network) {
    check_call(network && ::setns(network.get(), CLONE_NEWNET) == 0, "cannot enter a host of the lab");
}

Descriptor open_network(const std::string& name) {
    return Descriptor{::open(("/run/netns/" + name).c_str(), O_RDONLY | O_CLOEXEC)};
}

}  // namespace

void enter_lab(int stop_signals) {
    std::signal(SIGCHLD, SIG_DFL);
    make_namespaces();
    // Each end hangs up when its process dies. The child's stays open for good.
    std::array<int, 2> lifeline{};
    check_call(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline.data()) == 0,
               "cannot make a socket");
    const pid_t child = ::fork();
    check_call(child >= 0, "cannot start a process");
    ::close(lifeline[child == 0 ? 0 : 1]);
    if (child != 0) stand_outside(child, lifeline[0], stop_signals);

    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (pollfd parent{lifeline[1], POLLIN, 0}; ::poll(&parent, 1, 0) != 0) ::_exit(1);
    furnish();
}

int run_in_lab(const Words& words, int stop_signals) {
    constexpr int turn_ms = 20;
    Child program = Child::spawn(words, {});
    for (;;) {
        if (pollfd stop{stop_signals, POLLIN, 0}; ::poll(&stop, 1, turn_ms) > 0)
            program.signal(take_signal(stop_signals));
        // The first process of a namespace inherits its orphans.
        for (siginfo_t ended{};
             ::waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid != 0; ended = {}) {
            if (const auto status = program.wait()) return *status;
            ::waitpid(ended.si_pid, nullptr, 0);
        }
    }
}

void require_lab() {
    if (std::error_code ignored; std::filesystem::exists(lab_marker(), ignored)) return;
    throw Failure{{Errc::invalid_argument, "this works only inside a lab, and outside its hosts",
                   "start the script with `railyard lab run`"}};
}

void visit_namespace(const std::string& name, const std::function<void()>& work) {
    const Descriptor home{::open(own_network, O_RDONLY | O_CLOEXEC)};
    join_network(open_network(name));
    try {
        work();
    } catch (const Failure&) {
        join_network(home);
        throw;
    }
    join_network(home);
}

void settle_in_namespace(const std::string& name) {
    join_network(open_network(name));
    check_permitted(::unshare(CLONE_NEWNS) == 0);
    check_permitted(::mount("sysfs", "/sys", "sysfs", inert | MS_RDONLY, nullptr) == 0);
}

void write_text(const std::string& path, std::string_view text) {
    check_call((std::ofstream{path} << text << std::flush).good(), "cannot write " + path);
}

}  // namespace railyard::drill
