"""Client, two routers and server: host a is on rail 0 alone, and host b on rail 1."""

import json
import signal

from harness import BUILD, MIB, RAILYARD, LabTest, Program, Transfer, counters, lab, wait_until

SERVER = "198.18.1.2@tcp1"


def forwarded_by(router: str) -> int:
    return counters(router, 1)[0]


class Routing(LabTest):
    def setUp(self) -> None:
        lab("up 200mbit 200mbit 200mbit r1 r2")  # Rail 2 is a switch that leads nowhere.
        self.addCleanup(lab, "down")
        lab("exec a ip link set rail1 down")
        lab("exec b ip link set rail0 down")

    def router(self, name: str, settings: str = "", tunables: str = "") -> Program:
        nets = ", ".join(
            f"{{name = 'tcp{n}', interfaces = ['rail{n}'], tunables = {{{tunables}}}}}" for n in (0, 1)
        )
        config = self.write(f"net = [{nets}]\n[node]\nforwarding = true\n{settings}")
        router = self.start(name, RAILYARD, "run", "-c", config)
        self.assertIn(b"ready", router.output.readline())
        return router

    def end_on(self, rail: int, gateways: str = "[3,4]", settings: str = "") -> tuple[str, ...]:
        own, far = ("tcp", "tcp1") if rail == 0 else ("tcp1", "tcp")
        return "-c", self.write(
            f"net = [{{name = '{own}', interfaces = ['rail{rail}']}}]\n"
            f"route = [{{net = '{far}', gateway = '198.18.{rail}.{gateways}@{own}'}}]\n[node]\n{settings}"
        )

    def await_use_of(self, *routers: str) -> None:
        """Far more than probes would bring."""
        goals = {router: forwarded_by(router) + 2 * MIB for router in routers}
        wait_until(lambda: all(forwarded_by(r) >= goals[r] for r in routers), f"{routers} forward data")

    def survive_faults(self, router_settings: str) -> None:
        first = self.router("r1", router_settings)
        self.router("r2", router_settings)
        transfer = Transfer(self, SERVER, node=self.end_on(1), sender_node=self.end_on(0))
        self.await_use_of("r1", "r2")

        first.process.kill()
        first.process.wait()
        transfer.await_progress()
        self.router("r1", router_settings)
        self.await_use_of("r1", "r2")

        lab("carrier r2 1 down")
        transfer.await_progress()
        wait_until(lambda: "no interface up on tcp1" in transfer.sender.errors(), "the client knows why")
        lab("carrier r2 1 up")
        self.await_use_of("r1", "r2")

        lab("patch r1 1 2")
        transfer.await_progress()
        lab("patch r1 1 1")
        self.await_use_of("r1", "r2")
        self.assertGreater(transfer.finish_intact()["paths_blamed"], 2)

    def test_one_router_is_killed_and_then_each_loses_its_far_side(self) -> None:
        self.survive_faults("")

    def test_the_same_with_routers_that_know_no_extension(self) -> None:
        self.survive_faults("extensions = false\npeer_buffer_credits = 8")

    def test_a_router_joins_an_ipv4_net_to_an_ipv6_one(self) -> None:
        for host, number in ("b", 2), ("r1", 3):
            lab(f"exec {host} ip address flush dev rail1")
            lab(f"exec {host} sysctl -qw net.ipv6.conf.rail1.disable_ipv6=0")
            lab(f"exec {host} ip address add 2001:2::{number}/64 dev rail1 nodad")
        self.router("r1", tunables="large_nids = true")
        client = self.write(
            "net = [{name = 'tcp', interfaces = ['rail0'], tunables = {large_nids = true}}]\n"
            "route = [{net = 'tcp1', gateway = '198.18.0.3@tcp'}]"
        )
        server = self.write(
            "net = [{name = 'tcp1', interfaces = ['rail1']}]\n"
            "route = [{net = 'tcp', gateway = '2001:2::3@tcp1'}]"
        )
        transfer = Transfer(self, "2001:2::2@tcp1", node=("-c", server), sender_node=("-c", client))
        transfer.await_progress()
        transfer.finish_intact()

    def test_a_stopped_destination_leaves_buffers_for_another_sender(self) -> None:
        router = self.router("r1", "large_router_buffers = 2", "tx_buffer_size = 16384")
        server, client = self.end_on(1, "3"), self.end_on(0, "3")
        stopped = Transfer(self, SERVER, node=server, sender_node=client)
        stopped.await_progress()
        stopped.receiver.process.send_signal(signal.SIGSTOP)

        other = Transfer(self, f"7001-{SERVER}", "--pid", "7001", node=server, sender_node=client)
        other.await_progress()
        other.finish_intact()
        stopped.receiver.process.send_signal(signal.SIGCONT)
        stopped.await_progress()
        stopped.finish_intact()
        self.assertIsNone(router.process.poll())

    def test_plain_ends_lose_nothing_when_a_fast_side_feeds_a_slow_one(self) -> None:
        lab("rate 0 none")
        router = self.router("r1", "large_router_buffers = 4", "peer_buffer_credits = 2")
        plain = "extensions = false"
        server = self.start("b", RAILYARD, "run", "--selftest", *self.end_on(1, "3", plain))
        server.output.readline()
        for test in "write", "read":
            load = ("--size", str(MIB), "--seconds", "1", "--concurrency", "16", "--json")
            client = self.start("a", RAILYARD, "selftest", test, SERVER, *load, *self.end_on(0, "3", plain))
            status, report = client.finish()
            self.assertEqual((status, json.loads(report)["errors"]), (0, 0))
        self.assertGreater(forwarded_by("r1"), 16 * MIB)
        # Answers to a client that has left are dropped, and rightly.
        self.assertNotIn("dropped", router.errors().split("to 198.18.0.1@tcp is down")[0])

    def test_atomics_between_any_pids_count_once_although_a_router_dies(self) -> None:
        self.router("r1")
        owner = self.start("b", BUILD / "tests/adder", self.end_on(1)[1])
        address = owner.output.readline().decode().strip()
        adder = self.start("a", BUILD / "tests/adder", self.end_on(0)[1], address)

        def begin() -> None:
            adder.input.write(b"4000\n")
            adder.input.flush()

        def results() -> list[int]:
            return [int(word) for word in adder.output.readline().split()]

        begin()
        old_values = results()
        # The only router now brings requests, and loses their answers. The second comes after that.
        chain = "chain out { type filter hook postrouting priority 0 ; oifname rail0 drop ; }"
        lab(f"exec r1 nft add table inet mute {{ {chain} ; }}")
        before = forwarded_by("r1")
        begin()
        wait_until(lambda: forwarded_by("r1") > before + 1000, "requests pass the mute router")
        second = self.router("r2")
        old_values += results()
        second.process.kill()
        lab("exec r1 nft delete table inet mute")
        begin()
        old_values += results()

        self.assertEqual(adder.finish(), (0, b""))
        # The lost answers come again with that to the first probe, so there need be no copy to refuse.
        self.assertEqual(int(owner.finish()[1].split()[0]), 12000)
        self.assertTrue(sorted(old_values) == list(range(12000)))
