"""Taking in a seat's signals and its screen, and acting when what they come to changes."""

from dataclasses import dataclass, field

from teamd.config.projects import Project
from teamd.config.team import Seat
from teamd.flow import intents, registry
from teamd.seats import limits, ranking, turns
from teamd.seats.harnesses import HARNESSES
from teamd.seats.harnesses.base import INTERRUPTED
from teamd.seats.ranking import Heard, Seen
from teamd.seats.turns import Ending
from teamd.store import timers
from teamd.store.database import Bell
from teamd.work import messages, roster, tasks
from teamd.work.roster import Presence

POINTER = "There is a task or a message for you. Run: teamctl next"
"""Typed in place of a prompt that is not one plain line."""
MAX_DENIALS = 5


@dataclass
class Watch:
    """What is known of a session only while the daemon watches it."""

    seen: Seen | None = None
    text: str = ""
    attached: bool = False
    stirred: Bell = field(default_factory=Bell)


watches: dict[tuple[Project, str], Watch] = {}


def watch_of(presence: Presence) -> Watch | None:
    return watches.get((presence.project, presence.session or ""))


def arrived(presence: Presence) -> None:
    """The program shows that it has taken its prompt."""
    if presence.phase == "sent":
        presence.update(phase="running")
    if presence.phase and presence.typed != POINTER:
        for message in messages.unread_in_turn(presence.project, presence.name, presence.turn):
            message.reach("delivered")


def reconsider(seat: Seat, presence: Presence) -> None:
    project, watch = presence.project, watch_of(presence)
    heard = Heard(presence.signal, presence.signal_detail, presence.signal_at) if presence.signal else None
    before = presence.activity
    verdict = ranking.weigh(heard, watch.seen if watch else None, before, project.team.settings["seat_idle"])
    if verdict != (before, presence.source, presence.detail):
        presence.update(activity=verdict.activity, source=verdict.source, detail=verdict.detail)
    if heard and verdict.source == "screen" and verdict.activity in ("idle", "error"):
        presence.update(signal="")  # Or the next key that a person presses would bring it back.
    if verdict.activity != before:
        presence.update(since=project.store.clock.now())
        presence.emit(
            "seat.state",
            state=verdict.activity or "unknown",
            source=verdict.source,
            detail=verdict.detail[:200],
        )
        project.stir()
        if presence.session:
            _changed(seat, presence, before)
    if presence.session and presence.turn and presence.topic:
        _follow_turn(seat, presence, watch)


def _changed(seat: Seat, presence: Presence, before: str) -> None:
    project = presence.project
    if before == "dialog":
        timers.disarm(project.store, "dialog", presence.id)
    if presence.activity == "dialog" and seat.host != "terminal":
        timers.arm(
            project.store, project.id, project.team.settings["ask_timeout"], "dialog", presence.id, seat.name
        )
    if presence.activity == "limit" and not presence.turn:  # A person's own prompt has hit it.
        limits.hit(project, seat, presence.detail)
    if presence.activity == "setup":
        asks = f" ({presence.detail})" if presence.detail else ""
        turns.hand_back(
            presence, f"{seat.name} shows a screen that only you can answer{asks}: teamctl attach {seat.name}"
        )


def _follow_turn(seat: Seat, presence: Presence, watch: Watch | None) -> None:
    activity = presence.activity
    if presence.phase == "sent" and activity in ("working", "background", "dialog", "retrying", "limit"):
        arrived(presence)
    if activity == "setup" or (presence.person and not presence.phase):
        turns.end(presence, Ending(excused=True))
    elif presence.phase == "running" and activity in ranking.TURN_ENDS:
        signalled = presence.source == "signal" and presence.detail != INTERRUPTED
        if not signalled and watch and watch.attached and HARNESSES[seat.harness].converses:
            presence.update(person=True)  # They interrupted it, and have something to say.
        fault = "" if activity == "idle" else f"its last turn failed: {presence.detail or activity}"
        end_turn(seat, presence, Ending(fault, limit=activity == "limit", prompt_again_now=signalled))


def end_turn(seat: Seat, presence: Presence, ending: Ending) -> None:
    assert presence.task
    if presence.transcript:
        item = tasks.get(presence.project, presence.task).item
        intents.intend(
            presence.project,
            "usage.read",
            seat=seat.name,
            harness=seat.harness,
            item=item,
            transcript=presence.transcript,
        )
    turns.end(presence, ending)


@registry.timer("dialog")
def _unanswered(project: Project, timer: timers.Timer) -> None:
    """It is armed again at once, for a dialog that another follows with no gap, or that stays."""
    intents.intend(
        project, "dialog.deny", seat=timer.detail, session=roster.presence(project, timer.detail).session
    )
    timers.arm(
        project.store, project.id, project.team.settings["ask_timeout"], "dialog", timer.subject, timer.detail
    )


def denied(presence: Presence) -> None:
    project = presence.project
    asked = f" ({presence.detail})" if presence.detail else ""
    presence.emit("dialog.denied", detail=presence.detail)
    messages.tell(
        project,
        messages.OWNER,
        f"Nobody answered {presence.name}'s dialog{asked}, so it was denied. "
        "See `allow:` in the team file's manual for what a seat may run unasked.",
    )
    task = tasks.current(project, presence.name)
    if task and task.run and task.denials == MAX_DENIALS:
        tasks.lose(task, f"{presence.name} keeps asking for what nobody is there to allow{asked}")
    elif task and task.run:
        notice = f"Nobody answered your dialog{asked}, so it was denied. Do without it, or use teamctl block."
        task.update(due=True, denials=task.denials + 1, notice=notice)
