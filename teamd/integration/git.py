"""Running git. Arguments are refs that teamd made, commit ids, or paths after `--`; prose goes on stdin."""

import os
import re
import subprocess
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import trio

from teamproto.errors import Refusal

OLDEST_GIT = (2, 38)
"""The first with `merge-tree --write-tree`, which merges without a worktree."""

# The repository's hooks are for its people. They would run unattended here, from a seat's commits.
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
_OPTIONS = ("-c", "core.quotePath=false", "--no-optional-locks")
_FALLBACK_IDENTITY = {"NAME": "teamd", "EMAIL": "teamd@localhost"}


@dataclass(frozen=True)
class Git:
    """git, in one folder."""

    folder: Path
    environment: Mapping[str, str]
    hooks: bool = False

    def at(self, folder: Path) -> "Git":
        return replace(self, folder=folder)

    def with_environment(self, extra: Mapping[str, str]) -> "Git":
        return replace(self, environment={**self.environment, **extra})

    async def attempt(
        self, *args: str, stdin: str = "", expect: Collection[int] = (0, 1)
    ) -> "subprocess.CompletedProcess[bytes]":
        try:
            # In a session of its own, so that a Ctrl-C meant for the daemon never tears a checkout.
            done = await trio.run_process(
                ["git", "-C", str(self.folder), *_OPTIONS, *(() if self.hooks else _NO_HOOKS), *args],
                stdin=os.fsencode(stdin) if stdin else subprocess.DEVNULL,
                capture_stdout=True,
                capture_stderr=True,
                check=False,
                env=self.environment,
                start_new_session=True,
            )
        except FileNotFoundError:
            raise Refusal("no-git", "git is not on PATH.", "Install git 2.38 or later.") from None
        if done.returncode not in expect:
            said = (done.stderr or done.stdout).decode(errors="replace").strip()
            raise Refusal(
                "git-failed",
                f"git {args[0]} failed in {self.folder}: {said}",
                "Mend what git names, then try again.",
            )
        return done

    async def run(self, *args: str, stdin: str = "") -> str:
        """What git printed. Bytes that are not UTF-8 survive a trip back into git."""
        return os.fsdecode((await self.attempt(*args, stdin=stdin, expect=[0])).stdout).removesuffix("\n")

    async def show(self, *args: str) -> str:
        """What git printed, for people to read."""
        return (await self.attempt(*args, expect=[0])).stdout.decode(errors="replace").rstrip("\n")

    async def resolve(self, revision: str) -> str | None:
        found = await self.attempt("rev-parse", "--quiet", "--verify", "--end-of-options", revision)
        return found.stdout.decode().strip() or None

    async def tip(self, branch: str) -> str:
        if commit := await self.resolve(f"refs/heads/{branch}"):
            return commit
        raise Refusal(
            "no-branch", f"The branch {branch} does not exist.", f"Restore it: git branch {branch} COMMIT"
        )

    async def move(self, branch: str, new: str, old: str) -> None:
        """Move `branch` only if it is still at `old`; an empty `old` means that it must not exist."""
        await self.run("update-ref", f"refs/heads/{branch}", new, old)

    async def contains(self, tip: str, commit: str) -> bool:
        return (await self.attempt("merge-base", "--is-ancestor", commit, tip)).returncode == 0

    async def changed(
        self, old: str, new: str, within: Sequence[str] = (), outside: Sequence[str] = ()
    ) -> list[str]:
        """The files that differ. A pattern matches as git's plain pathspec or as its glob."""
        specs = [f":({magic}){path}" for path in within for magic in ("top", "top,glob")]
        specs += [f":(exclude,{magic}){path}" for path in outside for magic in ("top", "top,glob")]
        listed = await self.show(
            "diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new, "--", *specs
        )
        return listed.split("\0")[:-1]

    async def missing_identity(self) -> dict[str, str]:
        """Variables that let git commit where the user has told it no name or address."""
        if (await self.attempt("var", "GIT_COMMITTER_IDENT", expect=(0, 128))).returncode == 0:
            return {}
        return {
            f"GIT_{who}_{part}": value
            for who in ("AUTHOR", "COMMITTER")
            for part, value in _FALLBACK_IDENTITY.items()
        }

    async def check_usable(self) -> None:
        """Refuse a git that is too old, and a repository with no commits."""
        version = await self.run("version")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
            raise Refusal(
                "git-too-old", f"teamd needs git 2.38 or later, and found {version}.", "Install a newer git."
            )
        if not await self.run("for-each-ref", "--count=1", "refs/heads"):
            raise Refusal(
                "no-commits",
                f"The repository at {self.folder} has no commits, so there is nothing to branch from.",
                "Make one: git add -A && git commit -m 'Start'",
            )
