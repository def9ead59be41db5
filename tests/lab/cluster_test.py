"""`railyard cluster` under a real mpirun: eight hosts with two rails each, on one switch for each rail."""

import json
import os
import subprocess
import unittest
from typing import Any

from harness import BUILD, NETWORKS

HOSTS = 8
RAILYARD = str(BUILD / "bin/railyard")


def shell(commands: str) -> None:
    subprocess.run(["sh", "-ec", commands], check=True)


def shape(host: int, rail: int, rate: str) -> None:
    tbf = f"root tbf rate {rate} burst 16k latency 200ms"
    shell(f"tc -n n{host} qdisc replace dev rail{rail} {tbf}; tc qdisc replace dev p{host}r{rail} {tbf}")


class Cluster(unittest.TestCase):
    def setUp(self) -> None:
        for rail in (0, 1):
            shell(f"ip link add switch{rail} up type bridge")
        for host in range(HOSTS):
            shell(f"ip netns add n{host}; ip -n n{host} link set lo up")
            # mpirun's PMIx server listens on a TCP port, so the hosts reach it by a wire of their own.
            shell(f"""ip link add m{host} up type veth peer name manage netns n{host}
                      ip addr add 198.18.255.1 peer 198.18.254.{host + 1} dev m{host}
                      ip -n n{host} addr add 198.18.254.{host + 1} peer 198.18.255.1 dev manage
                      ip -n n{host} link set manage up""")
            for rail in (0, 1):
                shell(f"""ip link add p{host}r{rail} up master switch{rail} type veth \
                              peer name rail{rail} netns n{host}
                          ip -n n{host} addr add 198.18.{rail}.{host + 1}/24 dev rail{rail}
                          ip -n n{host} link set rail{rail} up""")
                shape(host, rail, "20mbit")

    def mpirun(self, *words: str, hosts: int = HOSTS) -> tuple[int, str]:
        on_its_host = f'exec ip netns exec n$((PMIX_RANK % {hosts})) "$@"'
        result = subprocess.run(
            ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "8", "sh", "-c", on_its_host, "sh",
             RAILYARD, "cluster", *words, "--networks", NETWORKS, "--size", "16K", "--concurrency", "4",
             "--seconds", "0.3"],
            env={**os.environ, "PMIX_MCA_ptl_base_if_include": "m0", "PMIX_MCA_ptl_base_remote_connections": "1",
                 "ASAN_OPTIONS": "detect_leaks=0"},  # libpmix keeps some memory to the end.
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, timeout=200,
        )
        print(result.stdout)
        return result.returncode, result.stdout

    def findings(self, *words: str, hosts: int = HOSTS) -> list[tuple[Any, ...]]:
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
        shell("ip link set p2r0 down; ip link set p6r0 nomaster; ip link set p6r1 nomaster")
        self.assertEqual(self.findings("fan-in", "--slow-below", "1"),
                         [("broken", 2, "tcp(rail0)"), ("broken", 6, None)])

    def test_ranks_of_one_host_add_up_and_a_sound_cluster_passes(self) -> None:
        self.assertEqual(self.findings("all-to-all", "--slow-below", "5", hosts=3), [])

    def test_without_a_launcher_it_says_how_to_start(self) -> None:
        result = subprocess.run([RAILYARD, "cluster", "pairs", "--networks", "tcp(lo)"], capture_output=True)
        self.assertEqual(result.returncode, 2)
        self.assertIn(b"mpirun", result.stderr)
