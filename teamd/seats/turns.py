"""The end of a turn, on any host, and what follows from it.

Ending a turn completes nothing. A seat that leaves its task unfinished is prompted a few times more, and
then loses it. One whose program fails backs off and tries again, until it is taken out of action.
"""

from typing import NamedTuple

from teamd.config.projects import Project
from teamd.config.team import Seat
from teamd.flow import intents, registry
from teamd.seats import hosts, launch, limits, screens
from teamd.seats.harnesses import HARNESSES
from teamd.store import timers
from teamd.work import messages, roster, rounds, tasks
from teamd.work.roster import Presence
from teamd.work.tasks import Task

MAX_REMINDERS = 2
MAX_FAILURES = 6
"""With the back-off, about a quarter of an hour: enough for a provider's passing fault."""
FIRST_REST = 2.0
BACK_OFF = 4
FAULT_LENGTH = 300

_UNFINISHED = "Your last turn ended before this task did."


class Ending(NamedTuple):
    fault: str = ""
    limit: bool = False
    excused: bool = False
    """The daemon was away, or stopped the turn itself, so the seat is not held to account."""
    prompt_again_now: bool = False


def end(presence: Presence, ending: Ending) -> None:
    project, turn = presence.project, presence.turn
    assert turn and presence.task
    seat = project.team.seats.get(presence.name)
    first, task = tasks.get(project, presence.task), tasks.current(project, presence.name)
    fault = "" if ending.excused else ending.fault[:FAULT_LENGTH]
    presence.update(turn=None, phase="", fault=fault)
    first.emit("turn.ended", job=presence.job, **({"fault": fault} if fault else {}))
    project.stir()
    converses = seat is not None and not seat.manual and HARNESSES[seat.harness].converses
    cut_short = converses and ending.fault and first.kind == "message"
    unanswered = messages.read_in_turn(project, presence.name, turn) if cut_short else []
    for message in messages.unread_in_turn(project, presence.name, turn) + unanswered:
        if message.receipt == "unconfirmed" or ending.fault:
            again = converses or ending.excused or message.receipt == "unconfirmed"
            messages.take_back(
                message, fault or "its turn showed no sign of it", again, counts=not ending.excused
            )
    if presence.leaving:
        presence.update(leaving=False)
        if not rounds.live(project) and not presence.person:
            stop_program(presence)
    if task and task.kind == "message":
        tasks.end(task, "ended")
        task = None
    if seat is None or seat.manual:
        return
    if task and task.state == "active" and task.id != first.id and presence.topic:
        conversation = presence.conversation  # It acknowledged the next item without ending its turn.
        presence.update(topic=launch.topic_of(seat, presence, task))
        presence.remember(conversation)
    if ending.excused or ((ending.limit or fault) and _program_failed(seat, presence, ending)):
        if task:
            task.update(
                due=True, **({"notice": "Your last turn was cut short."} if task.state == "active" else {})
            )
        return
    presence.update(failures=0, limits=0)
    if task and task.state == "active" and not task.due:  # An offer is resent by its graph.
        _remind(presence, task, ending)


def _remind(presence: Presence, task: Task, ending: Ending) -> None:
    if task.reminders == MAX_REMINDERS:
        cause = f"; {presence.fault}" if presence.fault else ""
        tasks.lose(
            task, f"{task.seat} ended {MAX_REMINDERS + 1} turns without finishing its {task.kind} task{cause}"
        )
        return
    task.update(due=True, reminders=task.reminders + 1, notice=_UNFINISHED)
    if not ending.prompt_again_now:
        _rest(presence, FIRST_REST)


def _program_failed(seat: Seat, presence: Presence, ending: Ending) -> bool:
    """Act on a fault of the program or its provider. False where it is the seat's own affair."""
    project, harness = presence.project, HARNESSES[seat.harness]
    patterns = screens.patterns_for(seat.harness, project.home)
    if ending.limit or patterns.find("limit-error", ending.fault):
        presence.update(fault="")
        limits.hit(project, seat, ending.fault)
    elif patterns.find("login-error", ending.fault):
        presence.update(activity="setup")
        take_out(presence, f"it is not logged in: {harness.login}; then: teamctl seat restart {seat.name}")
    elif not harness.converses and hosts.host_of(seat, presence) == "headless":
        return False
    elif presence.failures + 1 < MAX_FAILURES:
        _rest(presence, FIRST_REST * BACK_OFF**presence.failures)
        presence.update(failures=presence.failures + 1)
    else:
        reason = f"it failed {MAX_FAILURES} times in a row; {presence.fault}"
        if (task := tasks.current(project, seat.name)) and task.state == "active":
            tasks.lose(task, f"{seat.name}: {reason}")  # It counts, because the item may be the cause.
        take_out(presence, f"{reason}; to try again: teamctl seat restart {seat.name}")
    return True


def _rest(presence: Presence, seconds: float) -> None:
    project = presence.project
    longest = project.team.settings["ack_timeout"] * (BACK_OFF if presence.failures else 1)
    presence.update(resting=True)
    if task := tasks.current(project, presence.name):
        timers.postpone(project.store, project.id, min(seconds, longest), task.run or 0)
    timers.arm(project.store, project.id, min(seconds, longest), "rest", presence.id, presence.name)


@registry.timer("rest")
def _rested(project: Project, timer: timers.Timer) -> None:
    roster.presence(project, timer.detail).update(resting=False)
    project.stir()


def take_out(presence: Presence, reason: str) -> None:
    """Until someone mends it. Its work goes to the others."""
    presence.update(down=reason)
    presence.emit("seat.down", reason=reason)
    hand_back(presence, f"{presence.name} is out of action: {reason}")


def hand_back(presence: Presence, why: str) -> None:
    project = presence.project
    tasks.withdraw(project, presence.name, why, ("queued", "offered", "active"))
    messages.pass_up(project, presence.name)
    messages.tell(project, messages.OWNER, why)


@registry.timer("stop-turn")
def _overstayed(project: Project, timer: timers.Timer) -> None:
    """A turn with no task costs tokens for nothing, and keeps its seat from other work."""
    presence = roster.presence(project, tasks.get(project, timer.subject).seat)
    task = tasks.current(project, presence.name)
    if presence.turn == timer.detail and not presence.person and not (task and task.state == "active"):
        stop_program(presence)
        timers.arm(project.store, project.id, tasks.STOP_GRACE, timer.kind, timer.subject, timer.detail)


def stop_program(presence: Presence) -> None:
    """Its conversation is kept, and its next turn starts the program again."""
    if presence.session or presence.turn:
        intents.intend(
            presence.project, "program.stop", seat=presence.name, job=presence.session or presence.turn
        )
