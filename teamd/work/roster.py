"""What is stored of each seat, beside what the team file says of it."""

import secrets
from dataclasses import dataclass, fields

from teamd.config.projects import Project
from teamd.config.team import Seat
from teamd.config.yaml_source import nearest
from teamproto.errors import Refusal


@dataclass
class Presence:
    project: Project
    id: int
    name: str
    token: str

    turn: str | None
    """The name of the turn under way."""
    task: int | None
    """The task that the turn began with."""
    phase: str
    """How far its prompt has got: empty, `sent`, or `running` once the program shows that it has it."""
    typed: str
    """The line that stood for that prompt, if one was typed."""
    job: str | None
    """Its latest process, which may have ended."""
    session: str | None
    """The job of its interactive program, while that runs."""
    topic: str
    """Which conversation its program is in. Empty once the program is being stopped."""
    model: str | None
    transcript: str

    signal: str
    signal_detail: str
    signal_at: float
    trace_at: float
    activity: str
    """What its signals and its screen come to; `gone` if its program died; empty if they say nothing."""
    source: str
    detail: str
    since: float

    fault: str
    """Why its last turn failed."""
    failures: int
    resting: bool
    """It is backing off before its next turn."""
    held: str
    """Who holds it."""
    person: bool
    limits: int
    """Usage limits that it has hit since its last good turn."""
    leaving: bool
    """Its round ended during its turn, so its program stops after it."""
    limited_until: float
    down: str
    """Why it cannot work until someone mends it, with the command that does."""
    fell_back: bool
    """Its program would not start in tmux, so it runs headless."""
    unknown_for: float
    drained: bool

    def update(self, **columns: object) -> None:
        self.project.store.update("seats", columns, id=self.id)
        vars(self).update(columns)

    def emit(self, kind: str, **data: object) -> None:
        self.project.emit(kind, None, self.name, **data)

    @property
    def conversation(self) -> str | None:
        return self.conversation_on(self.topic)

    def conversation_on(self, topic: str) -> str | None:
        query = "SELECT id FROM conversations WHERE seat = ? AND topic = ?"
        found: str | None = self.project.store.value(query, self.id, topic)
        return found

    def remember(self, conversation: str | None) -> None:
        insert = "INSERT OR REPLACE INTO conversations VALUES (?, ?, ?)"
        self.project.store.run(insert, self.id, self.topic, conversation)


_COLUMNS = ", ".join(field.name for field in fields(Presence)[1:])
_PAUSED = "held != '' OR down != '' OR limited_until OR person OR activity = 'setup'"
_OCCUPIED = "turn IS NOT NULL OR resting OR (session IS NOT NULL AND activity NOT IN ('', 'idle', 'error'))"


def seat(project: Project, name: str) -> Seat:
    seats = project.team.seats
    if name not in seats:
        raise Refusal("unknown-seat", f"The agreed team has no seat {name!r}.", nearest(name, seats))
    return seats[name]


def presence(project: Project, name: str) -> Presence:
    query = f"SELECT {_COLUMNS} FROM seats WHERE project = ? AND name = ?"
    return Presence(project, *project.store.row(query, project.id, name))


def _where(project: Project, condition: str) -> set[str]:
    return set(
        project.store.column(f"SELECT name FROM seats WHERE project = ? AND ({condition})", project.id)
    )


def in_turn(project: Project) -> set[str]:
    return _where(project, "turn IS NOT NULL")


def in_session(project: Project) -> set[str]:
    return _where(project, "session IS NOT NULL")


def paused(project: Project) -> set[str]:
    """The seats that are given nothing for now."""
    return _where(project, _PAUSED)


def not_free(project: Project) -> set[str]:
    return _where(project, f"{_PAUSED} OR {_OCCUPIED}")


def out_of_action(project: Project) -> set[str]:
    """The paused seats that only a person can bring back."""
    return _where(project, "held != '' OR down != '' OR activity = 'setup'")


def enrol(project: Project, name: str) -> None:
    """A seat's row outlives its place in the team, so that its token never passes for an operator."""
    project.store.run(
        "INSERT OR IGNORE INTO seats (project, name, token) VALUES (?, ?, ?)",
        *(project.id, name, secrets.token_hex(16)),
    )
