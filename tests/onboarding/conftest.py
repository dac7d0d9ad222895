"""A scratch repository and a machine with only the programs that a test puts on it."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from teamd.config.team import TEAM_FILE, parse_team
from teamd.onboarding.init import initialise

TEAMCTL = [sys.executable, "-m", "teamctl"]


@dataclass
class Repository:
    root: Path
    home: Path

    @property
    def environment(self):
        return {
            "PATH": str(self.home / "bin"),
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "TEAMD_HOME": str(self.home / "state"),
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def git(self, *args):
        command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *args]
        return subprocess.check_output(command, cwd=self.root, env=self.environment, text=True)

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Work")

    def install(self, *programs):
        """Stand-ins that leave a trace if they are run."""
        for name in programs:
            (self.home / "bin" / name).write_text('#!/bin/sh\n: > "$HOME/ran"\n')
            (self.home / "bin" / name).chmod(0o755)

    async def init(self, trunk=None, force=False):
        return await initialise(str(self.root), self.environment, trunk, force)

    def team(self):
        return parse_team((self.root / TEAM_FILE).read_bytes())

    def start(self, *args, **streams):
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        } | streams
        return subprocess.Popen([*TEAMCTL, *args], cwd=self.root, env=self.environment, text=True, **streams)

    def teamctl(self, *args):
        """The exit status and the printed JSON."""
        process = self.start(*args, "--json")
        printed, _ = process.communicate()
        return process.returncode, json.loads(printed)


@pytest.fixture
def repository(tmp_path):
    made = Repository(tmp_path / "shop", tmp_path / "home")
    for folder in (made.root, made.home / "bin", made.home / "tmp"):
        folder.mkdir(parents=True)
    for program in ("git", "sleep", "mkdir", "chmod"):
        (made.home / "bin" / program).symlink_to(shutil.which(program))
    (made.home / "bin" / "python3").symlink_to(Path(sys.executable).resolve())
    made.git("init", "-q", "-b", "main")
    return made
