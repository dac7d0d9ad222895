"""Items: the built-in tracker's records. An item's life is `flow/library/item.yaml`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from teamd.config.projects import Project, parse_number
from teamd.config.team import ITEM_ROLES
from teamd.config.yaml_source import nearest
from teamd.flow import engine, runs
from teamd.flow.graph import load_graph
from teamd.flow.runs import Run
from teamd.store.events import to_json
from teamd.work import rounds
from teamd.work.rounds import Intake, Round
from teamproto.errors import Refusal

ENDED = ("closed", "cancelled")
IN_FLIGHT = ("in-progress", "offered", "assigned", "submitted", "returned", "testing")
HELD = ("assigned", "submitted", "stalled", "returned", "testing", "closed")
UNFINISHED = ("open", *IN_FLIGHT, "stalled", "parked")

_COLUMNS = "number, run, state, priority, role, mend, round, title, body"
_UNMET = """SELECT needed.number FROM dependencies d
            JOIN items needed ON needed.project = d.project AND needed.number = d.after
            WHERE d.project = items.project AND d.item = items.number
            AND (needed.state != 'closed' OR needed.round IN (SELECT value FROM json_each(?5)))"""


@dataclass(frozen=True)
class Item:
    project: Project
    number: int
    run_id: int
    state: str
    priority: int
    role: str
    mend: bool
    """The close waits for it, so it is offered even while the round is frozen."""
    round: int | None
    title: str
    body: str

    @cached_property
    def run(self) -> Run:
        return runs.load(self.project, self.run_id)

    @property
    def label(self) -> str:
        return f"{self.number} ({self.title})"

    def after(self) -> list["Item"]:
        needed = "number IN (SELECT after FROM dependencies WHERE project = ?1 AND item = ?2)"
        return _select(self.project, needed, self.number)


def _select(project: Project, where: str, *values: object, index: str = "") -> list[Item]:
    """`?1` is the project."""
    source = f"items INDEXED BY {index}" if index else "items"
    query = f"SELECT {_COLUMNS} FROM {source} WHERE project = ?1 AND {where} ORDER BY +number"
    return [Item(project, *row) for row in project.store.rows(query, project.id, *values)]


def get(project: Project, id: str | int) -> Item:
    for item in _select(project, "number = ?2", parse_number(str(id))):
        return item
    raise Refusal("unknown-item", f"There is no item {id!r}.", "See them all: teamctl item list")


def of(run: Run) -> Item:
    return get(run.project, run.subject)


def in_states(project: Project, *states: str) -> list[Item]:
    return _select(
        project, "state IN (SELECT value FROM json_each(?2))", to_json(states), index="items_by_state"
    )


def in_round(round: Round, with_changes: bool = False) -> list[Item]:
    numbers = [round.number, *(each.number for each in rounds.children(round) if with_changes)]
    return _select(
        round.project,
        "round IN (SELECT value FROM json_each(?2)) AND round IS NOT NULL",
        to_json(numbers),
        index="items_by_round",
    )


def dependents(item: Item) -> list[Item]:
    """Those that come after it, directly or not."""
    later = """WITH RECURSIVE later(number) AS (SELECT ?2 UNION SELECT item FROM dependencies JOIN later
               ON after = number WHERE project = ?1) SELECT number FROM later"""
    return _select(item.project, f"number != ?2 AND number IN ({later})", item.number)


def retry_stalled(project: Project) -> None:
    for item in in_states(project, "stalled"):
        engine.fire(item.run, "retry")


def count(project: Project, *states: str) -> int:
    query = "SELECT count(*) FROM items WHERE project = ? AND state IN (SELECT value FROM json_each(?))"
    return int(project.store.value(query, project.id, to_json(states)))


def exist(project: Project, *states: str) -> bool:
    query = "SELECT 1 FROM items WHERE project = ? AND state IN (SELECT value FROM json_each(?))"
    return bool(project.store.value(query, project.id, to_json(states)))


def ready(intake: Intake, role: str | None = None, number: int | None = None) -> Iterator[Item]:
    """The items that could start now, most urgent first."""
    project = intake.project
    if not (intake.starting or intake.mending):
        return
    for row in project.store.execute(
        f"""SELECT {_COLUMNS} FROM items WHERE project = ?1 AND state = 'open'
            AND {"number" if number else "role"} = ?2
            AND iif(mend, round IN (SELECT value FROM json_each(?4)), ?3 AND NOT EXISTS ({_UNMET}))
            ORDER BY priority, number""",
        (project.id, number or role, bool(intake.starting), to_json(intake.mending), to_json(intake.apart)),
    ):
        yield Item(project, *row)


def add(project: Project, title: str, body: str, priority: int, role: str, by: str, **vars: Any) -> int:
    title, role = _checked_title(title), _checked_role(role)
    number = project.next_number("items")
    run = runs.create(project, load_graph("item"), number, vars)
    project.store.run(
        "INSERT INTO items VALUES (?, ?, ?, ?, ?, ?, 0, NULL, ?, ?)",
        *(project.id, number, run.id, run.state, priority, role, title, body),
    )
    run.emit("item.added", title=title, by=by)
    engine.begin(run)
    return number


def add_mend(round: Round, title: str, body: str) -> int:
    """Add an urgent item for a failure that is no one builder's."""
    project = round.project
    staffed = {seat.role for seat in project.team.seats.values()}
    role = next((role for role in ITEM_ROLES if role in staffed), ITEM_ROLES[0])
    number = add(project, title, body, 0, role, engine.DAEMON.name, raised=True)
    update(project, number, mend=True, round=round.number)
    return number


