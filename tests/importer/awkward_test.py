"""Corners of each format, where the real parser decides; and files made to exhaust a parser."""

from command import ConfigTest


def lnet(options: str) -> dict[str, str]:
    return {"lustre.conf": f"options lnet {options}\n"}


def yaml(text: str) -> dict[str, str]:
    return {"lnet.conf": text}


class Modprobe(ConfigTest):
    def routes(self, text: str) -> list[str]:
        return ["{net} {gateway} {hops} {priority}".format(**route)
                for route in self.facts(lnet(f'routes="{text}"'))["routes"]]

    def test_brackets_in_routes_are_text(self) -> None:
        self.assertEqual(self.routes("[tcp1,o2ib0] 2 198.18.0.1[0-1]@tcp0:7"), [
            "tcp1 198.18.0.10@tcp 2 7", "tcp1 198.18.0.11@tcp 2 7",
            "o2ib 198.18.0.10@tcp 2 7", "o2ib 198.18.0.11@tcp 2 7"])

    def test_gateways_in_every_spelling(self) -> None:
        routes = self.routes("o2ib 198.018.000.009:4 2001:2:0::A@tcp1:3 0x10@kfi # Bob's;; gni 7@kfi:2")
        self.assertEqual(routes, ["o2ib 198.18.0.9@tcp None 0", "o2ib 2001:2::a@tcp1 None 0",
                                  "o2ib 16@kfi None 0", "gni 7@kfi None 2"])

    def test_a_later_file_replaces_networks_even_if_they_were_wrong(self) -> None:
        facts = self.facts({"a": "options lnet networks=elan0(x,x) ip2nets=tcp\n",
                            "b": 'options lnet ip2nets="" "networks=tcp1( eth0 [1] ) [2] ," # don\'t\n'})
        self.assertEqual(facts, {"nets": [
            {"net": "tcp1", "interfaces": [{"name": "eth0", "cpts": [1]}], "tunables": {}}]})

    def test_names_and_numbers_read_as_in_the_kernel(self) -> None:
        facts = self.facts({"a": "options ko2iblnd_opa peer-credits=010 tos=0X1f ntx=-1 x=1k y=\\\n2\\"})
        self.assert_same(facts, {"modules": {"ko2iblnd-opa": {
            "peer_credits": 8, "tos": 31, "ntx": -1, "x": "1k", "y": 2}}})

    def test_a_comment_may_go_on_at_the_top_of_a_file(self) -> None:
        self.assertEqual(self.facts({"a": "#options lnet \\\n networks=tcp\noptions lnet accept=all\n"}),
                         {"globals": {"accept": "all"}})
        self.assertEqual(self.facts({"a": "# net:\n#   - net type: tcp\n", "b": ""}), {})

    def test_refusals(self) -> None:
        for options, *words in [
            ("networks='tcp0(eth0)'", "quote"),
            ("'ip2nets=\"tcp0 198.18.0.*\"'", "quote"),
            ("networks=\"'tcp0'\"", "quote"),
            ("networks=tcp0,elan3", "unknown", "elan3"),
            ("networks=tcp(eth0[3-1])", "range", "[3-1]"),
            ("networks=tcp(eth0", "')'"),
            ('ip2nets="tcp(a,a) *.*.*.*"', "duplicate", "'a'"),
            ('ip2nets="tcp 198.18.0.[9-2]"', "range", "[9-2]"),
            ('ip2nets="tcp 198.18.0"', "198.18.0"),
            ('routes="tcp1 198.18.0.[1,9-2]@tcp"', "range", "[1,9-2]"),
            ('routes="tcp[1-4/2] 198.18.0.1@tcp"', "range", "[1-4/2]"),
            ('routes="tcp1 198.18.0.[1-5/0]@tcp"', "range", "[1-5/0]"),
            ('routes="tcp 198.18.0.1@tcp0"', "gateway", "198.18.0.1@tcp0"),
            ('routes="tcp1 256 198.18.0.1@tcp"', "hop", "256"),
            ('routes="tcp1 0 198.18.0.1@tcp"', "hop", "'0'"),
            ('routes="tcp1 198.18.0.1@vib2"', "unknown", "vib2"),
            ('routes="tcp1 198.18.0.256@tcp"', "198.18.0.256"),
            ("routes=tcp1 198.18.0.1@tcp", "no gateway", "double quotes"),
            ("forwarding=1", "enabled or disabled"),
        ]:
            with self.subTest(options):
                self.assert_refused(lnet(options), "lustre.conf:1", *words)
        self.assert_refused({"up.sh": "#!/bin/sh\nlnetctl net add --net tcp\n"}, "lnetctl export")


