"""The events that a report mentions, each under a topic and in a line. No I/O."""

from collections import defaultdict
from collections.abc import Iterable

from teamd.round.report.model import Note
from teamd.work.messages import OWNER
from teamproto.durations import format_duration
from teamproto.replies import Event

TOPICS = {
    "installs": "Rollbacks and refused downgrades",
    "dissent": "Dissent",
    "missed-etas": "Missed ETAs",
    "out-of-chain": "Out-of-chain handovers",
    "flaky": "Flaky checks",
    "hourly": "Hourly suites",
    "refusals": "Refusals",
    "other": "Worth knowing",
}
MAX_DETAIL = 1000
"""Characters of evidence. The event has the rest."""

_OPERATOR = "operator"
_LINES = {
    "installs": {
        "install.rollback": "rolled back from {running} to {built}: {reason}",
        "install.refused": "refused to install {built} over the newer {running}",
    },
    "dissent": {"task.verdict": "{seat} said {verdict} of {subject}: {reason}"},
    "missed-etas": {"item.eta-missed": "{seat} missed its ETA of {eta_minutes:g} min for item {item}"},
    "out-of-chain": {
        "item.added": "the operator added item {item} ({title}), going round {lead}",
        "message.sent": "the operator sent message {message} straight to {to}, going round {lead}",
    },
    "flaky": {"check.flaky": "{command} failed and then passed on {commit:.10}"},
    "hourly": {f"hourly.{end}": f"{end}: {{line}}" for end in ("passed", "failed", "error", "skipped")}
    | {"round.cleared": "the red tip was cleared by {by}: {reason}"},
    "refusals": {
        "request.refused": "{op}{by_seat} was refused: {code}",
        "command.denied": "{seat} was denied: {command}",
        "dialog.denied": "{seat}'s dialog went unanswered, and was denied: {detail}",
    },
    "other": {
        "item.rejected": "item {item} came back: {reason}",
        "item.released": "item {item} was taken back: {reason}",
        "item.stalled": "item {item} stalled: {reason}",
        "item.revised": "item {item} was sent back by {by}: {reason}",
        "items.overlap": "items {items} would conflict in {files}",
        "task.late": "{seat} reported late on item {item}",
        "work.kept": "loose work of {seat} is kept at {ref}",
        "round.took-out": "the round was rebuilt without {what} (before: {ref})",
        "step.failed": "the close failed at {step}: {reason}",
        "gate.approved": "gate {gate} was approved by {by}",
        "gate.rejected": "gate {gate} was rejected by {by}. {reason}",
        "seat.down": "{seat} was taken out of action: {reason}",
        "seat.limited": "{seat} hit a usage limit, and waited {duration}",
        "seat.blind": "nothing showed what {seat} was doing",
        "round.quiet": "no seat was working, and {told} was told",
        "team.halted": "the team was halted by {by}",
    },
}
_BY_KIND = {kind: (topic, line) for topic, lines in _LINES.items() for kind, line in lines.items()}


def goes_round(event: Event, lead: str | None) -> bool:
    """Whether the operator handed work over without the lead. With no lead there is nobody to go round."""
    if event.kind == "item.added":
        return lead is not None and event.data["by"] == _OPERATOR
    direct = event.kind == "message.sent" and event.data["to"] not in (lead, OWNER)
    return lead is not None and direct and event.data["sender"] == _OPERATOR


def noted(events: Iterable[Event], lead: str | None) -> list[Note]:
    return [note for event in events if event.kind in _BY_KIND and (note := _note(event, lead))]


def _note(event: Event, lead: str | None) -> Note | None:
    topic, line = _BY_KIND[event.kind]
    if event.data.get("verdict") == "accept" or (topic == "out-of-chain" and not goes_round(event, lead)):
        return None
    fields = defaultdict[str, object](
        lambda: "unknown",
        {
            name: ", ".join(map(str, value)) if isinstance(value, list) else value
            for name, value in event.data.items()
            if value is not None
        },
        seat=event.seat,
        item=event.item,
        lead=lead,
        by_seat=f" by {event.seat}" if event.seat else "",
        subject=f"item {event.item}" if event.item else "the round",
        duration=format_duration(event.data.get("seconds") or 0),
    )
    text, _, rest = line.format_map(fields).strip().partition("\n")
    detail = f"{rest}\n{event.data.get('evidence') or ''}".strip()
    detail = f"{detail[:MAX_DETAIL]}…" if len(detail) > MAX_DETAIL else detail
    return Note(event.at, topic, event.kind, event.seat, event.item, text, detail)
