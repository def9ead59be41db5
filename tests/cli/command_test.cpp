// Every subcommand but send and recv.
#include <csignal>

#include "tests/cli/json_at.hpp"
#include "tests/cli/process.hpp"
#include "tests/support/network.hpp"

namespace railyard::test {
namespace {

using Command = CommandTest;

std::string with_plugins(const std::string& words) {
    const std::string folder = RAILYARD_BINARY_DIR "/tests/plugins/";
    return "env RAILYARD_PLUGIN_PATH='" + folder + "toy:" + folder + "faulty' railyard " + words;
}

std::string on_lo(const std::string& words) { return "railyard " + words + " --networks 'tcp(lo)'"; }

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

TEST_F(Command, PrintsItsVersionAndHelp) {
    EXPECT_TRUE(run("railyard --version").out.starts_with("railyard 0."));
    EXPECT_EQ(json_at(run("railyard --version --json").out, "/abi"), "1");
    const Ending help = run("railyard selftest read --help");
    EXPECT_TRUE(ended(help, 0));
    EXPECT_TRUE(has(help.out, "railyard selftest read [OPTIONS] PEER")) << help.out;
    EXPECT_TRUE(ended(run("railyard --version >/dev/full"), 1, "No space left"));
}

TEST_F(Command, BadUsageExitsTwoWithTheCure) {
    write_file("empty.toml", "");
    const std::vector<std::pair<std::string, std::string>> cases{
        {"railyard", "use one of run, send, recv"},
        {"railyard sned", "did you mean 'send'?"},
        {"railyard config chek a", "did you mean 'check'?"},
        {"railyard selftest", "use one of latency, write, read"},
        {"railyard run --network tcp", "did you mean '--networks'?"},
        {"railyard send", "PEER is required"},
        {"railyard ping 127.0.0.1@tcp", "also take -c FILE.toml or --networks"},
        {"railyard selftest read 127.0.0.1@tcp --json", "also take -c FILE.toml or --networks"},
        {"railyard run", "give -c FILE.toml, or --networks"},
        {"railyard run -c empty.toml", "empty.toml: it has no [[net]]"},
        {"railyard run -c none.toml", "none.toml: cannot read it"},
        {"railyard run --networks 'tcp(lo'", "--networks: 'tcp(lo' needs"},
        {"railyard run --networks 'tcp(l0)'", "did you mean 'lo'?"},
        {on_lo("run -c empty.toml"), "excludes"},
        {on_lo("run --pid 70000"), "1 to 65535"},
        {on_lo("run --spin-us -1"), "0 to 1000000"},
        {on_lo("ping 127.0.0.300@tcp"), "is not a NID"},
        {on_lo("ping 127.0.0.1@tcp --timeout nan"), "--timeout cannot be 'nan'"},
        {on_lo("selftest write 127.0.0.1@tcp --size 18014398509481984K"), "--size cannot be"},
        {on_lo("selftest write 127.0.0.1@tcp --concurrency 0"), "use 1 to 4096"},
        {on_lo("send 127.0.0.1@tcp none.bin"), "cannot read none.bin: No such file"},
        {on_lo("send 127.0.0.1@tcp ."), "Is a directory"},
        {on_lo("send 127.0.0.1@tcp <&-"), "cannot read standard input"},
        {on_lo("recv -o none/out.bin"), "cannot write none/out.bin: No such file"},
        {on_lo("recv -o ."), "Is a directory"},
        {on_lo("recv -o ''"), "cannot write"},
        {on_lo("recv --json"), "give -o FILE"},
        {on_lo("recv --json -o /dev/stdout"), "give -o FILE"},
        {"setpriv --bounding-set=-all " + on_lo("run"), "--pid"},
    };
    for (const auto& [command, words] : cases) {
        const Ending ending = run(command);
        EXPECT_TRUE(ended(ending, 2, words)) << command;
        EXPECT_EQ(ending.out, "") << command;
    }
}

TEST_F(Command, PluginListShowsWhatLoadedAndWhatDidNot) {
    const std::string plain = run("railyard plugin list --json").out;
    EXPECT_TRUE(has(plain, R"("name":"socket","net_types":["tcp"],"abi":1,"loaded":true)")) << plain;

    const Ending all = run(with_plugins("plugin list --json"));
    EXPECT_TRUE(ended(all, 0));
    EXPECT_EQ(json_at(all.out, "/plugins/0/net_types"), R"(["toy"])");
    EXPECT_TRUE(has(all.out, R"("name":"wrong_abi","net_types":[],"abi":99,"loaded":false)")) << all.out;
    EXPECT_TRUE(has(run(with_plugins("plugin list")).out, "ABI version 99"));
}

TEST_F(Command, APluginAddsANetTypeWithNoRebuild) {
    write_file("toy.toml", "[[net]]\nname = 'toy3'\ntunables = { address = 24, spare_address = 99 }\n");
    EXPECT_TRUE(
        ended(run("railyard config check toy.toml"), 2, "toy.toml:2: net 'toy3' has an unknown net type"));

    const Ending check = run(with_plugins("config check toy.toml"));
    EXPECT_TRUE(ended(check, 0, "ABI version 99"));
    EXPECT_TRUE(has(check.out, "spare_address = 24              # written as 99: cut to address\n"))
        << check.out;

    Process node{with_plugins("run -c toy.toml")};
    EXPECT_EQ(node.await_output("\n"), "ready 24@toy3\n");
    node.signal(SIGTERM);
    EXPECT_TRUE(ended(node.finish(), 0));
}

TEST_F(Command, ConfigCheckPrintsTomlThatMeansTheSame) {
    shell("ip link add rail0 type veth peer name rail1");
    write_file("a.toml",
               "node.pid = 'auto'\n[[net]]\nname = 'tcp0'\ninterfaces = ['rail0', 'rial1', 'a\"b']\n"
               "tunables.peer_credits = 16\n[[peer]]\nnids = ['198.18.0.2@tcp0']\npid = 7001\n");
    const Ending check = run("railyard config check a.toml");
    EXPECT_TRUE(ended(check, 0, "warning: a.toml:4: net tcp lists interface 'rial1'"));
    EXPECT_TRUE(ended(check, 0, "did you mean 'rail1'?"));

    write_file("b.toml", check.out);
    const std::string both = run("railyard config check a.toml b.toml --json").out;
    for (const char* part : {"node", "peers", "nets/0/interfaces", "nets/0/tunables/peer_credits"}) {
        EXPECT_EQ(json_at(both, std::string{"/files/0/"} + part),
                  json_at(both, std::string{"/files/1/"} + part));
    }
    EXPECT_EQ(json_at(both, "/files/0/node/pid"), R"("auto")");
    EXPECT_EQ(json_at(both, "/files/0/nets/0/tunables/peer_credits/value"), "16");
    EXPECT_EQ(json_at(both, "/files/0/peers/0/address"), R"("7001-198.18.0.2@tcp")");
}

TEST_F(Command, ConfigCheckReportsEveryFileInValidJsonWhateverItsName) {
    write_file("f\xfcr.toml", "[node]\nspin = 1\n");
    write_file("good.toml", "[[net]]\nname = 'tcp'\n");
    const Ending check = run("railyard config check --json f*r.toml none.toml good.toml");
    EXPECT_TRUE(ended(check, 2, "r.toml:2: unknown key 'spin'"));
    EXPECT_TRUE(ended(check, 2, "none.toml: cannot read it"));
    EXPECT_EQ(json_at(check.out, "/valid"), "false");
    EXPECT_EQ(json_at(check.out, "/files/0/error/place"), "\"f\xef\xbf\xbdr.toml:2\"");
    EXPECT_EQ(json_at(check.out, "/files/2/valid"), "true");
}

TEST_F(Command, RunPrintsAnAddressThatCanBeDialledAndStopsOnASignal) {
    for (const int signal : {SIGTERM, SIGINT}) {
        Process node{"setpriv --bounding-set=-all " + on_lo("run --pid auto --spin-us 0")};
        const std::string line = node.await_output("\n");
        ASSERT_TRUE(line.starts_with("ready "));
        const std::string address = line.substr(6, line.size() - 7);
        EXPECT_EQ(json_at(run(on_lo("ping --json --pid auto " + address)).out, "/address"),
                  '"' + address + '"');
        node.signal(signal);
        EXPECT_TRUE(ended(node.finish(), 0));
    }
}

TEST_F(Command, RunStopsEvenIfNobodyReadsItsLog) {
    shell("mkfifo log");
    Process node{"sh -c \"exec 2<>log; head -c 65536 /dev/zero >&2; exec " +
                 with_plugins("run -v --networks toy") + '"'};
    node.await_output("ready");
    node.signal(SIGTERM);
    EXPECT_TRUE(ended(node.finish(), 0));
}

TEST_F(Command, PingAndDiscoverPrintAllOfThePeersNids) {
    shell("ip link add rail0 type veth peer name rail1; ip addr add 198.18.0.2/24 dev rail0");
    shell("ip link set rail0 up; ip link set rail1 up");
    Process node{"railyard run --json --networks 'tcp(lo),tcp1(rail0)'"};
    EXPECT_EQ(json_at(node.await_output("\n"), "/ready"), "true");
    for (const std::string verb : {"ping", "discover"}) {
        const Ending answer = run(on_lo(verb + " 127.0.0.1@tcp --pid auto --json"));
        ASSERT_TRUE(ended(answer, 0));
        EXPECT_EQ(json_at(answer.out, "/primary"), R"("127.0.0.1@tcp")");
        EXPECT_EQ(json_at(answer.out, "/nids"), R"(["127.0.0.1@tcp","198.18.0.2@tcp1"])");
        EXPECT_EQ(json_at(answer.out, "/pid"), "12345");
    }
    EXPECT_TRUE(
        has(run(on_lo("ping 127.0.0.1@tcp --pid auto")).out, "127.0.0.1@tcp primary\n198.18.0.2@tcp1\n"));

    const Ending nobody = run(on_lo("ping 7009-127.0.0.1@tcp --pid auto --json"));
    EXPECT_TRUE(ended(nobody, 1, "7009-127.0.0.1@tcp"));
    EXPECT_TRUE(has(json_at(nobody.out, "/error/cause"), "refuses"));
}

TEST_F(Command, EachPathTriesOnlyTheNetsThatCarryThisHostsWork) {
    shell("ip link add rail0 type veth peer name rail1; ip addr add 198.18.0.2/24 dev rail0");
    shell("ip link set rail0 up; ip link set rail1 up");
    Process node{"railyard run --pid 7001 --networks 'tcp(rail0),tcp1(lo)'"};
    node.await_output("ready");
    const std::string rail = "[[net]]\nname = 'tcp'\ninterfaces = ['rail0']\n";
    for (const std::string& other :
         {rail + "enabled = false\n", rail + "ip_ranges = ['198.18.9.*']\n",
          std::string{"[[net]]\nname = 'tcp1'\ninterfaces = ['lo']\nhealth_only = true\n"}}) {
        write_file("node.toml", other + rail);
        const Ending tried =
            run("railyard ping 7001-198.18.0.2@tcp -c node.toml --pid auto --each-path --json");
        EXPECT_TRUE(ended(tried, 0)) << other << tried.out;
        EXPECT_EQ(json_at(tried.out, "/paths/0/interface"), R"("rail0")");
    }
}

TEST_F(Command, SelftestMeasuresEachKind) {
    Process server{on_lo("run --selftest --pid 7001")};
    server.await_output("ready");
    const auto measure = [](const std::string& words) {
        const Ending ending =
            run(on_lo("selftest " + words + " 7001-127.0.0.1@tcp --pid auto --seconds 0.2 --json"));
        EXPECT_TRUE(ended(ending, 0));
        EXPECT_EQ(json_at(ending.out, "/errors"), "0");
        return ending.out;
    };
    const auto number = [](const std::string& json, const char* pointer) {
        return std::stod(json_at(json, pointer));
    };

    const std::string latency = measure("latency");
    EXPECT_GT(number(latency, "/p50_us"), 0);
    EXPECT_GE(number(latency, "/p99_us"), number(latency, "/p50_us"));
    for (const std::string kind : {"write", "read"}) {
        const std::string bulk = measure(kind + " --size 64K --concurrency 4");
        EXPECT_EQ(json_at(bulk, "/concurrency"), "4");
        EXPECT_NEAR(number(bulk, "/mbit_per_s") / number(bulk, "/msgs_per_s"), 65536 * 8e-6, 1e-3);
    }
}

TEST_F(Command, SelftestAgainstAPlainNodeFailsWithTheCure) {
    Process node{on_lo("run --pid 7001")};
    node.await_output("ready");
    const Ending ending = run(on_lo("selftest write 7001-127.0.0.1@tcp --pid auto --json"));
    EXPECT_TRUE(ended(ending, 1, "--selftest"));
    EXPECT_EQ(json_at(ending.out, "/errors"), "1");
}

}  // namespace
}  // namespace railyard::test
