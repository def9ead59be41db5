#include "services/control/client.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "conf/wording.hpp"
#include "conf/write_toml.hpp"
#include "services/control/listener.hpp"
#include "services/control/unix_socket.hpp"

namespace railyard::control {
namespace {

constexpr Duration node_patience = 30s;
constexpr Bytes longest_answer = 1_GiB;

/// Anybody can make a socket with such a name, so another user's counts only for root, and only if root has
/// none.
std::vector<FoundSocket> trusted_sockets(std::optional<Pid> pid) {
    std::vector<FoundSocket> own;
    std::vector<FoundSocket> others;
    for (FoundSocket& found : find_sockets()) {
        if (pid && found.pid != pid) continue;
        if (const auto socket = connect_socket(found.name))
            (user_behind(socket->get()) == ::geteuid() ? own : others).push_back(std::move(found));
    }
    if (!own.empty() || others.empty()) return own;
    if (::geteuid() == 0) return others;
    throw Failure{
        {Errc::not_permitted, "the node that runs here is another user's", "ask as that user, or as root"}};
}

Config config_of(const Json& answer) { return Config::from_toml(answer["toml"].text(), "").value(); }

}  // namespace

std::optional<Client> Client::find(std::optional<Pid> pid) {
    const std::vector<FoundSocket> found = trusted_sockets(pid);
    if (found.size() == 1) return Client{found.front().name};
    if (found.empty()) return std::nullopt;
    if (std::ranges::count(found, Pid::lustre, &FoundSocket::pid) == 1)
        return Client{std::ranges::find(found, Pid::lustre, &FoundSocket::pid)->name};
    std::vector<std::string> ways;
    for (const FoundSocket& each : found) {
        const bool is_unique = std::ranges::count(found, each.pid, &FoundSocket::pid) == 1;
        ways.push_back(is_unique ? fmt::format("--pid {}", static_cast<std::uint32_t>(each.pid))
                                 : "--socket " + conf::quote(each.name));
    }
    throw Failure{{Errc::invalid_argument, "several nodes run here", "name one: " + conf::join(ways)}};
}

Json Client::exchange(const char* what, Json::Object arguments, Duration takes, bool only_own) const {
    const platform::Descriptor socket = connect_socket(name_).value();
    if (only_own && user_behind(socket.get()) != ::geteuid()) {
        throw Failure{{Errc::not_permitted,
                       "this starts a node from the running one's config, which is another user's",
                       "run it as that user, or give -c FILE.toml"}};
    }
    const TimePoint deadline = std::chrono::steady_clock::now() + takes + node_patience;
    arguments.push_back({"do", what});
    // A refusal may come before the request is whole.
    static_cast<void>(write_all(socket.get(), Json(std::move(arguments)).to_string() + "\n", deadline));
    const auto line = read_until(socket.get(), "\n", longest_answer, deadline);
    const auto answer = line ? Json::parse(*line) : std::nullopt;
    if (!answer)
        throw Failure{{Errc::system, "the node gave no answer", "see whether it has ended, or is stopped"}};
    const Json& error = (*answer)["error"];
    if (error.is_null()) return (*answer)["result"];
    throw Failure{{static_cast<Errc>(error["code"].integer()), error["cause"].text(), error["cure"].text()}};
}

Config Client::config() const { return config_of(ask("config")); }

Config Client::trusted_config() const { return config_of(exchange("config", {}, {}, true)); }

void Client::edit_config(const std::function<void(Config&)>& edit) const {
    const Json before = ask("config");
    Config config = config_of(before);
    edit(config);
    tell("apply", {{"toml", conf::write_toml(config)}, {"digest", before["digest"]}});
}

}  // namespace railyard::control
