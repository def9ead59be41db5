#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "conf/node_settings.hpp"
#include "conf/resolve.hpp"
#include "conf/text_file.hpp"
#include "conf/udsp.hpp"
#include "conf/wording.hpp"
#include "platform/descriptor.hpp"

namespace railyard::conf {
namespace {

constexpr std::array<ry_net_type, 2> net_types{{{"tcp", 2, RY_ADDRESS_IP}, {"toy", 200, RY_ADDRESS_NUMBER}}};
constexpr std::array<ry_tunable, 4> tunables{{
    {"credits", RY_INTEGER, 256, 1, 4096, nullptr, nullptr, ""},
    {"peer_credits", RY_INTEGER, 8, 1, 4096, nullptr, nullptr, ""},
    {"dev_failover", RY_BOOLEAN, 0, 0, 1, nullptr, nullptr, ""},
    {"mode", RY_TEXT, 0, 0, 0, "plain", "plain|strict", ""},
}};

void cut_peer_credits(ry_setting* settings) {
    if (settings[1].number <= settings[0].number) return;
    settings[1].number = settings[0].number;
    settings[1].note = "cut to credits";
}

Result<Resolved> resolved(const Result<Config>& config) {
    static const ry_lnd driver = [] {
        ry_lnd table{};
        table.name = "mock";
        table.net_types = net_types.data();
        table.net_type_count = net_types.size();
        table.tunables = tunables.data();
        table.tunable_count = tunables.size();
        table.tune = cut_peer_credits;
        return table;
    }();
    if (!config) return config.error();
    return resolve(*config, std::array{&driver});
}

Result<Resolved> resolved_toml(std::string_view text) { return resolved(Config::from_toml(text, "n.toml")); }

/// In LNet's syntax.
std::string nets_of(const Result<Resolved>& config) {
    if (!config) return config.error().to_string();
    std::vector<std::string> nets;
    for (const ResolvedNet& net : config->nets) {
        std::vector<std::string> names;
        names.reserve(net.interfaces.size());
        for (const InterfaceConfig& interface : net.interfaces) names.push_back(interface.name);
        nets.push_back(fmt::format("{}({})", net.net.to_string(config->net_types), join(names)));
    }
    return join(nets);
}

void expect_refusal(const Result<Resolved>& result, const std::vector<std::string>& words) {
    ASSERT_FALSE(result) << "should say " << join(words);
    const std::string message = result.error().to_string();
    EXPECT_EQ(result.error().code, Errc::bad_config) << message;
    EXPECT_NE(result.error().cure, "") << message;
    EXPECT_LT(message.size(), 600U);
    for (const std::string& word : words)
        EXPECT_NE(message.find(word), std::string::npos) << word << " in " << message;
}

std::string repeated(std::string_view text, std::size_t times) {
    std::string result;
    while (times-- > 0) result += text;
    return result;
}

constexpr std::string_view sample =
    R"(# Ein Knoten für zwei Rails: [[[[[[[[[[[[[[[[[[[[ .................... "
[node]
pid = 7001
extensions = false
discovery = false
dial_only = true
wait_for_interfaces = true
transaction_timeout = 20
spin_us = 7
busy_poll = true
forwarding = false

[[net]]
name = "tcp0"
interfaces = ["rail0",
              "rail1"]
tunables = { peer_credits = 16, dev_failover = 1, mode = 'strict' }

[[peer]]
nids = ["198.18.0.2@tcp", "fd00::2@tcp", "198.18.0.2@tcp0", "7@toy"]
pid = 7002
)";

TEST(ConfigToml, SetsEveryKey) {
    const Config config = Config::from_toml(sample, "n.toml").value();
    EXPECT_EQ(config.pid, Pid{7001});
    EXPECT_TRUE(config.multi_rail && config.dial_only && config.wait_for_interfaces && config.busy_poll);
    EXPECT_FALSE(config.extensions || config.discovery);
    EXPECT_EQ(config.transaction_timeout, 20s);
    EXPECT_EQ(config.spin, 7us);
    EXPECT_EQ(Config::from_toml("node.pid = 'auto'")->pid, Pid::automatic);

    const Resolved result = resolved(config).value();
    EXPECT_EQ(nets_of(result), "tcp(rail0, rail1)");
    EXPECT_EQ(result.nets[0].interfaces[1].place, "n.toml:16");
    ASSERT_EQ(result.peers.size(), 1U);
    EXPECT_EQ(result.peers[0].to_string(result.net_types), "7002-198.18.0.2@tcp,fd00::2@tcp,7@toy");
    EXPECT_TRUE(result.warnings.empty());

    const std::vector<ry_setting> settings = driver_settings(result.nets[0]);
    EXPECT_EQ(settings[0].number, 256);
    EXPECT_EQ(settings[0].is_set, 0U);
    EXPECT_EQ(settings[1].number, 16);
    EXPECT_EQ(settings[1].is_set, 1U);
    EXPECT_EQ(settings[2].number, 1);
    EXPECT_STREQ(settings[3].text, "strict");
}

TEST(ConfigToml, ANetIsAFallbackOnlyIfItSaysSo) {
    const Resolved result =
        resolved_toml("[[net]]\nname = 'tcp'\n[[net]]\nname = 'tcp1'\nfallback = true\n").value();
    EXPECT_FALSE(result.nets.at(0).fallback);
    EXPECT_TRUE(result.nets.at(1).fallback);
    EXPECT_EQ(Config::from_toml("[[net]]\nname = 'tcp'\nfallback = 'yes'", "n.toml").error().place,
              "n.toml:3");
}

TEST(ConfigToml, ReadsTheSameAsWindowsSavesIt) {
    std::string text = "\xef\xbb\xbf";
    for (const char letter : sample) text += letter == '\n' ? " \t\r\n" : std::string(1, letter);
    text.resize(text.size() - 2);
    const Resolved result = resolved_toml(text).value();
    EXPECT_EQ(nets_of(result), "tcp(rail0, rail1)");
    EXPECT_EQ(result.nets[0].interfaces[1].place, "n.toml:16");
    EXPECT_EQ(result.peers.at(0).pid, Pid{7002});
}

TEST(ConfigToml, AnEmptyFileIsANodeWithOnlyLo) {
    EXPECT_EQ(nets_of(resolved_toml("")), "");
    EXPECT_EQ(nets_of(resolved_toml("[[net]]\nname = 'lo'")), "");
}

TEST(ConfigToml, AFaultGivesItsPlaceCauseAndCure) {
    const std::string net = "[[net]]\nname = 'tcp'\n";
    const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
        {"[node]\n\nmulti_rial = true", {"n.toml:3:", "unknown key 'multi_rial'", "mean 'multi_rail'"}},
        {"[node]\nzz = 1\naa = 1", {"n.toml:2:", "'zz'", "one of pid, multi_rail"}},
        {"[[nets]]", {"n.toml:1:", "mean 'net'"}},
        {"busy_poll = true", {"n.toml:1:", "move it under [node]"}},
        {net + "interface = ['a']", {"n.toml:3:", "mean 'interfaces'"}},
        {net + "peer_credits = 8", {"n.toml:3:", "go in `tunables`"}},
        {"[[peer]]\nnid = []", {"n.toml:2:", "mean 'nids'"}},
        {"[node]\nmulti_rail = 'yes'", {"n.toml:2:", "boolean", "'yes'", "true or false"}},
        {"[node]\nspin_us = 1.5", {"n.toml:2:", "integer"}},
        {"[node]\npid = 'any'", {"n.toml:2:", "\"auto\""}},
        {"[node]\npid = 0", {"n.toml:2:", "out of range", "1 to 65535"}},
        {"[node]\ntransaction_timeout = 9223372036854775807", {"n.toml:2:", "out of range"}},
        {"[[node]]", {"n.toml:1:", "single brackets"}},
        {"[net]", {"n.toml:1:", "[[net]]"}},
        {"[[net]]", {"n.toml:1:", "no `name`"}},
        {"[[net]]\nname = 1", {"n.toml:2:", "string"}},
        {net + "interfaces = 'a'", {"n.toml:3:", "list of strings"}},
        {net + "interfaces = ['a',\n0]", {"n.toml:4:", "the number 0"}},
        {net + "interfaces = ['a,b']", {"n.toml:3:", "'a,b'", "its own string"}},
        {net + R"(interfaces = ["a\u0000b"])", {"n.toml:3:", "'a\\x00b'"}},
        {net + "interfaces = ['" + repeated("x", 9999) + "']", {"n.toml:3:", "1 to 127 bytes"}},
        {net + "interfaces = ['a']\n" + net + "interfaces = ['a']", {"n.toml:6:", "duplicate interface 'a'"}},
        {"\n[[bond]]", {"n.toml:2:", "this [[bond]] has no `name`"}},
        {"\n[[bond]]\nname = 'b'", {"n.toml:2:", "no plugin that loaded takes [[bond]]", "plugin list"}},
        {"[[net]]\nname = 'tpc1'", {"n.toml:2:", "unknown net type", "mean 'tcp1'"}},
        {"[[net]]\nname = 'tcp70000'", {"n.toml:2:", "65535"}},
        {"[[net]]\nname = 'o2ib1'", {"n.toml:2:", "o2ib1 has no driver", "plugin list"}},
        {"[[net]]\nname = 'lo'\ninterfaces = ['lo']", {"n.toml:2:", "tcp(lo)"}},
        {net + "tunables = 1", {"n.toml:3:", "table"}},
        {net + "tunables.peer_credit = 1", {"n.toml:3:", "unknown tunable", "mean 'peer_credits'"}},
        {net + "tunables.credits = 0", {"n.toml:3:", "out of range", "1 to 4096"}},
        {net + "tunables.credits = 4097", {"n.toml:3:", "out of range"}},
        {net + "tunables.credits = '8'", {"n.toml:3:", "not an integer"}},
        {net + "tunables.credits = [8]", {"n.toml:3:", "a list"}},
        {net + "tunables.dev_failover = 2", {"n.toml:3:", "true or false"}},
        {net + "tunables.mode = 'strikt'", {"n.toml:3:", "mean 'strict'"}},
        {"[[peer]]", {"n.toml:1:", "no `nids`"}},
        {"[[peer]]\nnids = ['198.18.0.256@tcp']", {"n.toml:2:", "'198.18.0.256@tcp' is not a NID"}},
        {"[[peer]]\nnids = ['7001-198.18.0.2@tcp']", {"n.toml:2:", "a PID goes in `pid`"}},
        {"[[peer]]\nnids = ['0@lo']", {"n.toml:2:", "this node"}},
        {"[[peer]]\nnids = ['1@toy']\npid = 'auto'", {"n.toml:3:", "integer"}},
        {"[[peer]]\nnids = ['1@toy']\npid = 65536", {"n.toml:3:", "out of range"}},
        {"[[peer]]\nnids = ['1@toy']\n[[peer]]\nnids = ['2@toy', '1@toy0']",
         {"n.toml:4:", "duplicate NID '1@toy0'", "n.toml:2"}},
        {"[[net]]\nname = tcp", {"n.toml:2:", "not valid TOML", "'name = tcp'"}},
    };
    for (const auto& [text, words] : cases) expect_refusal(resolved_toml(text), words);
}

