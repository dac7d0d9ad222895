"""Reading what a CLI printed or passed to a hook, none of which can be trusted to be well formed."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from teamd.seats.harnesses.base import Result

# Longer lines are tool output, which says nothing of how the turn ended.
MAX_LINE_BYTES = 4 << 20
# An error is shown in a status line and kept in the event log.
MAX_ERROR_CHARACTERS = 1000
# A CLI that cannot start prints its warnings first, and then a few lines on why.
_LAST_WORDS_LINES = 4

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# The id goes back into argv, where it must not be taken for an option.
_CONVERSATION_ID = re.compile(r"\w[\w-]{0,127}", re.ASCII)

Event = dict[str, Any]


def read_turn(log: Path, advance: Callable[[Result, Event], Result]) -> Result:
    """Fold a turn's events into its result. If no conversation began, the log's last words say why."""
    result = Result()
    last_words: deque[str] = deque(maxlen=_LAST_WORDS_LINES)
    for entry in _entries(log):
        if isinstance(entry, str):
            last_words.append(entry)
        else:
            result = advance(result, entry)
    error = result.error or ("" if result.conversation else " ".join(last_words))
    return result._replace(error=brief(error))


def parse_event(source: bytes | str) -> Event:
    """The JSON object in `source`, or an empty one."""
    if len(source) > MAX_LINE_BYTES:
        return {}
    try:
        event = json.loads(source)
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}


def text_at(value: object, *keys: str) -> str:
    """The text under these nested keys, or "" where there is anything else."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def amount(counts: object, *keys: str) -> float:
    """The sum of the tokens or dollars under these keys. Anything else there counts for nothing."""
    values = map(counts.get, keys) if isinstance(counts, dict) else ()
    return sum(value for value in values if isinstance(value, int | float) and 0 < value < 2**53)


def conversation_at(event: Event, key: str) -> str | None:
    found = text_at(event, key)
    return found if _CONVERSATION_ID.fullmatch(found) else None


def brief(text: str) -> str:
    """One short line that can be stored: JSON can spell lone surrogates, which UTF-8 cannot."""
    return " ".join(text.split())[:MAX_ERROR_CHARACTERS].encode(errors="replace").decode()


def _entries(log: Path) -> Iterator[Event | str]:
    """Each JSON object in a turn's log, and each line of plain text. Torn and overlong lines are left out."""
    try:
        file = log.open("rb")
    except FileNotFoundError:
        return
    with file:
        starts_line = True
        while line := file.readline(MAX_LINE_BYTES):
            ends_line = line.endswith(b"\n") or len(line) < MAX_LINE_BYTES
            if starts_line and ends_line and (entry := _entry(line)):
                yield entry
            starts_line = ends_line


def _entry(line: bytes) -> Event | str:
    if line.startswith(b"{"):
        return parse_event(line)
    return _COLOUR.sub("", line.decode(errors="replace")).strip()
