"""Parsing each version of a file once, whichever worktree it turns up in."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")

CAPACITY = 100_000
"""Versions. Starting afresh beyond this costs one slow call, and needs no bookkeeping on the quick ones."""


class Memo(Generic[T]):
    def __init__(self) -> None:
        self._known: dict[bytes, T] = {}

    def parse(
        self, root: Path, paths: Iterable[str], parser: Callable[[list[bytes]], Sequence[T]]
    ) -> dict[str, T]:
        """`parser` gets the contents that are new, all at once."""
        if len(self._known) > CAPACITY:
            self._known = {}
        known = self._known  # Another thread may start afresh meanwhile.
        digests, new = {}, {}
        for path in paths:
            with open(f"{root}/{path}", "rb", buffering=0) as file:
                content = file.read()
            digests[path] = digest = hashlib.sha256(content).digest()
            if digest not in known:
                new[digest] = content
        if new:
            known.update(zip(new, parser(list(new.values())), strict=True))
        return {path: known[digest] for path, digest in digests.items()}
