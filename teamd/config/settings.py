"""The settings: one table gives each its default, its reader and its meaning."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from teamd.config.yaml_source import Value, normal, read_yaml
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


def read_switch(value: Value) -> bool:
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


def _one_of(*choices: str) -> Reader:
    return lambda value: value.choice(choices)


def _sequence(value: Value) -> list[dict[str, str]]:
    """Each step's `name`, and for an added one, what to `run`."""
    steps = []
    for each in value.each():
        if not each.is_mapping:
            steps.append({"name": each.choice(STEPS), "run": ""})
            continue
        fields = each.fields(("name", "run"), required=("name", "run"))
        name = normal(fields["name"].text())
        if not re.fullmatch(r"[a-z0-9-]{1,30}", name) or name in (*STEPS, *(step["name"] for step in steps)):
            fields["name"].fail("an added step needs a short name of its own.")
        steps.append({"name": name, "run": fields["run"].text()})
    if (
        tuple(step["name"] for step in steps if not step["run"]) != STEPS
        or steps[0]["run"]
        or steps[-1]["run"]
    ):
        value.fail(f"steps may be added between these, and none removed or reordered: {', '.join(STEPS)}.")
    return steps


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
        "local-fast",
        _one_of("local-fast", "pr-per-change"),
        "Or `pr-per-change`: each item is reviewed and merged on its own.",
    ),
    "integrate": Setting(
        "on-done", _one_of("on-done", "on-commit"), "Or `on-commit`: merge each commit as it is made."
    ),
    "batch-interval": Setting("0s", _pause, "How long the train waits to fill a batch."),
    "light-check-depth": Setting("2", _count(0), "How many imports away `light: auto` looks for tests."),
    "light-check-budget": Setting("60s", _time, "The time that a light check is reported against."),
    "push-gate-budget": Setting("60s", _time, "The time that the suite and the push are reported against."),
    "hourly-suite": Setting("1h", _or_off(_time), "How often the full suite runs on the integration tip."),
    "red-stops-merges": Setting("on", read_switch, "Whether a red hourly suite stops the train."),
    "heavy-slots": Setting("1", _count(1), "How many full suites may run at once on this machine."),
    "round-close-sequence": Setting(
        f"[{', '.join(STEPS)}]", _sequence, "Add a step as `{name: NAME, run: COMMAND}`."
    ),
    "merge": Setting(
        "merge-commit",
        _one_of("merge-commit", "squash", "rebase", "external"),
        "Or `squash`, `rebase`, or `external`: someone merges it on the forge.",
    ),
    "forge-poll": Setting("15s", _time, "How often a forge is asked about CI and a pull request."),
    "ci-timeout": Setting("2h", _time, "How long the close waits for CI."),
    "forward-only-install": Setting(
        "on", read_switch, "Refuse to install an older version, but for a rollback."
    ),
    "daily-report": Setting("18:00", _or_off(_time_of_day), "When the day's report is sent."),
    "borrow-seat": Setting("off", read_switch),
}


def read_settings(given: dict[str, Value]) -> Settings:
    defaults = "\n".join(f"{name}: {setting.default}" for name, setting in SETTINGS.items())
    values = read_yaml(defaults.encode(), "the defaults", "internal").fields(SETTINGS) | given
    return {name.replace("-", "_"): SETTINGS[name].read(value) for name, value in values.items()}
