"""The tokens that Claude Code has used, its subagents' included."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from teamd.seats.harnesses.base import Usage
from teamd.seats.harnesses.output import Event, amount, parse_event, text_at


def add_result(usage: Usage | None, result: Event) -> Usage | None:
    """A headless turn has a result for each time that it went idle.

    A result's `total_cost_usd` and `modelUsage` count the earlier turns too, and its `usage` no subagent.
    """
    by_model = result.get("model_usage_since_last_result")
    for used in by_model.values() if isinstance(by_model, dict) else ():
        before = usage or Usage()
        usage = Usage(
            before.input
            + int(amount(used, "inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")),
            before.output + int(amount(used, "outputTokens")),
            (before.cost or 0) + amount(used, "costUSD"),
        )
    return usage


def of_conversation(transcript: Path) -> Usage | None:
    """With no cost, which Claude Code writes down only as it exits."""
    files = [transcript, *(transcript.parent / transcript.stem / "subagents").rglob("agent-*.jsonl")]
    # A reply has a line for each of its blocks, and the last has the final counts.
    replies = {text_at(reply, "id"): reply.get("usage") for file in files for reply in _replies(file)}
    if not replies:
        return None
    inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return Usage(
        sum(int(amount(used, *inputs)) for used in replies.values()),
        sum(int(amount(used, "output_tokens")) for used in replies.values()),
    )


def _replies(path: Path) -> Iterator[Event]:
    with suppress(OSError), path.open("rb") as file:
        for line in file:
            match parse_event(line) if b'"usage"' in line else None:
                case {"type": "assistant", "message": dict(reply)}:
                    yield reply
