"""`railyard cluster` under a real mpirun: eight hosts with two rails each, on one switch for each rail."""

import json
import os
import subprocess
import tempfile
import unittest
from typing import Any

from harness import NETWORKS, RAILYARD, lab, output_of, set_fault

HOSTS = "abcdefgh"


def shape(host: int, rail: int, rate: str) -> None:
    """Both ways, and with a burst that is small beside a survey's short runs."""
    tbf = f"root tbf rate {rate} burst 16k latency 200ms"
    lab(f"exec {HOSTS[host]} tc qdisc replace dev rail{rail} {tbf}")
    output_of(*f"tc qdisc replace dev cable{host * 3 + rail} {tbf}".split())


class Cluster(unittest.TestCase):
    def setUp(self) -> None:
        # mpirun's PMIx server listens on a TCP port, so the hosts reach it by rail 2.
        lab("up 0mbit 0mbit 0mbit " + " ".join(HOSTS[2:]))
        self.addCleanup(lab, "down")
        output_of(*"ip address add 198.18.2.254/24 dev switch2".split())
        for host in range(len(HOSTS)):
            for rail in (0, 1):
                shape(host, rail, "20mbit")

    def mpirun(self, *words: str, hosts: int = 8) -> tuple[int, str]:
        on_its_host = f'exec ip netns exec $(echo {HOSTS} | cut -c $((PMIX_RANK % {hosts} + 1))) "$@"'
        result = subprocess.run(
            ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "8", "sh", "-c", on_its_host, "sh",
             RAILYARD, "cluster", *words, *([] if "-c" in words else ["--networks", NETWORKS]),
             "--size", "16K", "--concurrency", "4", "--seconds", "0.3"],
            env={**os.environ, "PMIX_MCA_ptl_base_if_include": "switch2",
                 "PMIX_MCA_ptl_base_remote_connections": "1",
                 "ASAN_OPTIONS": "detect_leaks=0"},  # libpmix keeps some memory to the end.
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, timeout=200,
        )
        print(result.stdout)
        return result.returncode, result.stdout

    def findings(self, *words: str, hosts: int = 8) -> list[tuple[Any, ...]]:
        status, output = self.mpirun(*words, "--json", hosts=hosts)
        report = json.loads(output)
        self.assertEqual((status, len(report["hosts"])), (0 if report["passed"] else 1, hosts))
        return [(each["state"], each["host"], each["rail"]) for each in report["findings"]]

    def test_pairs_find_the_one_slow_rail(self) -> None:
        shape(5, 1, "500kbit")
        status, table = self.mpirun("pairs", "--slow-below", "20")
        self.assertEqual((status, table.count("<<")), (1, 1))
        self.assertRegex(table, r"rail1 \(198\.18\.1\.6@tcp\) of \S+ \(rank 5\) is slow: it sends at")

    def test_a_fan_in_finds_a_pulled_cable_and_a_dead_host(self) -> None:
        lab("carrier c 0 down")
        for rail in "01":
            set_fault(True, "blackhole", rail, "host=g")
        self.assertEqual(self.findings("fan-in", "--slow-below", "1"),
                         [("broken", 2, "tcp(rail0)"), ("broken", 6, None)])

    def test_ranks_of_one_host_make_one_row_and_a_sound_cluster_passes(self) -> None:
        self.assertEqual(self.findings("all-to-all", "--slow-below", "5", hosts=3), [])

    def test_a_net_for_health_traffic_is_no_rail(self) -> None:
        with tempfile.NamedTemporaryFile("w", suffix=".toml") as config:
            config.write("[[net]]\nname = 'tcp'\ninterfaces = ['rail0']\n"
                         "[[net]]\nname = 'tcp9'\ninterfaces = ['rail1']\nhealth_only = true\n")
            config.flush()
            self.assertEqual(self.findings("pairs", "-c", config.name, "--slow-below", "1", hosts=2), [])

    def test_without_a_launcher_it_says_how_to_start(self) -> None:
        result = subprocess.run([RAILYARD, "cluster", "pairs", "--networks", "tcp(lo)"], capture_output=True)
        self.assertEqual(result.returncode, 2)
        self.assertIn(b"mpirun", result.stderr)
