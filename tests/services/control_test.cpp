// The control socket and the metrics, as a program that embeds the library has them.
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <concepts>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "railyard/control.hpp"
#include "services/control/client.hpp"
#include "services/control/listener.hpp"
#include "services/control/metrics.hpp"
#include "services/control/unix_socket.hpp"

namespace railyard::control {
namespace {

using testing::HasSubstr;

static_assert(std::movable<ControlSocket> && !std::is_copy_constructible_v<ControlSocket>);
static_assert(std::movable<MetricsServer> && !std::is_copy_constructible_v<MetricsServer>);

class Controlled : public testing::Test {
public:
    ~Controlled() override { std::filesystem::remove(path); }

    [[nodiscard]] std::string raw(const std::string& request) const {
        const auto socket = connect_socket(path).value();
        EXPECT_TRUE(write_all(socket.get(), request, TimePoint::max()));
        return read_until(socket.get(), "\n", 1_MiB, TimePoint::max()).value_or("");
    }

    Node node = Node::start({}).value();
    std::string path = testing::TempDir() + "railyard-" + std::to_string(::getpid());
};

TEST_F(Controlled, AFileIsItsOwnersAloneAndGoesWithTheSocket) {
    {
        const mode_t usual = ::umask(0);
        const auto socket = ControlSocket::open(node, path).value();
        ::umask(usual);
        using std::filesystem::perms;
        EXPECT_EQ(std::filesystem::status(path).permissions(), perms::owner_read | perms::owner_write);
        EXPECT_EQ(Client{path}.ask("status")["pid"].integer(), 12345);
        EXPECT_EQ(ControlSocket::open(node, path).error().code, Errc::address_in_use);
    }
    EXPECT_FALSE(std::filesystem::exists(path));
}

TEST_F(Controlled, ADeadSocketIsReplacedButNoOtherFile) {
    static_cast<void>(bind_socket(path).value());
    EXPECT_TRUE(ControlSocket::open(node, path));

    std::ofstream{path} << "precious";
    EXPECT_FALSE(ControlSocket::open(node, path));
    EXPECT_EQ(std::filesystem::file_size(path), 8U);
}

TEST_F(Controlled, BadRequestsGetErrorsAndSilentCallersHoldNobodyUp) {
    std::optional socket{ControlSocket::open(node, path).value()};
    const auto silent = connect_socket(path).value();

    EXPECT_THAT(raw("nonsense\n"), HasSubstr("one line of JSON"));
    EXPECT_THAT(raw(std::string(100'000, '[') + std::string(100'000, ']') + "\n"),
                HasSubstr("one line of JSON"));
    EXPECT_THAT(raw("{\"do\": 7}\n"), HasSubstr("knows no request"));
    EXPECT_THAT(raw("{\"do\": \"apply\", \"toml\": \"\", \"digest\": \"old\"}\n"),
                HasSubstr("changed meanwhile"));

    std::vector<platform::Descriptor> crowd;
    while (crowd.size() < 20) crowd.push_back(connect_socket(path).value());
    EXPECT_THAT(read_until(crowd.back().get(), "\n", 1_KiB, TimePoint::max()).value_or(""),
                HasSubstr("too many"));
    socket.reset();
}

TEST_F(Controlled, ACallThatRunsOutOfMemoryIsDroppedAndTheNextIsAnswered) {
    const auto answer = [](std::string_view request, const std::stop_token& /*stop*/) {
        return request == "much\n" ? throw std::bad_alloc{} : std::string{request};
    };
    const Listener listener{bind_socket(path).value(), {"\n", 1_KiB, {}, answer}};
    EXPECT_EQ(raw("much\n"), "");
    EXPECT_EQ(raw("little\n"), "little\n");
}

TEST_F(Controlled, ItsThreadsTakeNoneOfTheProgramsSignals) {
    const auto blocks_sigterm = [] {
        sigset_t blocked;
        ::pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
        return ::sigismember(&blocked, SIGTERM) == 1;
    };
    const auto answer = [&](std::string_view /*request*/, const std::stop_token& /*stop*/) {
        return blocks_sigterm() ? "blocked\n" : "taken\n";
    };
    const Listener listener{bind_socket(path).value(), {"\n", 1_KiB, {}, answer}};
    EXPECT_EQ(raw("\n"), "blocked\n");
    EXPECT_FALSE(blocks_sigterm());
}

TEST(Metrics, NamesStayTextAndPeersAddNoSeries) {
    NodeStatus status;
    status.interfaces.push_back(
        {.name = "a\"b\\c\nd", .net = Net::parse("tcp").value(), .state = InterfaceState::up});
    const std::string alone = metrics_of(status, {});
    EXPECT_THAT(alone, HasSubstr("railyard_interface_up{net=\"tcp\",interface=\"a\\\"b\\\\c\\nd\"} 1\n"));

    const PathStatus path{status.interfaces[0].name, Nid::parse("198.18.0.2@tcp").value(),
                          PathState::suspect};
    status.peers.assign(1000, PeerStatus{.address = {}, .paths = {path}});
    const std::string crowded = metrics_of(status, {});
    EXPECT_THAT(crowded, HasSubstr("state=\"suspect\"} 1000\n"));
    EXPECT_EQ(std::ranges::count(crowded, '\n'), std::ranges::count(alone, '\n'));
}

}  // namespace
}  // namespace railyard::control
