"""Reading a report out of the store and the event log."""

from bisect import bisect_left
from datetime import date
from functools import partial
from typing import NamedTuple

import msgspec

from teamd.config.projects import Project
from teamd.flow.engine import DAEMON
from teamd.round import standing, steps
from teamd.round.describing import review_note
from teamd.round.report import activity, days, model, notes
from teamd.round.report.activity import Period
from teamd.seats import usage
from teamd.store import events
from teamd.work import item_views, items, messages, rounds, tracker
from teamd.work.items import Item
from teamd.work.rounds import Round
from teamproto.replies import Event, Usage
from teamproto.text import counted

_ROUND_ENDS = [f"round.{state}" for state in rounds.ENDED]
_PUSH_GATE = ("suite", "push")


class _Record(NamedTuple):
    first_event: int
    started: float
    seats: dict[str, dict[str, str]]
    report: model.Report | None


def _record(round: Round) -> _Record:
    first_event, record, report = round.project.store.row(
        "SELECT first_event, record, report FROM rounds WHERE project = ? AND number = ?",
        *(round.project.id, round.number),
    )
    started = _time_of(round.project, first_event + 1)
    stored = msgspec.json.decode(report, type=model.Report) if report else None
    return _Record(first_event, started, msgspec.json.decode(record)["seats"], stored)


def of_round(round: Round) -> model.Report:
    """An ended round's is the one that was stored. A change's is its parent's."""
    project = round.project
    if round.parent is not None:
        return of_round(rounds.get(project, round.parent))
    record = _record(round)
    if record.report:
        return record.report
    family = {round.number, *(child.number for child in rounds.children(round))}
    happened = _read(project, record.first_event)
    # What was handed over between rounds was handed to this one.
    ends = _read(project, 0, record.first_event, [*_ROUND_ENDS, "round.awaiting-merge"])
    before = _read(project, ends[-1].id if ends else 0, record.first_event, ["item.added", "message.sent"])
    period = (record.started, max(record.started, project.store.clock.now()))
    return _assemble(
        project,
        round=str(round.number),
        day=None,
        summary=standing.standing(round).summary,
        bounds=period,
        periods=[period],
        closes=[_close(round)],
        ended=items.in_round(round, with_changes=True),
        seats=record.seats,
        history=_read(project, 0, record.first_event, activity.LASTING) + happened,
        happened=before + [event for event in happened if event.data.get("round", round.number) in family],
        spent=usage.totals(project, round.number),
    )


def of_day(project: Project, day: date) -> model.Report:
    since, midnight = days.moment(day), days.moment(day + days.ONE_DAY)
    until = min(midnight, project.store.clock.now())
    first, last = _cursors(project, day)
    records = {round: _record(round) for round in _rounds_between(project, first, last)}
    start = min([first, *(record.first_event for record in records.values())])
    history = _read(project, start, last)
    happened = [event for event in history if event.id > first]
    ended = {event.item for event in happened if event.kind in ("item.closed", "item.cancelled")}
    team = project.agreed_team
    seats = {name: seat for record in records.values() for name, seat in record.seats.items()}
    if team and not records:
        seats = {seat.name: {"role": seat.role, "lab": seat.lab} for seat in team.seats.values()}
    report = _assemble(
        project,
        round=None,
        day=day.isoformat(),
        summary="",
        bounds=(since, until),
        periods=activity.merged(
            (max(since, each.started), min(until, each.report.until if each.report else until))
            for each in records.values()
        ),
        closes=[each.report.rounds[0] if each.report else _close(round) for round, each in records.items()],
        ended=[items.get(project, number) for number in sorted(int(id) for id in ended if id)],
        seats=seats,
        history=_read(project, 0, start, activity.LASTING) + history,
        happened=happened,
        spent=usage.totals(project, None, since, midnight),
    )
    done = f"{counted(len(report.closed), 'item')} closed, {len(report.open)} not finished"
    report.summary = f"On {day}: {done}." if _eventful(happened) else f"Nothing happened on {day}."
    return report


def is_eventful(project: Project, day: date) -> bool:
    return _eventful(_read(project, *_cursors(project, day)))


def _eventful(happened: list[Event]) -> bool:
    """Sending one day's report, or reading it, does not call for another."""
    return any(
        not event.kind.startswith("message.") or event.data.get("sender", DAEMON.name) != DAEMON.name
        for event in happened
    )


def _read(
    project: Project, after: int, last: int | None = None, kinds: list[str] | None = None
) -> list[Event]:
    """Ids have no gaps, so the limit keeps an old day from reading all that came since."""
    found = events.read(project.store, project.id, after, -1 if last is None else last - after, kinds=kinds)
    return [event for event in found if last is None or event.id <= last]


