"""What teamd needs from a program that sits in a seat.

A turn is one run of that program, in the seat's worktree, until it exits. An adapter only describes
the run and reads what came of it: it starts nothing and touches no database.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple

from teamd.config.team import Seat


@dataclass(frozen=True)
class Turn:
    seat: Seat
    prompt: str
    rules: str
    """The seat's role, which stands for the whole conversation."""
    conversation: str | None
    """The conversation to resume, as an earlier turn's `Result` named it."""
    commands: tuple[str, ...]
    """Shell commands of the team's own (checks, set-up, `allow:`), which the seat may run unasked."""
    hook: list[str]
    """The argv that passes a hook's payload, on its standard input, to the daemon."""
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

    @property
    def chat_prompt(self) -> str:
        """The prompt for a CLI that takes a leading `/` or `?` for a command of its own."""
        return f"Message: {self.prompt}" if self.prompt.lstrip().startswith(("/", "?")) else self.prompt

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
    stdin: str
    environment: dict[str, str] = field(default_factory=dict)
    """Added to the turn's."""


class Result(NamedTuple):
    conversation: str | None = None
    """None where there is nothing to resume."""
    error: str = ""
    """The program's own words for why the turn failed."""


class Signal(NamedTuple):
    state: str
    """`working`, `idle` or `blocked`."""
    detail: str = ""


class Harness(ABC):
    program: ClassVar[str]
    """What must be on PATH."""
    converses: ClassVar[bool] = True
    """Whether it holds a conversation. If so, each item gets a fresh one."""

    @abstractmethod
    def launch(self, turn: Turn) -> Launch:
        """Write any files that the turn needs under `turn.folder`, and say what to run."""

    def read_result(self, output: Path) -> Result:
        """Read the file that holds the turn's standard output and error, interleaved."""
        return Result()

    def read_signal(self, payload: bytes) -> Signal | None:
        """What a hook's payload says of the seat. None where it says nothing, or is malformed."""
        return None
