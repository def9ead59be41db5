"""System calls a message, as strace counts them in a selftest server that sleeps at once.

Timers and probes add calls, and more of them on a slow machine. So each test judges the cheaper half
of many cycles, which they leave alone and which a call that is added to every message cannot escape.
"""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from harness import MIB, RAILYARD, LabTest, lab, nid, output_of, wait_until

NODE = ("--networks", "tcp(rail0)")
SENDS, RECEIVES = ("sendto", "sendmsg"), ("recvfrom", "recvmsg")
FRAME = 104  # Bytes of an 8-byte PUT on the wire.


class Cycle(NamedTuple):
    """The calls up to a send, and that send."""

    calls: tuple[str, ...]
    moved: int


class SystemCalls(LabTest):
    def setUp(self) -> None:
        lab("up 0mbit")
        self.addCleanup(lab, "down")
        self.trace = Path(self.write(""))
        # LeakSanitizer cannot work under ptrace. With -D the node is our child, and strace ends with it.
        strace = ("env", "LSAN_OPTIONS=detect_leaks=0", "strace", "-Dfqq", "-s0", "-o", self.trace)
        server = self.start("b", *strace, RAILYARD, "run", "--selftest", "--spin-us=0", *NODE)
        self.assertIn(b"ready", server.output.readline())

    def cycles(self) -> list[Cycle]:
        cycles, calls, moved = [], [], 0
        for name, result in re.findall(r"(?m)^\d+ +(?:<\.\.\. )?(\w+).* = (-?\w+)", self.trace.read_text()):
            if name == "clock_gettime":  # Only a machine with a poor clock makes this a system call.
                continue
            calls.append(name)
            moved += max(int(result), 0) if name in SENDS + RECEIVES else 0
            if name in SENDS:
                cycles.append(Cycle(tuple(calls), moved))
                calls, moved = [], 0
        return cycles

    def serve(self, *selftest: str) -> list[Cycle]:
        def has_enough() -> bool:
            output_of("ip", "netns", "exec", "a", RAILYARD, "selftest", *selftest, nid("b"), "--seconds=0.3",
                      "--timeout=50", *NODE)
            return len(self.cycles()) >= 40

        wait_until(has_enough, "the server has sent 40 times")
        return self.cycles()

    def calls_for(self, size: int, *selftest: str) -> float:
        """For each `size` bytes, in the cycles that move the cheaper half of all bytes."""
        cycles = sorted(self.serve(*selftest), key=lambda cycle: -cycle.moved / len(cycle.calls))
        half, calls, moved = sum(cycle.moved for cycle in cycles) / 2, 0, 0
        for cycle in cycles:
            if moved < half:
                calls, moved = calls + len(cycle.calls), moved + cycle.moved
        print(f"{' '.join(selftest)}: {calls * size / moved:.3f} system calls a message")
        return calls * size / moved

    def test_a_round_trip_is_a_wait_a_read_and_a_write(self) -> None:
        # Where a round trip takes longer than the report's 200 us, its timer adds waits to most cycles.
        def shapes() -> Counter[str]:
            return Counter(" ".join(cycle.calls).replace("pwait", "wait") for cycle in self.serve("latency"))

        [(commonest, _)] = shapes().most_common(1)
        self.assertRegex(commonest, r"^((epoll_wait|timerfd_settime) )+recvfrom sendto$")
        wait_until(lambda: shapes()["epoll_wait recvfrom sendto"] >= 10, "ten round trips took three calls")

    def test_small_messages_share_their_reads(self) -> None:
        self.assertLess(self.calls_for(FRAME, "write", "--size=8"), 0.1)

    def test_small_messages_share_their_writes(self) -> None:
        self.assertLess(self.calls_for(2 * FRAME, "read", "--size=8"), 0.1)

    def test_a_mebibyte_takes_few_writes(self) -> None:
        self.assertLess(self.calls_for(MIB, "read"), 10)

    def test_a_mebibyte_that_trickles_in_takes_few_reads(self) -> None:
        lab("rate 0 200mbit")
        self.assertLess(self.calls_for(MIB, "write"), 28)
