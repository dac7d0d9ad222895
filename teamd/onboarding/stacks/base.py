"""What a stack is given, and what it answers.

Set-up runs in a fresh worktree and again in every round, so it must be repeatable and leave `git status`
clean. A check is one plain command, because a seat is allowed to run it by its prefix.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from teamd.onboarding.tree import Folder


class Site(NamedTuple):
    """A folder that holds a project."""

    folder: Folder
    own_files: Sequence[str]
    """Its files, less examples, vendored code and the projects of its kind below it."""
    installed: Callable[[str], object]
    """Whether a program is on PATH."""


@dataclass(frozen=True)
class Recipe:
    kind: str
    program: str
    """What must be on PATH."""
    setup: Sequence[str] = ()
    check: str | None = None
    covers: Callable[[Folder], bool] = lambda _: False
    """Whether a project of the same kind further down is set up and tested by this one."""
    activate: str = ""
    """Put before a command of the project's own, so that it finds what set-up installed."""


class Stack(NamedTuple):
    is_project: Callable[[Folder], bool]
    recipe: Callable[[Site], Recipe]


def hide(folder: Folder, name: str) -> list[str]:
    """Set-up that makes the generated folder `name` ignore itself, unless the repository ignores it."""
    return [] if folder.ignores(name) else [f"mkdir -p {name} && echo '*' > {name}/.gitignore"]
