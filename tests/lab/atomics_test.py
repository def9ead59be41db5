"""Atomics between real processes, on rails that fail; and the examples that use them."""

from harness import BUILD, NETWORKS, UNPRIVILEGED, LabTest, Program, lab

# The rails take turns, so each must have come back for the next round to get through. A mute rail brings
# requests and loses their answers: the case in which a plain resend would add twice.
MUTE = (
    "exec b nft add table inet mute {{ chain out {{ type filter hook postrouting priority 0 ; "
    "oifname rail{} drop ; }} ; }}"
)
FAULTS = [
    (MUTE.format(0), "exec b nft delete table inet mute"),
    ("blackhole 1 on", "blackhole 1 off"),
    ("carrier a 0 down", "carrier a 0 up"),
    (MUTE.format(1), "exec b nft delete table inet mute"),
    ("blackhole 0 on", "blackhole 0 off"),
    ("carrier b 1 down", "carrier b 1 up"),
    ("carrier b 0 down", "carrier b 0 up"),
    ("loss 1 30", "loss 1 0"),
    ("blackhole 0 on", "blackhole 0 off"),
]


class Atomics(LabTest):
    def program(self, host: str, path: str, *arguments: str) -> Program:
        return self.start(host, *UNPRIVILEGED, BUILD / path, NETWORKS, *arguments)

    def test_eight_processes_add_exactly_while_rails_fail_and_return(self) -> None:
        # Slow rails, so that a round lasts longer than it takes to bring its fault about.
        steps = ["rate 0 10mbit", "rate 1 10mbit", *(step for fault in FAULTS for step in fault)]
        owner = self.program("b", "tests/adder")
        address = owner.output.readline().decode().strip()
        adders = [self.program("a", "tests/adder", address) for _ in range(8)]

        old_values: list[int] = []
        for step in steps:
            for adder in adders:
                adder.input.write(b"%d\n" % (100_000 // len(steps) // len(adders)))
                adder.input.flush()
            lab(step)
            for adder in adders:
                line = adder.output.readline()
                self.assertTrue(line.endswith(b"\n"), f"an atomic failed after `{step}`")
                old_values += map(int, line.split())

        self.assertEqual([adder.finish() for adder in adders], [(0, b"")] * 8)
        total, copies_refused = map(int, owner.finish()[1].split())
        print(f"total {total}, distinct old values {len(set(old_values))}, copies refused {copies_refused}")
        self.assertEqual(total, 100_000)
        self.assertTrue(sorted(old_values) == list(range(100_000)))
        self.assertGreater(copies_refused, 0)

    def test_the_ticket_lock_admits_one_at_a_time_in_sequence(self) -> None:
        host = self.program("b", "examples/ticket_lock")
        address = host.word_after("listening at")
        clients = [self.program(side, "examples/ticket_lock", address, "100") for side in "aaab"]
        lab("blackhole 0 on")
        lines: list[str] = []
        for client in clients:
            status, output = client.finish()
            self.assertEqual(status, 0)
            lines += output.decode().splitlines()
        self.assertCountEqual(lines, [f"sequence {n} balance {n + 1}" for n in range(400)])
        self.assertEqual(host.finish(), (0, b"balance 400\n"))

    def test_the_tree_reduction_sums_over_eight_processes(self) -> None:
        root = self.program("a", "examples/tree_reduce")
        self.assertEqual(root.finish(), (0, b"the sum over 8 processes is 204\n"))
