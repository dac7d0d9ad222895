"""Tasks: one seat's attempt at one piece of work.

A task is `queued` for its seat's next boundary, `offered`, `active` or `ended`. The schema lets a seat
have one offered or active task, and an item one that has not ended. Every attempt is a new task, so a
late word from an earlier one cannot touch a later one.
"""

from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Any

from teamd.config.projects import Project
from teamd.config.team import Seat
from teamd.flow import engine, intents, registry, runs
from teamd.flow.runs import Run
from teamd.store import timers
from teamd.work import messages, roster

STOP_GRACE = 10.0
"""Seconds for a turn to end once its task is taken away. After any other end it has `unknown-threshold`."""


@dataclass(frozen=True)
class Task:
    project: Project
    id: int
    seat: str
    lab: str
    model: str | None
    """The seat's model when it got the task. A swap waits for the next one."""
    kind: str
    """`build`, `fix`, `test`, `review`, `docs` or `message`."""
    state: str
    run: int | None
    entry: int | None
    item: int | None
    branch: str | None
    start: str | None
    """The commit that it starts at, where that is known in advance."""
    checkout: int | None
    """The effect that is preparing its worktree."""
    due: bool
    """It needs a turn."""
    reminders: int
    denials: int
    notice: str
    """Why it is getting another turn."""
    outcome: str
    note: str

    def load_run(self) -> Run:
        assert self.run is not None
        return runs.load(self.project, self.run)

    def update(self, **columns: object) -> None:
        self.project.store.update("tasks", columns, id=self.id)
        self.project.stir()

    def emit(self, kind: str, **data: Any) -> None:
        self.project.emit(kind, item=self.item, seat=self.seat, task=self.id, turn=self.kind, **data)


_COLUMNS = ", ".join(field.name for field in fields(Task)[1:])


def select(project: Project, where: str, *values: object) -> list[Task]:
    return [
        Task(project, *row)
        for row in project.store.rows(f"SELECT {_COLUMNS} FROM tasks WHERE {where}", *values)
    ]


def _of_seat(project: Project, seat: str, where: str) -> Task | None:
    return next(
        iter(select(project, f"project = ? AND seat = ? AND {where} LIMIT 1", project.id, seat)), None
    )


def get(project: Project, id: int) -> Task:
    return select(project, "id = ?", id)[0]


def current(project: Project, seat: str) -> Task | None:
    return _of_seat(project, seat, "state IN ('offered', 'active')")


def queued(project: Project, seat: str) -> Task | None:
    return _of_seat(project, seat, "state = 'queued' ORDER BY id")


def last_ended(project: Project, seat: str) -> Task | None:
    return _of_seat(project, seat, "state = 'ended' ORDER BY id DESC")


def unended(project: Project) -> list[Task]:
    live = "SELECT id FROM tasks INDEXED BY one_task_an_item WHERE project = ? AND state != 'ended'"
    return select(project, f"id IN ({live})", project.id)


def seats_at_work(project: Project) -> list[str]:
    """Those with a task that has not ended."""
    query = "SELECT seat FROM tasks INDEXED BY one_task_an_item WHERE project = ? AND state != 'ended'"
    return project.store.column(query, project.id)


def of_run(run: Run) -> list[Task]:
    return select(run.project, "run = ? ORDER BY id", run.id)


def dissent(run: Run) -> list[str]:
    """Each verdict short of acceptance. A later acceptance does not erase one."""
    found = [task for task in of_run(run) if task.outcome in ("amend", "counter", "block")]
    return [f"{task.seat} said {task.outcome}: {task.note or 'no reason given'}" for task in found]


def create(
    project: Project, seat: Seat, kind: str, state: str, run: Run | None = None, **columns: object
) -> Task:
    columns |= {
        "project": project.id,
        "seat": seat.name,
        "lab": seat.lab,
        "model": seat.model,
        "kind": kind,
        "state": state,
    }
    if run:
        columns |= {
            "run": run.id,
            "entry": run.entry,
            "item": run.subject if run.graph.name == "item" else None,
        }
    marks = ", ".join("?" * len(columns))
    project.stir()
    return get(
        project,
        project.store.run(f"INSERT INTO tasks ({', '.join(columns)}) VALUES ({marks})", *columns.values()),
    )


def activate(task: Task, **columns: object) -> None:
    """Make it the seat's work, and have its worktree brought to it."""
    task.update(
        state="active", checkout=intents.intend(task.project, "task.checkout", task=task.id), **columns
    )


def end(task: Task, outcome: str, note: str = "") -> None:
    task.update(state="ended", outcome=outcome, note=note)
    project = task.project
    messages.file_away(project, task.seat, task.id)
    if task.state != "queued" and (turn := roster.presence(project, task.seat).turn):
        taken_away = task.state == "active" and outcome in ("dropped", "unseated")
        grace = STOP_GRACE if taken_away else project.team.settings["unknown_threshold"]
        timers.arm(project.store, project.id, grace, "stop-turn", task.id, turn)


def lose(task: Task, reason: str, event: str = "lost") -> None:
    """The seat will not finish it. Its graph decides what follows."""
    end(task, event, reason)
    task.emit("task.lost", reason=reason)
    if task.run is not None:
        engine.attempt(task.load_run(), event, reason=reason, evidence="")


def withdraw(project: Project, seat: str, reason: str, states: Collection[str]) -> None:
    """Take back a seat's tasks in these states, at no cost to their items' attempts."""
    for task in unended(project):
        if task.seat == seat and get(project, task.id).state in states:
            lose(task, reason, "unseated")


@registry.instant("task.drop")
def _drop(run: Run, outcome: str = "dropped") -> None:
    for task in select(run.project, "run = ? AND state != 'ended'", run.id):
        end(task, outcome)
        task.emit(f"task.{outcome}")
