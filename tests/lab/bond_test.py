"""A stream stays whole over bonds that Railyard runs, which move when they should, and only then."""

import json
import signal
import time

from harness import BUILD, MIB, RAILYARD, UNPRIVILEGED, LabTest, Program, Transfer, counters, lab, wait_until

ADDRESSES = {"a": "198.18.4.1", "b": "198.18.4.2"}
PEER = "198.18.4.2@tcp"


def holders(host: str) -> list[int]:
    """The rails that have the bond's address."""
    rows = lab(f"exec {host} ip -oneline address show to {ADDRESSES[host]}").splitlines()
    return [int(row.split()[1].removeprefix("rail")) for row in rows]


def carried(host: str, rail: int) -> int:
    return sum(counters(host, rail))


def host_settings(host: str) -> str:
    return lab(f"exec {host} ip -4 address") + lab(f"exec {host} ip -4 route")


def sysctls(host: str) -> str:
    return lab(f"exec {host} sysctl -a -r ipv4.conf.rail")


def moves(end: Program) -> int:
    return end.errors().count(" is active: ") - 1


class Bond(LabTest):
    """Both rails of both hosts are on one switch, unless a test parts them."""

    def setUp(self) -> None:
        super().setUp()
        for host in "ab":
            lab(f"patch {host} 1 0")

    def bonded(self, host: str, more: str = "", interfaces: str = "'bond0'") -> tuple[str, str]:
        return "-c", self.write(
            f"[[net]]\nname = 'tcp'\ninterfaces = [{interfaces}]\n[[bond]]\nname = 'bond0'\n"
            f"slaves = ['rail0', 'rail1']\nprimary = 'rail0'\naddress = '{ADDRESSES[host]}/24'\n{more}"
        )

    def plain(self, host: str) -> tuple[str, str]:
        """On rail 1 alone, which no fault of rail 0 touches."""
        lab(f"carrier {host} 0 down")
        lab(f"exec {host} ip address add {ADDRESSES[host]}/24 dev rail1 label rail1:p")
        return "--networks", "tcp(rail1:p)"

    def transfer(self, bonded: str = "ab") -> Transfer:
        a, b = (self.bonded(host) if host in bonded else self.plain(host) for host in "ab")
        transfer = Transfer(self, PEER, node=b, sender_node=a)
        transfer.await_progress()
        return transfer

    def await_only(self, transfer: Transfer, hosts: str, rail: int) -> None:
        """Until that rail is active on those hosts; then the other must carry no payload."""
        wait_until(lambda: all(holders(host) == [rail] for host in hosts), f"{hosts} use rail {rail}")
        transfer.await_progress()
        before = [carried(host, 1 - rail) for host in hosts]
        transfer.await_progress()
        for host, count in zip(hosts, before):
            self.assertLess(carried(host, 1 - rail) - count, MIB // 32)

    def run_node(self, host: str, *options: str) -> Program:
        node = self.start(host, RAILYARD, "run", *options)
        self.assertIn(b"ready", node.output.readline())
        return node

    def test_the_active_slave_loses_its_carrier_and_returns(self) -> None:
        transfer = self.transfer()
        self.await_only(transfer, "ab", 0)
        for host in "ab":
            lab(f"carrier {host} 0 down")
            self.await_only(transfer, host, 1)
            lab(f"carrier {host} 0 up")
            self.await_only(transfer, host, 0)
        transfer.finish_intact()
        self.assertEqual([moves(transfer.sender), moves(transfer.receiver)], [2, 2])

    def test_an_operator_switches_over(self) -> None:
        transfer = self.transfer()
        for host in "ab":
            lab(f"exec {host} {RAILYARD} net command --if bond0 switch rail1")
            self.await_only(transfer, host, 1)
            self.assertIn("the operator asked for it", lab(f"exec {host} {RAILYARD} net show -v"))
        transfer.finish_intact()

    def survive_blackhole(self, bonded: str) -> None:
        transfer = self.transfer(bonded)
        lab("blackhole 0 on")
        self.await_only(transfer, bonded, 1)
        lab("blackhole 0 off")
        self.await_only(transfer, bonded, 0)
        transfer.finish_intact()
        for host in bonded:
            self.assertEqual(moves(transfer.sender if host == "a" else transfer.receiver), 2)

    def test_a_sender_leaves_a_silent_slave(self) -> None:
        self.survive_blackhole("a")

    def test_a_receiver_leaves_a_silent_slave(self) -> None:
        self.survive_blackhole("b")

    def test_two_bonded_hosts_leave_a_silent_switch(self) -> None:
        self.survive_blackhole("ab")

    def test_an_idle_node_leaves_a_silent_slave_when_it_is_called(self) -> None:
        self.run_node("b", *self.bonded("b"))
        lab("blackhole 0 on")
        ping = self.start("a", RAILYARD, "ping", "--timeout", "40", *self.plain("a"), PEER)
        self.assertEqual(ping.finish()[0], 0)

    def test_two_bonded_hosts_meet_on_switches_that_are_not_joined(self) -> None:
        for host in "ab":
            lab(f"patch {host} 1 1")
        transfer = self.transfer()
        lab("carrier a 0 down")
        self.await_only(transfer, "ab", 1)
        lab("carrier a 0 up")
        transfer.await_progress(32 * MIB)
        transfer.finish_intact()
        self.assertEqual([moves(transfer.sender), moves(transfer.receiver)], [1, 1])

    def test_both_slaves_are_down_for_a_while(self) -> None:
        transfer = self.transfer()
        lab("carrier a 1 down")
        lab("carrier a 0 down")
        time.sleep(3)  # The outage.
        lab("carrier a 1 up")
        self.await_only(transfer, "a", 1)
        lab("carrier a 0 up")
        self.await_only(transfer, "a", 0)
        transfer.finish_intact()
        self.assertEqual(moves(transfer.receiver), 0)

    def test_a_stopped_or_dead_peer_moves_nothing(self) -> None:
        transfer = self.transfer("a")
        transfer.receiver.process.send_signal(signal.SIGSTOP)
        time.sleep(1)  # The outages.
        lab("carrier b 1 down")
        time.sleep(2)
        lab("carrier b 1 up")
        transfer.receiver.process.send_signal(signal.SIGCONT)
        transfer.await_progress()
        transfer.finish_intact()
        self.assertEqual(moves(transfer.sender), 0)

    def test_a_bond_is_one_rail_of_several(self) -> None:
        lab("down")
        lab("up 200mbit 200mbit 200mbit")
        for host in "ab":
            lab(f"patch {host} 1 0")
        a, b = (self.bonded(host, interfaces="'bond0', 'rail2'") for host in "ab")
        transfer = Transfer(self, PEER, node=b, sender_node=a)
        transfer.await_traffic(0, 2)
        lab("blackhole 0 on")
        transfer.await_traffic(1, 2)
        transfer.finish_intact()

    def test_the_host_is_left_as_it_was_even_after_a_crash(self) -> None:
        lab("exec a ip address add 198.18.4.1/24 dev rail1")
        for _ in "with the address on a slave", "without it":
            before = host_settings("a"), sysctls("a")
            node = self.run_node("a", *self.bonded("a"))
            self.assertEqual(holders("a"), [0])
            node.process.terminate()
            self.assertEqual(node.finish()[0], 0)
            self.assertEqual((host_settings("a"), sysctls("a")), before)
            lab("exec a ip address flush to 198.18.4.1")

        crashed = self.run_node("a", *self.bonded("a"))
        lab("carrier a 0 down")
        wait_until(lambda: holders("a") == [1], "it fails over")
        crashed.process.kill()
        crashed.process.wait()
        lab("carrier a 0 up")
        wait_until(lambda: "state UP" in lab("exec a ip link show rail0"), "the carrier is back")
        node = self.run_node("a", *self.bonded("a"))
        self.assertEqual(holders("a"), [0])
        node.process.terminate()
        node.finish()
        self.assertEqual(host_settings("a"), before[0])

    def test_it_names_the_rights_that_it_lacks(self) -> None:
        node = self.start("a", *UNPRIVILEGED, RAILYARD, "run", "--pid", "7001", *self.bonded("a"))
        self.assertNotEqual(node.finish()[0], 0)
        self.assertIn("CAP_NET_ADMIN and CAP_NET_RAW", node.errors())

    def test_config_check_prints_the_bond(self) -> None:
        file = self.bonded("a", "updelay_ms = 200")[1]
        printed = self.write(lab(f"exec a {RAILYARD} config check {file}"))
        for each in file, printed:
            [checked] = json.loads(lab(f"exec a {RAILYARD} config check --json {each}"))["files"]
            self.assertEqual(checked["warnings"], [])
            values = checked["entries"][0]["values"]
            self.assertEqual([values["slaves"], values["updelay_ms"]], [["rail0", "rail1"], 200])

    def test_the_plugin_passes_its_check(self) -> None:
        check = f"exec a {RAILYARD} plugin check {BUILD}/lib/railyard/railyard-bond-ib.so"
        lab(check)
        # Each start and stop of a real bond waits for the kernel, so it gets only some of the steps.
        steps = " ".join(f"--step {step}" for step in ("deferred", "sleep", "reset", "shutdown"))
        bond = "--set bond.slaves=rail0,rail1 --set bond.address=198.18.4.1/24"
        lab(f"{check} --interface bond0 --interface rail0 {bond} {steps}")


class Legacy(LabTest):
    """The rules of `multi_rail = false`."""

    def legacy(self, *nets: tuple[str, str]) -> tuple[str, str]:
        tables = "".join(f"[[net]]\nname = '{name}'\ninterfaces = [{rails}]\n" for name, rails in nets)
        return "-c", self.write(f"[node]\nmulti_rail = false\n{tables}")

    def test_a_net_that_is_named_twice_is_refused(self) -> None:
        node = self.start("a", RAILYARD, "run", *self.legacy(("tcp0", "'rail0'"), ("tcp0", "'rail1'")))
        self.assertEqual(node.finish()[0], 2)
        self.assertIn("Duplicate network specified: tcp\n", node.errors())

    def test_each_of_several_nets_works(self) -> None:
        node = self.legacy(("tcp0", "'rail0'"), ("tcp1", "'rail1'"))
        for rail, peer in enumerate(["198.18.0.2@tcp", "198.18.1.2@tcp1"]):
            unused = carried("b", 1 - rail)
            transfer = Transfer(self, peer, node=node)
            transfer.await_traffic(rail)
            transfer.finish_intact()
            self.assertLess(carried("b", 1 - rail) - unused, MIB // 32)

    def test_a_multi_rail_node_and_a_legacy_one_keep_to_one_pair(self) -> None:
        legacy, modern = self.legacy(("tcp0", "'rail0', 'rail1'")), ("--networks", "tcp(rail0,rail1)")
        for a, b in (legacy, modern), (modern, legacy):
            transfer = Transfer(self, node=b, sender_node=a)
            transfer.await_progress()
            sockets = lab("exec a ss --tcp --numeric --no-header state established").splitlines()
            pairs = {tuple(end.split(":")[0].split("%")[0] for end in row.split()[2:4]) for row in sockets}
            self.assertEqual(pairs, {("198.18.0.1", "198.18.0.2")})
            transfer.finish_intact()
            warned = transfer.sender if a == legacy else transfer.receiver
            self.assertIn("uses only its first interface, 'rail0'", warned.errors())
