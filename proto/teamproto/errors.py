"""Refusals: every one has a stable code, a cause, and the command that mends it."""

from typing import Any

from msgspec import Struct

EXIT_REFUSED = 1
EXIT_USAGE = 2
EXIT_WAITING = 3
EXIT_TIMED_OUT = 4


class Problem(Struct):
    """A refusal as it travels."""

    code: str
    message: str
    fix: str
    exit: int = EXIT_REFUSED
    details: dict[str, Any] = {}

    def shown(self) -> dict[str, Any]:
        """As scripts and tools get it."""
        return {"error": {**self.details, "code": self.code, "message": self.message, "fix": self.fix}}


class Refusal(Exception):
    def __init__(self, code: str, message: str, fix: str, exit: int = EXIT_REFUSED, **details: Any) -> None:
        super().__init__(message)
        self.problem = Problem(code, message, fix, exit, details)

    @classmethod
    def of(cls, problem: Problem) -> "Refusal":
        return cls(problem.code, problem.message, problem.fix, problem.exit, **problem.details)

    def reworded(self, code: str, message: str, fix: str) -> "Refusal":
        """The same refusal, with its details, in the words of a caller that knows the cause better."""
        return Refusal(code, message, fix, self.problem.exit, **self.problem.details)
