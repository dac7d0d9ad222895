"""A seat's one state, from the best source that there is. What cannot be known is `unknown`."""

from typing import NamedTuple

from teamd.config.projects import Project
from teamd.config.team import Seat
from teamd.seats.harnesses import HARNESSES
from teamd.work import items, roster, tasks
from teamd.work.roster import Presence
from teamproto import replies


class State(NamedTuple):
    label: str
    source: str
    detail: str = ""


def rank(
    presence: Presence, *, halted: bool, manual: bool, has_task: bool, traced: bool, work_left: bool
) -> State:
    if halted:
        return State("held", "halt")
    if presence.turn and presence.signal:
        return State(presence.signal, "signal", presence.signal_detail)
    if presence.turn:
        return State("working", "process")
    if manual and has_task:
        return State("working", "trace") if traced else State("unknown", "none")
    if presence.fault and work_left:
        return State("blocked", "process", presence.fault)
    return State("idle" if has_task or work_left else "done", "daemon")


def views(project: Project, seats: list[Seat]) -> list[replies.Seat]:
    halted = project.halted
    work_left = items.exist(project, "open", *items.IN_FLIGHT)
    recent = project.store.clock.now() - project.team.settings["seat_idle"]
    found = []
    for seat in seats:
        presence = roster.presence(project, seat.name)
        task = tasks.current(project, seat.name)
        state = rank(
            presence,
            halted=halted,
            manual=seat.manual,
            has_task=task is not None,
            traced=presence.trace_at > recent,
            work_left=work_left,
        )
        item = str(task.item) if task and task.item else None
        found.append(
            replies.Seat(
                seat.name, seat.role, seat.harness, seat.lab, *state, item, task.kind if task else None
            )
        )
    return found


def take_signal(project: Project, seat: Seat, payload: bytes, at: float) -> None:
    """A signal that arrives late, from the spool, never overrides a newer one."""
    signal = HARNESSES[seat.harness].read_signal(payload) if seat.harness in HARNESSES else None
    presence = roster.presence(project, seat.name)
    if signal is None or at < presence.signal_at:
        return
    roster.update(project, seat.name, signal=signal.state, signal_detail=signal.detail, signal_at=at)
    if signal.state != presence.signal:
        project.emit("seat.signal", seat=seat.name, state=signal.state, detail=signal.detail)
