"""A stream stays whole while its rails fail, come back and change."""

import time

from harness import RAILYARD, LabTest, Transfer, lab, nid


class Failover(LabTest):
    def test_a_cable_is_pulled_at_either_host(self) -> None:
        Transfer(self).survive(
            (0, "carrier a 0 down", "carrier a 0 up"), (1, "carrier b 1 down", "carrier b 1 up"))

    def test_either_rail_drops_everything(self) -> None:
        Transfer(self).survive(
            (0, "blackhole 0 on", "blackhole 0 off"), (1, "blackhole 1 on", "blackhole 1 off"))

    def test_a_rail_slows_or_loses_frames(self) -> None:
        Transfer(self).survive((0, "rate 0 10mbit", "rate 0 200mbit"), (1, "loss 1 5", "loss 1 0"))

    def test_a_link_that_seems_silent_between_packets_delivers_a_long_message(self) -> None:
        lab("exec a tc qdisc replace dev rail0 root tbf rate 128kbit burst 3000 latency 5s")
        lab("exec a ip link set rail0 gso_max_segs 1")
        options = "--networks", "tcp(rail0)", "--size", "512K"
        target = self.start("b", RAILYARD, "op", "post", *options)
        self.assertIn(b"ready", target.output.readline())
        put = self.start("a", RAILYARD, "op", "put", *options, "--timeout", "90", nid("b"))
        self.assertEqual(put.process.wait(), 0, put.errors())

    def test_a_stream_ends_on_the_rail_that_it_did_not_dial(self) -> None:
        transfer = Transfer(self)
        transfer.await_traffic(0, 1)
        lab("blackhole 0 on")
        self.assertGreater(transfer.finish_intact()["paths_blamed"], 0)

    def test_all_rails_are_dead_for_a_while(self) -> None:
        transfer = Transfer(self)
        transfer.await_traffic(0, 1)
        lab("blackhole 0 on")
        lab("carrier a 1 down")
        time.sleep(3)  # The outage.
        lab("carrier a 1 up")
        transfer.await_progress()
        lab("blackhole 0 off")
        transfer.await_traffic(0)
        transfer.finish_intact()

    def test_an_outage_past_the_timeout_fails_both_ends(self) -> None:
        transfer = Transfer(self, nid("b"), "--timeout", "2")
        transfer.await_progress()
        lab("blackhole 0 on")
        lab("blackhole 1 on")
        for end in transfer.sender, transfer.receiver:
            self.assertEqual(end.process.wait(30), 1)
            self.assertIn("has not answered on any rail for 2 s", end.errors())

    def test_the_first_rail_is_dead_before_the_start(self) -> None:
        lab("blackhole 0 on")
        transfer = Transfer(self, f"{nid('b', 0)},{nid('b', 1)}")
        transfer.await_progress()
        lab("blackhole 0 off")
        transfer.await_traffic(0)
        transfer.finish_intact()

    def test_an_interface_appears_later(self) -> None:
        for host in "ab":
            lab(f"exec {host} ip link set rail1 down name spare")
        transfer = Transfer(self)
        transfer.await_progress()
        for host in "ab":
            lab(f"exec {host} ip link set spare name rail1")
            lab(f"exec {host} ip link set rail1 up")
        transfer.await_traffic(1)
        transfer.finish_intact()

    def test_an_interface_changes_its_address(self) -> None:
        transfer = Transfer(self)
        transfer.await_traffic(0, 1)
        for host, rail, address in ("a", 1, "198.18.1.11"), ("b", 0, "198.18.0.12"):
            lab(f"exec {host} ip address flush dev rail{rail}")
            transfer.await_progress()
            lab(f"exec {host} ip address add {address}/24 dev rail{rail}")
            transfer.await_traffic(rail)
        transfer.finish_intact()
