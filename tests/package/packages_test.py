"""What scripts/package has made, and a build by FetchContent. `scripts/test package` runs this."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BUILD, ROOT, output_of
from installation import Installation

PACKAGES = BUILD / "packages"
GLIBC = r"linux-vdso|ld-linux|libc\.so|libm\.so"
# Runs a command under another root, with this host's devices and the current folder. The mounts end with it.
ENTER = """
root=$1; shift
for each in /dev /proc /sys "$PWD"; do mkdir -p "$root$each"; mount --rbind "$each" "$root$each"; done
exec unshare --root="$root" --wd="$PWD" "$@"
"""


class Archive(Installation):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        output_of("tar", "--no-same-owner", "-xf", *PACKAGES.glob("*.tar.gz"))
        cls.prefix = next(cls.folder.iterdir())

    def test_the_command_transfers_over_two_rails(self) -> None:
        self.assert_command_transfers()

    def test_programs_build_against_it(self) -> None:
        self.assert_c_talks_to_cpp()

    def test_it_needs_only_glibc_and_the_verbs_libraries_of_the_host(self) -> None:
        for file in (self.railyard(), self.prefix / "lib/librailyard.so", *self.plugins().values()):
            own = f"{GLIBC}|{re.escape(str(self.prefix))}" + ("|libibverbs|librdmacm" * ("o2ib" in file.name))
            lines = output_of("ldd", file).splitlines()
            self.assertEqual([line for line in lines if not re.search(own, line)], [], file)


class Debs(Installation):
    """dpkg installs them in an overlay of this system. Where none can be mounted, they are only unpacked."""

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        debs = [shutil.copy(deb, cls.folder) for deb in PACKAGES.glob("*.deb")]
        cls.prefix = cls.folder / "usr"
        root = cls.mount_overlay()
        if root is None:
            print("No overlay can be mounted, so the .deb files are only unpacked.", file=sys.stderr)
            for deb in debs:
                output_of("dpkg", "-x", deb, cls.folder)
            return
        enter = ["unshare", "--mount", "sh", "-ec", ENTER, "enter", str(root)]
        output_of(*enter, "dpkg", "--install", *debs)
        command = cls.prefix / "bin/railyard"
        command.parent.mkdir(parents=True)
        command.write_text(f'#!/bin/sh\nexec {shlex.join(enter)} /usr/bin/railyard "$@"\n')
        command.chmod(0o755)

    @classmethod
    def mount_overlay(cls) -> Path | None:
        """Its changes go to memory. A user namespace may not take / for a layer, so this needs root."""
        layers = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        output_of("mount", "-t", "tmpfs", "none", layers)
        cls.addClassCleanup(output_of, "umount", "--recursive", layers)
        for name in ("upper", "work", "root"):
            (layers / name).mkdir()
        options = f"lowerdir=/,upperdir={layers}/upper,workdir={layers}/work"
        mounted = subprocess.run(["mount", "-t", "overlay", "-o", options, "none", layers / "root"])
        return layers / "root" if mounted.returncode == 0 else None

    def test_the_command_transfers_over_two_rails(self) -> None:
        self.assertEqual([path for path in self.plugins().values() if "/usr/lib/" not in str(path)], [])
        self.assert_command_transfers()

    def test_each_plugin_carries_its_own_dependencies(self) -> None:
        def those_that_need(library: str) -> list[str]:
            needs = {deb.name: output_of("dpkg-deb", "-f", deb, "Depends") for deb in PACKAGES.glob("*.deb")}
            return [name.split("_")[0] for name in needs if library in needs[name]]

        self.assertEqual(those_that_need("libibverbs1"), ["railyard-plugin-o2ib"])
        self.assertEqual(those_that_need("libssl3"), ["railyard-plugin-socket"])


class Fetched(Installation):
    """It builds the commit that is checked out, without any change that is not committed."""

    def test_a_program_that_fetches_railyard_transfers_over_two_rails(self) -> None:
        source = self.example("c-api")
        commit = output_of("git", "-C", ROOT, "rev-parse", "HEAD").strip()
        output_of("cmake", "-GNinja", source, "-B", source / "out",
                  f"-DRAILYARD_URL={ROOT.as_uri()}", f"-DRAILYARD_TAG={commit}")
        output_of("cmake", "--build", source / "out", "--parallel", str(len(os.sched_getaffinity(0))))
        self.assert_programs_transfer(source / "out/message", source / "out/message")
