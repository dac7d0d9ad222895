"""Reading YAML that people wrote, so that every complaint names the file, the line and the key.

Scalars stay the text that was typed until a reader asks for a number or a switch: `run: true` is a
command and `trunk: 1.10` is a branch.
"""

import difflib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import NoReturn, TypeVar

from ruamel.yaml import YAML, events, nodes
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from teamproto.errors import Refusal

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 50_000
"""Counted as values are read, so aliases cannot multiply the work."""

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_NO_BREAK_SPACE = "\xa0"
T = TypeVar("T")


def nearest(name: str, valid: Collection[str]) -> str:
    """A sentence that points from a wrong name to the right ones."""
    if close := difflib.get_close_matches(name.lower(), valid, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(valid)}." if valid else "There are none."


def normal(name: str) -> str:
    return name.strip().lower().replace("_", "-").replace(" ", "-")


@dataclass
class _File:
    name: str
    code: str
    values_read: int = 0

    def fail(self, line: int, message: str, key: str = "") -> NoReturn:
        raise Refusal(
            self.code,
            f"{self.name}, line {line}: {f'{key}: ' if key else ''}{message}",
            f"Edit {self.name}.",
            line=line,
            key=key,
        )


@dataclass(frozen=True)
class Value:
    """One value in a file, which knows where it stands."""

    file: _File
    node: nodes.Node
    key: str
    line: int

    def fail(self, message: str) -> NoReturn:
        self.file.fail(self.line, message, self.key)

    @property
    def is_empty(self) -> bool:
        return bool(self.node.tag == _NULL)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, nodes.MappingNode)

    def text(self) -> str:
        if not isinstance(self.node, nodes.ScalarNode):
            self.fail("expected text here. Put it in quotes if it holds ': ', '[' or '{'.")
        if self.is_empty or not self.node.value.strip():
            self.fail("a value is missing.")
        for character, name in (("\0", "a NUL character"), (_NO_BREAK_SPACE, "a non-breaking space")):
            if character in self.node.value:
                self.fail(f"this holds {name}. Type it again.")
        fold_mark = "\a" if self.node.style == ">" else ""  # ruamel notes where it joined lines.
        return str(self.node.value).replace(fold_mark, "").strip()

    def parsed(self, parse: Callable[[str], T]) -> T:
        try:
            return parse(self.text())
        except ValueError as error:
            self.fail(f"{error}.")

    def choice(self, valid: Collection[str]) -> str:
        name = normal(self.text())
        if name not in valid:
            self.fail(f"unknown value {self.text()!r}. {nearest(name, valid)}")
        return name

    def each(self) -> list["Value"]:
        """A list's values. One value counts as a list of one, and nothing as an empty list."""
        if not isinstance(self.node, nodes.SequenceNode):
            return [] if self.is_empty else [self]
        return [self._child(node, self.key, node) for node in self.node.value]

    def named(self, fold: Callable[[str], str] = str) -> dict[str, "Value"]:
        """A mapping whose keys the writer chooses. `<<` brings in the keys that it does not set."""
        found: dict[str, Value] = {}
        inherited: dict[str, Value] = {}
        for key, node in self._pairs():
            if key.tag == _MERGE:
                for source in self._child(node, self.key, key).each():
                    inherited = source.named(fold) | inherited
                continue
            name = fold(self._child(key, self.key, key).text())
            value = self._child(node, f"{self.key}.{name}" if self.key else name, key)
            if name in found:
                value.fail(f"this key is also on line {found[name].line}.")
            found[name] = value
        return inherited | found

    def fields(self, valid: Collection[str], required: Collection[str] = ()) -> dict[str, "Value"]:
        """A mapping with known keys, in any letter case. Keys left empty are left out."""
        found = self.named(normal)
        for name, value in found.items():
            if name not in valid:
                value.fail(f"unknown key. {nearest(name, valid)}")
        found = {name: value for name, value in found.items() if not value.is_empty}
        for name in required:
            if name not in found:
                self.fail(f"{name!r} is missing.")
        return found

    def _pairs(self) -> Iterator[tuple[nodes.Node, nodes.Node]]:
        if self.is_mapping:
            yield from self.node.value
        elif not self.is_empty:
            self.fail("expected 'key: value' lines here, with a plain space after each colon.")

    def _child(self, node: nodes.Node, key: str, placed_at: nodes.Node) -> "Value":
        self.file.values_read += 1
        if self.file.values_read > MAX_VALUES:
            self.fail(f"the file expands to more than {MAX_VALUES:,} values.")
        return Value(self.file, node, key, placed_at.start_mark.line + 1)


def read_yaml(source: bytes, name: str, code: str) -> Value:
    """The document in `source`. Faults are refusals with `code`."""
    file = _File(name, code)
    if len(source) > MAX_BYTES:
        file.fail(1, f"the file is over the limit of {MAX_BYTES // 1024} KiB.")
    try:
        _check_nesting(source, file)
        root = YAML(pure=True).compose(source)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        since = f" ({error.context}, line {error.context_mark.line + 1})" if error.context_mark else ""
        hint = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        hint += " The file has a non-breaking space." if _NO_BREAK_SPACE.encode() in source else ""
        file.fail(mark.line + 1, f"not valid YAML: {error.problem}{since}.{hint}")
    except YAMLError as error:
        line = source.count(b"\n", 0, getattr(error, "position", 0)) + 1
        file.fail(line, f"not UTF-8 text ({str(error).splitlines()[0]}). Save the file as UTF-8.")
    if root is None:
        file.fail(1, "the file is empty.")
    return Value(file, root, "", root.start_mark.line + 1)


def _check_nesting(source: bytes, file: _File) -> None:
    """Refuse what would make reading recurse without end, before anything recurses."""
    open_anchors: list[str | None] = []
    depth_of: dict[str | None, int] = {}
    deepest = [0]
    for event in YAML(pure=True).parse(source):
        if isinstance(event, events.CollectionStartEvent):
            open_anchors.append(event.anchor)
            deepest.append(0)
        elif isinstance(event, events.CollectionEndEvent):
            depth = depth_of[open_anchors.pop()] = deepest.pop() + 1
            deepest[-1] = max(deepest[-1], depth)
        elif isinstance(event, events.AliasEvent):
            if event.anchor in open_anchors:
                file.fail(event.start_mark.line + 1, f"*{event.anchor} refers to itself.")
            deepest[-1] = max(deepest[-1], depth_of.get(event.anchor, 0))
        if len(open_anchors) + deepest[-1] > MAX_DEPTH:
            file.fail(event.start_mark.line + 1, f"nested more than {MAX_DEPTH} levels deep.")
