"""What an ecosystem is given, and what it answers. All of it runs in a worker thread."""

import hashlib
import os
import posixpath
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

import trio

from teamd.config.team import Command
from teamd.integration.git import Git
from teamd.integration.selection.shell import Call, parse

SCRIPTS = Path(__file__).with_name("scripts")
"""What the project's own interpreters run."""

TOOL_SECONDS = 120
"""A tool that needs longer to describe a project is stuck."""


class Unsure(Exception):
    """Why the full check has to run."""


class Plan(NamedTuple):
    tests: str
    types: str | None = None


@dataclass(frozen=True)
class Change:
    worktree: Path
    paths: frozenset[str]
    depth: int
    environment: Mapping[str, str]

    def git(self, *arguments: str) -> str:
        return trio.from_thread.run(Git(self.worktree, self.environment).run, *arguments)

    @cached_property
    def files(self) -> frozenset[str]:
        """What the worktree holds, committed or not, less what git ignores."""
        listed = self.git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1]
        root = os.path.realpath(self.worktree)
        for link in (path for path in listed if os.path.islink(f"{root}/{path}")):
            target = os.path.realpath(f"{root}/{link}") + "/"
            if any(f"{root}/{path}/".startswith(target) for path in self.paths):
                raise Unsure(f"the link {link} gives a changed file a second name")
        return frozenset(path for path in listed if os.path.exists(f"{root}/{path}"))


class Check:
    """One full check, and the change that it is narrowed for. Paths start at the top of the worktree."""

    def __init__(self, change: Change, command: Command) -> None:
        call = parse(command.run)
        if call is None:
            raise Unsure("the command is more than one plain call")
        self.call = call
        self.change = change
        self.command = command
        self.changed = change.paths
        self.root = change.worktree.resolve()
        self.folder = (self.root / command.dir).resolve()
        self.environment = {**change.environment, "PWD": str(self.folder), **call.variables}

    @cached_property
    def cache(self) -> Path:
        """A folder that git does not see, and that goes when the worktree does."""
        name = hashlib.sha256(os.fsencode(f"{self.folder}\0{self.command.run}")).hexdigest()[:12]
        folder = Path(self.change.git("rev-parse", "--absolute-git-dir"), "teamd-light", name)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def path(self, name: str | Path) -> str:
        """The path of a file that is named in full, or from the check's folder."""
        return os.path.relpath(self.folder / name, self.root)

    def argument(self, path: str) -> str:
        return os.path.relpath(self.root / path, self.folder)

    def read(self, path: str) -> str:
        file = self.root / path
        return file.read_text(errors="replace") if file.is_file() else ""

    def program(self, name: str) -> Path | None:
        """What the shell would run for this word."""
        found = shutil.which(self.folder / name if "/" in name else name, path=self.environment.get("PATH"))
        return Path(found) if found else None

    def ask(self, argv: Sequence[str | Path], stdin: bytes = b"") -> bytes:
        """What a tool prints in the check's folder."""

        async def run() -> "subprocess.CompletedProcess[bytes]":
            with trio.fail_after(TOOL_SECONDS):
                return await trio.run_process(
                    argv,
                    stdin=stdin,
                    capture_stdout=True,
                    capture_stderr=True,
                    check=False,
                    cwd=self.folder,
                    env=self.environment,
                    start_new_session=True,
                )

        try:
            done = trio.from_thread.run(run)
        except (OSError, trio.TooSlowError) as error:
            raise Unsure(f"{argv[0]} gave no answer: {error!r}") from None
        if done.returncode:
            raise Unsure(f"{argv[0]} failed: {done.stderr.decode(errors='replace')[-500:]}")
        return done.stdout


class Ecosystem(Protocol):
    @property
    def SUFFIXES(self) -> tuple[str, ...]:
        """Of the files that its graph can place."""

    def recognises(self, call: Call) -> bool: ...

    def plan(self, check: Check) -> Plan:
        """Raises `Unsure` where it cannot narrow with certainty."""


def folders_above(path: str) -> list[str]:
    """From the file's own folder up to the top, which is the empty string."""
    folders = []
    while path:
        path = posixpath.dirname(path.rstrip("/"))
        folders.append(path)
    return folders
