"""Reading a CLI's screen. The patterns are data, which a user can override when a CLI changes.

A file has these keys, each a regular expression or a list of them. They are searched for, with `^` and `$`
at each line, in the pane's title as `title: ...`, followed by its rows. Rows have no trailing spaces, and
blank rows at the bottom are dropped, so `\\Z` is the end of what is shown.

    setup dialog limit retrying working error   The first that matches is the state. Its group `detail`
                                                says more.
    input         The input box, whose group `draft` is what it holds. With no other match, the state is idle.
    placeholder   A draft that is none. Text that is dim or grey is none either.
    limit-error login-error   Searched for in the text of an error.
    deny          Not a pattern: what to send to refuse a dialog. By default, Escape.
"""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from teamd.config.yaml_source import Value, read_yaml
from teamd.seats.harnesses.base import Activity
from teamd.seats.harnesses.output import brief
from teamproto import places
from teamproto.errors import Refusal

SHIPPED = Path(__file__).parent / "harnesses" / "screens"

_STATES: tuple[Activity, ...] = ("setup", "dialog", "limit", "retrying", "working", "error")
_KEYS = (*_STATES, "input", "placeholder", "limit-error", "login-error", "deny")
_ESCAPE = re.compile(r"\x1b\[([0-9;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x0e\x0f]")
_GREY_SPREAD, _GREY_RANGE = 30, range(70, 180)


class Sight(NamedTuple):
    state: Activity | None
    """None where nothing is recognised."""
    detail: str = ""
    draft: str | None = None
    """None where no input box is seen."""
    text: str = ""


@dataclass(frozen=True)
class Patterns:
    by_key: dict[str, list[re.Pattern[str]]]
    deny: str
    complaint: str = ""
    """Why the user's own file is not in use."""

    def find(self, key: str, text: str) -> re.Match[str] | None:
        return next(filter(None, (pattern.search(text) for pattern in self.by_key.get(key, ()))), None)

    def read(self, title: str, captured: str) -> Sight:
        """`captured` is from `tmux capture-pane -p -e`."""
        text, faint = _render(f"title: {title}\n{captured}")
        draft = None
        if box := self.find("input", text):
            start, end = box.span("draft") if "draft" in box.re.groupindex else (0, 0)
            typed = any(not faint[at] and not text[at].isspace() for at in range(start, end))
            draft = (
                text[start:end].strip()
                if typed and not self.find("placeholder", text[start:end].strip())
                else ""
            )
        for state in _STATES:
            if found := self.find(state, text):
                return Sight(state, brief(found.groupdict().get("detail") or ""), draft, text)
        return Sight("idle" if box else None, "", draft, text)


def patterns_for(harness: str, home: Path) -> Patterns:
    """The shipped ones, with each key that the user's file sets replaced."""
    files = [SHIPPED / f"{harness}.yaml", Path(places.config(str(home)), "screens", f"{harness}.yaml")]
    stamped = tuple((file, file.stat().st_mtime_ns) for file in files if file.exists())
    try:
        return _load(stamped)
    except (Refusal, OSError) as error:
        return replace(
            _load(stamped[:1]), complaint=f"The shipped screen patterns are used, because of {error}"
        )


@lru_cache(maxsize=32)
def _load(files: tuple[tuple[Path, int], ...]) -> Patterns:
    fields: dict[str, Value] = {}
    for file, _ in files:
        fields |= read_yaml(file.read_bytes(), str(file), "bad-screen-patterns").fields(_KEYS)
    deny = fields.pop("deny").node.value if "deny" in fields else "\x1b"
    return Patterns(
        {key: [_compile(each) for each in value.each()] for key, value in fields.items()}, str(deny)
    )


def _compile(value: Value) -> re.Pattern[str]:
    try:
        return re.compile(value.text(), re.MULTILINE)
    except re.error as error:
        value.fail(f"not a regular expression: {error}.")


def plain(captured: str) -> str:
    return _render(captured)[0]


def _render(captured: str) -> tuple[str, list[bool]]:
    """The text, and for each of its characters whether it is faint."""
    rows: list[list[tuple[str, bool]]] = []
    style = _Style()
    for line in captured.replace("\xa0", " ").split("\n"):
        row: list[tuple[str, bool]] = []
        for index, part in enumerate(_ESCAPE.split(line)):
            if index % 2 == 0:
                row += [(character, style.dim or style.grey) for character in part]
            elif part is not None:
                style.apply([int(code or 0) for code in re.split("[;:]", part)])
        while row and row[-1][0] == " ":
            row.pop()
        rows.append([*row, ("\n", False)])
    cells = [cell for row in rows for cell in row]
    return "".join(character for character, _ in cells).rstrip("\n"), [faint for _, faint in cells]


@dataclass
class _Style:
    dim: bool = False
    grey: bool = False

    def apply(self, codes: list[int]) -> None:
        while codes:
            code = codes.pop(0)
            if code in (38, 48, 58):  # A colour follows: an index, or red, green and blue.
                count = 2 if codes[:1] == [5] else 4
                colour, codes = codes[1:count], codes[count:]
                self.grey = _is_grey(colour) if code == 38 else self.grey
            self.dim = code == 2 or (self.dim and code not in (0, 22))
            if code in (0, 39) or 30 <= code <= 37 or 90 <= code <= 97:
                self.grey = code == 90


def _is_grey(colour: list[int]) -> bool:
    if len(colour) == 1:
        return colour[0] in (8, 59, 102, 145) or 239 <= colour[0] <= 249
    return bool(colour) and max(colour) - min(colour) < _GREY_SPREAD and max(colour) in _GREY_RANGE
