"""The worktrees of seats and of the train. They live in the state folder, and last from round to round.

Nothing in a seat's worktree is discarded: before it is moved, loose commits and dirty files get a ref.
"""

import os
import re
import secrets
import tempfile
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import trio

from teamd.config.projects import Project
from teamd.config.repository import linked_git_dir
from teamd.config.team import Command
from teamd.flow.runs import Run
from teamd.integration import checks, merges, repo, setup, slots
from teamd.integration.checks import Failure
from teamd.integration.git import Git
from teamd.work import messages, rounds
from teamproto.errors import Refusal

TRAIN = "train"
INSTALL = "install"
HOURLY = "hourly"
_UNFINISHED = "unfinished"
_FORGE_LOGINS = ("GITEA_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


def of_seat(name: str) -> str:
    return f"seats/{name}"


def path_of(project: Project, name: str) -> Path:
    return project.folder / "worktrees" / name


async def record_flaky(run: Run, commit: str, failure: Failure) -> None:
    said = {"command": failure.command.run, "commit": commit, "evidence": failure.evidence}
    await run.project.store.write(lambda: run.emit("check.flaky", **said))


class _Readiness(msgspec.Struct):
    """Kept in a file beside the worktree, written once the worktree is whole."""

    set_up_for: str = ""
    made_by_setup: list[bytes] = []
    """What set-up left untracked and not ignored. It is neither dirt nor ours to clean."""


@dataclass
class Status:
    head: str = ""
    branch: str | None = None
    changed: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)

    @property
    def dirty(self) -> list[str]:
        return self.changed + self.untracked


@asynccontextmanager
async def using(project: Project, name: str, start: str | None = None) -> AsyncIterator["Worktree"]:
    """The worktree, for one user at a time. If it is missing, it is made at `start`, or the team's tip."""
    async with project.locks[name]:
        worktree = Worktree(project, name, await repo.open_git(project))
        await worktree.ensure(start)
        yield worktree


