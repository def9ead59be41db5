"""Runs `railyard config` on files in a scratch folder."""

import json
import os
import subprocess
import tempfile
import unittest
from collections.abc import Mapping
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
RAILYARD = str(Path(os.environ["RAILYARD_BINARY_DIR"]) / "bin/railyard")

Files = Mapping[str, str | bytes]


def case_files(case: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted(case.iterdir()) if path.name != "expect.json"}


class ConfigTest(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, files: Files) -> None:
        for name, content in files.items():
            (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def config(self, verb: str, files: Files, *flags: str) -> subprocess.CompletedProcess[str]:
        self.write(files)
        return subprocess.run([RAILYARD, "config", verb, *files, *flags], cwd=self.folder, timeout=120,
                              capture_output=True, text=True, errors="replace")

    def output(self, verb: str, files: Files, *flags: str) -> str:
        ending = self.config(verb, files, *flags)
        self.assertEqual(ending.returncode, 0, ending.stderr)
        return ending.stdout

    def facts(self, files: Files) -> dict[str, Any]:
        facts = json.loads(self.output("import", files, "--facts"))
        return {key: value for key, value in facts.items() if value}

    def assert_same(self, got: object, want: object) -> None:
        """As text, since in Python 1 == True."""
        self.assertEqual(*(json.dumps(side, sort_keys=True, indent=1) for side in (got, want)))

    def assert_says(self, text: str, *words: str) -> None:
        for word in words:
            self.assertIn(word.lower(), text.lower())

    def assert_refused(self, files: Files, *words: str) -> None:
        ending = self.config("import", files, "--facts")
        self.assertEqual((ending.returncode, ending.stdout), (2, ""), ending.stderr)
        self.assert_says(ending.stderr, *words)
        self.assertLess(len(ending.stderr), 800)
