"""The record of a round. Its life is `flow/library/round.yaml`, and its effects are in `teamd.round`."""

from dataclasses import dataclass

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

    def branch_for(self, name: str) -> str:
        return f"teamd/r{self.number}/{name}"


def find(project: Project, number: int | None = None) -> Round | None:
    """The round of that number, or the latest."""
    row = project.store.row(
        """SELECT number, run, trunk, state, until, remote, forge, parent, red
           FROM rounds JOIN runs ON runs.id = run
           WHERE rounds.project = ?1 AND (?2 IS NULL OR number = ?2) ORDER BY number DESC LIMIT 1""",
        *(project.id, number),
    )
    return Round(project, *row) if row else None


def get(project: Project, number: int | None = None) -> Round:
    if found := find(project, number):
        return found
    if find(project):
        raise Refusal("unknown-round", "There is no such round.", "See the latest: teamctl round show")
    raise Refusal("no-round", "No round has been started.", "Run: teamctl round start")


def current(project: Project) -> Round | None:
    latest = find(project)
    return latest if latest and latest.state not in ENDED else None


def end_quiet(project: Project) -> None:
    """Work was done, however briefly, so the next silence is a new one."""
    latest = get(project).number
    project.store.run(
        "UPDATE rounds SET quiet_for = 0, told = '' WHERE project = ? AND number = ?", project.id, latest
    )