def add_mend_once(round: Round, title: str, body: str) -> int | None:
    """None while an earlier one for the same failure stands, or after `max-attempts` of them."""
    earlier = [item for item in in_round(round) if item.mend and item.title == title]
    spent = len(earlier) >= round.project.team.settings["max_attempts"]
    return None if spent or any(item.state != "closed" for item in earlier) else add_mend(round, title, body)


def update(project: Project, number: int, **columns: Any) -> None:
    for name, check in (("title", _checked_title), ("role", _checked_role)):
        if name in columns:
            columns[name] = check(columns[name])
    project.store.update("items", columns, project=project.id, number=number)
    project.stir()


def numbers(project: Project, ids: list[str]) -> set[int]:
    return {get(project, id).number for id in ids}


def set_dependencies(project: Project, number: int, needed: set[int]) -> None:
    project.store.run("DELETE FROM dependencies WHERE project = ? AND item = ?", project.id, number)
    for after in needed:
        project.store.run("INSERT INTO dependencies VALUES (?, ?, ?)", project.id, number, after)
    project.stir()


def refuse_cycle(project: Project, number: int) -> None:
    reached_from: dict[int, int] = {}
    frontier = [number]
    while frontier and number not in reached_from:
        item = frontier.pop()
        query = "SELECT after FROM dependencies WHERE project = ? AND item = ?"
        for after in project.store.column(query, project.id, item):
            if after not in reached_from:
                reached_from[after] = item
                frontier.append(after)
    if number in reached_from:
        cycle = [number, reached_from[number]]
        while cycle[-1] != number:
            cycle.append(reached_from[cycle[-1]])
        raise Refusal(
            "dependency-cycle",
            f"These items would wait for each other: {' after '.join(map(str, reversed(cycle)))}.",
            "Leave out one of those dependencies.",
        )


def _checked_title(title: str) -> str:
    """A title is one line of a commit message."""
    if line := " ".join(title.replace("\0", " ").split()):
        return line
    raise Refusal("bad-request", "An item needs a title.", 'Give one: teamctl item add "Add CSV export"')


def _checked_role(role: str) -> str:
    if role.lower() in ITEM_ROLES:
        return role.lower()
    raise Refusal("unknown-role", f"{role!r} is not a role that takes items.", nearest(role, ITEM_ROLES))