def _time_of(project: Project, event: int) -> float:
    return float(project.store.value("SELECT at FROM events WHERE project = ? AND id = ?", project.id, event))


def _cursors(project: Project, day: date) -> tuple[int, int]:
    """The last event before the day, and its own last. The log is in order of time, so needs no index."""
    time_of = partial(_time_of, project)
    ids = range(1, events.cursor(project.store, project.id) + 1)
    first = bisect_left(ids, days.moment(day), key=time_of)
    return first, bisect_left(ids, days.moment(day + days.ONE_DAY), first, key=time_of)


def _rounds_between(project: Project, first: int, last: int) -> list[Round]:
    ended_since = [event.data["round"] for event in _read(project, first, kinds=_ROUND_ENDS)]
    numbers = project.store.column(
        """SELECT number FROM rounds WHERE project = ? AND parent IS NULL AND first_event < ?
           AND (report IS NULL OR number IN (SELECT value FROM json_each(?))) ORDER BY number""",
        *(project.id, last, events.to_json(ended_since)),
    )
    return [rounds.get(project, number) for number in numbers]


def _assemble(
    project: Project,
    *,
    round: str | None,
    day: str | None,
    summary: str,
    bounds: Period,
    periods: list[Period],
    closes: list[model.Close],
    ended: list[Item],
    seats: dict[str, dict[str, str]],
    history: list[Event],
    happened: list[Event],
    spent: Usage,
) -> model.Report:
    """`history` goes back far enough to tell what each seat was doing; `happened` is what to report."""
    team = project.agreed_team
    if team and periods:  # A seat may have joined since the round started.
        active = {event.seat for event in happened}
        joined = [seat for seat in team.seats.values() if seat.name in active and seat.name not in seats]
        seats = seats | {seat.name: {"role": seat.role, "lab": seat.lab} for seat in joined}
    lanes = activity.replay(history, seats if periods else ())
    lead = next((name for name, seat in seats.items() if seat["role"] == "lead"), None)
    return model.Report(
        project=(team and team.project) or project.root.name,
        round=round,
        day=day,
        summary=summary,
        since=bounds[0],
        until=bounds[1],
        periods=periods,
        rounds=closes,
        closed=[_ended(item) for item in ended if item.state == "closed"],
        cancelled=[_ended(item) for item in ended if item.state == "cancelled"],
        open=[_open(item) for item in items.in_states(project, *items.UNFINISHED)],
        seats=[
            lane.seat(name, seats[name]["role"], seats[name]["lab"], periods) for name, lane in lanes.items()
        ],
        light_checks=[_light_check(project, event) for event in happened if event.kind == "check.light"],
        notes=notes.noted(happened, lead),
        usage=spent,
    )


def _close(round: Round) -> model.Close:
    run = round.run
    listed = steps.listed(run)
    gate = sum(step.seconds for step in listed if step.name in _PUSH_GATE)
    return model.Close(
        round=str(round.number),
        state=run.state,
        summary=standing.standing(round).summary,
        branch=round.branch,
        review=review_note(run) if run["reviewed"] else "",
        pull_url=run.vars.get("pull_url") or "",
        steps=listed,
        push_gate=model.Timing(gate, round.project.team.settings["push_gate_budget"]),
        items=[str(item.number) for item in items.in_round(round)],
        changes=[_close(child) for child in rounds.children(round)],
    )


def _light_check(project: Project, event: Event) -> model.LightCheck:
    return model.LightCheck(
        seconds=event.data.get("seconds", 0.0),
        budget=project.team.settings["light_check_budget"],
        at=event.at,
        items=[str(number) for number in event.data.get("items", ())],
        passed=bool(event.data.get("passed")),
    )


def _ended(item: Item) -> model.EndedItem:
    run = item.run
    verification = tracker.verification(run) if item.state == "closed" else ""
    return model.EndedItem(str(item.number), item.title, run["seat"], verification, run["summary"])


def _open(item: Item) -> model.OpenItem:
    view = item_views.view(item)
    owner = _next_owner(item)
    return model.OpenItem(view.id, item.title, item.state, view.waits_for or owner, owner)


def _next_owner(item: Item) -> str:
    match item.state:
        case "open":
            return f"any {item.role}"
        case "offered" | "assigned" | "returned":
            return str(item.run["seat"])
        case "testing":
            return str(item.run["tester"])
        case "parked":
            return messages.lead_or_owner(item.project)
        case "stalled":
            return messages.OWNER
    return DAEMON.name
