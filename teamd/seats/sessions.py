"""A session: a seat's interactive program, from its start until it exits. It outlives the daemon.

Its pane is looked at when it prints something, so a seat at rest costs nothing. No key is ever pressed to
find out what it is doing.
"""

import math
import re
import secrets
from contextlib import suppress
from functools import partial
from typing import NoReturn

import structlog
import trio

from teamd.config.projects import Project
from teamd.config.team import Seat
from teamd.flow import intents, registry
from teamd.flow.registry import Outcome
from teamd.processes import jobs
from teamd.processes.jobs import Job
from teamd.seats import hosts, launch, observation, screens, tmux, turns
from teamd.seats.harnesses import HARNESSES
from teamd.seats.observation import POINTER, Watch
from teamd.seats.ranking import STILL, Seen
from teamd.seats.screens import Sight
from teamd.seats.tmux import Pane
from teamd.seats.turns import Ending
from teamd.store import timers
from teamd.work import messages, prompts, roster, rounds, tasks
from teamd.work.roster import Presence
from teamd.work.tasks import Task
from teamproto.errors import Refusal

LOOK_GAP = 0.25
"""The least time between two looks at a pane that keeps printing."""
SLOW_LOOK = 5.0
MAX_PROMPT_IN_ARGV = 100_000
"""Bytes. Linux allows one argument 128 KiB."""


async def stop_running(project: Project, seat: str) -> None:
    """Stop the seat's session, if it has one, and wait until that is recorded."""
    if old := roster.presence(project, seat).session:
        await stop(project, seat, old)
        await project.store.until(lambda: roster.presence(project, seat).session != old)


async def start(seat: Seat, task: Task, turn: str) -> None:
    """Start the program in its pane, in the task's conversation, in place of any that runs there."""
    project = task.project
    store = project.store
    await stop_running(project, seat.name)
    worktree, inherited = await launch.prepare(task)
    await store.write(partial(messages.hand_to_turn, project, seat.name, turn))
    prompt = prompts.prompt(task)
    if len(prompt.encode()) > MAX_PROMPT_IN_ARGV or "\0" in prompt:
        prompt = POINTER
    plan = launch.plan(seat, roster.presence(project, seat.name), task, prompt, inherited, interactive=True)
    job = Job(project, f"session-{seat.name}-{secrets.token_hex(4)}")

    def record(pid: int) -> None:
        presence = roster.presence(project, seat.name)
        register(seat, presence, task, job.name, pid)
        if plan.carries_prompt and presence.turn == turn:
            presence.update(phase="sent", typed=POINTER if prompt == POINTER else "")

    await job.start_in_pane(Pane(project, seat.name).open, record, plan.argv, worktree, plan.environment)


def register(seat: Seat, presence: Presence, task: Task | None, job: str, pid: int) -> None:
    project = presence.project
    jobs.register(project, job, "turn", seat.name, pid)
    launch.began(seat, presence, task, job)
    presence.update(session=job, down="")
    presence.emit("session.started", job=job)
    intents.intend(project, "session", seat=seat.name, job=job, in_tmux=seat.host != "terminal")
    project.stir()


@registry.slow("session")
async def _watch(project: Project, seat: str, job: str, in_tmux: bool) -> Outcome:
    process = Job(project, job)
    was_watched = not process.ended and process.runner_lives()
    code, last_words = None, ""
    if in_tmux:
        watch = observation.watches[project, job] = Watch()
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(_follow_output, process, seat, watch)
                nursery.start_soon(_keep_looking, project, seat, watch)
                code = await process.wait()
                nursery.cancel_scope.cancel()
        except Exception:  # Unwatched, it could be neither told anything nor replaced. So it is stopped.
            structlog.get_logger().exception("cannot watch a session", seat=seat)
        finally:
            del observation.watches[project, job]
        last_words = await _last_words(project, seat)
        await process.stop()
    while process.runner_lives():
        await trio.sleep(1)
    how = "was killed" if code is None else f"exited with {code}"
    fault = f"its program {how}{last_words and f': {last_words}'}"
    return Outcome(
        then=partial(_ended, project, seat, job, fault, excused=not was_watched and code not in (1, 2, 127))
    )


async def _follow_output(job: Job, seat: str, watch: Watch) -> None:
    async with trio.lowlevel.FdStream(job.open_fifo("printed")) as printed:
        with suppress(Refusal):
            await Pane(job.project, seat).pipe_to(job.folder / "printed")
        while True:
            watch.stirred.ring()
            await trio.sleep(LOOK_GAP / 5)
            await printed.receive_some()


async def _keep_looking(project: Project, name: str, watch: Watch) -> NoReturn:
    while True:
        stirred = watch.stirred.next()
        await look(project, name)
        presence, now = roster.presence(project, name), project.store.clock.now()
        patience = math.inf if presence.activity == "idle" and not presence.turn else SLOW_LOOK
        if watch.attached and presence.person:
            patience = STILL
        if watch.seen and now - max(watch.seen.changed_at, presence.signal_at) < STILL + 2 * LOOK_GAP:
            patience = 0
        await trio.sleep(LOOK_GAP)
        with trio.move_on_after(patience):
            await stirred.wait()


