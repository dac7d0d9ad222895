"""What Codex's transcripts say and its hooks do not.

They are `sessions/YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`, one for a conversation and one for each subagent.
"""

import mmap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from teamd.seats.harnesses.base import Usage
from teamd.seats.harnesses.output import Event, conversation_at, parse_event, text_at

_TURN, _SUBAGENT, _REQUEST = "task_started", "SubAgentActivity", "token_usage_record"
_TURN_ENDS = ("task_complete", "turn_aborted")


def find(sessions: Path, conversation: str) -> Path | None:
    return next(sessions.glob(f"*/*/*/rollout-*-{conversation}.jsonl"), None)


def running_subagents(transcript: Path) -> set[str]:
    """Of the latest turn alone: the end of one that died with an earlier launch is never written."""
    return {agent for agent, file in _subagents(transcript, since=_TURN).items() if not _has_ended(file)}


def total_usage(transcript: Path) -> Usage | None:
    return _sum(_requests(transcript))


def last_turns_usage(transcript: Path) -> Usage | None:
    turns = {text_at(start, "turn_id") for start in _payloads(transcript, _TURN, since=_TURN)}
    return _sum(request for request in _requests(transcript) if text_at(request, "root_turn_id") in turns)


def _has_ended(transcript: Path | None) -> bool:
    """A subagent that fails runs no hook, and its parent's transcript does not say so."""
    return transcript is not None and any(any(_payloads(transcript, end, since=_TURN)) for end in _TURN_ENDS)


def _requests(transcript: Path) -> Iterable[Event]:
    """With those of its subagents, whose transcripts may begin with a copy of their parent's."""
    requests: dict[str, Event] = {}
    files = [transcript]
    for file in files:
        requests |= {text_at(each, "response_id"): each for each in _payloads(file, _REQUEST)}
        files += [each for each in _subagents(file).values() if each and each not in files]
    return requests.values()


def _sum(requests: Iterable[Event]) -> Usage | None:
    usages = [usage for request in requests if isinstance(usage := request.get("usage"), dict)]

    def total(key: str) -> int:
        return sum(count for usage in usages if isinstance(count := usage.get(key), int))

    return Usage(total("input_tokens"), total("output_tokens")) if usages else None


def _subagents(transcript: Path, since: str = "") -> dict[str, Path | None]:
    """Each one's id, and its transcript once it has one."""
    items = (payload.get("item") for payload in _payloads(transcript, _SUBAGENT, since))
    agents = {conversation_at(item, "agent_thread_id") for item in items if isinstance(item, dict)}
    return {agent: find(transcript.parent.parent.parent.parent, agent) for agent in agents if agent}


def _payloads(transcript: Path, kind: str, since: str = "") -> Iterator[Event]:
    """Those of one kind, after the last of the kind `since`. No other line is parsed, as a hook waits."""
    with suppress(OSError, ValueError):  # An empty file cannot be mapped.
        if not transcript.is_file():
            return
        with transcript.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            end = max(0, text.rfind(_mark(since))) if since else 0
            while (at := text.find(_mark(kind), end)) >= 0 and (end := text.find(b"\n", at)) >= 0:
                payload = parse_event(text[text.rfind(b"\n", 0, at) + 1 : end]).get("payload")
                if isinstance(payload, dict):
                    yield payload


def _mark(kind: str) -> bytes:
    """No text of a model or a tool can hold this, because its quotes would be escaped."""
    return f'"type":"{kind}"'.encode()
