"""What a seat's program is given: its environment, `teamctl`, its hook, and its conversation."""

import os
import py_compile
import shlex
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from teamd.config.projects import Project
from teamd.config.team import Seat
from teamd.integration import worktrees
from teamd.seats.harnesses import HARNESSES
from teamd.seats.harnesses.base import Launch, Turn
from teamd.staffing.roles import standing_rules
from teamd.work import roster, tasks
from teamd.work.roster import Presence
from teamd.work.tasks import Task
from teamproto import places


def tools_folder(home: Path) -> Path:
    return home / "bin"


def install_teamctl(home: Path) -> None:
    """Seats get the `teamctl` of this daemon's own installation, whatever else their PATH holds."""
    folder = tools_folder(home)
    folder.mkdir(exist_ok=True)
    draft = folder / "teamctl.new"
    run = f"TEAMD_HOME={shlex.quote(str(home))} exec {shlex.quote(sys.executable)} -P -m teamctl"
    draft.write_text(f'#!/bin/sh\n{run} "$@"\n', encoding="utf-8")
    draft.chmod(0o700)
    draft.replace(folder / "teamctl")


def seat_folder(project: Project, name: str) -> Path:
    """Holds the seat's token, for its hook, and the files that its adapter generates."""
    folder = project.folder / "seats" / name
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "token").exists():
        (folder / "token").write_text(roster.presence(project, name).token, encoding="utf-8")
    return folder


@cache
def _compiled_shim(home: Path) -> str:
    """Python compiles a script each time that it runs, which would take longer than the hook itself."""
    shim = find_spec("teamctl.hook")
    assert shim and shim.origin
    compiled = str(home / f"hook.{sys.implementation.cache_tag}.pyc")
    py_compile.compile(shim.origin, compiled, doraise=True)
    return compiled


def hook_argv(project: Project, name: str) -> list[str]:
    home = os.fspath(project.home)
    token = seat_folder(project, name) / "token"
    return [
        sys.executable,
        "-I",
        "-S",
        _compiled_shim(project.home),
        places.socket_path(home),
        places.spool_path(home),
        str(token),
    ]


def identity(project: Project, name: str) -> dict[str, str]:
    return {
        "TEAMD_HOME": str(project.home),
        "TEAMD_SEAT": name,
        "TEAMD_TOKEN": roster.presence(project, name).token,
    }


def topic_of(seat: Seat, presence: Presence, task: Task | None) -> str:
    """Which of the seat's conversations a task belongs in: by default, one for each item and each review."""
    if seat.keeps_conversation or seat.host == "terminal" or not HARNESSES[seat.harness].converses:
        return "all"
    if task and task.run:
        return f"run {task.run}"
    return presence.topic if presence.session and presence.topic else "messages"


def plan(
    seat: Seat,
    presence: Presence,
    task: Task | None,
    prompt: str,
    inherited: Mapping[str, str],
    interactive: bool,
) -> Launch:
    """What to run, with its whole environment."""
    project, team = presence.project, presence.project.team
    environment = {**inherited, **identity(project, seat.name)}
    environment["PATH"] = f"{tools_folder(project.home)}{os.pathsep}{environment.get('PATH', os.defpath)}"
    if task and not interactive:
        environment |= {"TEAMD_TURN": task.kind} | ({"TEAMD_ITEM": str(task.item)} if task.item else {})
    launch = HARNESSES[seat.harness].launch(
        Turn(
            seat=replace(seat, model=task.model) if task else seat,
            prompt=prompt,
            rules=standing_rules(seat),
            conversation=presence.conversation_on(topic_of(seat, presence, task)),
            commands=tuple(team.commands),
            hook=hook_argv(project, seat.name),
            worktree=worktrees.path_of(project, worktrees.of_seat(seat.name)),
            git_dir=project.git_dir,
            home=project.home,
            socket=Path(places.socket_path(str(project.home))),
            folder=seat_folder(project, seat.name),
            environment=environment,
            interactive=interactive,
        )
    )
    return replace(launch, environment=environment | launch.environment)


class Moot(Exception):
    """The task was taken away while its worktree was being prepared."""


async def prepare(task: Task) -> tuple[Path, Mapping[str, str]]:
    """The seat's worktree, ready for the task, and the environment that its program inherits."""
    async with worktrees.using(task.project, worktrees.of_seat(task.seat)) as worktree:
        if task.kind != "message":
            await worktree.try_set_up()  # If its branch has broken the set-up, the seat can mend that.
    if tasks.get(task.project, task.id).state == "ended" or task.seat not in task.project.team.seats:
        raise Moot
    return worktree.path, await worktree.environment()


def began(seat: Seat, presence: Presence, task: Task | None, job: str) -> None:
    """Record a new process. Signals from before now are an earlier one's."""
    now = presence.project.store.clock.now()
    presence.update(job=job, topic=topic_of(seat, presence, task), model=task.model if task else seat.model)
    presence.update(signal="", signal_at=now, trace_at=now, activity="", source="", detail="", transcript="")
