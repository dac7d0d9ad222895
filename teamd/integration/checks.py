"""Running the team file's commands (set-up, checks, install) in a worktree, each under a time limit."""

import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import trio

from teamd.config.projects import Project
from teamd.config.team import Command
from teamd.processes.jobs import Job
from teamproto.durations import format_duration

NAMED_LENGTH = 200
CANNOT_RUN = (126, 127)
"""The shell's codes for a command that is not executable, or not there."""
KILLED = (128 + 9, 128 + 15)


class Failure(NamedTuple):
    command: Command
    reason: str
    evidence: str
    could_not_run: bool = False
    killed: bool = False


async def run_all(
    project: Project,
    commands: Iterable[Command],
    worktree: Path,
    environment: Mapping[str, str],
    purpose: str,
) -> Failure | None:
    """Run each in turn, up to the first that fails."""
    for command in commands:
        job = Job(project, f"{purpose}-{secrets.token_hex(4)}")
        try:
            if failure := await run_one(job, "check", command, worktree, environment):
                return failure
        except trio.Cancelled:
            await job.stop()
            raise
    return None


async def run_one(
    job: Job, kind: str, command: Command, worktree: Path, environment: Mapping[str, str]
) -> Failure | None:
    """If a job of this name was started before a restart, its result stands."""
    project = job.project
    limit = project.team.settings["check_timeout"]
    named = f"`{command.run[:NAMED_LENGTH]}`" + ("" if command.dir == "." else f" in {command.dir}")
    if not (worktree / command.dir).is_dir():
        return Failure(command, f"{named} cannot run: there is no such folder", "", could_not_run=True)
    environment = {**environment, "TEAMD_CHECK": "1"}
    began = trio.current_time()
    code = None
    with trio.move_on_after(limit) as patience:
        if not await job.ran():
            await job.start(kind, ["sh", "-c", command.run], worktree / command.dir, environment)
        code = await job.wait_trimming()
    if code is None:
        await job.stop()
    seconds = round(trio.current_time() - began, 3)
    await project.store.write(
        lambda: project.emit("command.ran", job=job.name, command=command.run, exit=code, seconds=seconds)
    )
    if code == 0:
        return None
    ending = f"exited with {code}" if code is not None else "was killed"
    if patience.cancelled_caught:
        ending = f"was stopped after {format_duration(limit)} (check-timeout)"
    evidence = f"$ {command.run}\n{job.tail()}\n(the whole output: {job.output})"
    return Failure(command, f"{named} {ending}", evidence, code in CANNOT_RUN, code in (None, *KILLED))
