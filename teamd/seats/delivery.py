"""Getting a prompt into an interactive program.

A new conversation gets it as an argument. A running one gets it through the CLI's own channel: the hook
that ends its last turn, or a hook that waits to wake it. Typing is the last resort. It is one
plain line, into an input box that was just seen empty, and Enter follows only once the box is seen to hold
that line and nothing else.
"""

import re
from functools import partial

import trio

from teamd.config.team import Seat
from teamd.seats import launch, observation, sessions
from teamd.seats.harnesses import HARNESSES
from teamd.seats.observation import POINTER
from teamd.seats.tmux import Pane
from teamd.work import messages, prompts, roster, tasks
from teamd.work.roster import Presence
from teamd.work.tasks import Task

START_PATIENCE = 120.0
PATIENCE = 30.0
LISTENER_PATIENCE = 3.0
BEFORE_ENTER = 0.2
"""Seconds. A CLI takes an Enter that follows a paste too closely for part of it."""
ENTER_AGAIN_AFTER = 2.0
MAX_ENTERS = 3

# Nothing that a CLI would complete, expand or wrap.
_PLAIN_LINE = re.compile(r"[A-Za-z0-9 .,;:?'\"()_+=%-]{1,200}")


def fits(seat: Seat, presence: Presence, task: Task) -> bool:
    """Whether the running program is in the task's conversation, with its model."""
    same_model = presence.model == task.model or seat.host == "terminal"
    return bool(presence.session) and presence.topic == launch.topic_of(seat, presence, task) and same_model


def claim(seat: Seat, presence: Presence) -> str | None:
    """The prompt that waits for the running program, for whichever channel asks first."""
    if not presence.turn or presence.phase or presence.person or not presence.task:
        return None
    task = tasks.get(presence.project, presence.task)
    if task.state == "ended" or not fits(seat, presence, task):
        return None
    messages.hand_to_turn(presence.project, seat.name, presence.turn)
    presence.update(phase="sent")
    return prompts.prompt(task)


async def deliver(seat: Seat, task: Task, turn: str) -> bool:
    """Whether the program took the prompt in time, or the turn ended some other way."""
    project = task.project

    def now() -> Presence:
        return roster.presence(project, seat.name)

    def settled() -> bool:
        return now().turn != turn or now().phase == "running"

    patience = PATIENCE
    if not now().phase and not fits(seat, now(), task) and seat.host != "terminal":
        await sessions.look(project, seat.name)  # Someone may have just begun to type.
        if settled():
            return True
        await sessions.start(seat, task, turn)
        patience = START_PATIENCE
    with trio.move_on_after(patience):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_send, seat, task)
            await project.store.until(settled)
            nursery.cancel_scope.cancel()
    return settled()


async def _send(seat: Seat, task: Task) -> None:
    if HARNESSES[seat.harness].listens and not roster.presence(task.project, seat.name).phase:
        await trio.sleep(LISTENER_PATIENCE)
    if seat.host != "terminal":
        await _type(seat, task)


async def _type(seat: Seat, task: Task) -> None:
    project, pane = task.project, Pane(task.project, seat.name)
    pause = BEFORE_ENTER if HARNESSES[seat.harness].converses else 0

    def now() -> Presence:
        return roster.presence(project, seat.name)

    async def box() -> str | None:
        """What the input box holds, if the program is at rest."""
        sight = await sessions.look(project, seat.name)
        return sight.draft if sight.state in ("idle", "error") else None

    if HARNESSES[seat.harness].greets:
        await project.store.until(lambda: now().transcript)
    while not now().phase:
        if await box() == "" and now().activity in ("idle", "error"):
            with trio.CancelScope(shield=True):
                if line := await project.store.write(lambda: _claim_line(seat, now())):
                    await pane.write(line, pasted=True)
        else:
            await trio.sleep(sessions.LOOK_GAP)
    line, enters, wait = now().typed, 0, 0.002
    while line:
        await trio.sleep(pause)
        held = await box()
        watch = observation.watch_of(now())
        if held == "" and line != POINTER and watch and sessions.shows(watch.text, line):
            await project.store.write(partial(_entered, seat, task))  # Just before a restart.
            return
        if held and sessions.is_our_line(held, line, whole=True) and enters < MAX_ENTERS:
            await pane.write("\r")
            enters += 1
            with trio.move_on_after(ENTER_AGAIN_AFTER):
                while await box() == held:
                    await trio.sleep(sessions.LOOK_GAP / 5)
                await project.store.write(partial(_entered, seat, task))
                return
        await trio.sleep(wait := min(2 * wait, sessions.LOOK_GAP))


def _claim_line(seat: Seat, presence: Presence) -> str | None:
    if claim(seat, presence) is None:
        return None
    assert presence.task
    letters = messages.unread_in_turn(presence.project, seat.name, presence.turn)
    line = POINTER
    if tasks.get(presence.project, presence.task).kind == "message" and len(letters) == 1:
        (letter,) = letters
        if _PLAIN_LINE.fullmatch(letter.text) and not letter.open:
            line = f"{prompts.heading(letter)}: {letter.text}"
    presence.update(typed=line)
    return line


def _entered(seat: Seat, task: Task) -> None:
    """A CLI will echo the line. Without hooks, that it has left the box is all there is to know."""
    presence = roster.presence(task.project, seat.name)
    if not HARNESSES[seat.harness].converses and presence.task == task.id and presence.turn:
        observation.arrived(presence)
        presume_working(presence)


def presume_working(presence: Presence) -> None:
    """Until its next signal, or until its screen comes to rest."""
    now = presence.project.store.clock.now()
    presence.update(phase="running", signal="working", signal_detail="", signal_at=now)
    presence.update(activity="working", source="signal", detail="", since=now)
    if watch := observation.watch_of(presence):
        watch.stirred.ring()
