"""Every reply. `teamctl --json` prints these as they are. Times are seconds since 1970."""

from typing import Any

from msgspec import Struct, field


class Said(Struct, omit_defaults=True):
    message: str
    round: str | None = None


class Added(Struct):
    id: str


class Comment(Struct):
    at: float
    kind: str
    text: str


class Item(Struct):
    id: str
    title: str
    body: str
    state: str
    holder: str | None
    priority: int
    role: str
    after: list[str]
    branch: str | None
    attempts: int
    waits_for: str | None
    comments: list[Comment] = []


class Event(Struct):
    id: int
    at: float
    kind: str
    item: str | None
    seat: str | None
    data: dict[str, Any]


class Events(Struct):
    events: list[Event]
    cursor: int
    more: bool


class Gate(Struct):
    id: str
    class_: str = field(name="class")
    question: str
    evidence: str


class Step(Struct):
    name: str
    outcome: str
    seconds: float
    reason: str


class Round(Struct):
    id: str
    state: str
    integration_branch: str
    steps: list[Step]
    record: dict[str, Any]
    progress: str
    """`moving` by itself, `waiting` for a person, `stopped` at a failure, `idle`, or `ended`."""
    summary: str
    next_command: str
    gates: list[Gate]
    cursor: int
    warnings: list[str] = []


class Seat(Struct):
    name: str
    role: str
    harness: str
    lab: str
    state: str
    source: str
    detail: str
    age: float | None
    """Seconds since that source last spoke."""
    host: str
    item: str | None
    turn: str | None


class SeatDetail(Seat):
    worktree: str
    hook: list[str]
    log: str | None


class Entry(Struct):
    """How to run a command as a seat: `runner`, a descriptor for its exit code, then the command."""

    worktree: str
    runner: list[str]
    path_prefix: str
    program: list[str]
    """The seat's own CLI, where that was asked for."""
    environment: dict[str, str]


class Daemon(Struct):
    pid: int
    home: str


class RoundBrief(Struct):
    id: str
    state: str
    summary: str


class Status(Struct):
    daemon: Daemon
    project: str | None = None
    team_file: str = "missing"
    """`agreed`, `pending` or `missing`."""
    halted: bool = False
    round: RoundBrief | None = None
    seats: list[Seat] = []
    items: dict[str, int] = {}
    gates: list[Gate] = []
    unread: int = 0


class Offer(Struct):
    """A seat's task. `turn` is null where it has none; `item` is null for a review or the docs too."""

    item: str | None = None
    turn: str | None = None
    title: str | None = None
    prompt: str = ""

    def text(self) -> str:
        return self.prompt.rstrip() or "Nothing for now."


class Accepted(Struct):
    item: str | None
    branch: str | None


class Finished(Struct):
    item: str | None
    commit: str | None
    message: str
    next: Offer

    def text(self) -> str:
        return f"{self.message}\n\n{self.next.text()}"


class Message(Struct):
    id: str
    at: float
    sender: str
    recipient: str
    text: str
    thread: str
    receipt: str
    """`waiting`, `unconfirmed`, `delivered`, `read` or `acknowledged`."""
    open: bool
    outcome: str | None


class Spend(Struct):
    input_tokens: int
    output_tokens: int
    cost: float | None
    """US dollars, for the turns whose CLI reported any."""


class Usage(Struct):
    seats: dict[str, Spend]
    items: dict[str, Spend]


class Screen(Struct):
    text: str
    attach: list[str] | None
    """The command that attaches a terminal to it."""


class Report(Struct):
    round: str | None
    text: str
    """In the format that was asked for."""
    data: dict[str, Any] = {}


class Checked(Struct):
    commands: list[str]
    reused: bool


class Diff(Struct):
    spans: list[tuple[str, str]]
    """Pairs of commits. `git diff` of each pair, in order, is the item's change."""


class Cleaned(Struct):
    branches: list[str]
    worktrees: list[str]
    kept: list[str]
    """The refs and folders that now hold what the trunk lacks."""
    left: dict[str, str] = {}
    """The branches and worktrees that would have gone, each with why it stays."""
