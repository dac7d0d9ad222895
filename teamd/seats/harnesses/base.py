"""What teamd needs from a program that sits in a seat.

Headless, a turn is one run of that program, until it exits. Interactive, the program stays on a terminal
for a whole conversation, and a turn lasts from a prompt until it is idle again. An adapter only describes
what to run and reads what comes of it: it starts nothing and touches no database. What the program's
screen shows is data, in `screens/`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from teamd.config.team import Seat


@dataclass(frozen=True)
class Turn:
    seat: Seat
    prompt: str
    """Interactive, it is the first prompt: short enough for argv, or empty for none."""
    rules: str
    """The seat's role, which stands for the whole conversation."""
    conversation: str | None
    """The conversation to resume, as an earlier turn's `Result` named it."""
    commands: tuple[str, ...]
    """Shell commands of the team's own (checks, set-up, `allow:`), which the seat may run unasked."""
    hook: list[str]
    """The argv that passes a hook's payload, on its standard input, to the daemon, and prints its `Reply`."""
    worktree: Path
    git_dir: Path
    """The repository's own git folder, which a commit in the worktree writes to."""
    home: Path
    """The daemon's state folder, which holds the spool that `teamctl` writes while the daemon is down."""
    socket: Path
    folder: Path
    """The seat's private folder, outside the worktree, for files that the adapter generates."""
    environment: dict[str, str]
    """What the program will inherit."""
    interactive: bool = False

    @property
    def listener(self) -> list[str]:
        """The argv that waits, for as long as it takes, to print the `Reply` for the moment `wake`.

        It reads no input. When a newer one starts, the older exits 0 and prints nothing.
        """
        return [*self.hook, "listen"]

    @property
    def chat_prompt(self) -> str:
        """The prompt for a CLI that takes a leading `/`, `?` or `!` for a command of its own."""
        return f"Message: {self.prompt}" if self.prompt.lstrip().startswith(("/", "?", "!")) else self.prompt

    def write(self, name: str, text: str) -> Path:
        """Generate a file in the seat's folder."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def options(self, **names: str) -> list[str]:
        """Options for the `model` and the conversation to `resume`, under a CLI's names for them.

        Each is one word with its value, so that a value that starts with a dash stays a value.
        """
        values = {"model": self.seat.model, "resume": self.conversation}
        return [f"{name}={values[key]}" for key, name in names.items() if values[key]]


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    stdin: str = ""
    """Headless only."""
    environment: dict[str, str] = field(default_factory=dict)
    """Added to the turn's."""
    carries_prompt: bool = True
    """If not, the prompt is delivered like any later one, once the program is idle."""


class Usage(NamedTuple):
    input: int = 0
    """Tokens, those from the cache included."""
    output: int = 0
    cost: float | None = None
    """In US dollars, where the program says."""


class Result(NamedTuple):
    conversation: str | None = None
    """None where there is nothing to resume."""
    error: str = ""
    """The program's own words for why the turn failed."""
    usage: Usage | None = None
    """Of this turn alone."""


Moment = Literal["before-tool", "after-tool", "turn-end", "forgot", "wake"]
"""When the daemon can speak: to deny a shell command, to add a note to a tool's result, to continue a turn
that is ending, to brief a conversation that was compacted or cleared, or to start a turn."""

Activity = Literal["working", "background", "idle", "dialog", "retrying", "error", "limit", "setup"]
"""`background` is work that goes on behind an idle input box. `idle`, `error` and `limit` end a turn.
`setup` is a screen that only the owner can get past, such as a login or a question of trust."""


INTERRUPTED = "interrupted"
"""The detail of an `idle` signal where a person stopped the turn."""


class Signal(NamedTuple):
    state: Activity | None
    """None where the payload says nothing of it. A subagent's payload never ends the turn."""
    detail: str = ""
    """The tool that runs, what a dialog asks, or an error's whole text."""
    moment: Moment | None = None
    command: str = ""
    """The shell command, at `before-tool`."""
    prompt: str = ""
    """A prompt that the program has taken into a turn."""
    conversation: str | None = None
    transcript: str = ""
    """A file to which the program appends all that the model is told."""


class Reply(NamedTuple):
    """What a hook prints: on standard output if it exits 0, and otherwise on standard error."""

    text: str
    exit: int = 0


class Harness(ABC):
    program: ClassVar[str]
    """What must be on PATH."""
    install: ClassVar[str] = ""
    login: ClassVar[str] = ""
    """The commands that mend a missing program, and a missing login."""
    converses: ClassVar[bool] = True
    """Whether it holds a conversation, and reports on it through hooks."""
    greets: ClassVar[bool] = False
    """Whether it signals once it has started, and must be given no prompt before then."""
    listens: ClassVar[bool] = False
    """Whether, interactive and idle, it has a `Turn.listener` running."""

    @abstractmethod
    def launch(self, turn: Turn) -> Launch:
        """Write any files that it needs under `turn.folder`, and say what to run."""

    def read_result(self, output: Path) -> Result:
        """Read the file that holds a headless turn's standard output and error, interleaved."""
        return Result()

    def read_signal(self, payload: bytes) -> Signal | None:
        """What a hook's payload says of the seat. None where it is malformed or of an unknown event."""
        return None

    def reply(self, moment: Moment, text: str) -> Reply | None:
        """How a hook says `text` at this moment. None where it cannot."""
        return None

    def read_usage(self, transcript: Path) -> Usage | None:
        """Of an interactive conversation so far."""
        return None

    def overriding_key(self, environment: Mapping[str, str]) -> str | None:
        """The variable whose API key would be billed although the user is logged in to a subscription."""
        return None
