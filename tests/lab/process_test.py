"""Ends that stall or die, the memory that they take, and many of them at once."""

import os
import re
import signal
import time

from harness import BUILD, MIB, NETWORKS, PATIENCE, UNPRIVILEGED, LabTest, Transfer
from harness import lab, nid, received_on, wait_until

BLAME = re.compile(r"path .* is (?:suspect|down).*")


class Processes(LabTest):
    def stall_blames_no_rail(self, transfer: Transfer, seconds: float) -> None:
        """Only the stall is judged. While data flows, a busy host can truly hold one rail up."""
        totals = [-MIB] * 20

        def has_stopped() -> bool:
            """Over many looks, since a busy host also pauses in mid-flow."""
            totals.append(received_on(0) + received_on(1))
            return totals[-1] - totals[-21] < MIB // 4

        wait_until(has_stopped, "the rails fall quiet")
        ends = transfer.sender, transfer.receiver
        before = [BLAME.findall(end.errors()) for end in ends]
        time.sleep(seconds)
        self.assertEqual([BLAME.findall(end.errors()) for end in ends], before)

    def test_a_receiver_that_does_not_read_is_no_outage(self) -> None:
        transfer = Transfer(self, "198.18.0.2@tcp", "--timeout", "2")
        transfer.reading.clear()
        wait_until(lambda: received_on(0) + received_on(1) > 32 * MIB, "the receiver's ring is full")
        self.stall_blames_no_rail(transfer, 3)  # It outlasts the timeout.
        transfer.reading.set()
        transfer.await_progress()
        transfer.finish_intact()

    def test_a_stopped_receiver_gets_no_rail_blamed(self) -> None:
        transfer = Transfer(self)
        transfer.await_traffic(0, 1)
        transfer.receiver.process.send_signal(signal.SIGSTOP)
        self.stall_blames_no_rail(transfer, 3)
        transfer.receiver.process.send_signal(signal.SIGCONT)
        transfer.await_progress()
        transfer.finish_intact()

    def test_killing_either_end_fails_the_other(self) -> None:
        for victim, address in (0, nid("a")), (1, nid("b")):
            transfer = Transfer(self)
            transfer.await_progress()
            ends = [transfer.sender, transfer.receiver]
            ends.pop(victim).process.kill()
            self.assertEqual(ends[0].process.wait(PATIENCE), 1)  # Sooner than its timeout of 60 s.
            self.assertIn(f"the stream with {address} broke", ends[0].errors())

    def test_a_killed_end_is_noticed_while_a_rail_is_dead(self) -> None:
        transfer = Transfer(self)
        transfer.await_traffic(0, 1)
        lab("blackhole 1 on")
        transfer.receiver.process.kill()
        self.assertEqual(transfer.sender.process.wait(PATIENCE), 1)
        self.assertIn("refuses connections on the rails that work", transfer.sender.errors())

    def test_the_wrong_net_is_named_as_the_cause(self) -> None:
        railyard = BUILD / "bin/railyard"
        self.start("b", railyard, "recv", "--networks", "tcp1(rail0)").word_after("listening on")
        ping = self.start("a", railyard, "ping", "--networks=tcp(rail0)", "198.18.0.2@tcp", "--timeout=2")
        self.assertEqual(ping.process.wait(PATIENCE), 1)
        self.assertIn("another NID or net", ping.errors())

    def test_memory_does_not_grow_with_the_stream(self) -> None:
        lab("rate 0 none")
        lab("rate 1 none")
        transfer = Transfer(self)
        transfer.await_progress(1024 * MIB)
        if not os.environ.get("RAILYARD_SANITIZE"):  # A sanitizer's own memory would count.
            for end in transfer.sender, transfer.receiver:
                self.assertLess(end.peak_resident(), 100 * MIB)
        transfer.finish_intact()

    def test_sixteen_unprivileged_nodes_on_each_host_talk_all_to_all(self) -> None:
        nodes = [self.start(host, *UNPRIVILEGED, BUILD / "tests/mesh_node", NETWORKS) for host in "ab" * 16]
        addresses = [node.output.readline().strip() for node in nodes]
        self.assertEqual(len(set(addresses)), 32)
        for node in nodes:
            node.input.write(b" ".join(addresses) + b"\n")
            node.input.flush()
        for node in nodes:
            self.assertCountEqual(node.output.readline().split(), addresses)
        for node in nodes:
            self.assertEqual(node.finish(), (0, b""))
