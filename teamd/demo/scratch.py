"""A throwaway repository with a state folder and a daemon of its own.

There is no owner at hand, and no command skips the owner. So an agreement or an approval is written
into the scratch database while its daemon is stopped.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import trio

from teamd.config.environment import inheritable
from teamd.config.projects import Project
from teamd.config.repository import find_checkout
from teamd.config.team import TEAM_FILE
from teamd.round import control
from teamd.server import wiring

TEAMCTL = (sys.executable, "-P", "-m", "teamctl")
SEEDER = "the demo"


class Scratch:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.repository = folder / "shop"
        self.home = folder / "teamd"
        self.environment = inheritable(os.environ) | {
            "TEAMD_HOME": str(self.home),
            "GIT_CONFIG_GLOBAL": os.devnull,  # The user's commit signing or hooks could ask for a person.
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def run(self, *argv: str) -> str:
        return subprocess.check_output(argv, cwd=self.repository, env=self.environment, text=True)

    def teamctl(self, *args: str) -> str:
        return self.run(*TEAMCTL, *args)

    def seed(self, change: Callable[[Project], object]) -> None:
        async def write() -> None:
            projects = wiring.open_projects(self.home)
            with closing(projects.store):
                project = await projects.open(find_checkout(str(self.repository)))
                await projects.store.write(lambda: change(project))

        self.home.mkdir(exist_ok=True)
        self.teamctl("daemon", "stop")
        trio.run(write)


@contextmanager
def scratch_project(team: str, files: Mapping[str, str]) -> Iterator[Scratch]:
    """`files` are committed, and `team` is agreed. On leaving, nothing is left running or on disk."""
    with tempfile.TemporaryDirectory(prefix="teamd-") as folder:
        scratch = Scratch(Path(folder).resolve())
        for name, text in {**files, TEAM_FILE: team}.items():
            (scratch.repository / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch.repository / name).write_text(text, encoding="utf-8")
        scratch.run("git", "init", "--quiet", "--initial-branch", "main")
        scratch.run("git", "config", "user.name", "Demo")
        scratch.run("git", "config", "user.email", "demo@example.com")
        scratch.run("git", "add", "--all")
        scratch.run("git", "commit", "--quiet", "--message", "Start the shop")
        scratch.seed(lambda project: control.agree(project, scratch.repository, team.encode(), SEEDER))
        try:
            yield scratch
        finally:
            with suppress(subprocess.CalledProcessError):
                scratch.teamctl("halt")
            scratch.teamctl("daemon", "stop")
