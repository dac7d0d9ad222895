"""A report in words: a heading and sections of rows, which every format lays out in its own way. No I/O."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from statistics import median
from typing import NamedTuple

from teamd.round.report.model import Close, Report, Seat, Timing
from teamd.round.report.notes import TOPICS
from teamproto.durations import format_duration
from teamproto.text import counted

MAX_NOTES = 50
"""Under one topic. A seat in a loop can be refused thousands of times; the JSON keeps them all."""


class Row(NamedTuple):
    cells: Sequence[str]
    detail: str = ""
    """Lines that go under the last cell."""
    alert: bool = False


class Section(NamedTuple):
    title: str
    rows: Sequence[Row] = ()
    columns: Sequence[str] = ()
    headed: bool = False
    """Its cells mean nothing without the columns' names."""
    remark: str = ""


def heading(report: Report) -> tuple[str, str]:
    title = f"{report.project}: {report.summary}"
    if report.day:
        return title, " ".join(close.summary for close in report.rounds) or "No round was open."
    started = datetime.fromtimestamp(report.since).astimezone().isoformat(timespec="seconds")
    took = format_duration(report.until - report.since)
    return title, f"Started {started}, {took} in all, on {report.rounds[0].branch}."


def sections(report: Report) -> list[Section]:
    closed = [
        Row((item.id, f"{item.title} (by {item.by}; {item.verification})"), item.summary)
        for item in report.closed
    ]
    left = [
        Row((item.id, item.state, f"next: {item.next_owner}", f"{item.title}; waits for {item.waits_for}"))
        for item in report.open
    ]
    found = [
        Section("Closed", closed, ("Item", "What")),
        Section("Cancelled", [Row((item.id, item.title)) for item in report.cancelled], ("Item", "What")),
        Section("Not finished", left, ("Item", "State", "Owner", "What")),
        *(each for close in report.rounds for each in _close(close, named=report.day is not None)),
        _light_checks(report),
        _seats(report.seats),
        _tokens(report),
        *(_topic(report, topic) for topic in TOPICS),
    ]
    return [section for section in found if section.rows or section.remark]


def clock(report: Report, at: float) -> str:
    one_day = date.fromtimestamp(at) == date.fromtimestamp(report.since)
    return format(datetime.fromtimestamp(at), "%H:%M:%S" if one_day else "%b %d %H:%M:%S")


def _against(timing: Timing) -> str:
    return f"{'over' if timing.over else 'within'} its budget of {format_duration(timing.budget)}"


def _close(close: Close, named: bool) -> Iterator[Section]:
    of = f" of round {close.round}" if named else ""
    yield Section(f"Review{of}", remark=close.review)
    yield Section(f"Pull request{of}", remark=close.pull_url)
    changes = [_change(change) for change in close.changes]
    yield Section(f"Changes{of}", changes, ("Item", "State", "Pull request"))
    rows = [
        Row(
            (step.name, step.outcome, format_duration(step.seconds), step.reason),
            alert=step.outcome == "failed",
        )
        for step in close.steps
    ]
    if close.push_gate.seconds:
        gate = close.push_gate
        rows.append(Row(("suite + push", "", format_duration(gate.seconds), _against(gate)), alert=gate.over))
    if not named or any(step.outcome != "pending" for step in close.steps):
        yield Section(f"The close{of}", rows, ("Step", "Outcome", "Time", "Note"))


def _change(change: Close) -> Row:
    times = ", ".join(
        f"{step.name} {format_duration(step.seconds)}{'' if step.outcome == 'done' else f' ({step.outcome})'}"
        for step in change.steps
        if step.outcome not in ("pending", "not-applicable")
    )
    gate = change.push_gate
    budget = f"suite + push {format_duration(gate.seconds)}, {_against(gate)}" if gate.seconds else ""
    what = f"item {', '.join(change.items)}" if change.items else f"change {change.round}"
    detail = "\n".join(filter(None, (change.review, times, budget)))
    return Row((what, change.state, change.pull_url or "no pull request"), detail, gate.over)


def _light_checks(report: Report) -> Section:
    checks = report.light_checks
    if not checks:
        return Section("Light checks")
    times = [check.seconds for check in checks]
    over = [
        Row((clock(report, c.at), format_duration(c.seconds), f"item {', '.join(c.items)}"), alert=True)
        for c in checks
        if c.over
    ]
    remark = (
        f"{counted(len(checks), 'check')}, {sum(not check.passed for check in checks)} red; "
        f"median {format_duration(median(times))}, slowest {format_duration(max(times))}; "
        f"{len(over)} over the budget of {format_duration(checks[0].budget)}."
    )
    return Section("Light checks", over[-MAX_NOTES:], ("When", "Time", "Of"), remark=remark)


def _seats(seats: list[Seat]) -> Section:
    rows = [
        Row(
            (seat.name, seat.role, *map(format_duration, (seat.working, seat.idle, seat.paused)), _acks(seat))
        )
        for seat in seats
    ]
    return Section("Seats", rows, ("Seat", "Role", "Working", "Idle", "Paused", "Dispatch to ack"), True)


def _acks(seat: Seat) -> str:
    if len(seat.acks) < 2:
        return "".join(map(format_duration, seat.acks))
    typical, slowest = format_duration(median(seat.acks)), format_duration(max(seat.acks))
    return f"median {typical}, slowest {slowest}, of {len(seat.acks)}"


def _tokens(report: Report) -> Section:
    seats, items = report.usage.seats, report.usage.items
    spends = [*seats.items(), *((f"item {id}", spend) for id, spend in items.items())]
    if len(seats) > 1:
        spends.insert(0, ("all seats", report.total_spend))
    rows = [
        Row((name, f"{each.input_tokens:,}", f"{each.output_tokens:,}", dollars(each.cost)))
        for name, each in spends
    ]
    return Section("Tokens", rows, ("For", "In", "Out", "Cost"), True)


def dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.2f}"


def _topic(report: Report, topic: str) -> Section:
    found = report.noted(topic)
    rows = [Row((clock(report, note.at), note.text), note.detail) for note in found[-MAX_NOTES:]]
    remark = f"The last {MAX_NOTES} of {len(found)}. The JSON has them all." if len(found) > MAX_NOTES else ""
    return Section(TOPICS[topic], rows, ("When", "What"), remark=remark)
