"""Rules and NUMA distance steer traffic, and health overrides them."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import BUILD, MIB, NETWORKS, LabTest, Transfer, lab, received_on, wait_until

ONE_NET = 'net = [{name = "tcp", interfaces = ["rail0", "rail1"]}]\n'
TWO_NETS = 'net = [{name = "tcp", interfaces = ["rail0"]}, {name = "tcp1", interfaces = ["rail1"]%s}]\n'


def share_of(rail: int, work: Callable[[], object]) -> float:
    before = [received_on(0), received_on(1)]
    work()
    moved = [received_on(0) - before[0], received_on(1) - before[1]]
    return moved[rail] / sum(moved)


class Rules(LabTest):
    def expect_to_prefer(self, rail: int, nets: str, rules: str = "") -> None:
        transfer = Transfer(self, node=("-c", self.write(nets)), sender_node=("-c", self.write(nets + rules)))

        def await_it_alone() -> None:
            # On a busy machine a sound rail may be suspected for a while.
            wait_until(lambda: share_of(rail, transfer.await_progress) > 0.99, f"rail {rail} carries it all")

        await_it_alone()
        lab(f"blackhole {rail} on")
        transfer.await_traffic(1 - rail)
        lab(f"blackhole {rail} off")
        await_it_alone()
        transfer.finish_intact()

    def test_a_net_is_preferred(self) -> None:
        rules = 'udsp = [{src = "tcp", priority = 2}, {src = "tcp1", priority = 1}]'
        self.expect_to_prefer(1, TWO_NETS % "", rules)

    def test_a_range_of_peer_nids_is_preferred(self) -> None:
        self.expect_to_prefer(1, ONE_NET, 'udsp = [{dst = "198.18.[1-255/2].*@tcp"}]')

    def test_a_fallback_net_is_the_last_resort_whatever_the_rules_say(self) -> None:
        self.expect_to_prefer(0, TWO_NETS % ", fallback = true", 'udsp = [{dst = "tcp1"}]')

    def test_a_rule_joins_two_subnets_that_would_not_be_paired(self) -> None:
        for host in "ab":
            lab(f"patch {host} 1 0")
            lab(f"exec {host} sysctl -qw net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.rp_filter=2")
        rules = 'udsp = [{src = "198.18.0.1@tcp", dst = "198.18.1.2@tcp"}]'
        transfer = Transfer(self, sender_node=("-c", self.write(ONE_NET + rules)))
        wait_until(lambda: share_of(1, transfer.await_progress) > 0.99, "b's rail 1 takes it all")
        self.assertGreater(transfer.finish_intact()["rails"][0]["bytes"], 7 * MIB)


class Numa(LabTest):
    """The host is shown one more NUMA node, far from all that it has."""

    def setUp(self) -> None:
        super().setUp()
        self.nodes = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.nodes / "online").write_text("0-63\n")
        for node in range(64):
            (self.nodes / f"node{node}").mkdir()
            far = [250 if (node == 63) != (other == 63) else 10 for other in range(64)]
            (self.nodes / f"node{node}/distance").write_text(" ".join(map(str, far)) + "\n")
        (self.nodes / "node0/cpulist").write_text(",".join(map(str, os.sched_getaffinity(0))) + "\n")
        server = self.start("b", BUILD / "bin/railyard", "run", "--selftest", "--networks", NETWORKS)
        self.assertIn(b"ready", server.output.readline())

    def share_of_writes(self, rail: int, networks: str, *options: str) -> float:
        """Of a second in which health had no say: on a busy machine a sound rail may be suspected."""
        share = 0.0

        def is_undisturbed() -> bool:
            nonlocal share
            client = self.start(
                "a", "sh", "-c", 'mount --bind "$0" /sys/devices/system/node && exec "$@"', self.nodes,
                BUILD / "bin/railyard", "selftest", "write", "--seconds", "1", "--networks", networks,
                *options, "198.18.0.2@tcp",
            )
            share = share_of(rail, lambda: self.assertEqual(client.finish()[0], 0))
            return "path rail" not in client.errors()

        wait_until(is_undisturbed, "a second passes with no rail in doubt")
        return share

    def test_light_traffic_keeps_to_the_near_card_and_heavy_traffic_takes_both(self) -> None:
        for near, networks in (0, "tcp(rail0,rail1[63])"), (1, "tcp(rail0[63],rail1)"):
            share = self.share_of_writes(near, networks, "--size", "16K", "--concurrency", "1")
            self.assertGreater(share, 0.9)
        self.assertGreater(self.share_of_writes(0, "tcp(rail0[63],rail1)", "--size", "1M"), 0.1)
