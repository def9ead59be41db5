#include "tests/support/network.hpp"

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "platform/descriptor.hpp"

namespace railyard::test {
namespace {

void check(bool succeeded, std::string_view doing) {
    if (!succeeded) throw Failure{platform::system_error(doing)};
}

void write_file(const std::string& path, const std::string& text) {
    check((std::ofstream{path} << text << std::flush).good(), "cannot write " + path);
}

bool become_root() {
    const std::string user = std::to_string(::geteuid());
    const std::string group = std::to_string(::getegid());
    check(::unshare(CLONE_NEWUSER) == 0, "cannot make a user namespace");
    write_file("/proc/self/setgroups", "deny");
    write_file("/proc/self/uid_map", "0 " + user + " 1");
    write_file("/proc/self/gid_map", "0 " + group + " 1");
    return true;
}

}  // namespace

void enter_private_network() {
    [[maybe_unused]] static const bool is_root = become_root();
    check(::unshare(CLONE_NEWNET | CLONE_NEWNS) == 0, "cannot make a network namespace");
    check(::mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0, "cannot make mounts private");
    check(::mount("none", "/run", "tmpfs", 0, nullptr) == 0, "cannot mount /run");
    shell("ip link set lo up");
}

void shell(const std::string& command) {
    if (std::system(("set -e; PATH=$PATH:/usr/sbin:/sbin; " + command).c_str()) != 0) {
        throw std::runtime_error{"this command failed: " + command};
    }
}

}  // namespace railyard::test
