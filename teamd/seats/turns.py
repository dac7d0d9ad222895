"""A turn: one run of a seat's program. It outlives the daemon, which takes it up again on restarting.

Exiting completes nothing. A seat that leaves its task unfinished gets a few more turns, then loses it.
"""

import os
from functools import partial
from pathlib import Path
from typing import NamedTuple

from teamd.config.projects import Project
from teamd.flow import intents, reconciler, registry
from teamd.flow.registry import Outcome
from teamd.integration import worktrees
from teamd.processes.jobs import Job
from teamd.seats import launch
from teamd.seats.harnesses import HARNESSES
from teamd.seats.harnesses.base import Result, Turn
from teamd.staffing.roles import standing_rules
from teamd.store import timers
from teamd.work import prompts, roster, tasks
from teamd.work.tasks import Task
from teamproto import places

MAX_REMINDERS = 2
REMIND_AFTER = 2.0
"""Seconds, or `ack-timeout` if that is shorter. A program that fails at once must not spin."""
FAULT_LENGTH = 300


class _Ending(NamedTuple):
    fault: str = ""
    result: Result | None = None
    interrupted: bool = False
    """The daemon was away or halted for part of it, so the seat is not held to account."""


@registry.slow("turn")
async def run_turn(project: Project, task: int, name: str) -> Outcome:
    try:
        ending = await _run(Job(project, name), task)
    except Exception as error:
        ending = _Ending(f"its turn could not start: {reconciler.explain(error)}")
    return Outcome(then=partial(_turn_ended, tasks.get(project, task), name, ending))


async def _run(job: Job, task_id: int) -> _Ending:
    project = job.project
    interrupted = await job.ran()
    task = tasks.get(project, task_id)
    seat = project.team.seats.get(task.seat)
    if seat is None or seat.manual or (task.state == "ended" and not interrupted):
        return _Ending()
    if not interrupted:
        await _start(job, task)
    code = await job.wait()
    result = HARNESSES[seat.harness].read_result(job.output)
    said = (result.error or job.tail().rsplit("\n", 1)[-1])[:FAULT_LENGTH]
    how = "was killed" if code is None else f"exited with {code}"
    fault = "" if code == 0 and not result.error else f"its last turn {how}{f': {said}' if said else ''}"
    return _Ending(fault, result, interrupted)


async def _start(job: Job, task: Task) -> None:
    project, team = task.project, task.project.team
    seat = team.seats[task.seat]
    async with worktrees.using(project, worktrees.of_seat(seat.name)) as worktree:
        if task.kind != "message":
            await worktree.set_up()
    environment = {**worktree.git.environment, **launch.identity(project, seat.name), "TEAMD_TURN": task.kind}
    environment["PATH"] = (
        f"{launch.tools_folder(project.home)}{os.pathsep}{environment.get('PATH', os.defpath)}"
    )
    if task.item:
        environment["TEAMD_ITEM"] = str(task.item)
    commands = [command.run for command in (*team.setup, *team.light, *team.full)]
    plan = HARNESSES[seat.harness].launch(
        Turn(
            seat=seat,
            prompt=prompts.prompt(task),
            rules=standing_rules(seat),
            conversation=_conversation(task),
            commands=tuple(dict.fromkeys([*commands, *team.allow])),
            hook=launch.hook_argv(project, seat.name),
            worktree=worktree.path,
            git_dir=project.git_dir,
            home=project.home,
            socket=Path(places.socket_path(str(project.home))),
            folder=launch.seat_folder(project, seat.name),
            environment=environment,
        )
    )
    await job.start("turn", plan.argv, worktree.path, environment | plan.environment, plan.stdin, seat.name)


def _conversation(task: Task) -> str | None:
    """The seat's last conversation about the same item or round; for messages, its last about messages."""
    found: str | None = task.project.store.value(
        """SELECT conversation FROM tasks WHERE run IS ? AND +project = ? AND +seat = ?
           AND conversation IS NOT NULL ORDER BY id DESC LIMIT 1""",
        *(task.run, task.project.id, task.seat),
    )
    return found or None


def _turn_ended(first: Task, name: str, ending: _Ending) -> None:
    project, seat = first.project, first.seat
    fault = "" if ending.interrupted else ending.fault
    roster.update(project, seat, turn=None, fault=fault, signal="")
    first.emit("turn.ended", job=name, **({"fault": fault} if fault else {}))
    if ending.result:
        project.store.run(  # Items that it acknowledged within the turn share the conversation.
            """UPDATE tasks SET conversation = ? WHERE project = ? AND seat = ? AND id >= ?4
               AND (id = ?4 OR (kind = 'build' AND branch IS NOT NULL))""",
            *(ending.result.conversation or "", project.id, seat, first.id),
        )
    task = tasks.current(project, seat)
    if task is None or task.due:
        return
    if task.kind == "message" and not ending.fault:
        tasks.end(task, "delivered")
    elif ending.interrupted:
        task.update(due=True)
    elif task.state == "offered":
        return  # Its graph resends it, then takes it elsewhere.
    elif task.reminders < MAX_REMINDERS:
        task.update(reminders=task.reminders + 1)
        timers.arm(
            project.store,
            project.id,
            min(REMIND_AFTER, project.team.settings["ack_timeout"]),
            "remind",
            task.id,
        )
    else:
        cause = f"; {fault}" if fault else ""
        tasks.lose(
            task, f"{seat} ended {MAX_REMINDERS + 1} turns without finishing its {task.kind} task{cause}"
        )


@registry.timer("remind")
def _remind(project: Project, timer: timers.Timer) -> None:
    tasks.get(project, timer.subject).update(due=True)


@registry.timer("stop-turn")
def _overstayed(project: Project, timer: timers.Timer) -> None:
    seat = tasks.get(project, timer.subject).seat
    if roster.presence(project, seat).turn == timer.detail and tasks.current(project, seat) is None:
        intents.intend(project, "turn.stop", name=timer.detail)


@registry.slow("turn.stop")
async def _stop(project: Project, name: str) -> Outcome:
    await Job(project, name).stop()
    return Outcome()


@registry.slow("seat.retire")
async def _retire(project: Project, seat: str, turn: str | None) -> Outcome:
    if turn:
        await Job(project, turn).stop()
    await rest(project, seat)
    return Outcome()


async def rest(project: Project, seat: str) -> None:
    """Keep a free seat's loose work, and let go of its branch so that the owner can check it out."""
    name = worktrees.of_seat(seat)
    if worktrees.path_of(project, name).exists():
        async with worktrees.using(project, name) as worktree:
            if tasks.current(project, seat) is None:
                status = await worktree.status()
                await worktree.keep_work(status)
                if status.branch:
                    await worktree.git.run("update-ref", "--no-deref", "HEAD", status.head)
