"""The settings: one table gives each its default, its reader and its meaning."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from teamd.config.yaml_source import Value, read_yaml
from teamproto.durations import parse_duration

STEPS = ("freeze", "review", "suite", "docs", "push", "pr", "ci", "merge", "install", "report")

Settings = dict[str, Any]
"""Values by name, with `_` for `-`, as guards read them. Lengths of time are seconds."""
Reader = Callable[[Value], Any]

_OFF = ("off", "no", "false", "none")
_ON = ("on", "yes", "true")


def _pause(value: Value) -> float:
    return value.parsed(parse_duration)


def _time(value: Value) -> float:
    return _pause(value) or value.fail("must be longer than zero.")


def _count(least: int) -> Reader:
    def read(value: Value) -> int:
        if not re.fullmatch(r"[0-9]{1,6}", value.text()) or int(value.text()) < least:
            value.fail(f"{value.text()!r} is not a whole number from {least} to 999999.")
        return int(value.text())

    return read


def _switch(value: Value) -> bool:
    return value.choice(_ON + _OFF) in _ON


def _or_off(read: Reader) -> Reader:
    return lambda value: None if value.text().lower() in _OFF else read(value)


def _time_of_day(value: Value) -> str:
    if not re.fullmatch(r"([01]?[0-9]|2[0-3]):[0-5][0-9]", value.text()):
        value.fail(f"{value.text()!r} is not a time of day such as 18:00.")
    return value.text()


def read_paths(value: Value) -> list[str]:
    paths = []
    for each in value.each():
        path = each.text().replace("\\", "/")
        if path.startswith(("/", "~")) or ".." in path.split("/"):
            each.fail(f"{each.text()!r} is outside the repository; write it from the repository's top.")
        paths.append(path.removeprefix("./") or ".")
    return paths


def _docs_paths(value: Value) -> list[str]:
    paths = read_paths(value)
    if len(paths) == 1 and ", " in paths[0]:
        value.fail(f"write several paths as a list: [{paths[0]}].")
    return [] if paths == ["none"] else paths


def _only(built: str, *others: str) -> Reader:
    def read(value: Value) -> str:
        if value.choice((built, *others)) != built:
            value.fail(f"this version supports only {built!r}.")
        return built

    return read


def _sequence(value: Value) -> list[str]:
    if tuple(step.choice(STEPS) for step in value.each()) != STEPS:
        value.fail(f"this version supports only these steps, in this order: {', '.join(STEPS)}.")
    return list(STEPS)


class Setting(NamedTuple):
    default: str
    read: Reader
    meaning: str = ""
    """Empty for a name that is reserved: its value is checked, and nothing acts on it."""


SETTINGS = {
    "ack-timeout": Setting(
        "2m", _time, "How long an offer waits before it is resent, and again before it goes elsewhere."
    ),
    "max-attempts": Setting(
        "3", _count(1), "Failures before an item is parked, and restarts before the close stops."
    ),
    "review-labs": Setting(
        "1", _count(0), "Labs other than the author's that review each commit. At 0, another seat does."
    ),
    "docs-paths": Setting("none", _docs_paths, "What the docs step may change. With none, it is left out."),
    "check-timeout": Setting("30m", _time, "The limit for one check, set-up or install command."),
    "wip-limit": Setting("none", _or_off(_count(1)), "How many items may be in flight at once."),
    "max-working": Setting("none", _or_off(_count(1)), "How many seats may be in a turn at once."),
    "ask-timeout": Setting("10m", _time, "How long a seat's dialog waits for a person before it is denied."),
    "seat-idle": Setting("2m", _time, "How long a seat's last signal, command or output counts as work."),
    "unknown-threshold": Setting("5m", _time, "How long a seat may be unknown before the lead is told."),
    "idle-to-lead": Setting("5m", _time, "How long no seat may be working before the lead is told."),
    "idle-to-owner": Setting("15m", _time, "The same, for the owner."),
    "development-mode": Setting(
        "local-fast", _only("local-fast", "pr-per-change"), "Branches are merged locally. The only value."
    ),
    "integrate": Setting("on-done", _only("on-done", "on-commit"), "Merge on `done`. The only value."),
    "round-close-sequence": Setting(f"[{', '.join(STEPS)}]", _sequence, "The close's steps. The only value."),
    "batch-interval": Setting("0s", _pause),
    "light-check-depth": Setting("2", _count(0)),
    "light-check-budget": Setting("60s", _time),
    "push-gate-budget": Setting("60s", _time),
    "hourly-suite": Setting("1h", _or_off(_time)),
    "red-stops-merges": Setting("on", _switch),
    "forward-only-install": Setting("on", _switch),
    "heavy-slots": Setting("1", _count(1)),
    "borrow-seat": Setting("off", _switch),
    "daily-report": Setting("18:00", _or_off(_time_of_day)),
}


def read_settings(given: dict[str, Value]) -> Settings:
    defaults = "\n".join(f"{name}: {setting.default}" for name, setting in SETTINGS.items())
    values = read_yaml(defaults.encode(), "the defaults", "internal").fields(SETTINGS) | given
    return {name.replace("-", "_"): SETTINGS[name].read(value) for name, value in values.items()}
