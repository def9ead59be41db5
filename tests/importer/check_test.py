"""`config check` on LNet's files, on several nodes, and for a link; and the reference page."""

import json

from command import HERE, ConfigTest


def node(*nets: str, more: str = "", tunables: str = "") -> str:
    return "".join(f"[[net]]\nname = '{net}'\ntunables = {{{tunables}}}\n" for net in nets) + more


def route(net: str, gateway: str) -> str:
    return f"[[route]]\nnet = '{net}'\ngateway = '{gateway}'\n"


def peer(*nids: str) -> str:
    return f"[[peer]]\nnids = {json.dumps(nids)}\n"


CLIENT = node("tcp", more=route("o2ib", "198.18.0.9@tcp"))
ROUTER = node("tcp", "o2ib", more="[node]\nforwarding = true\n")
SERVER = node("o2ib", more=route("tcp", "198.18.1.9@o2ib"))


class Check(ConfigTest):
    def assert_finds(self, status: int, *words: str, **nodes: str) -> None:
        ending = self.config("check", {f"{name}.toml": text for name, text in nodes.items()})
        self.assertEqual(ending.returncode, status, ending.stderr)
        self.assert_says(ending.stderr, *words)
        if not words:
            self.assertEqual(ending.stderr, "")

    def test_the_clamps_are_those_of_the_kernel(self) -> None:
        files = {"lnet.conf": "options lnet networks=o2ib(ib0)\n",
                 "o2ib.conf": "options ko2iblnd peer_credits=16 peer_credits_hiw=31 concurrent_sends=63\n"}
        self.assertRegex(self.output("check", files),
                         r"peer_credits = 16\npeer_credits_hiw = 15 +# written as 31: cut to one less .*\n"
                         r"concurrent_sends = 32 +# written as 63: cut to twice")

    def test_a_sound_site_draws_no_remark(self) -> None:
        self.assert_finds(0, client=CLIENT, router=ROUTER, server=SERVER)

    def test_credits_are_negotiated_down_only_where_they_are_on_the_wire(self) -> None:
        self.assert_finds(0, "a.toml:3", "16 will be negotiated down to 8 with b.toml",
                          "`peer_credits_hiw` 15 to 7",
                          a=node("o2ib", tunables="peer_credits = 16, peer_credits_hiw = 31"),
                          b=node("o2ib"))
        self.assert_finds(0, a=node("tcp", tunables="peer_credits = 16"), b=node("tcp"))

    def test_a_route_with_no_way_back(self) -> None:
        self.assert_finds(1, "client.toml:4", "no way back: server.toml has no route to tcp",
                          client=CLIENT, router=ROUTER, server=node("o2ib"))

    def test_a_gateway_on_no_shared_net(self) -> None:
        self.assert_finds(1, "gateway 198.18.0.9@tcp3 is on no net that this node shares",
                          client=node("tcp", more=route("o2ib", "198.18.0.9@tcp3")), router=ROUTER)
        self.assert_finds(0, "none of these routers", client=CLIENT,
                          router=ROUTER.replace("'tcp'", "'tcp3'", 1) + route("tcp", "198.18.1.8@o2ib"))
        self.assert_finds(0, "only router.toml joins", "forwarding = true",
                          client=CLIENT, router=node("tcp", "o2ib"))

    def test_a_nid_used_twice(self) -> None:
        first = node("tcp", more=peer("198.18.0.1@tcp", "198.18.1.1@tcp"))
        self.assert_finds(1, "198.18.1.1@tcp is used twice", "a.toml:5", "b.toml:5",
                          a=first, b=node("tcp", more=peer("198.18.0.2@tcp", "198.18.1.1@tcp0")))
        self.assert_finds(0, a=first, b=node("tcp", more=peer("198.18.1.1@tcp")))
        bond = ("[[net]]\nname = 'o2ib'\ninterfaces = ['b0']\n"
                "[[bond]]\nname = 'b0'\nslaves = ['ib0', 'ib1']\naddress = '198.18.4.11/24'\n")
        self.assert_finds(1, "198.18.4.11@o2ib is used twice", a=bond, b=bond)

    def test_a_rule_for_other_hosts_is_checked_too(self) -> None:
        ranges = "ip_ranges = ['198.19.*.*']\n"
        self.assert_finds(0, "none of its nets is for this host", a=node("tcp", more=ranges))
        site = node("o2ib", more=ranges + route("tcp", "198.19.0.9@o2ib"), tunables="peer_credits_hiw = 31")
        self.assertRegex(self.output("check", {"site.toml": site}), "peer_credits_hiw = 7 +# written as 31")
        self.assert_finds(0, "32 will be negotiated down to 8 with site.toml",
                          site=site, b=node("o2ib", tunables="peer_credits = 32"))
        self.assert_says(self.config("check", {"site.toml": site}, "--rate", "100G", "--rtt", "1ms").stderr,
                         "`peer_credits` is 8, which fills")
        self.assert_finds(2, "did you mean 'credits'", a=node("tcp", more=ranges, tunables="credit = 1"))

    def test_a_port_that_differs(self) -> None:
        self.assert_finds(1, "`accept_port` is 1988 here and 988 in a.toml",
                          a=node("tcp"), b=node("tcp", tunables="accept_port = 1988"))

    def test_host_names_are_not_looked_up(self) -> None:
        files = {"a.toml": node("tcp", more=peer("oss1.invalid@tcp") + route("o2ib", "gw.invalid@tcp"))}
        for flags in (["-q"], ["--json"]):
            self.assert_says(self.output("check", files, *flags), '"oss1.invalid@tcp"', '"gw.invalid@tcp"')

    def test_the_credits_that_fill_a_link(self) -> None:
        # 100 Gbit/s for 20 ms is 250 MB, or 238.4 messages of 1 MiB.
        flags = ["--rate", "100G", "--rtt", "20ms"]
        link = json.loads(self.output("check", {}, *flags, "--json"))["link"]
        self.assertEqual((link["bytes_in_flight"], link["tcp_credits"], link["rdma_credits"]),
                         (250_000_000, 240, 478))
        ending = self.config("check", {"r.toml": ROUTER + "large_router_buffers = 256\n"}, *flags)
        self.assert_says(ending.stderr, "on net tcp, `peer_credits` is 8, which fills 3% of the link",
                         "at most 255", "`large_router_buffers` is 256")
        for wrong in (["-q"], ["--rate", "100G"], ["--rate", "100", "--rtt", "1ms"], [*flags, "--size", "0"]):
            self.assertEqual(self.config("check", {}, *wrong).returncode, 2, wrong)

    def test_the_reference_page_is_what_the_tables_give(self) -> None:
        self.assertEqual((HERE / "../../docs/settings.md").read_text(), self.output("reference", {}),
                         "run: build/bin/railyard config reference > docs/settings.md")
