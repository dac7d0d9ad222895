"""The record of a round. Its life is `flow/library/round.yaml`, and its effects are in `teamd.round`."""

from dataclasses import dataclass
from typing import NamedTuple

from teamd.config.projects import Project
from teamd.flow import runs
from teamd.flow.runs import Run
from teamproto.errors import Refusal

ENDED = ("closed", "aborted")
UNFROZEN = ("starting", "open", "mending", "stopped")
"""From these states, nothing is merged without another freeze."""


@dataclass(frozen=True)
class Round:
    project: Project
    number: int
    run_id: int
    trunk: str
    state: str
    until: float | None = None
    """After this time, it starts no new item."""
    remote: str = ""
    forge: str = ""
    """`github` or `gitea`, where there are pull requests."""
    parent: int | None = None
    """Under pr-per-change, each item ships through a round of its own, a *change*, whose parent this is."""
    red: str = ""
    """Why the hourly suite has stopped its merges."""
    hourly_tip: str = ""
    first_event: int = 0

    @property
    def name(self) -> str:
        return f"{'change' if self.parent else 'round'} {self.number}"

    @property
    def trunk_name(self) -> str:
        return f"{self.remote}/{self.trunk}" if self.remote else self.trunk

    def update(self, **columns: object) -> None:
        self.project.store.update("rounds", columns, project=self.project.id, number=self.number)

    @property
    def trunk_ref(self) -> str:
        """The trunk that it merges into: the remote's, as last fetched, where there is one."""
        return f"refs/remotes/{self.remote}/{self.trunk}" if self.remote else f"refs/heads/{self.trunk}"

    @property
    def run(self) -> Run:
        return runs.load(self.project, self.run_id)

    @property
    def branch(self) -> str:
        """The integration branch."""
        return self.branch_for("integration")

    @property
    def starts_items(self) -> bool:
        return self.state == "open" and (self.until is None or self.project.store.clock.now() < self.until)

    @property
    def is_frozen(self) -> bool:
        return self.state not in (*UNFROZEN, *ENDED)

    def branch_for(self, name: str) -> str:
        return f"teamd/r{self.number}/{name}"


_COLUMNS = "number, run, trunk, state, until, remote, forge, parent, red, hourly_tip, first_event"


def _select(project: Project, where: str, *values: object, index: str = "") -> list[Round]:
    source = f"rounds INDEXED BY {index}" if index else "rounds"
    query = f"SELECT {_COLUMNS} FROM {source} JOIN runs ON runs.id = run WHERE rounds.project = ? AND {where}"
    return [Round(project, *row) for row in project.store.rows(query, project.id, *values)]


def live(project: Project) -> list[Round]:
    """Those that have not ended, changes included. An earlier round may still be waiting on a forge."""
    return sorted(_select(project, "NOT ended", index="rounds_live"), key=lambda round: round.number)


def children(round: Round) -> list[Round]:
    return _select(round.project, "parent = ? ORDER BY number", round.number, index="rounds_by_parent")


def current(project: Project) -> Round | None:
    return next((round for round in reversed(live(project)) if round.parent is None), None)


def find(project: Project, number: int | None = None) -> Round | None:
    """The round of that number; or the open one, or else the last."""
    if number is not None:
        return next(iter(_select(project, "number = ?", number)), None)
    return current(project) or next(
        iter(_select(project, "parent IS NULL ORDER BY number DESC LIMIT 1")), None
    )


def last_merged(project: Project, variable: str) -> str:
    """Its value in the latest merged round that has one."""
    where = (
        "json_extract(vars, '$.merged') != '' AND json_extract(vars, ?) != '' ORDER BY number DESC LIMIT 1"
    )
    return next((str(round.run[variable]) for round in _select(project, where, f"$.{variable}")), "")


def get(project: Project, number: int | None = None) -> Round:
    if found := find(project, number):
        return found
    if find(project):
        raise Refusal("unknown-round", "There is no such round.", "See the latest: teamctl round show")
    raise Refusal("no-round", "No round has been started.", "Run: teamctl round start")


def of(run: Run) -> Round:
    """The round that this is the run of, or that this item's run was last started in."""
    query = "SELECT round FROM items WHERE project = ? AND number = ?"
    is_round = run.graph.name == "round"
    return get(
        run.project, run.subject if is_round else run.project.store.value(query, run.project.id, run.subject)
    )


class Intake(NamedTuple):
    """Which items the live rounds take now."""

    project: Project
    starting: Round | None
    """The round that new items join."""
    mending: list[int]
    """The rounds that take their own fix items."""
    apart: list[int]
    """The rounds whose work is in neither the trunk nor the starting round."""


def intake(project: Project, rounds: list[Round] | None = None) -> Intake:
    rounds = live(project) if rounds is None else rounds
    starting = next(
        (round for round in reversed(rounds) if round.parent is None and round.starts_items), None
    )
    mending = [round.number for round in rounds if round.state in ("open", "mending")]
    apart = [
        round.number for round in rounds if starting and starting.number not in (round.number, round.parent)
    ]
    return Intake(project, starting, mending, apart)


def end_quiet(project: Project) -> None:
    """Work was done, however briefly, so the next silence is a new one."""
    get(project).update(quiet_for=0, told="")
