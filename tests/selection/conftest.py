import os
import subprocess
import sys
from pathlib import Path

import pytest
import trio

from teamd.config.team import Command
from teamd.integration.selection import select


class Project:
    """A repository whose checks are selected, and then run as the daemon would run them."""

    def __init__(self, root: Path):
        self.root = root
        programs = [Path(sys.executable).parent, Path(__file__).parents[2] / ".harnesses/conda/bin"]
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")},
            "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "NO_COLOR": "1",
        }
        root.mkdir()
        self.shell("git init -q").check_returncode()

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)

    def shell(self, command, folder="."):
        return subprocess.run(
            ["sh", "-c", command],
            cwd=self.root / folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def select(self, full, changed, depth=2, folder=".", paths=()):
        """The commands, or None where the full check came back as it was."""
        command = Command(full, folder, paths)
        selected = trio.run(select, self.root, changed, [command], depth, self.environment)
        assert {(each.dir, each.paths) for each in selected} == {(folder, paths)}
        return None if [each is command for each in selected] == [True] else selected

    def run(self, full, changed, depth=2, folder="."):
        """Whether the narrowed check passed, and what it printed."""
        selected = self.select(full, changed, depth, folder)
        assert selected, "the check was not narrowed"
        output = ""
        for command in selected:
            done = self.shell(command.run, folder)
            output += done.stdout
            if done.returncode:
                return False, output
        return True, output

    def status(self):
        return self.shell("git status --porcelain --untracked-files=all").stdout


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "the shop")
