"""Every request. The `op` field, which names it on the wire, is the class's name in kebab case."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

MAX_TITLE = 1_000
MAX_TEXT = 1_000_000
MAX_ETA_MINUTES = 100_000

Name = Annotated[str, Meta(max_length=200)]
Title = Annotated[str, Meta(max_length=MAX_TITLE)]
Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Names = Annotated[list[Name], Meta(max_length=10_000)]
Priority = Annotated[int, Meta(ge=0, le=4, description="0 is the most urgent.")]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Seconds = Annotated[float, Meta(ge=0, description="Seconds.")]
Verdict = Literal["accept", "amend", "counter", "block"]

PRIORITIES = ("urgent", "high", "normal", "low", "someday")
NORMAL_PRIORITY = PRIORITIES.index("normal")


def _op(class_name: str) -> str:
    return "".join(f"-{letter.lower()}" if letter.isupper() else letter for letter in class_name)[1:]


class Request(Struct, tag_field="op", tag=_op, forbid_unknown_fields=True):
    pass


class Status(Request):
    """The daemon, and the project's seats, round and gates."""


class Log(Request):
    """Events after a cursor, oldest first. With `wait`, the answer comes once there is one."""

    after: Count = 0
    last: Count | None = None
    item: Name | None = None
    wait: bool = False


class Report(Request):
    """A round's report: the one named, else the open one, else the last. Or with `day`, that date's."""

    round: Name | None = None
    day: Name | None = None
    format: Literal["text", "markdown", "html"] = "text"


class Clean(Request):
    """Remove the branches and worktrees that are finished with. Whatever the trunk lacks keeps a ref."""

    dry_run: bool = False


class Agree(Request):
    """Pin the team file as it is now."""


class Halt(Request):
    """Stop every turn and check of the project."""


class Resume(Request):
    """Carry on after a halt."""


class DaemonStop(Request):
    """Stop the daemon. Accepted in any version of the protocol."""


class ItemAdd(Request):
    """Add an item. With `branch`, its builder starts from the work on that branch."""

    title: Title
    body: Text = ""
    after: Names = []
    priority: Priority = NORMAL_PRIORITY
    role: Name = "builder"
    branch: Title | None = None


class ItemEdit(Request):
    """Change the fields given. `after` replaces the dependencies."""

    id: Name
    title: Title | None = None
    body: Text | None = None
    after: Names | None = None
    priority: Priority | None = None
    role: Name | None = None


class ItemCancel(Request):
    """Cancel an item. Its branch is kept."""

    id: Name
    reason: Text = ""


class ItemReopen(Request):
    """Open a parked, cancelled or closed item again."""

    id: Name
    reason: Text = ""


class ItemRevise(Request):
    """Send an item that has not shipped back to its builder."""

    id: Name
    reason: Text


class ItemDrop(Request):
    """Cancel an item and take it out of the integration branch, with the work that comes after it."""

    id: Name
    reason: Text = ""


class ItemDiff(Request):
    """The commits between which an item's own change lies."""

    id: Name


class ItemTry(Request):
    """Bring a worktree to an item's commit, and say how to run a command there."""

    id: Name


class ItemList(Request):
    """Every item, or those in the states given."""

    states: Names = []


class ItemShow(Request):
    """One item, with its comments."""

    id: Name


class RoundStart(Request):
    """Start a round. Seats and checks run in `environment`, of which only PATH is stored."""

    close: bool = False
    until: float | None = None
    environment: dict[str, str] = {}


class RoundShow(Request):
    """The open round, else the last. With `after`, the answer comes once the log has passed that cursor."""

    after: int | None = None
    round: Name | None = None


class RoundWait(Request):
    """Answers once every item has ended, or nothing can move those that remain."""

    timeout: Seconds | None = None


class RoundClose(Request):
    """Start the close, or try a stopped one again."""

    round: Name | None = None
    environment: dict[str, str] = {}


class RoundReopen(Request):
    """Leave the close and take items again."""

    round: Name | None = None


class RoundAbort(Request):
    """End the round without merging. Its items open again, with their branches."""

    reason: Text = ""
    round: Name | None = None


class RoundClear(Request):
    """Let merges go on after a red hourly suite."""

    reason: Text


class RoundRollback(Request):
    """Declare that an install which was refused as a downgrade is meant."""

    reason: Text
    round: Name | None = None


class GateList(Request):
    """The open gates."""


class GateAnswer(Request):
    """Approve or reject a gate."""

    id: Name
    approve: bool
    reason: Text = ""


class SeatShow(Request):
    """One seat."""

    name: Name


class SeatEnter(Request):
    """Count the calling process and its descendants as a seat, and say how to run a command as it."""

    name: Name
    own_program: bool = False
    environment: dict[str, str] = {}


class SeatPeek(Request):
    """A seat's screen, or the end of its headless output."""

    name: Name


class SeatControl(Request):
    """Hold a seat, release it, or restart its program with its conversation."""

    name: Name
    action: Literal["hold", "release", "restart"]
    environment: dict[str, str] = {}


class SeatEdit(Request):
    """Add, change or remove a seat in the team file, and agree to the result."""

    name: Name
    action: Literal["add", "swap", "remove"]
    fields: dict[Name, Title] = {}


class Usage(Request):
    """Tokens and cost, by seat and by item."""


class Next(Request):
    """The seat's current task, else its next one. With `wait` or a `timeout`, it waits for one."""

    wait: bool = False
    timeout: Seconds | None = None


class Ack(Request):
    """Accept an offer. Answers once the item's branch is checked out."""

    eta: Annotated[float, Meta(gt=0, le=MAX_ETA_MINUTES, description="Minutes.")]
    id: Name | None = None


class Check(Request):
    """Check the seat's worktree as it is: the light check for its change, or with `full`, the suite."""

    full: bool = False


class Done(Request):
    """Submit the commit that the seat's worktree is at, or say with `no_change` that none is needed."""

    id: Name | None = None
    summary: Text = ""
    no_change: bool = False


class Block(Request):
    """Give up the current task, with the reason."""

    reason: Text
    id: Name | None = None


class Review(Request):
    """End a test or a review with a verdict."""

    verdict: Verdict
    reason: Text = ""


class Signal(Request):
    """A hook's payload, as the seat's CLI wrote it. `at` is in nanoseconds since 1970."""

    payload: bytes
    at: Count


class Listen(Request):
    """Answers once there is a prompt for the seat's idle CLI, or a newer listener has come."""

    at: Count


class Send(Request):
    """Send a message to a seat, or to `owner`. One that needs a response stays open until it is closed."""

    to: Name
    text: Text
    reply_to: Name | None = None
    needs_response: bool = False


class Inbox(Request):
    """The caller's unread messages, which are then read, and its open ones. With `all`, every one."""

    all: bool = False


class MessageShow(Request):
    """A message's thread, with each receipt. A seat sees only what it sent or was sent."""

    id: Name


class MessageList(Request):
    """The messages that are not yet read, or are still open. A seat sees only its own."""


class MessageAck(Request):
    """Acknowledge a message that was sent to the caller."""

    id: Name


class MessageClose(Request):
    """Close a message that needs a response. Its sender is told the outcome."""

    id: Name
    outcome: Text
