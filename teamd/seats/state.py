"""A seat's one state: the first that holds of held, unreachable, blocked, its signal, its screen, a trace."""

import time
from contextlib import suppress

from teamd.config.projects import Project
from teamd.config.team import Seat
from teamd.processes.jobs import Job
from teamd.seats import hosts, ranking, screens
from teamd.seats.ranking import State, Verdict
from teamd.work import items, roster, tasks
from teamd.work.roster import Presence
from teamproto import replies


def last_trace(presence: Presence) -> float:
    """Its last command, or its headless program's last output. Being messaged is no trace."""
    if presence.turn and presence.turn == presence.job:
        with suppress(FileNotFoundError):
            return max(presence.trace_at, Job(presence.project, presence.turn).output.stat().st_mtime)
    return presence.trace_at


def _held(presence: Presence, halted: bool) -> State | None:
    if halted:
        return State("held", "halt", "run: teamctl resume")
    if presence.held:
        return State("held", "hold", f"by {presence.held}; run: teamctl seat release {presence.name}")
    if presence.limited_until and not presence.turn:
        until = time.strftime("%a %H:%M", time.localtime(presence.limited_until))
        return State("held", "limit", f"its account is at its usage limit until {until}")
    if presence.person:
        return State("held", "person", "someone is typing in it, or has left a draft")
    return None


def _state(
    seat: Seat, presence: Presence, has_task: bool, halted: bool, work_left: bool, recent: float
) -> State:
    if held := _held(presence, halted):
        return held
    if presence.down:
        return State("blocked" if presence.activity == "setup" else "unreachable", "process", presence.down)
    verdict = Verdict(presence.activity, presence.source, presence.detail)
    spoke_at = presence.signal_at if presence.source == "signal" else presence.since
    busy = has_task if seat.manual else bool(presence.turn or presence.session)
    known = ranking.label(verdict, spoke_at, last_trace(presence), busy, recent)
    if known and known.label != "idle":
        return known
    if presence.fault and work_left and not busy:
        return State("blocked", "process", presence.fault)
    resting = known or State("idle", "daemon")
    return resting if has_task or work_left else resting._replace(label="done")


def views(project: Project, seats: list[Seat]) -> list[replies.Seat]:
    halted = project.halted
    work_left = items.exist(project, "open", *items.IN_FLIGHT)
    now = project.store.clock.now()
    recent = now - project.team.settings["seat_idle"]
    current = {task.seat: task for task in tasks.unended(project) if task.state != "queued"}
    found = []
    for seat in seats:
        presence, task = roster.presence(project, seat.name), current.get(seat.name)
        label, source, detail, at = _state(seat, presence, task is not None, halted, work_left, recent)
        notes = [
            detail,
            f"swaps to {seat.model} after this task" if task and task.model != seat.model else "",
        ]
        if presence.session:
            notes.append(screens.patterns_for(seat.harness, project.home).complaint)
        detail = "; ".join(filter(None, notes))
        found.append(
            replies.Seat(
                *(seat.name, seat.role, seat.harness, seat.lab, label, source, detail),
                age=None if at is None else round(max(0, now - at), 1),
                host=hosts.host_of(seat, presence),
                item=str(task.item) if task and task.item else None,
                turn=task.kind if task else None,
            )
        )
    return found