async def look(project: Project, name: str) -> Sight:
    """Read the seat's screen now, and act on it."""
    seat, session = project.team.seats.get(name), roster.presence(project, name).session
    if seat is None or seat.manual or session is None:
        return Sight(None)
    async with project.locks[f"look {name}"]:
        began = project.store.clock.now()
        try:
            capture = await Pane(project, name).capture(join_wrapped=not HARNESSES[seat.harness].converses)
            sight = screens.patterns_for(seat.harness, project.home).read(capture.title, capture.rows)
            await project.store.write(
                partial(_take_in, seat, project, session, sight, capture.attached, began)
            )
        except Refusal:  # The pane has gone, and its job's end will say so.
            return Sight(None)
    return Sight(None) if Job(project, session).ended else sight


def _bare(text: str) -> str:
    """A screen wraps and frames what it holds, so only letters and digits are compared."""
    return re.sub(r"[\W_]", "", text)


def is_our_line(draft: str, typed: str, whole: bool = False) -> bool:
    draft, typed = _bare(draft), _bare(typed)
    return bool(draft) and (draft == typed if whole else typed.startswith(draft))


def shows(screen: str, line: str) -> bool:
    return _bare(line) in _bare(screen)


def _take_in(seat: Seat, project: Project, session: str, sight: Sight, attached: bool, at: float) -> None:
    presence = roster.presence(project, seat.name)
    watch = observation.watch_of(presence)
    if watch is None or presence.session != session or not presence.topic:
        return
    last = watch.seen
    changed_at = last.changed_at if last and sight.text == watch.text else at
    since = last.since if last and last.activity == sight.state else at
    watch.seen, watch.text, watch.attached = (
        Seen(sight.state, sight.detail, at, changed_at, since),
        sight.text,
        attached,
    )
    drafted = bool(sight.draft) and not is_our_line(sight.draft or "", presence.typed)
    # A CLI may pass its first prompt through the box.
    starting = presence.phase == "sent" and not presence.typed
    person = (drafted and not starting) or (presence.person and attached)
    if person != presence.person:
        presence.update(person=person)
        presence.emit("seat.entered" if person else "seat.left")
        tasks.withdraw(
            project,
            seat.name,
            f"someone is typing in {seat.name}",
            ["offered"] if person and not presence.phase else [],
        )
        project.stir()
    observation.reconsider(seat, presence)


async def _last_words(project: Project, seat: str) -> str:
    with suppress(Refusal):
        rows = screens.plain((await Pane(project, seat).capture()).rows).splitlines()
        return " ".join(
            [row.strip() for row in rows if row.strip() and not row.startswith("Pane is dead")][-3:]
        )
    return ""


def _ended(project: Project, name: str, job: str, fault: str, excused: bool) -> None:
    presence, seat = roster.presence(project, name), project.team.seats.get(name)
    if presence.session != job:
        return
    replaced = not presence.topic and not presence.phase
    crashed = bool(presence.topic) and not excused
    never_worked = presence.phase != "running" and not presence.transcript
    resumed = presence.conversation is not None
    presence.emit("session.ended", job=job, **({"fault": fault} if crashed else {}))
    presence.update(session=None, person=False, signal="", activity="gone" if crashed else "")
    presence.update(source="process", detail=fault if crashed else "", since=project.store.clock.now())
    timers.disarm(project.store, "dialog", presence.id)
    project.stir()
    if seat and crashed and never_worked and presence.turn:
        _failed_to_start(seat, presence, resumed, fault)
    if presence.turn and not replaced:
        ending = Ending(fault, excused=not crashed)
        observation.end_turn(seat, presence, ending) if seat else turns.end(presence, ending)
    if not crashed and not presence.turn and not rounds.live(project):
        intents.intend(project, "tmux.stop")
    if seat and seat.host == "terminal":
        presence.update(down=hosts.obstacle(seat, presence))
        tasks.withdraw(project, name, f"{name}'s terminal was closed", ["queued", "offered"])


def _failed_to_start(seat: Seat, presence: Presence, resumed: bool, fault: str) -> None:
    if resumed and presence.failures:
        presence.remember(None)  # Twice now, so the conversation itself may be gone.
    elif seat.host is None and not resumed:
        presence.update(fell_back=True)
        messages.tell(
            presence.project,
            messages.OWNER,
            f"{seat.name} would not start in tmux, so it runs headless: {fault}",
        )


@registry.slow("program.stop")
async def stop(project: Project, seat: str, job: str) -> Outcome:
    def mark() -> None:
        presence = roster.presence(project, seat)
        if job in (presence.session, presence.turn):
            presence.update(topic="")

    await project.store.write(mark)
    await Job(project, job).stop()
    return Outcome()


@registry.slow("tmux.stop")
async def stop_server_if_unused(project: Project) -> Outcome:
    await tmux.stop_server(project, unless=lambda: roster.in_session(project) | roster.in_turn(project))
    return Outcome()


@registry.slow("dialog.deny")
async def _deny(project: Project, seat: str, session: str) -> Outcome:
    sight = await look(project, seat)
    presence = roster.presence(project, seat)
    if presence.person and (watch := observation.watch_of(presence)) and watch.attached:
        return Outcome()
    if presence.session == session and presence.activity == "dialog" and sight.state in ("dialog", None):
        await project.store.write(partial(observation.denied, presence))
        await Pane(project, seat).write(
            screens.patterns_for(project.team.seats[seat].harness, project.home).deny
        )
    return Outcome()
