"""What is stored of each seat, beside what the team file says of it."""

import secrets
from typing import NamedTuple

from teamd.config.projects import Project
from teamd.config.team import Seat
from teamd.config.yaml_source import nearest
from teamproto.errors import Refusal


class Presence(NamedTuple):
    token: str
    turn: str | None
    """The job that runs its turn now."""
    last_turn: str | None
    fault: str
    """Why its last turn failed."""
    signal: str
    signal_detail: str
    signal_at: float
    trace_at: float


def seat(project: Project, name: str) -> Seat:
    seats = project.team.seats
    if name not in seats:
        raise Refusal("unknown-seat", f"The agreed team has no seat {name!r}.", nearest(name, seats))
    return seats[name]


def presence(project: Project, name: str) -> Presence:
    query = f"SELECT {', '.join(Presence._fields)} FROM seats WHERE project = ? AND name = ?"
    return Presence(*project.store.row(query, project.id, name))


def in_turn(project: Project) -> set[str]:
    query = "SELECT name FROM seats INDEXED BY seats_in_turn WHERE project = ? AND turn IS NOT NULL"
    return set(project.store.column(query, project.id))


def enrol(project: Project, name: str) -> None:
    """A seat's row outlives its place in the team, so that its token never passes for an operator."""
    project.store.run(
        "INSERT OR IGNORE INTO seats (project, name, token) VALUES (?, ?, ?)",
        *(project.id, name, secrets.token_hex(16)),
    )


def update(project: Project, name: str, **columns: object) -> None:
    assignments = ", ".join(f"{column} = ?" for column in columns)
    project.store.run(
        f"UPDATE seats SET {assignments} WHERE project = ? AND name = ?", *columns.values(), project.id, name
    )
