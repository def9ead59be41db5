"""Whole sites: their facts, their TOML, and the same files as other editors save them."""

import json
import tomllib
from collections.abc import Callable

from command import HERE, ConfigTest, case_files

CASES = HERE / "cases"
RESAVED: dict[str, Callable[[bytes], bytes]] = {
    "byte-order mark": lambda text: b"\xef\xbb\xbf" + text,
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "no last newline": lambda text: text.rstrip(b"\n"),
    "accents": lambda text: "# r\u00e9seau de l'\u00e9quipe\n".encode() + text,
    "trailing blanks": lambda text: text.replace(b"\n", b"  \n").replace(b"\\  \n", b"\\\n"),
}


class Cases(ConfigTest):
    def test_each_case_gives_its_facts_or_its_refusal(self) -> None:
        cases = sorted(CASES.iterdir())
        self.assertGreater(len(cases), 10)
        for case in cases:
            want = json.loads((case / "expect.json").read_text())
            with self.subTest(case.name):
                if "error" in want:
                    self.assert_refused(case_files(case), *want["error"])
                    continue
                self.assert_same(self.facts(case_files(case)), want)
                self.output("check", {"node.toml": self.output("import", case_files(case))})

    def test_how_a_file_was_saved_makes_no_difference(self) -> None:
        for name in ("bond-red-hat", "modprobe-ip2nets", "yaml-by-hand"):
            files = case_files(CASES / name)
            want = self.facts(files)
            for way, resave in RESAVED.items():
                with self.subTest(name, way=way):
                    self.assert_same(self.facts({file: resave(text) for file, text in files.items()}), want)

    def test_what_cannot_be_read_is_refused_by_its_cause(self) -> None:
        line = "options lnet networks=tcp(eth0)\n"
        for encoding in ("utf-16", "utf-16-le", "utf-16-be"):
            self.assert_refused({"a.conf": line.encode(encoding)}, "a.conf", "UTF-16")
        self.assert_refused({"a.yaml": b"net:\n# r\xe9seau\n"}, "a.yaml:2", "UTF-8")
        self.assert_refused({"a.yaml": "net:\n\t- net type: tcp\n"}, "a.yaml:2", "tab")
        self.assert_refused({"a.conf": "options lnet \\ \n networks=tcp\n"}, "a.conf:1", "trailing blanks")
        for text in ("options\u00a0lnet networks=tcp\n", "net:\n- net type:\u00a0tcp\n  CPT: 0\n",
                     "route:\n- \u00a0net: tcp\n", "DEVICE=b0\u00a0# storage\n"):
            self.assert_refused({"a.conf": text}, "no-break space")
        self.assert_says(self.config("import", {"a.conf": ""}).stderr, "'a.conf' is empty")
        self.assert_refused({"a.conf": "options lnet networks=\u201ctcp\u201d\n"}, "curly quote")
        self.assertEqual(self.facts({"a.conf": b"# r\xe9seau\r" + line.replace(" ", "\t").encode()}),
                         self.facts({"a.conf": line}))

    def test_the_toml_holds_what_applies_and_gives_a_reason_for_the_rest(self) -> None:
        ending = self.config("import", case_files(CASES / "modprobe-multi-rail-cpts"))
        toml = tomllib.loads(ending.stdout)
        self.assert_same(toml["node"], {"transaction_timeout": 100, "discovery": False, "numa_range": 20})
        self.assert_same(toml["kernel"], {"retry_count": 3, "health_sensitivity": 50, "max_interfaces": 64})
        self.assertEqual(toml["net"][0]["interfaces"], ["ib0[0]", "ib1[2,3]", "ib2[1,3]"])
        self.assertEqual([net.get("tunables", {}).get("credits") for net in toml["net"]], [2560, None, 2560])
        for text in (ending.stdout, ending.stderr):
            self.assert_says(text, "15 applies: cut to one less", "sent again until its deadline", "libcfs",
                             "ipif_name")

    def test_module_options_reach_their_nets_and_yaml_outranks_them(self) -> None:
        ending = self.config("import", {
            "a.conf": "options lnet networks=o2ib,tcp(eth0),ptlf(0),gni accept_port=1988\n"
                      "options ko2iblnd ipif_name=ib3 dev_failover=2 peer_credits=16\n"
                      "options ko2iblnd-opa ntx=2048\noptions kptl4lnd credits=64\n"
                      "options ksocklnd sock_timeout=100 nconnds=8 credits=-1\n",
            "b.yaml": "net:\n- net type: tcp\n  lnd tunables: {timeout: 70}\n"})
        o2ib, tcp, portals, gni = tomllib.loads(ending.stdout)["net"]
        self.assert_same(o2ib, {"name": "o2ib", "interfaces": ["ib3"],
                                "tunables": {"dev_failover": True, "peer_credits": 16}})
        self.assertEqual(tcp["tunables"], {"accept_port": 1988, "sock_timeout": 70})
        self.assertEqual(portals["tunables"], {"credits": 64})
        self.assertIs(gni["enabled"], False)
        self.assert_says(ending.stdout, "'nconnds=8' is left out", "'credits=-1' is left out", "Omni-Path",
                         "'sock_timeout=100' is replaced at b.yaml:3", "no plugin here serves net gni")

    def test_with_no_networks_the_net_is_tcp_as_in_the_kernel(self) -> None:
        toml = tomllib.loads(self.output("import", {"a.conf": "options ksocklnd peer_credits=16\n"}))
        self.assertEqual(toml, {"net": [{"name": "tcp", "tunables": {"peer_credits": 16}}]})

    def test_a_word_in_place_of_a_number_is_refused(self) -> None:
        for text in ("net:\n- {net type: tcp, tunables: {credits: 2560x}}", "options ksocklnd credits=2560x",
                     "options lnet lnet_transaction_timeout=2560x"):
            ending = self.config("import", {"a.conf": text})
            self.assertEqual((ending.returncode, ending.stdout), (2, ""))
            self.assert_says(ending.stderr, "a.conf:", "2560x")

    def test_only_an_active_backup_bond_becomes_a_table(self) -> None:
        toml = self.output("import", case_files(CASES / "bond-suse"))
        self.assertEqual(tomllib.loads(toml)["bond"], [
            {"name": "bond1", "slaves": ["ib1.8001", "ib0.8001"], "miimon_ms": 50,
             "address": "198.18.2.40/23"}])
        self.assert_says(toml, "'bond0' is not active-backup", "fail_over_mac", "STARTMODE")

    def test_a_toml_file_applies_on_top_wherever_it_stands(self) -> None:
        toml = tomllib.loads(self.output("import", {
            "own.toml": "node = {pid = 7001, discovery = true}\n"
                        "net = [{name = 'tcp0', interfaces = ['eth0', 'eth1']}, {name = 'tcp1'}]\n",
            "site.conf": "options lnet networks=tcp(eth0) lnet_peer_discovery_disabled=1\n"
                         "options ksocklnd credits=512\n"}))
        self.assert_same(toml, {"node": {"pid": 7001, "discovery": True}, "net": [
            {"name": "tcp", "interfaces": ["eth0", "eth1"], "tunables": {"credits": 512}},
            {"name": "tcp1", "tunables": {"credits": 512}}]})
