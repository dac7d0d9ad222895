"""What a graph is, and reading one from YAML.

A graph has typed variables and states. A state may list effects to `enter` and `leave` with, and has
exits. An exit is tried on an event (`on`), on a timer (`after`, in seconds), or, with neither, whenever
the run is advanced. The first exit whose role (`by`) and guard (`when`) both hold is taken: it assigns
(`set`), runs its effects (`do`) and moves (`to`). An exit with no `to` stays in the state. Exits at the
top of the file apply to each state in their `from`.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from teamd.config.yaml_source import Value, nearest, read_yaml

LIBRARY = Path(__file__).parent / "library"
EMPTY: dict[str, Any] = {"string": "", "int": 0, "number": 0.0, "bool": False, "list": []}
"""The types of variables, and the value that each starts with."""
ROLES = ("daemon", "owner", "operator", "lead", "seat")


@dataclass(frozen=True)
class Use:
    """An effect, with its arguments."""

    effect: str
    args: dict[str, str]


@dataclass(frozen=True)
class Exit:
    on: tuple[str | None, ...]
    """The events that open it. None stands for being advanced."""
    after: str | None
    when: str | None
    by: frozenset[str]
    set: dict[str, str]
    do: tuple[Use, ...]
    to: str | None


@dataclass(frozen=True)
class State:
    enter: tuple[Use, ...]
    leave: tuple[Use, ...]
    exits: tuple[Exit, ...]


@dataclass(frozen=True)
class Graph:
    name: str
    start: str
    vars: dict[str, Any]
    states: dict[str, State]


@cache
def load_graph(name: str) -> Graph:
    return parse_graph((LIBRARY / f"{name}.yaml").read_bytes(), f"{name}.yaml")


def parse_graph(source: bytes, file_name: str) -> Graph:
    top = read_yaml(source, file_name, "bad-workflow").fields(
        ("workflow", "vars", "start", "states", "exits"), required=("workflow", "start", "states")
    )
    declared = top["vars"].named() if "vars" in top else {}
    variables = {name: EMPTY[value.choice(EMPTY)] for name, value in declared.items()}
    states = {
        name: value.fields(("enter", "leave", "exits")) for name, value in top["states"].named().items()
    }

    def read_exit(value: Value, *more_keys: str) -> Exit:
        fields = value.fields(
            ("on", "after", "when", "by", "set", "do", "to", *more_keys), required=more_keys
        )
        after, when = (fields[key].text() if key in fields else None for key in ("after", "when"))
        events = tuple(event.text() for event in _each(fields, "on"))
        if events and after:
            value.fail("an exit waits for an event or a timer, not both.")
        if not (events or after or "to" in fields):
            value.fail("an exit that waits for nothing needs 'to'.")
        assigned = fields["set"].named() if "set" in fields else {}
        for name, expression in assigned.items():
            if name not in variables:
                expression.fail(f"unknown variable. {nearest(name, variables)}")
        return Exit(
            on=(f"after {after}",) if after else events or (None,),
            after=after,
            when=when,
            by=frozenset([role.choice(ROLES) for role in _each(fields, "by")] or ["daemon"]),
            set={name: expression.text() for name, expression in assigned.items()},
            do=_uses(fields, "do"),
            to=fields["to"].choice(states) if "to" in fields else None,
        )

    exits = {name: [read_exit(value) for value in _each(fields, "exits")] for name, fields in states.items()}
    for value in _each(top, "exits"):
        shared = read_exit(value, "from")
        for source_state in value.named()["from"].each():
            exits[source_state.choice(states)].append(shared)
    return Graph(
        top["workflow"].text(),
        top["start"].choice(states),
        variables,
        {
            name: State(_uses(fields, "enter"), _uses(fields, "leave"), tuple(exits[name]))
            for name, fields in states.items()
        },
    )


def _each(fields: dict[str, Value], key: str) -> list[Value]:
    return fields[key].each() if key in fields else []


def _uses(fields: dict[str, Value], key: str) -> tuple[Use, ...]:
    uses = []
    for value in _each(fields, key):
        args = {name: arg.text() for name, arg in value.named().items()} if value.is_mapping else {}
        if value.is_mapping and "effect" not in args:
            value.fail("'effect' is missing.")
        uses.append(Use(args.pop("effect", "") or value.text(), args))
    return tuple(uses)
