"""What Gemini's transcript says and its hooks do not.

Each line is a message or an amendment. A message that changes is written again under the same id.
"""

import mmap
from collections.abc import Iterator
from pathlib import Path

from teamd.seats.harnesses.base import Usage
from teamd.seats.harnesses.output import Event, amount, parse_event, text_at

SUBAGENT_TOOL = "invoke_agent"

# A hook waits for the answer, so only so much is searched.
_RECENT_BYTES = 8 << 20
# What Gemini puts in the model's mouth after the summary that replaces the history.
_AFTER_SUMMARY = [{"text": "Got it. Thanks for the additional context!"}]


def last_error(hook: Event) -> str:
    """The error that is ending the turn. Only an interactive session records one."""
    last = next((each for each in _before(hook) if each.get("type") in ("user", "gemini", "error")), {})
    return text_at(last, "content") if last.get("type") == "error" else ""


def is_delegating(hook: Event) -> bool:
    """Whether a subagent is at work. Its hooks look like its parent's."""
    calls = next((each for each in _before(hook) if each.get("type") == "gemini"), {}).get("toolCalls")
    return isinstance(calls, list) and any(
        text_at(call, "name") == SUBAGENT_TOOL and "result" not in call for call in calls
    )


def just_compacted(hook: Event) -> bool:
    """Whether the last reply was the first since an automatic compaction, for which there is no hook.

    PreCompress fires before every request, whether or not a compaction follows.
    """
    replies: set[str] = set()
    for message in _before(hook):
        if "tokens" in message:  # The history that a compaction keeps is written again without them.
            replies.add(text_at(message, "id"))
        if len(replies) > 1 or (message.get("type"), message.get("content")) == ("info", ""):
            return False  # The empty notice is that of `/compress`.
        if message.get("content") == _AFTER_SUMMARY:
            return len(replies) == 1
    return False


def total_usage(transcript: Path) -> Usage | None:
    """With that of its subagents, whose transcripts are in a folder named after the conversation."""
    subagents = transcript.parent.glob(f"{transcript.stem.rpartition('-')[2]}*/*.jsonl")
    tokens = {
        text_at(message, "id"): message["tokens"]
        for file in (transcript, *subagents)
        for message in _backwards(file)
        if isinstance(message.get("tokens"), dict)
    }.values()
    if not tokens:
        return None
    return Usage(
        sum(int(amount(each, "input", "tool")) for each in tokens),
        sum(int(amount(each, "output", "thoughts")) for each in tokens),
    )


def _before(hook: Event) -> Iterator[Event]:
    """The latest messages as of a hook, whose payload may have waited in the spool."""
    messages = _backwards(Path(text_at(hook, "transcript_path")), _RECENT_BYTES)
    return (each for each in messages if text_at(each, "timestamp") <= text_at(hook, "timestamp"))


def _backwards(path: Path, limit: int | None = None) -> Iterator[Event]:
    try:
        if not path.is_file():
            return
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            end = len(text)
            first = max(0, end - limit) if limit else 0
            while end > first:
                start = max(first, text.rfind(b"\n", first, end - 1) + 1)
                yield parse_event(text[start:end])
                end = start
    except (OSError, ValueError):  # An empty file cannot be mapped.
        return
