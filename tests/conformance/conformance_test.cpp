// `railyard plugin check`, as a driver's author runs it.
#include <algorithm>

#include "conformance/rules.hpp"
#include "tests/cli/json_at.hpp"
#include "tests/cli/process.hpp"
#include "tests/support/network.hpp"

namespace railyard::test {
namespace {

constexpr const char* socket_plugin = RAILYARD_BINARY_DIR "/lib/railyard/railyard-socket.so";
constexpr const char* wrapper = RAILYARD_BINARY_DIR "/tests/plugins/wrapper/railyard-wrapper.so";

Ending check(const std::string& plugin, const std::string& options = "") {
    return run("railyard plugin check '" + plugin + "' " + options);
}

std::string in_quotes(const std::string& text) { return '"' + text + '"'; }
bool contains(const std::string& text, const std::string& part) {
    return text.find(part) != std::string::npos;
}

class PluginCheck : public CommandTest {};

TEST_F(PluginCheck, TheSocketPluginPassesEveryStepOnLoopbackWithNoOption) {
    const Ending ending = check(socket_plugin, "--json");
    ASSERT_TRUE(ended(ending, 0)) << ending.out;
    EXPECT_EQ(json_at(ending.out, "/passed"), "true");
    EXPECT_EQ(json_at(ending.out, "/net"), R"("tcp")");
    EXPECT_EQ(json_at(ending.out, "/interfaces"), R"(["lo"])");
    EXPECT_EQ(json_at(ending.out, "/steps/20/name"), R"("shutdown")");
    EXPECT_FALSE(contains(ending.out, "skipped"));
}

TEST_F(PluginCheck, ASoundDriverWithOtherHabitsPassesOnTwoInterfaces) {
    shell(
        "ip link add rail0 type veth peer name rail1; ip link set rail0 up; ip link set rail1 up;"
        "ip address add 198.18.0.1/24 dev rail0; ip address add 198.18.1.1/24 dev rail1");
    const Ending ending = check(wrapper,
                                "--interface rail0 --interface rail1 --net tcp3 --set peer_credits=6 "
                                "--set tx_buffer_size=65536 --set accept=all --set fix_arp=false");
    EXPECT_TRUE(ended(ending, 0)) << ending.out;
    EXPECT_TRUE(contains(ending.out, "passed 21 steps on tcp3(rail0, rail1)")) << ending.out;
}

TEST_F(PluginCheck, AGetMayBeAnsweredAsAFetch) {
    const Ending ending =
        check(wrapper,
              "--set fault=fetches --step get --step sizes --step regions "
              "--step no-match --step short --step deferred --step gateway --step back-pressure");
    EXPECT_TRUE(ended(ending, 0)) << ending.out;
}

TEST_F(PluginCheck, WithoutLoopbackItTakesTheFirstInterfaceThatIsUpOrSaysWhatToGive) {
    shell("ip link set lo down");
    EXPECT_TRUE(ended(check(socket_plugin), 2, "name one with --interface"));
    shell(
        "ip link add rail0 type veth peer name rail1; ip link set rail0 up; ip link set rail1 up;"
        "ip link set lo up; ip address flush dev lo; ip address add 198.18.0.1/24 dev rail0");
    const Ending ending = check(socket_plugin, "--step put --json");
    ASSERT_TRUE(ended(ending, 0)) << ending.out;
    EXPECT_EQ(json_at(ending.out, "/interfaces"), R"(["rail0"])");
}

TEST_F(PluginCheck, OptionsThatDoNotFitAreMisuse) {
    EXPECT_TRUE(ended(check("missing.so"), 2, "missing.so: cannot read it"));
    for (const auto& [options, words] : {
             std::pair{"--step fence-snd", "did you mean 'fence-send'?"},
             {"--set credit=1", "did you mean 'credits'?"},
             {"--set credits=0", "out of range"},
             {"--set credits", "write tunable=value"},
             {"--net o2ib", "does not serve the net 'o2ib'"},
             {"--interface rail9", "'rail9' is absent"},
             {"--interface a --interface b --interface c", "once or twice"},
             {"--timeout 0", "--timeout"},
         }) {
        EXPECT_TRUE(ended(check(socket_plugin, options), 2, words)) << options;
    }
}

TEST_F(PluginCheck, AnIncompleteTableFailsTheFirstStepAndSkipsTheRest) {
    const Ending ending = check(RAILYARD_BINARY_DIR "/tests/plugins/faulty/railyard-no_fence.so");
    EXPECT_TRUE(ended(ending, 1, "broke these rules: table"));
    EXPECT_TRUE(ending.out.starts_with("FAILED   load")) << ending.out;
    EXPECT_TRUE(contains(ending.out, "no `fence`"));
    EXPECT_FALSE(contains(ending.out, "passed"));
}

TEST_F(PluginCheck, AChangeByTuneNeedsANote) {
    const Ending ending = run(std::string{"env TUNE_SILENTLY=1 railyard plugin check "} + wrapper);
    EXPECT_TRUE(ended(ending, 1, "broke these rules: tunables"));
    EXPECT_TRUE(contains(ending.out, "tune changed `credits` from 256 to 255")) << ending.out;
}

TEST_F(PluginCheck, TheStepsAfterAFailedOneStillRun) {
    const Ending ending = check(wrapper, "--set fault=invented-link --step query --step no-dial --json");
    EXPECT_EQ(json_at(ending.out, "/steps/3/status"), R"("failed")");
    EXPECT_EQ(json_at(ending.out, "/steps/4/status"), R"("passed")");
}

TEST(PluginManual, ListsEveryRule) {
    const std::string manual = contents(RAILYARD_SOURCE_DIR "/docs/plugins.md");
    for (int rule = 0; rule <= static_cast<int>(conformance::Rule::hang); ++rule) {
        const std::string name{text_of(static_cast<conformance::Rule>(rule)).name};
        EXPECT_TRUE(contains(manual, "\n| `" + name + "` |")) << name;
    }
}

struct Fault {
    std::string name;
    const char* step;
    const char* rule;
    const char* seen;
    bool takes_timeout = false;  ///< It shows only as a wait that does not end.
};

void PrintTo(const Fault& fault, std::ostream* out) { *out << fault.name; }

class BrokenPlugin : public CommandTest, public testing::WithParamInterface<Fault> {};

TEST_P(BrokenPlugin, FailsForTheRightRule) {
    const Fault& fault = GetParam();
    const Ending ending = check(wrapper, "--json --set fault=" + fault.name + " --step " + fault.step +
                                             (fault.takes_timeout ? " --timeout 1.5" : ""));
    ASSERT_TRUE(ended(ending, 1)) << ending.out;
    EXPECT_EQ(json_at(ending.out, "/passed"), "false");
    const std::string step =
        json_at(ending.out, fault.step == std::string{"startup"} ? "/steps/2" : "/steps/3");
    ASSERT_EQ(json_at(step, "/status"), R"("failed")") << ending.out;
    EXPECT_EQ(json_at(step, "/rule"), in_quotes(fault.rule)) << step;
    EXPECT_TRUE(contains(json_at(step, "/seen"), fault.seen)) << step;
}

std::vector<Fault> faults() {
    return {
        {"mute-refusal", "startup", "startup", "gave no cause"},
        {"wrong-net", "startup", "describe", "not on the net"},
        {"watch-left", "startup", "watch", "watched"},
        {"leak", "startup", "leak", "more descriptors are open"},
        {"hang", "startup", "hang", "hung in poll", true},
        {"crash", "put", "crash", "crashed in send: Segmentation fault"},
        {"exit", "put", "crash", "exited in send"},
        {"finalize-from-send", "put", "context", "called finalize from send"},
        {"log-from-thread", "put", "context", "from a thread of its own"},
        {"double-finalize", "put", "finalize", "twice"},
        {"lost-finalize", "put", "finalize", "its recv was never finalized", true},
        {"lost-message", "put", "delivery", "never came to parse", true},
        {"repeated-message", "put", "delivery", "arrived twice"},
        {"changed-header", "put", "header", "another `command`"},
        {"wrong-hop", "put", "header", "`from` says"},
        {"corrupt-byte", "put", "payload", "byte 63 of a PUT of 64 bytes"},
        {"write-after-finalize", "put", "hands-off", "it touched"},
        {"late-device-write", "put", "hands-off", "written after it was given back"},
        {"no-room", "put", "room", "nothing said that it had room", true},
        {"fetches-miscounted", "get", "outcome", "given 64 bytes, but `fetched` is 63"},
        {"fetches-unannounced", "get", "outcome", "not RY_FETCHED"},
        {"no-inline", "sizes", "inline", "3976 bytes"},
        {"no-registration", "regions", "registration", "refused a region"},
        {"overrun", "short", "bounds", "outside the 63 bytes of the sink"},
        {"fetch-from-gateway", "gateway", "gateway", "RY_ARRIVAL_FETCH"},
        {"ignored-priority", "priority", "priority", "only after all"},
        {"lost-wake-up", "sleep", "wake-up", "--timeout", true},
        {"sleeps-on-work", "sleep", "wake-up", "--timeout", true},
        {"never-idle", "sleep", "idle", "let the loop sleep", true},
        {"invented-link", "query", "query", "never made"},
        {"ignored-no-dial", "no-dial", "no-dial", "ended RY_DONE"},
        {"no-notes", "no-listener", "notify", "before any RY_NOTE_CLOSED"},
        {"ignored-fence", "fence-send", "fence", "by the first poll after its fence"},
        {"ignored-slow-fence", "fence-send", "fence", "in time after its fence", true},
        {"false-fence", "fence-send", "hands-off", "it touched"},
        {"false-never-left", "fence-send", "outcome", "RY_NEVER_LEFT"},
        {"ignored-reset", "reset", "ctl", "after the reset", true},
        {"deaf-after-hang-up", "shutdown", "shutdown", "never came to parse", true},
    };
}

INSTANTIATE_TEST_SUITE_P(, BrokenPlugin, testing::ValuesIn(faults()), [](const auto& test) {
    std::string name = test.param.name;
    std::ranges::replace(name, '-', '_');
    return name;
});

}  // namespace
}  // namespace railyard::test
