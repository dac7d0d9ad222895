"""The files tracked on the trunk, which are all that a fresh worktree holds.

They are read once, so that everything that is decided from them is a pure function.
"""

import io
import json
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from posixpath import basename, join
from typing import Any

from teamd.integration.git import Git

MAX_FILE_BYTES = 1024 * 1024
"""No manifest is larger, and a lock file only has to exist."""


@dataclass(frozen=True)
class Folder:
    files: Mapping[str, str]
    """Every file below this folder, with its text where that was read."""
    path: str = "."
    parent: "Folder | None" = None

    @cached_property
    def children(self) -> dict[str, "Folder"]:
        grouped: dict[str, dict[str, str]] = {}
        for path, text in self.files.items():
            name, slash, rest = path.partition("/")
            if slash:
                grouped.setdefault(name, {})[rest] = text
        return {
            name: Folder(files, join(self.path, name).removeprefix("./"), self)
            for name, files in sorted(grouped.items())
        }

    def below(self, enter: Callable[[str], bool] = lambda _: True) -> Iterator["Folder"]:
        """The folders below this one, parents first, going only into those whose name passes `enter`."""
        for name, child in self.children.items():
            if enter(name):
                yield child
                yield from child.below(enter)

    def holds(self, other: "Folder") -> bool:
        """Whether `other` is this folder or lies below it."""
        return self.path == "." or f"{other.path}/".startswith(f"{self.path}/")

    def has(self, *names: str) -> bool:
        return any(name in self.files for name in names)

    def text(self, *names: str) -> str:
        return "\n".join(self.files.get(name, "") for name in names)

    def toml(self, name: str) -> dict[str, Any]:
        return parsed(tomllib.loads, self.text(name))

    def json(self, name: str) -> dict[str, Any]:
        return parsed(json.loads, self.text(name))

    def ignores(self, name: str, here: bool = True) -> bool:
        """Whether a .gitignore plainly covers the folder `name`. A miss costs only a needless precaution."""
        for line in self.text(".gitignore").splitlines():
            pattern = line.strip().removeprefix("**/").removesuffix("/")
            if fnmatchcase(name, pattern.removeprefix("/") if here else pattern):
                return True
        return self.parent is not None and self.parent.ignores(name, here=False)


def parsed(parse: Callable[[str], object], text: str) -> dict[str, Any]:
    """The table in `text`. A malformed file says nothing."""
    try:
        return table_at(parse(text))
    except (ValueError, RecursionError):
        return {}


def table_at(value: object, *keys: str) -> dict[str, Any]:
    """The table under `keys`, or an empty one where the file has some other shape."""
    if not isinstance(value, dict):
        return {}
    return table_at(value.get(keys[0]), *keys[1:]) if keys else value


async def read_tree(git: Git, commit: str, wanted: Callable[[str], object]) -> Folder:
    """The files of `commit`, with the text of those whose name is `wanted`."""
    files: dict[str, str] = {}
    blobs: dict[str, str] = {}
    for entry in (await git.run("ls-tree", "-r", "-z", "--long", commit)).split("\0")[:-1]:
        about, _, path = entry.partition("\t")
        _, _, blob, size = about.split()
        files[path] = ""
        if wanted(basename(path)) and size.isdigit() and int(size) <= MAX_FILE_BYTES:
            blobs[path] = blob
    batch = await git.attempt(
        "cat-file", "--batch=%(objectsize)", stdin="\n".join(blobs.values()), expect=[0]
    )
    stream = io.BytesIO(batch.stdout)
    for path in blobs:
        files[path] = stream.read(int(stream.readline())).decode("utf-8-sig", errors="replace")
        stream.readline()
    return Folder(files)
