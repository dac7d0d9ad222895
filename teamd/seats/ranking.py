"""What a seat is doing, from sources that can disagree. These are pure functions.

A CLI's own signal comes first, but no CLI signals everything: an interrupt, an answered dialog or a failed
request can pass in silence. So a signal of work yields to a screen that has come to rest since.
"""

from typing import NamedTuple

STILL = 1.0
"""Seconds without change after which a screen is at rest. A spinner, known or not, moves faster."""

TURN_ENDS = ("idle", "error", "limit")
_SCREEN_KNOWS_BEST = ("setup", "dialog", "limit", "retrying")
_LABELS = {
    **dict.fromkeys(("working", "background"), "working"),
    **dict.fromkeys(("dialog", "setup", "retrying", "error", "limit"), "blocked"),
    "idle": "idle",
    "gone": "unreachable",
}


class Heard(NamedTuple):
    activity: str
    detail: str
    at: float


class Seen(NamedTuple):
    activity: str | None
    detail: str
    at: float
    changed_at: float
    """When the text last changed."""
    since: float
    """When it first read as this activity."""


class Verdict(NamedTuple):
    activity: str = ""
    source: str = ""
    detail: str = ""


def weigh(heard: Heard | None, seen: Seen | None, before: str, seat_idle: float) -> Verdict:
    """`before` is the last verdict's activity."""
    signal = Verdict(heard.activity, "signal", heard.detail) if heard else Verdict()
    if seen is None or seen.activity is None:
        return signal
    screen = Verdict(seen.activity, "screen", seen.detail)
    if heard is None:
        if seen.activity not in ("idle", "error"):
            return screen
        if before not in ("idle", "error") and seen.at - seen.since < STILL:
            return Verdict("working", "screen") if before == "working" else Verdict()
        # An error that was there when the conversation was resumed is an old one.
        return screen if before in ("working", "retrying", "error") else Verdict("idle", "screen")
    if seen.activity == heard.activity:
        return signal if seen.at - heard.at < seat_idle or heard.activity != "working" else screen
    if seen.activity in _SCREEN_KNOWS_BEST:
        return screen
    if seen.activity == "working":
        return screen if seen.at - heard.at >= STILL and heard.activity != "background" else signal
    rest = seen.at - max(seen.changed_at, heard.at)
    needed = seat_idle if heard.activity == "background" else STILL
    return screen if heard.activity not in TURN_ENDS and rest >= needed else signal


class State(NamedTuple):
    label: str
    source: str
    detail: str = ""
    at: float | None = None


def label(verdict: Verdict, spoke_at: float, trace_at: float, busy: bool, recent: float) -> State | None:
    """None for a seat with nothing running, of which there is nothing to know. `recent` is a time."""
    stale = verdict.activity == "working" and verdict.source == "signal" and spoke_at < recent
    if verdict.activity and not stale:
        return State(_LABELS[verdict.activity], verdict.source, verdict.detail, spoke_at)
    if not busy:
        return None
    if trace_at >= recent:
        return State("working", "trace", "", trace_at)
    return State("unknown", "none", "", max(spoke_at, trace_at) or None)
