"""One adapter for each program that can sit in a seat. A `manual` seat has none: it is never launched."""

from teamd.seats.harnesses.base import Harness
from teamd.seats.harnesses.claude import ClaudeHarness
from teamd.seats.harnesses.command import CommandHarness

HARNESSES: dict[str, Harness] = {
    "claude": ClaudeHarness(),
    "command": CommandHarness(),
}
