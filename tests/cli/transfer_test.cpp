// send and recv.
#include <csignal>
#include <filesystem>

#include "tests/cli/json_at.hpp"
#include "tests/cli/process.hpp"
#include "tests/support/network.hpp"

namespace railyard::test {
namespace {

using Transfer = CommandTest;

std::string recv(const std::string& words = "") {
    return "railyard recv --networks 'tcp(lo)' --pid 7001 " + words;
}

std::string send(const std::string& words = "") {
    return "railyard send --networks 'tcp(lo)' --pid auto 7001-127.0.0.1@tcp " + words;
}

std::string files_in(const std::string& folder) { return run("ls -A " + folder).out; }

/// A stream that is open, with a first line through it and its input idle.
struct IdleStream {
    explicit IdleStream(const std::string& flags = "") : receiver{recv(flags)}, sender{send(flags)} {
        sender.write("first\n");
        receiver.await_output("first\n");
    }

    Process receiver;
    Process sender;
};

TEST_F(Transfer, AFileArrivesWholeOverTwoRailsBetweenTwoHosts) {
    shell(R"(head -c 70000001 /dev/urandom > in.bin; ip netns add b
        for n in 0 1; do
            ip link add rail$n type veth peer name rail$n netns b
            ip addr add 198.18.$n.1/24 dev rail$n; ip -n b addr add 198.18.$n.2/24 dev rail$n
            ip link set rail$n up; ip -n b link set rail$n up
            tc qdisc add dev rail$n root tbf rate 200mbit burst 256k latency 20ms
        done)");
    Process receiver{"ip netns exec b railyard recv --networks 'tcp(rail0,rail1)' -o out.bin --json"};
    receiver.await_error("listening on 198.18.0.2@tcp,198.18.1.2@tcp");
    const Ending sent = run("railyard send --networks 'tcp(rail0,rail1)' 198.18.0.2@tcp in.bin --json");
    ASSERT_TRUE(ended(sent, 0));
    EXPECT_TRUE(ended(run("cmp in.bin out.bin"), 0));  // Without waiting for the receiver to exit.

    const Ending received = receiver.finish();
    ASSERT_TRUE(ended(received, 0));
    EXPECT_EQ(files_in("."), "in.bin\nout.bin\n");
    for (const Ending& end : {sent, received}) {
        EXPECT_EQ(json_at(end.out, "/bytes"), "70000001");
        EXPECT_GT(std::stol(json_at(end.out, "/rails/0/bytes")), 1 << 20);
        EXPECT_GT(std::stol(json_at(end.out, "/rails/1/bytes")), 1 << 20);
    }
}

TEST_F(Transfer, ASlowPipesBytesGoAtOnceAndNothingElseReachesStandardOutput) {
    IdleStream stream;
    stream.sender.write("x");
    stream.receiver.await_output("first\nx");
    stream.sender.close_input();
    EXPECT_TRUE(stream.sender.finish().out.starts_with("sent 7 bytes to 7001-127.0.0.1@tcp"));
    const Ending received = stream.receiver.finish();
    EXPECT_TRUE(ended(received, 0, "received 7 bytes"));
    EXPECT_EQ(received.out, "first\nx");
}

TEST_F(Transfer, AnEmptyStreamReplacesTheFileBehindALinkAndKeepsItsMode) {
    shell("echo old > real; chmod 640 real; ln -s real link");
    Process receiver{recv("-o link")};
    EXPECT_TRUE(ended(run(send()), 0));
    EXPECT_TRUE(ended(receiver.finish(), 0));
    EXPECT_EQ(run("stat -c '%F %a' link real").out, "symbolic link 777\nregular empty file 640\n");
}

TEST_F(Transfer, AFifoIsWrittenDirectly) {
    shell("mkfifo fifo; echo data > in");
    Process reader{"cat fifo"};
    Process receiver{recv("-o fifo")};
    EXPECT_TRUE(ended(run(send("in")), 0));
    EXPECT_EQ(reader.finish().out, "data\n");
    EXPECT_TRUE(std::filesystem::is_fifo("fifo"));
}

TEST_F(Transfer, TheSenderWaitsForALateReceiverButNotForever) {
    EXPECT_TRUE(ended(run(send()), 1, "start the receiver"));

    Process sender{send()};
    sender.write("early");
    sender.close_input();
    ASSERT_FALSE(sender.ends_within(1500ms));
    EXPECT_EQ(run(recv()).out, "early");
    EXPECT_TRUE(ended(sender.finish(), 0));
}

TEST_F(Transfer, AStalledOutputIsNoOutageAndCostsBoundedMemory) {
    shell("truncate -s 200M in.bin");
    Process receiver{recv("--timeout 2")};
    Process sender{send("--timeout 2 --json in.bin")};
    receiver.await_blocked_output();
    ASSERT_FALSE(sender.ends_within(4s));

    const Ending received = receiver.finish();
    const Ending sent = sender.finish();
    EXPECT_TRUE(ended(received, 0));
    ASSERT_TRUE(ended(sent, 0));
    EXPECT_EQ(Bytes{received.out.size()}, 200_MiB);
    EXPECT_EQ(json_at(sent.out, "/paths_blamed"), "0");
#ifndef __SANITIZE_ADDRESS__
    EXPECT_LT(received.peak_memory.count(), (100_MiB).count());
    EXPECT_LT(sent.peak_memory.count(), (100_MiB).count());
#endif
}

TEST_F(Transfer, TheSenderFailsIfWhatArrivedIsNeverWritten) {
    shell("truncate -s 2M in.bin");  // More than a pipe holds, and less than the stream's window.
    Process receiver{recv()};
    Process sender{send("in.bin")};
    receiver.await_blocked_output();
    ASSERT_FALSE(sender.ends_within(500ms));
    receiver.close_output();
    EXPECT_TRUE(ended(receiver.finish(), 1, "cannot write standard output: Broken pipe"));
    EXPECT_TRUE(ended(sender.finish(), 1, "Broken pipe"));
}

TEST_F(Transfer, AFullDiskFailsBothEndsAndKeepsTheOldFile) {
    shell("mkdir small; mount -t tmpfs -o size=1m none small; echo old > small/out");
    for (const std::string output : {"small/out", "/dev/full"}) {
        Process receiver{recv("-o " + output)};
        EXPECT_TRUE(ended(run(send("/dev/zero")), 1, "No space left"));
        EXPECT_TRUE(ended(receiver.finish(), 1, "cannot write " + output + ": No space left"));
    }
    EXPECT_EQ(files_in("small"), "out\n");
    EXPECT_EQ(contents("small/out"), "old\n");
}

TEST_F(Transfer, AnIdleEndNoticesThatTheOtherWasKilled) {
    IdleStream first;
    first.receiver.signal(SIGKILL);
    EXPECT_TRUE(ended(first.sender.finish(), 1, "the stream with 7001-127.0.0.1@tcp broke"));

    IdleStream second;
    second.sender.signal(SIGKILL);
    EXPECT_TRUE(ended(second.receiver.finish(), 1, "broke"));
}

TEST_F(Transfer, ASignalToEitherIdleEndFailsBothWithItsName) {
    for (Process IdleStream::* end : {&IdleStream::sender, &IdleStream::receiver}) {
        IdleStream stream;
        (stream.*end).signal(SIGINT);
        EXPECT_TRUE(ended(stream.sender.finish(), 1, "interrupted by SIGINT"));
        EXPECT_TRUE(ended(stream.receiver.finish(), 1, "interrupted by SIGINT"));
    }
}

TEST_F(Transfer, AnInputThatEndsWithCtrlCDoesNotLookWhole) {
    IdleStream stream;
    stream.sender.signal(SIGINT);
    stream.sender.close_input();
    EXPECT_TRUE(ended(stream.receiver.finish(), 1, "interrupted by SIGINT"));
}

TEST_F(Transfer, AReceiverWhoseOutputIsBlockedStillEnds) {
    for (const bool sender_dies : {false, true}) {
        Process receiver{recv()};
        Process sender{send("/dev/zero")};
        receiver.await_blocked_output();
        (sender_dies ? sender : receiver).signal(sender_dies ? SIGKILL : SIGTERM);
        EXPECT_TRUE(ended(receiver.finish_unread(), 1, sender_dies ? "broke" : "interrupted by SIGTERM"));
        EXPECT_TRUE(ended(sender.finish(), sender_dies ? 128 + SIGKILL : 1, sender_dies ? "" : "SIGTERM"));
    }
}

TEST_F(Transfer, NoFileIsLeftWhenTheReceiverIsStoppedOrKilled) {
    for (const int signal : {SIGTERM, SIGKILL}) {
        Process receiver{recv("-o out")};
        Process sender{send()};
        sender.write(std::string(4 << 20, 'x'));  // More than a pipe holds, so the stream is open.
        receiver.signal(signal);
        EXPECT_TRUE(ended(receiver.finish(), signal == SIGKILL ? 128 + SIGKILL : 1));
        EXPECT_TRUE(ended(sender.finish(), 1));
        EXPECT_EQ(files_in("."), "");
    }
}

TEST_F(Transfer, WhereAFileMustHaveANameTheDraftIsRenamedOrRemoved) {
    write_file("/run/hide-descriptors", "mount -t tmpfs none /proc/$$/fd && exec \"$@\"");
    for (const bool is_stopped : {true, false}) {
        Process receiver{"sh /run/hide-descriptors " + recv("-o out")};
        receiver.await_error("listening");
        EXPECT_TRUE(files_in(".").starts_with(".railyard-"));
        if (is_stopped) {
            receiver.signal(SIGHUP);
        } else {
            EXPECT_TRUE(ended(run(send()), 0));
        }
        EXPECT_TRUE(ended(receiver.finish(), is_stopped ? 1 : 0));
        EXPECT_EQ(files_in("."), is_stopped ? "" : "out\n");
    }
}

TEST_F(Transfer, ASecondSenderIsRefusedAndTheFirstGoesOn) {
    IdleStream stream;
    EXPECT_TRUE(ended(run(send()), 1, "takes no second sender"));
    stream.sender.close_input();
    EXPECT_TRUE(ended(stream.sender.finish(), 0));
    EXPECT_EQ(stream.receiver.finish().out, "first\n");
}

TEST_F(Transfer, AnOutageLongerThanTheTimeoutFailsBothEnds) {
    IdleStream stream{"--timeout 1.5"};
    shell("ip link set lo down");
    EXPECT_TRUE(ended(stream.sender.finish(), 1, "for 1.5 s"));
    EXPECT_TRUE(ended(stream.receiver.finish(), 1, "for 1.5 s"));
}

TEST_F(Transfer, OnlyATerminalShowsEachRail) {
    Process receiver{recv()};
    write_file("send.sh", "exec " + send("<&3"));
    Process sender{"env TERM=xterm script -qec 'sh send.sh' /dev/null 3<&0 </dev/null"};
    sender.write("first\n");
    sender.await_output("6 B");
    const std::string first = sender.await_output("127.0.0.1@tcp");  // The end of the rail's line.
    ASSERT_EQ(first.find("no path"), std::string::npos) << first;
    sender.await_output("  lo  up ");
    sender.close_input();
    EXPECT_TRUE(ended(sender.finish(), 0));
    EXPECT_EQ(receiver.finish().err.find('\x1b'), std::string::npos);
}

TEST_F(Transfer, ARailThatLeadsThroughARouterIsShownAsUp) {
    shell("ip address add 198.18.1.1/24 dev lo label lo:1");
    const std::string near = "[[net]]\nname = 'tcp'\ninterfaces = ['lo']\n";
    const std::string far = "[[net]]\nname = 'tcp1'\ninterfaces = ['lo:1']\n";
    write_file("router.toml", "node.forwarding = true\n" + near + far);
    write_file("near.toml", near + "[[route]]\nnet = 'tcp1'\ngateway = '127.0.0.1@tcp'");
    write_file("far.toml", far + "[[route]]\nnet = 'tcp'\ngateway = '198.18.1.1@tcp1'");
    write_file("send.sh", "exec railyard send -c near.toml --pid 7002 7001-198.18.1.1@tcp1 <&3");
    Process router{"railyard run -c router.toml"};
    router.await_output("ready");
    const Process receiver{"railyard recv -c far.toml --pid 7001"};
    Process sender{"env TERM=xterm script -qec 'sh send.sh' /dev/null 3<&0 </dev/null"};
    const std::string first = sender.await_output("127.0.0.1@tcp");  // The end of the rail's line.
    ASSERT_EQ(first.find("no path"), std::string::npos) << first;
    sender.await_output("  lo  up ");
    sender.close_input();
    const Ending sent = sender.finish();
    EXPECT_TRUE(ended(sent, 0));
    EXPECT_EQ(sent.out.find("no path"), std::string::npos) << sent.out;
}

}  // namespace
}  // namespace railyard::test
