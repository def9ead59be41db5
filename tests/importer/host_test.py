"""What depends on the host's interfaces: `config init`, and a node started from LNet's own files."""

import subprocess
import tomllib

from command import RAILYARD, ConfigTest


def setUpModule() -> None:
    subprocess.run(["ip", "-batch", "-"], check=True, text=True, input="""\
link add rail0 type veth peer name rail1
link add idle0 type veth peer name idle1
address add 198.18.0.4/24 dev rail0
address add 198.18.1.4/24 dev rail1
address add 198.18.2.4/24 dev idle0
link set rail0 up
link set rail1 up
""")


class Host(ConfigTest):
    def start(self, *files: str) -> str:
        """The line that a node prints once it listens, or else why it did not start."""
        command = [RAILYARD, "run", "--pid", "7001", *(word for file in files for word in ("-c", file))]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                              text=True) as node:
            assert node.stdout is not None
            line = str(node.stdout.readline())
            node.terminate()
            errors = node.communicate()[1]
            return line or errors

    def test_init_lists_what_is_up_and_a_node_starts_from_it(self) -> None:
        toml = self.output("init", {})
        self.assertEqual(sorted(tomllib.loads(toml)["net"][0]["interfaces"]), ["rail0", "rail1"])
        self.assertRegex(toml, r"# +idle0 +198.18.2.4/24, down")
        self.write({"node.toml": toml})
        self.assert_says(self.start("node.toml"), "ready", "198.18.0.4@tcp", "198.18.1.4@tcp")

    def test_a_node_starts_from_several_of_lnets_files(self) -> None:
        rules = "tcp1(rail0) 198.18.0.[1-9/2]; tcp2 198.18.1.[2-8/2]"
        self.write({"lustre.conf": f'options lnet ip2nets="{rules}"\n',
                    "lnet.conf": "net:\n- net type: tcp3\n  interfaces: {0: rail0}\n"})
        ready = self.start("lustre.conf", "lnet.conf")
        self.assert_says(ready, "ready", "198.18.1.4@tcp2", "198.18.0.4@tcp3")
        self.assertNotIn("@tcp1", ready)

    def test_a_yaml_rule_takes_every_interface_in_its_range(self) -> None:
        self.write({"lnet.conf": "ip2nets:\n- net-spec: tcp\n  ip-range: {0: '198.18.[0-1].*'}\n"})
        self.assert_says(self.start("lnet.conf"), "198.18.0.4@tcp", "198.18.1.4@tcp")

    def test_a_host_that_no_rule_matches_starts_no_node(self) -> None:
        self.write({"lustre.conf": 'options lnet ip2nets="tcp 198.19.*.*"\n'})
        self.assert_says(self.start("lustre.conf"), "lustre.conf", "none of its nets")
