"""Import, export and import again gives the same facts."""

import json
import random
from typing import Any

from command import HERE, ConfigTest, Files, case_files

Facts = dict[str, Any]


def random_site(seed: int) -> tuple[Facts, Facts]:
    """A file for lnetctl, and its facts. JSON is YAML too."""
    dice = random.Random(seed)
    addresses = iter(dice.sample(range(1, 65_000), 1000))
    nets = dice.sample(["tcp", "tcp7", "o2ib", "o2ib12", "kfi1", "gni", "ptlf2", "efa"], 5)

    def some(items: list[Any], least: int = 0) -> list[Any]:
        return dice.sample(items, dice.randint(least, len(items)))

    def nid(net: str) -> str:
        number = next(addresses)
        if net.startswith(("kfi", "gni", "ptlf")):
            return f"{number}@{net}"
        return dice.choice([f"198.18.{number >> 8}.{number & 255}@{net}", f"2001:2::{number:x}@{net}"])

    def settings(names: str, values: list[Any]) -> Facts:
        return {name: dice.choice(values) for name in some(names.split())}

    def net_facts(net: str) -> Facts:
        names = some(["eth0", "ib0.8001", "eno1:1", "no", "0"])
        numbers = "credits peer_credits peer_credits_hiw timeout tos dev_failover map_on_demand traffic_class"
        return {"net": net, "interfaces": [{"name": name, "cpts": sorted(some([0, 1, 5]))} for name in names],
                "tunables": settings(numbers, [-1, 0, 1]) | settings("auth_key x", [300, "true", "a: #b"])}

    def net_yaml(net: Facts) -> Facts:
        names = [each["name"] + (str(each["cpts"]) if each["cpts"] else "") for each in net["interfaces"]]
        return {"interfaces": dict(enumerate(names)), "tunables": net["tunables"]}

    facts: Facts = {
        "nets": [net_facts(net) for net in some(nets[:3])],
        "ip2nets": [net_facts(dice.choice(nets)) | {"patterns": some(["*.*.*.*", "198.18.[1-9/2].*"], 1)}
                    for _ in range(dice.randrange(3))],
        "routes": [{"net": dice.choice(nets[3:]), "gateway": nid(dice.choice(nets[:3])),
                    "hops": dice.choice([None, 1, 255]), "priority": dice.choice([0, 9])}
                   for _ in range(dice.randrange(6))],
        "peers": [{"primary": nids[0], "nids": nids, "multi_rail": dice.random() < 0.7}
                  for nids in ([nid(net) for net in some(nets, 1)] for _ in range(dice.randrange(6)))],
        "udsp": [dict.fromkeys(["src", "dst", "rte"]) | {"priority": dice.choice([None, 0, 3])} |
                 {key: dice.choice(["tcp0", "*@o2ib", "198.18.[0-3].*@tcp7"]) for key in keys}
                 for keys in some([["src"], ["dst"], ["src", "dst"], ["dst", "rte"]])],
        "globals": settings("numa_range discovery retry_count transaction_timeout drop_asym_route",
                            [0, 1, 150]),
    }
    buffers = settings("tiny small large", [0, 2048])
    routing = settings("enable", [0, 1])
    document = {
        "net": [{"net type": net["net"], "local NI(s)": [net_yaml(net)]} for net in facts["nets"]],
        "ip2nets": [{"net-spec": rule["net"], "ip-range": dict(enumerate(rule["patterns"]))} | net_yaml(rule)
                    for rule in facts["ip2nets"]],
        "route": [{"net": route["net"], "gateway": route["gateway"], "hop": route["hops"] or -1,
                   "priority": route["priority"]} for route in facts["routes"]],
        "peer": [{"primary nid": peer["primary"], "Multi-Rail": peer["multi_rail"],
                  "peer ni": [{"nid": each} for each in peer["nids"]]} for peer in facts["peers"]],
        "udsp": [rule | {"idx": index} for index, rule in enumerate(facts["udsp"])],
        "global": dict(facts["globals"]), "buffers": buffers, "routing": routing,
    }
    facts["globals"] |= {f"{pool}_router_buffers": count for pool, count in buffers.items()}
    facts["globals"] |= {"routing": value for value in routing.values()}
    return document, {key: value for key, value in facts.items() if value}


class RoundTrip(ConfigTest):
    def exported(self, files: Files) -> Files:
        return {"again.yaml": self.output("export", {"node.toml": self.output("import", files)})}

    def test_random_sites(self) -> None:
        for seed in range(25):
            with self.subTest(seed=seed):
                document, facts = random_site(seed)
                files = {"site": json.dumps(document)}
                self.assert_same(self.facts(files), facts)
                self.assert_same(self.facts(self.exported(files)), facts)

    def test_what_lnetctl_wrote_and_each_yaml_case(self) -> None:
        sites = [{path.name: path.read_bytes()} for path in (HERE / "exports").iterdir()]
        for files in sites + [case_files(case) for case in (HERE / "cases").glob("yaml-*")]:
            with self.subTest(list(files)):
                self.assert_same(self.facts(self.exported(files)), self.facts(files))

    def test_a_full_export_and_a_backup_of_one_node_agree(self) -> None:
        full, backup = (self.facts({name: (HERE / "exports" / name).read_bytes()})
                        for name in ("export.yaml", "export-backup.yaml"))
        self.assertEqual([net["tunables"].pop("timeout") for net in full["nets"]], [50, 50])
        self.assert_same(full, backup)
        self.assertEqual([len(full[key]) for key in ("nets", "routes", "peers", "udsp")], [2, 1, 2, 1])

    def test_module_options_come_back_as_tunables_and_then_stay(self) -> None:
        for case in (HERE / "cases").glob("modprobe-*"):
            with self.subTest(case.name):
                first = self.facts(case_files(case))
                exported = self.exported(case_files(case))
                second = self.facts(exported)
                self.assert_same(self.facts(self.exported(exported)), second)
                for net, again in zip(first.get("nets", []), second.get("nets", []), strict=True):
                    module = {"tcp": "ksocklnd", "o2i": "ko2iblnd"}.get(net["net"][:3])
                    written = first.get("modules", {}).get(module, {}) | net["tunables"]
                    self.assertEqual((again["net"], again["interfaces"]), (net["net"], net["interfaces"]))
                    self.assertEqual(again["tunables"].get("peer_credits"), written.get("peer_credits"))
                for key in ("ip2nets", "routes"):
                    self.assert_same(second.get(key), first.get(key))

    def test_an_export_turns_nothing_on_and_warns_of_a_rule_that_changes_its_meaning(self) -> None:
        exported = self.exported({"a.conf": 'options lnet ip2nets="gni; tcp1(eth0); o2ib(ib0) 198.18.0.*"',
                                  "b.toml": "[[net]]\nname = 'tcp2'\nenabled = false\n"})
        self.assertEqual({key: [net["net"] for net in nets] for key, nets in self.facts(exported).items()},
                         {"ip2nets": ["o2ib"]})
        self.assert_says(str(exported), "net tcp2 is left out", "net o2ib against its own interfaces")

    def test_a_config_that_no_node_takes_is_not_exported(self) -> None:
        ending = self.config("export", {"node.toml": "[[net]]\nname = 'tpc'\n"})
        self.assertEqual((ending.returncode, ending.stdout), (2, ""))
        self.assert_says(ending.stderr, "node.toml:2", "did you mean 'tcp'")
