"""`teamctl prove`: run the team file's set-up and checks where a seat would, in a fresh worktree."""

import signal
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import trio

from teamd.config.team import TEAM_FILE, Command, Team, parse_team
from teamd.integration import setup, slots
from teamd.integration.git import Git
from teamd.onboarding.checkout import open_checkout
from teamd.onboarding.shell import run_shell
from teamproto.errors import Refusal
from teamproto.text import indented, one_line

Progress = Callable[[str], None]

_TEAM_FILE_KEYS = {"setup": "setup", "teardown": "teardown", "check": "setup or checks.full"}
"""Where to look when a stage fails: a check also fails for what set-up left out."""


@dataclass(frozen=True)
class Step:
    stage: str
    run: str
    dir: str
    seconds: float


@dataclass(frozen=True)
class Proof:
    trunk: str
    commit: str
    steps: list[Step]
    untracked: list[str]
    """What the commands left that git neither tracks nor ignores."""
    modified: list[str]


async def prove(folder: str, environment: Mapping[str, str], progress: Progress) -> Proof:
    git = await open_checkout(folder, environment)
    team = _read_team(git.folder)
    commit = await git.tip(team.trunk)
    progress(f"Proving {TEAM_FILE} in a fresh worktree of {team.trunk} ({commit[:10]}).")

    # Signals are held from here on, so that even a second Ctrl-C cannot cut the cleaning up short.
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        result: Proof | Exception = Refusal(
            "interrupted",
            "The proof was interrupted, and its worktree removed.",
            "Start again: teamctl prove",
        )

        async def attempt() -> None:
            nonlocal result
            try:
                result = await _prove(git, team, commit, progress)
            except (Refusal, BrokenPipeError) as error:
                result = error  # Raised outside the nursery, which would wrap it in a group.
            nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(attempt)
            await anext(signals)
            nursery.cancel_scope.cancel()
    if isinstance(result, Exception):
        raise result
    return result


def describe(command: Command) -> str:
    return one_line(command.run if command.dir == "." else f"{command.run}  (in {command.dir})")


def _read_team(root: Path) -> Team:
    try:
        team = parse_team((root / TEAM_FILE).read_bytes())
    except OSError as error:
        raise Refusal(
            "no-team-file", f"{TEAM_FILE} cannot be read: {error.strerror}.", "Write one: teamctl init"
        ) from None
    if not team.full:
        raise Refusal(
            "no-checks",
            f"{TEAM_FILE} has no test command, so there is nothing to prove.",
            f"Fill in checks.full in {TEAM_FILE}, then run: teamctl prove",
        )
    return team


async def _prove(git: Git, team: Team, commit: str, progress: Progress) -> Proof:
    async with _throwaway_worktree(git, commit) as bare:
        worktree = bare.with_environment(slots.of_slot(0, team, git.environment, git.folder, bare.folder))
        await setup.copy_in(worktree, git.folder, team.copy)
        try:
            steps = [
                await _step(worktree, stage, command, team, progress)
                for stage, commands in (("setup", team.setup), ("check", team.full))
                for command in commands
            ]
            status = await worktree.show(
                "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"
            )
        finally:
            for command in team.teardown:
                with trio.CancelScope(shield=True), suppress(Refusal):
                    await _step(worktree, "teardown", command, team, progress)
    entries = status.split("\0")[:-1]
    return Proof(
        team.trunk,
        commit,
        steps,
        untracked=[entry[3:] for entry in entries if entry.startswith("??")],
        modified=[entry[3:] for entry in entries if not entry.startswith("??")],
    )


@asynccontextmanager
async def _throwaway_worktree(git: Git, commit: str) -> AsyncIterator[Git]:
    scratch = tempfile.TemporaryDirectory(prefix="teamd-prove-", ignore_cleanup_errors=True)
    folder = Path(scratch.name).resolve() / "worktree"
    try:
        with trio.CancelScope(shield=True):
            await git.run("worktree", "add", "--quiet", "--detach", str(folder), commit)
        yield git.at(folder)
    finally:
        # The files go first: git refuses to remove a worktree with read-only folders or a broken .git.
        scratch.cleanup()
        with trio.CancelScope(shield=True):
            await git.attempt("worktree", "remove", "--force", "--force", str(folder), expect=(0, 128))


async def _step(worktree: Git, stage: str, command: Command, team: Team, progress: Progress) -> Step:
    def refusal(code: str, cause: str, fix: str, output: str = "") -> Refusal:
        return Refusal(
            code,
            f"The {stage} command `{describe(command)}` {cause}.",
            f"{fix} Then run: teamctl prove",
            run=command.run,
            dir=command.dir,
            output=output,
        )

    progress(f"  {stage}  {describe(command)}")
    folder = worktree.folder / command.dir
    if not folder.is_dir():
        raise refusal(
            f"{stage}-failed",
            f"cannot start, as {team.trunk} has no such folder",
            f"Commit the folder, or mend `dir` in {TEAM_FILE}.",
        )

    started = trio.current_time()
    limit = team.settings["check_timeout"]
    status, tail = await run_shell(command.run, folder, worktree.environment, limit)
    seconds = round(trio.current_time() - started, 1)
    if status == 0:
        progress(f"         passed in {seconds}s")
        return Step(stage, command.run, command.dir, seconds)

    if tail:
        progress(indented(tail, "         | "))
    if status is None:
        raise refusal(
            f"{stage}-timed-out",
            f"was stopped after {limit:g}s",
            f"Make sure that it ends by itself, or raise settings.check-timeout in {TEAM_FILE}.",
            tail,
        )
    raise refusal(
        f"{stage}-failed",
        f"exited with status {status}" if status > 0 else f"was killed by signal {-status}",
        f"Mend {_TEAM_FILE_KEYS[stage]} in {TEAM_FILE}, or commit a fix to {team.trunk}: "
        "a fresh worktree holds only what is committed there.",
        tail,
    )