class Yaml(ConfigTest):
    def test_cpts_come_from_the_nearest_place(self) -> None:
        facts = self.facts(yaml("""net:
- net type: o2ib
  local NI(s):
  - {interfaces: {0: "ib0[5]", 1: ib1}, CPT: [4, 2-3]}
  - interfaces: [ib2]
  CPT: 7
"""))
        self.assertEqual([each["cpts"] for each in facts["nets"][0]["interfaces"]], [[5], [2, 3, 4], [7]])

    def test_documents_anchors_and_empty_keys(self) -> None:
        facts = self.facts(yaml("""---
net:
- {net type: tcp, tunables: &usual {credits: 1, peer_credits: "0x10", peer_timeout: }}
- {net type: tcp1, tunables: {credits: 2, <<: *usual}}
route:
udsp: []
...
---
routing: [{"cpt[0]": {tiny: {credits: 1}}}, {enable: 3}]
"""))
        self.assertEqual([net["tunables"] for net in facts["nets"]],
                         [{"credits": 1, "peer_credits": 16}, {"credits": 2, "peer_credits": 16}])
        self.assertEqual(facts["globals"], {"routing": 1})

    def test_a_peer_named_again_gains_nids_and_names_are_not_looked_up(self) -> None:
        facts = self.facts({
            "a": "peer:\n- {primary nid: 1@kfi, Multi-Rail: FALSE}\n- nid: 9@kfi\n  state: NA\n",
            "b": "peer:\n- primary nid: 1@kfi0\n  peer ni:\n  - nid: 2@kfi,oss1.invalid@tcp0\n"})
        self.assert_same(facts["peers"], [
            {"primary": "1@kfi", "nids": ["1@kfi", "2@kfi", "oss1.invalid@tcp"], "multi_rail": False}])

    def test_rules_follow_their_index(self) -> None:
        facts = self.facts(yaml("udsp:\n- {idx: 10, src: tcp2, priority: 4}\n- {src: tcp3}\n"
                                "udsp:\n- {idx: 9, src: tcp1, action: [priority: 2]}\n"))
        self.assertEqual([(rule["src"], rule["priority"]) for rule in facts["udsp"]],
                         [("tcp1", 2), ("tcp2", 4), ("tcp3", None)])

    def test_a_merged_entry_keeps_its_own_keys(self) -> None:
        facts = self.facts(yaml("net:\n- &a {net type: tcp, interfaces: [a], CPT: 1}\n"
                                "- {<<: *a, net type: tcp1, interfaces: [b]}\n"))
        self.assertEqual(facts["nets"][1],
                         {"net": "tcp1", "interfaces": [{"name": "b", "cpts": [1]}], "tunables": {}})

    def test_a_nid_that_is_left_out_is_listed(self) -> None:
        ending = self.config("import", yaml("net:\n- {net type: tcp, local NI(s): [nid: 198.18.0.1@tcp]}\n"
                                            "peer:\n- nid: 198.18.0.2@tcp\n"))
        self.assert_says(ending.stdout, "local NID '198.18.0.1@tcp' is left out", "no `primary nid`")

    def test_a_misspelt_key_is_listed_once(self) -> None:
        route = "- {{net: tcp{}, gateway: 1@kfi, hops: 2}}\n"
        ending = self.config("import", yaml("route:\n" + route.format(1) + route.format(2)))
        self.assertEqual(ending.stderr.count("'hops' is left out"), 1)

    def test_refusals(self) -> None:
        for text, *words in [
            ("net:\n- {net type: tcp, interfaces: {0: a}}\nnet:\n- {net: tcp0, interfaces: {0: a}}",
             "duplicate"),
            ("peer:\n- {primary nid: 1@kfi, peer ni: [nid: 2@kfi]}\n- {primary nid: 2@kfi0}",
             "duplicate", "2@kfi0"),
            ("peer:\n- {primary nid: 1@kfi}\n- {primary nid: 2@kfi, peer ni: [nid: 1@kfi]}",
             "duplicate", "1@kfi"),
            ("peer:\n- {primary nid: 1@kfi, Multi-Rail: perhaps}", "perhaps"),
            ("udsp:\n- {src: tcp, rte: 1@kfi}", "src", "rte"),
            ("udsp:\n- src: *@tcp", "quotes"),
            ("route:\n- {net: tcp, gateway: 1@kfi, hop: 300}", "hop", "300"),
            ("route:\n- net: tcp\n  gateway: 1@kfi\n  net: tcp1", "second `net`", "dash"),
            ("route:\n- {net: tcp}", "no `gateway`"),
            ("net:\n- net type:tcp", "blank after the colon"),
            ("peer:\n- {primary nid: 1@kfi, nid: 2@kfi}", "not under `peer ni`"),
            ("net:\n- {net type: tcp, interfaces: {0: eth0, CPT: 1}}", "'CPT'", "indentation"),
            ("hosts: all\n", "none of lnetctl's"),
        ]:
            with self.subTest(text):
                self.assert_refused(yaml(text), "lnet.conf:", *words)