TEST(ConfigToml, WhatIsNoConfigIsRefusedByItsCause) {
    using namespace std::string_literals;
    expect_refusal(resolved_toml("\xff\xfe[\0n\0"s), {"n.toml:", "UTF-16"});
    expect_refusal(resolved_toml("\0[\0n\0o"s), {"n.toml:", "UTF-16"});
    expect_refusal(resolved_toml("# f\xfcr\n[node]"), {"n.toml:1:", "not UTF-8"});
    expect_refusal(resolved_toml("[node]\n\0"s), {"n.toml:2:", "zero byte"});
    expect_refusal(resolved_toml("[node]\rpid = 1\r"), {"n.toml:1:", "CR alone"});
    expect_refusal(resolved_toml("[node]\npid =\u00a01"), {"n.toml:2:", "no-break space"});
    expect_refusal(resolved(Config::from_file("/")), {"/:", "directory"});
    expect_refusal(resolved(Config::from_file("/no/such.toml")), {"/no/such.toml:", "No such file"});
    expect_refusal(resolved(Config::from_file("/dev/zero")), {"/dev/zero:", "zero byte"});
    const platform::Descriptor sparse{::memfd_create("sparse", 0)};
    ASSERT_EQ(::ftruncate(sparse.get(), static_cast<off_t>(max_text_size.count() + 1)), 0);
    expect_refusal(resolved(Config::from_file(fmt::format("/proc/self/fd/{}", sparse.get()))),
                   {"limit of 1024 MiB"});
}

