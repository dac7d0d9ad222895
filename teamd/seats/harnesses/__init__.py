"""One adapter for each program that can sit in a seat. A `manual` seat has none: it is never launched."""

from teamd.seats.harnesses.base import Harness
from teamd.seats.harnesses.claude import ClaudeHarness
from teamd.seats.harnesses.codex import CodexHarness
from teamd.seats.harnesses.command import CommandHarness
from teamd.seats.harnesses.gemini import GeminiHarness
from teamd.seats.harnesses.opencode import OpenCodeHarness

HARNESSES: dict[str, Harness] = {
    "claude": ClaudeHarness(),
    "codex": CodexHarness(),
    "gemini": GeminiHarness(),
    "opencode": OpenCodeHarness(),
    "command": CommandHarness(),
}
