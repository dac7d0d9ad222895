"""The stored intent of a slow effect. `reconciler.py` carries it out."""

from typing import Any, NamedTuple

from teamd.config.projects import Project
from teamd.store.events import to_json


class Standing(NamedTuple):
    state: str
    """`pending`, `done`, `failed`, or `withdrawn` once its run has moved on."""
    reason: str


def intend(project: Project, name: str, run: int | None = None, /, **args: Any) -> int:
    project.store.effects_changed.ring()
    return project.store.run(
        "INSERT INTO effects (project, run, name, args) VALUES (?, ?, ?, ?)",
        project.id,
        run,
        name,
        to_json(args),
    )


def withdraw(project: Project, run: int) -> None:
    if pending(project, run) is not None:
        project.store.run("UPDATE effects SET state = 'withdrawn' WHERE run = ? AND state = 'pending'", run)
        project.store.effects_changed.ring()


def pending(project: Project, run: int) -> int | None:
    id: int | None = project.store.value("SELECT id FROM effects WHERE run = ? AND state = 'pending'", run)
    return id


def under_way(project: Project, name: str) -> bool:
    query = """SELECT 1 FROM effects INDEXED BY effects_pending
               WHERE state = 'pending' AND project = ? AND name = ?"""
    return bool(project.store.value(query, project.id, name))


def standing(project: Project, id: int) -> Standing:
    return Standing(*project.store.row("SELECT state, reason FROM effects WHERE id = ?", id))