class Ifcfg(ConfigTest):
    def test_shell_syntax_and_a_file_known_by_its_content(self) -> None:
        facts = self.facts({
            "ifcfg-ib1": "MASTER=7a-1f;TYPE=infiniband\n",
            "ifcfg-ib0": "NAME='a # b'\nMASTER=\"b\"0 # MASTER=b1\n",
            "bond.txt": 'export DEVICE=b0\nIPADDR0=198.18.0.1\nPREFIX0=20\nNETMASK=255.0.0.0\n'
                        'BONDING_SLAVE1=ib0\nUUID=7a-1f\n'
                        'BONDING_OPTS="mode=0"\nBONDING_OPTS="mode=1 \\\n  miimon=0x10\n  primary=ib1"\n'})
        self.assertEqual(facts["bonds"], [{"name": "b0", "slaves": ["ib0", "ib1"], "mode": "active-backup",
                                           "primary": "ib1", "miimon_ms": 16, "address": "198.18.0.1/20"}])

    def test_refusals(self) -> None:
        for text, *words in [
            ('BONDING_OPTS="mode=1\n', "never closed"),
            ("BONDING_OPTS=mode=9\n", "unknown", "9"),
            ("BONDING_OPTS= IPADDR=198.18.0\n", "not an IP address"),
            ("BONDING_OPTS= IPADDR=198.18.0.1 PREFIX=abc\n", "'abc'", "prefix"),
            ("BONDING_OPTS=$OPTS\n", "only a shell"),
            ("BONDING_OPTS= IPADDR=198.18.0.1 NETMASK=255.0.255.0\n", "255.0.255.0"),
            ("BONDING_MODULE_OPTS=mode=4 BONDING_SLAVE0=ib0\n", "active-backup", "'b0'"),
        ]:
            with self.subTest(text):
                self.assert_refused({"ifcfg-b0": text, "ifcfg-ib0": "TYPE=InfiniBand"}, "ifcfg-b0:1", *words)


class Limits(ConfigTest):
    def test_each_bomb_is_refused_by_its_limit(self) -> None:
        billions = "[0-255].[0-255].[0-255].[0-255]@tcp"
        laughs = "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
        for files, limit in [
            (lnet(f'routes="tcp1 {billions}"'), "65535 routes"),
            (lnet('routes="tcp[1-60000] [1-60000]@kfi"'), "65535 routes"),
            (lnet('routes="tcp1 [0-4294967295]@kfi"'), "65535 routes"),
            (lnet('routes="tcp1 ' + "[1,1]" * 64 + '@kfi"'), "65535 routes"),
            (yaml(f'peer:\n- {{primary nid: 1@kfi, peer ni: [nid: "{billions}"]}}'), "200 NIDs"),
            (yaml("a0: &a0 x\n" + laughs), "100000 values"),
            (yaml("net: " + "[" * 100_000), "16 levels"),
            (yaml("net: " + "{" * 100_000), "16 levels"),
            (yaml("net:\n" + "- " * 100_000), "16 levels"),
            (yaml("net:\n- statistics: " + "[" * 100_000), "16 levels"),
        ]:
            with self.subTest(str(files)[:80]):
                self.assert_refused(files, f"limit of {limit}")

    def test_a_large_site_comes_through_whole(self) -> None:
        peers = "".join(f"- primary nid: {n}@kfi\n  peer ni:\n  - nid: {n}@kfi1\n" for n in range(5000))
        toml = self.output("import", yaml(f"route:\n- net: tcp[1-5000]\n  gateway: 1@kfi\npeer:\n{peers}"))
        self.assertEqual((toml.count("[[route]]"), toml.count("[[peer]]")), (5000, 5000))
        self.assertNotIn("refuse", toml)