TEST(ConfigToml, InputPastALimitIsRefused) {
    expect_refusal(resolved_toml("\na = " + repeated("[", 100'000)), {"n.toml:2:", "limit of 16 levels"});
    expect_refusal(resolved_toml("[" + repeated("a.", 100'000) + "a]"), {"limit of 16 levels"});
    expect_refusal(resolved_toml("a = '''x''''\n" + repeated("\"\\\"#\".", 100'000) + "a = 1"),
                   {"n.toml:2:", "limit of 16 levels"});
    expect_refusal(resolved_toml("a = [" + repeated("1,", max_values) + "]"), {"limit of 8000000 values"});
    expect_refusal(resolved_toml("[[peer]]\nnids = [" + repeated("'1@toy',", max_peer_nids + 1) + "]"),
                   {"limit of 200 NIDs"});

    std::string nets = "tcp(eth0)";
    for (std::size_t i = 1; i < max_interfaces; ++i) nets += fmt::format(",tcp(eth{})", i);
    EXPECT_TRUE(resolved(Config::from_networks(nets)));
    expect_refusal(resolved(Config::from_networks(nets + ",tcp(more)")), {"limit of 64 interfaces"});
    expect_refusal(resolved(Config::from_networks(nets + ",tcp1")), {"limit of 64 interfaces"});
}

TEST(ConfigToml, TakesALargeSiteWithOneWarningForAllPeersOutOfReach) {
    std::string text = "[[net]]\nname = 'tcp'\n";
    for (int i = 0; i < 25'000; ++i) text += fmt::format("[[peer]]\nnids = ['{0}@toy', '{0}@toy1']\n", i);
    const Resolved result = resolved_toml(text).value();
    ASSERT_EQ(result.peers.size(), 25'000U);
    EXPECT_EQ(result.peers.back().to_string(result.net_types), "24999@toy,24999@toy1");
    ASSERT_EQ(result.warnings.size(), 1U);
    EXPECT_EQ(result.warnings[0].cause, "peer 0@toy,0@toy1 is on none of this node's nets, like 24999 more");
}

TEST(ConfigResolve, NodesOfOneHostShareTheirNids) {
    EXPECT_EQ(resolved_toml("peer = [{nids = ['1@toy']}, {nids = ['1@toy'], pid = 7001}]")->peers.size(), 2U);
}

TEST(ConfigResolve, TheDriverFitsTunablesFromEveryEntryOfANet) {
    const Resolved result = resolved_toml(
                                "net = [{name = 'tcp', tunables = {credits = 9, peer_credits = 64}},"
                                "       {name = 'tcp', tunables = {credits = 32}}]")
                                .value();
    const Setting& peer_credits = result.nets.at(0).settings.at(1);
    EXPECT_EQ(peer_credits.number, 32);
    EXPECT_EQ(peer_credits.note, "cut to credits");
    EXPECT_EQ(peer_credits.written.value_or(TunableConfig{}).value, Scalar{std::int64_t{64}});
}

TEST(ConfigResolve, WithoutMultiRailANetHasOneInterfaceAndOneEntry) {
    Config config = Config::from_networks("tcp0(eth0,eth1),tcp1(eth2)").value();
    config.multi_rail = false;
    const Resolved result = resolved(config).value();
    EXPECT_EQ(nets_of(result), "tcp(eth0), tcp1(eth2)");
    ASSERT_EQ(result.warnings.size(), 1U);
    EXPECT_NE(result.warnings[0].cause.find("only its first interface, 'eth0'"), std::string::npos);

    config.nets = Config::from_networks("tcp0(eth0),tcp(eth1)")->nets;
    expect_refusal(resolved(config), {"Duplicate network specified: tcp"});
}

TEST(ConfigResolve, ChecksWhatAProgramSet) {
    expect_refusal(resolved(Config{.transaction_timeout = 0s}), {"transaction_timeout"});
    expect_refusal(resolved(Config{.spin = -1us}), {"spin"});
}

TEST(ConfigResolve, AMissingInterfaceIsATypoOnlyIfItsLikenessIsUnused) {
    const Resolved config =
        resolved_toml("[[net]]\nname = 'tcp'\ninterfaces = ['rail0', 'rial1', 'rail2']").value();
    const auto explain = [&](std::size_t index, const std::vector<std::string>& host) {
        return explain_missing(config, config.nets[0], config.nets[0].interfaces[index], host);
    };
    const MissingInterface typo = explain(1, {"lo", "rail0", "rail1"});
    EXPECT_TRUE(typo.looks_like_typo);
    EXPECT_TRUE(typo.error.to_string().starts_with(
        "n.toml:3: net tcp lists interface 'rial1', which this host does not have\n  did you mean 'rail1'?"));

    const MissingInterface late = explain(2, {"lo", "rail0", "eth0"});
    EXPECT_FALSE(late.looks_like_typo);
    EXPECT_EQ(late.error.cure,
              "this host has lo, rail0, eth0. If it appears later, set `wait_for_interfaces = true`");
}

TEST(ConfigNetworks, FollowsTheSyntaxOfLnet) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"tcp", "tcp()"},
        {"tcp0(eth0),tcp0(eth1)", "tcp(eth0, eth1)"},
        {"tcp,tcp(eth1),tcp", "tcp(eth1)"},
        {" tcp ( eth0 , ib0.8001:1 ) , tcp1(eth0), lo,", "tcp(eth0, ib0.8001:1), tcp1(eth0)"},
        {"tcp(eth0[0,1],eth1[2-6/2])[0x1,3],toy2[*]", "tcp(eth0, eth1), toy2()"},
    };
    for (const auto& [text, nets] : cases) EXPECT_EQ(nets_of(resolved(Config::from_networks(text))), nets);

    for (const char* text : {"", ",", "tcp(", "tcp()", "tcp(a", "tcp(a,)", "tcp(a))", "tcp(a b)",
                             "tcp(a)tcp1", "(a)", "tcp,,tcp1", "tcp(a[)", "tcp[1", "'tcp(a)'"}) {
        expect_refusal(resolved(Config::from_networks(text, "--networks")),
                       {"--networks: " + quote(text), "needs"});
    }
    expect_refusal(resolved(Config::from_networks("tcp[0-]")), {"CPTs '[0-]'", "not a number"});
    expect_refusal(resolved(Config::from_networks("tcp[x]")), {"CPTs '[x]'", "not a number"});
    expect_refusal(resolved(Config::from_networks("tcp0(eth0),tcp0(eth0)")), {"duplicate interface 'eth0'"});
}

std::string routes_of(const Resolved& config) {
    std::vector<std::string> routes;
    routes.reserve(config.routes.size());
    for (const Route& route : config.routes) {
        routes.push_back(fmt::format("{} {} {}:{}", route.net.to_string(), route.hops.value_or(0),
                                     route.gateway.to_string(), route.priority));
    }
    return join(routes);
}

TEST(ConfigRoutes, RangesGiveARouteForEachNetAndGatewayAndTheFirstOfRepeatsStays) {
    const Resolved result = resolved_toml(R"(
net = [{name = 'tcp'}]
peer = [{nids = ['7@gni1']}]
route = [{net = 'o2ib[1,2]', gateway = '198.18.0.[10-13/2]@tcp0', hops = 2, priority = 3},
         {net = 'o2ib2', gateway = '198.18.0.12@tcp', priority = 9},
         {net = 'gni1', gateway = '2001:2::9@tcp', hops = -1, pid = 7001}])")
                                .value();
    EXPECT_EQ(routes_of(result),
              "o2ib1 2 198.18.0.10@tcp:3, o2ib1 2 198.18.0.12@tcp:3, o2ib2 2 198.18.0.10@tcp:3, "
              "o2ib2 2 198.18.0.12@tcp:3, gni1 0 7001-2001:2::9@tcp:0");
    EXPECT_TRUE(result.warnings.empty());
}

TEST(ConfigRoutes, OneThatOnlyOtherHostsCanUseIsLeftOutWithAWarning) {
    const Resolved result = resolved_toml(R"(net = [{name = 'tcp'}]
route = [{net = 'tcp', gateway = '198.18.0.9@o2ib'},
         {net = 'tcp2', gateway = '198.18.0.9@tcp1'}])")
                                .value();
    EXPECT_EQ(routes_of(result), "");
    ASSERT_EQ(result.warnings.size(), 2U);
    EXPECT_EQ(result.warnings[0].cause, "the route to tcp is not used, since this node is on that net");
    EXPECT_EQ(result.warnings[1].place, "n.toml:3");
}

TEST(ConfigRoutes, AFaultGivesItsPlaceCauseAndCure) {
    const std::string route = "[[net]]\nname = 'tcp'\n[[route]]\nnet = 'tcp2'\n";
    const std::string gateway = route + "gateway = '198.18.0.9@tcp'\n";
    const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
        {route, {"n.toml:3:", "no `gateway`"}},
        {route + "gateway = '198.18.0.9@tcp2'", {"n.toml:3:", "gateway 198.18.0.9@tcp2 is on net tcp2"}},
        {route + "gateway = '198.18.0.*@tcp'", {"no * and no subnet"}},
        {route + "gateway = '198.18.0.0/30@tcp'", {"no * and no subnet"}},
        {route + "gateway = '198.[0-255].[0-255].1@tcp'", {"1 to 65535 NIDs"}},
        {route + "gateway = '198.18.0.[9-1]@tcp'", {"range [9-1] runs backwards"}},
        {route + "gateway = '7001-198.18.0.9@tcp'", {"a PID goes in `pid`"}},
        {route + "gateway = '0@lo'", {"net lo"}},
        {gateway + "hops = 0", {"n.toml:6:", "1 to 255"}},
        {gateway + "hops = 256", {"n.toml:6:", "`hops` is 256"}},
        {gateway + "hop = 1", {"mean 'hops'"}},
        {gateway + "priority = -1", {"n.toml:6:", "out of range"}},
        {"route = [{net = 'tcp*', gateway = '1@toy'}]", {"1 to 65535 nets"}},
        {"[node]\nforwarding = true\ndial_only = true", {"a router must listen"}},
        {"[node]\nlarge_router_buffers = -1", {"n.toml:2:", "out of range"}},
    };
    for (const auto& [text, words] : cases) expect_refusal(resolved_toml(text), words);
}

TEST(ConfigRoutes, APoolOfZeroIsTheDefault) {
    const Config config =
        Config::from_toml("node = {tiny_router_buffers = 0, large_router_buffers = 7}").value();
    EXPECT_EQ(config.tiny_router_buffers, 2048U);
    EXPECT_EQ(config.large_router_buffers, 7U);
}

TEST(ConfigUdsp, KeepsTheOrderAndARepeatUpdatesThePriority) {
    const Resolved result = resolved_toml(R"(net = [{name = 'tcp'}, {name = 'tcp1', fallback = true}]
udsp = [{src = 'tcp0', priority = 1}, {dst = '*@tcp2', rte = '198.18.0.[1-4]@tcp'}, {src = 'tcp', priority = 5},
        {src = 'tcp1'}, {src = 'o2ib'}])")
                                .value();
    std::vector<std::string> rules;
    rules.reserve(result.udsp.size());
    for (const wire::UdspRule& rule : result.udsp) {
        const std::string selector = (rule.src ? rule.src : rule.rte).value_or(wire::NidRange{}).text();
        rules.push_back(rule.priority == wire::Priority::last_resort
                            ? selector + " last"
                            : fmt::format("{} {}", selector, static_cast<std::uint64_t>(rule.priority)));
    }
    EXPECT_EQ(join(rules), "tcp1 last, tcp0 5, 198.18.0.[1-4]@tcp 0, tcp1 0, o2ib 0");
    ASSERT_EQ(result.warnings.size(), 1U);
    EXPECT_EQ(result.warnings[0].cause,
              "this rule has no effect: `src` = 'o2ib' is on none of this node's nets");
}

TEST(ConfigUdsp, AFaultGivesItsPlaceCauseAndCure) {
    const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
        {"", {"n.toml:1:", "neither `src` nor `dst`"}},
        {"rte = '*@tcp'", {"name the peers"}},
        {"src = 'tcp'\nrte = '*@tcp'", {"both `src` and `rte`"}},
        {"src = ''", {"n.toml:2:", "`src` is empty"}},
        {"dst = 7", {"n.toml:2:", "must be a string"}},
        {"dst = '198.18.0.2'", {"`dst` = '198.18.0.2'", "ADDRESS@NET"}},
        {"dst = '198.18.0.[1-256]@tcp'", {"'256' is not a number from 0 to 255"}},
        {R"(dst = "\u001b@tcp")", {"'\\x1b@tcp' is not valid\n"}},
        {"src = 'tcp'\npriority = 4294967295", {"n.toml:3:", "out of range"}},
        {"src = 'tcp'\nidx = 0", {"order of the file"}},
    };
    for (const auto& [text, words] : cases) expect_refusal(resolved_toml("[[udsp]]\n" + text), words);

    std::string rules;
    for (std::size_t i = 0; i <= max_udsp_rules; ++i) rules += fmt::format("[[udsp]]\ndst = '{}@toy'\n", i);
    expect_refusal(resolved_toml(rules), {"n.toml:2049:", "limit of 1024 UDSP rules"});
}

TEST(ConfigCpt, AnInterfaceHasItsOwnOrElseThoseOfItsNet) {
    for (const auto& config :
         {Config::from_networks("tcp(a[3,1], b)[0-4/2],tcp1(c[*])"),
          Config::from_toml("net = [{name = 'tcp', interfaces = ['a[3,1]', 'b'], cpt = [0, 2, 4]},"
                            "{name = 'tcp1', interfaces = ['c']}]")}) {
        const Resolved result = resolved(config).value();
        EXPECT_EQ(nets_of(result), "tcp(a, b), tcp1(c)");
        EXPECT_EQ(result.nets[0].interfaces[0].cpts, (std::vector<std::uint32_t>{1, 3}));
        EXPECT_EQ(result.nets[0].interfaces[1].cpts, (std::vector<std::uint32_t>{0, 2, 4}));
        EXPECT_TRUE(result.nets[1].interfaces[0].cpts.empty());
    }
}

}  // namespace
}  // namespace railyard::conf
