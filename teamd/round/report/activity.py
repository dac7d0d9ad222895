"""What each seat was doing and when, replayed from events. No I/O.

A seat works from taking up a task until that task ends, whatever its turns do meanwhile. A pause hides
the task, except for a hold, which lets the turn under way finish.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from teamd.round.report.model import Seat, Span
from teamproto.replies import Event

Period = tuple[float, float]

OFFERED = "offered"
PAUSES = ("halted", "down", "limited", "dialog", "held")

_PAUSE_BEGINS = {"team.halted": "halted", "seat.held": "held", "seat.limited": "limited", "seat.down": "down"}
_PAUSE_ENDS = {
    "team.resumed": "halted",
    "seat.released": "held",
    "seat.resumed": "limited",
    "seat.restarted": "down",
    "team.agreed": "down",
    "round.started": "down",
}
_TASK_BEGINS = ("task.acknowledged", "task.begun", "turn.started")
_TASK_ENDS = ("task.done", "task.verdict", "task.lost", "task.dropped", "task.expired")

LASTING = [*_PAUSE_BEGINS, *_PAUSE_ENDS]
"""The events whose effect can reach into a later round."""


@dataclass
class Lane:
    """One seat's history. Each entry of `changes` holds until the next."""

    changes: list[tuple[float, str, str | None]] = field(default_factory=list)
    acks: list[tuple[float, float]] = field(default_factory=list)
    pauses: set[str] = field(default_factory=set)
    task: str = ""
    task_id: int | None = None
    item: str | None = None
    offered_at: float = 0.0

    def follow(self, event: Event) -> None:
        self._follow_pauses(event)
        self._follow_task(event)
        pause = next((each for each in PAUSES if each in self.pauses), "")
        shown = (self.task, self.item) if self.task and pause in ("", "held") else (pause, None)
        if not self.changes or self.changes[-1][1:] != shown:
            self.changes.append((event.at, *shown))

    def _follow_pauses(self, event: Event) -> None:
        if event.kind in _PAUSE_BEGINS:
            self.pauses.add(_PAUSE_BEGINS[event.kind])
        elif event.kind in _PAUSE_ENDS:
            self.pauses.discard(_PAUSE_ENDS[event.kind])
        elif event.kind == "seat.state" and event.data["state"] == "dialog":
            self.pauses.add("dialog")
        elif event.kind in ("seat.state", "session.ended", "turn.ended"):
            self.pauses.discard("dialog")
        elif event.kind == "turn.started":
            self.pauses -= {"down", "limited"}

    def _follow_task(self, event: Event) -> None:
        kind, id = event.kind, event.data.get("task")
        if kind == "item.offered":
            self.task, self.task_id, self.item, self.offered_at = OFFERED, None, event.item, event.at
        elif kind in _TASK_BEGINS and (self.task != OFFERED or kind == "task.acknowledged"):
            if self.task == OFFERED:
                self.acks.append((event.at, event.at - self.offered_at))
            self.task, self.task_id, self.item = event.data["turn"], id, event.item
        elif kind in _TASK_ENDS or (kind == "turn.ended" and self.task == "message"):
            # A task that was only queued can be dropped while the seat works on another.
            if id == self.task_id or (self.task == OFFERED and event.item == self.item):
                self.task = ""
        elif _blocks(event):
            self.task = ""

    def seat(self, name: str, role: str, lab: str, periods: list[Period]) -> Seat:
        ends = [*(at for at, _, _ in self.changes[1:]), float("inf")]
        spans = [
            Span(max(start, since), min(end, until), activity, item)
            for (start, activity, item), end in zip(self.changes, ends, strict=False)
            for since, until in periods
            if activity and max(start, since) < min(end, until)
        ]
        paused = _length((span.start, span.end) for span in spans if span.activity in PAUSES)
        working = _length((span.start, span.end) for span in spans if span.activity not in (*PAUSES, OFFERED))
        idle = round(max(0.0, _length(periods) - working - paused), 3)
        acks = [round(max(0.0, took), 3) for at, took in self.acks if any(a <= at <= b for a, b in periods)]
        return Seat(name, role, lab, working, paused, idle, acks, spans)


def _blocks(event: Event) -> bool:
    """`block` ends a task with no event of its own. It shows as the move that it causes."""
    return event.data.get("on") == "block"


def _length(periods: Iterable[Period]) -> float:
    return round(sum((end - start for start, end in periods), 0.0), 3)


def replay(events: Iterable[Event], seats: Iterable[str]) -> dict[str, Lane]:
    lanes = {name: Lane() for name in seats}
    for event in events:
        name = event.data.get("by") if _blocks(event) else event.seat
        if name in lanes:
            lanes[name].follow(event)
        elif name is None and event.kind in LASTING:
            for lane in lanes.values():
                lane.follow(event)
    return lanes


def merged(periods: Iterable[Period]) -> list[Period]:
    """A round can start while the last one waits on its forge, and that time must count once."""
    found: list[Period] = []
    for start, end in sorted(periods):
        if found and start <= found[-1][1]:
            found[-1] = (found[-1][0], max(end, found[-1][1]))
        else:
            found.append((start, end))
    return found