class Worktree:
    def __init__(self, project: Project, name: str, repository: Git) -> None:
        self.project = project
        self.name = name
        self.path = path_of(project, name)
        self._repository = repository
        self.git = repository.at(self.path)
        self.readiness_file = self.path.with_name(f"{self.path.name}.json")
        self._readiness = _Readiness()
        self.is_new = False

    async def ensure(self, start: str | None) -> None:
        if self.readiness_file.exists() and self._own_git_dir():
            self._readiness = msgspec.json.decode(self.readiness_file.read_bytes(), type=_Readiness)
            return
        self.readiness_file.unlink(missing_ok=True)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._readiness = _Readiness()
        if self.path.exists():
            await self.set_aside(["."])
        round = rounds.current(self.project)
        branch = round.branch if round and round.state != "starting" else self.project.team.trunk
        start = start or await self._repository.tip(branch)
        async with self.project.locks["git worktree add"]:  # It reads its siblings' half-written records.
            await self._repository.run("worktree", "add", "--quiet", "-ff", "--detach", str(self.path), start)
        self.is_new = True
        self._save_readiness()

    async def environment(self) -> dict[str, str]:
        """With the forge's login, a seat or the code that it wrote could merge its own pull request."""
        found = {**self.git.environment, **await slots.variables(self.project, self.name)}
        if self.name != INSTALL and (round := rounds.find(self.project)) and round.forge:
            logins = (*_FORGE_LOGINS, self.project.team.forge.token_env)
            return {name: value for name, value in found.items() if name not in logins}
        return found

    async def run(
        self, commands: Iterable[Command], purpose: str, extra: Mapping[str, str] = {}
    ) -> Failure | None:
        return await checks.run_all(
            self.project, commands, self.path, {**await self.environment(), **extra}, purpose
        )

    async def run_suite(
        self, run: Run, commit: str, purpose: str, extra: Mapping[str, str] = {}
    ) -> Failure | None:
        """One that fails is run again. If it then passes it is recorded as flaky, and nobody is blamed."""
        first = await self.run(self.project.team.full, purpose, extra)
        if first is None or first.could_not_run or first.killed:
            return first
        again = await self.run(self.project.team.full, purpose, extra)
        if again is None:
            await record_flaky(run, commit, first)
        return again

    async def set_up(self) -> None:
        if failure := await self.try_set_up():
            raise Refusal(
                "setup-failed",
                f"{failure.reason}\n{failure.evidence}",
                "Mend `setup` in the team file, try it with `teamctl prove`, then run: teamctl agree",
            )

    async def try_set_up(self) -> Failure | None:
        """Copy files in and run the team's set-up: once a round, and whenever its inputs change."""
        team, round = self.project.team, rounds.find(self.project)
        await setup.copy_in(self.git, self.project.root, team.copy)
        if not team.setup and not team.teardown:
            return None
        occasion = await setup.occasion(self.git, team, round.number if round else 0)
        if self._readiness.set_up_for == occasion:
            return None
        before = set((await self.status()).untracked)
        self._readiness.set_up_for = _UNFINISHED
        self._save_readiness()
        if failure := await self.run(team.setup, "setup"):
            return failure._replace(reason=f"set-up failed: {failure.reason}", could_not_run=True)
        made = [os.fsencode(path) for path in (await self.status()).untracked if path not in before]
        self._readiness = _Readiness(occasion, self._readiness.made_by_setup + made)
        self._save_readiness()
        return None

    async def tear_down(self) -> None:
        """Undo what set-up made outside the worktree. A failure stops nothing."""
        if self._readiness.set_up_for and self.project.team.teardown:
            if failure := await self.run(self.project.team.teardown, "teardown"):
                text = f"The teardown of {self.path.name} failed: {failure.reason}\n{failure.evidence}"
                await self.project.store.write(lambda: messages.tell_owner(self.project, text))
            self._readiness.set_up_for = ""
            self._save_readiness()

    async def status(self) -> Status:
        listed = await self.git.run(
            "status", "--porcelain=v2", "-z", "--branch", "--no-renames", "--untracked-files=normal"
        )
        status = Status()
        for line in listed.split("\0")[:-1]:
            kind, rest = line.split(" ", 1)
            if line.startswith("# branch.oid "):
                status.head = rest.split()[1]
            elif line.startswith("# branch.head ") and not line.endswith("(detached)"):
                status.branch = rest.split()[1]
            elif kind == "?" and os.fsencode(rest) not in self._readiness.made_by_setup:
                status.untracked.append(rest)
            elif kind in ("1", "u"):
                status.changed.append(rest.split(" ", 7 if kind == "1" else 9)[-1])
        return status

    async def tree(self, status: Status) -> str:
        """Of the files as they are, committed or not."""
        if not status.dirty:
            return await self.git.run("rev-parse", f"{status.head}^{{tree}}")
        with tempfile.TemporaryDirectory(dir=self.path.parent) as scratch:
            git = self.git.with_environment({"GIT_INDEX_FILE": f"{scratch}/index"})
            await git.run("read-tree", status.head)
            made = [f":(exclude,literal){os.fsdecode(path)}" for path in self._readiness.made_by_setup]
            await git.run("add", "--all", "--", ".", *made)
            return await git.run("write-tree")

    async def keep_work(self, status: Status) -> str | None:
        """Give a ref to whatever here has none. Returns that ref."""
        commit = status.head
        if status.dirty:
            commit = await merges.commit(self.git, await self.tree(status), [commit], "Uncommitted work")
        elif status.branch or not await self.git.run("rev-list", "-1", commit, "--not", "--glob=refs/*"):
            return None
        ref = await repo.keep(self.git, self.path.name, commit)
        await self.project.store.write(lambda: self.project.emit("work.kept", seat=self.path.name, ref=ref))
        return ref

    async def switch(self, commit: str, branch: str | None = None) -> None:
        """Move a seat's worktree to `commit`, on `branch`, which is made if need be."""
        status = await self.status()
        if branch and (status.branch, status.head) == (branch, commit):
            return
        try:
            await self.keep_work(status)
        except Refusal:  # git cannot record what is here: a repository within it, say.
            self.readiness_file.unlink()
            await self.ensure(commit)
            status = Status()
        own_git_dir = self._own_git_dir()
        if own_git_dir and any(own_git_dir.glob("rebase-*")):
            await self.git.run("rebase", "--quit")
        if status.untracked:
            await self._clean()
        await self._check_out(commit, branch)
        # What only the last branch ignored, such as an `.env`, must be neither committed nor deleted.
        if exposed := (await self.status()).untracked:
            await self.set_aside(exposed)
            self._readiness.set_up_for = _UNFINISHED
            self._save_readiness()

    async def set_aside(self, names: list[str]) -> Path:
        folder = self.project.folder / "set-aside" / f"{self.path.name}-{secrets.token_hex(4)}"
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).rename(folder / name)
        await self.project.store.write(
            lambda: self.project.emit("work.kept", seat=self.path.name, ref=str(folder))
        )
        return folder

    async def let_go(self) -> None:
        """Its files stay as they are, so work that cannot be given a ref is still not lost."""
        status = await self.status()
        with suppress(Refusal):
            await self.keep_work(status)
        if status.branch:
            await self.git.run("update-ref", "--no-deref", "HEAD", status.head)

    async def reset(self, commit: str) -> None:
        """Move a worktree that only runs commands to `commit`. Ignored files stay, so builds are warm."""
        own_git_dir = self._own_git_dir()
        assert own_git_dir
        # Caches that compare whole seconds and sizes (Python's) would take a file rewritten within one
        # second for unchanged, and the check would pass or fail on the wrong code.
        next_second = int((own_git_dir / "index").stat().st_mtime) + 1.02
        if time.time() < next_second and await self._same_size_rewrites(commit):
            await trio.sleep(min(1.02, max(0, next_second - time.time())))
        await self._check_out(commit, None)
        await self._clean()

    async def _same_size_rewrites(self, commit: str) -> bool:
        listed = await self.git.run("diff-tree", "-r", "--diff-filter=M", "HEAD", commit)
        blobs = [blob for line in listed.splitlines() for blob in line.split()[2:4]]
        query = "".join(f"{blob}\n" for blob in blobs)
        sizes = (
            (await self.git.run("cat-file", "--batch-check=%(objectsize)", stdin=query)).splitlines()
            if blobs
            else []
        )
        return any(old == new for old, new in zip(sizes[::2], sizes[1::2], strict=True))

    async def _check_out(self, commit: str, branch: str | None) -> None:
        where = ["-B", branch, "--no-track"] if branch else ["--detach"]
        await self.git.run("checkout", "--quiet", "--force", "--no-recurse-submodules", *where, commit, "--")

    async def _clean(self) -> None:
        made = [re.sub(r"[\\*?[ ]", r"\\\g<0>", os.fsdecode(path)) for path in self._readiness.made_by_setup]
        await self.git.run("clean", "-fdq", *(f"--exclude=/{path}" for path in made))

    def _own_git_dir(self) -> Path | None:
        found = linked_git_dir(self.path)
        return found if found and found.is_dir() else None

    def _save_readiness(self) -> None:
        draft = self.readiness_file.with_suffix(".new")
        draft.write_bytes(msgspec.json.encode(self._readiness))
        draft.replace(self.readiness_file)
