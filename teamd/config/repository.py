"""Finding the repository that a folder is in. Every request asks, so git is not run."""

import os
from pathlib import Path
from typing import NamedTuple

from teamproto.errors import Refusal


class Checkout(NamedTuple):
    root: Path
    git_dir: Path
    """Shared by all of the repository's worktrees, so it identifies the project."""


def linked_git_dir(worktree: Path) -> Path | None:
    """Where a linked worktree keeps its index and HEAD. None for any other folder."""
    link = worktree / ".git"
    return (
        worktree / os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip() if link.is_file() else None
    )


def worktree_links(git_dir: Path) -> dict[Path, Path]:
    """The `.git` file of each linked worktree, with the folder that it should name."""
    records = git_dir.glob("worktrees/*/gitdir")
    return {Path(os.fsdecode(record.read_bytes()).strip()): record.parent for record in records}


def find_checkout(folder: str) -> Checkout:
    start = Path(os.path.realpath(folder)) if os.path.isabs(folder) and os.path.isdir(folder) else None
    for root in (start, *start.parents) if start else ():
        git_dir = linked_git_dir(root) or root / ".git"
        if (git_dir / "commondir").is_file():
            git_dir /= os.fsdecode((git_dir / "commondir").read_bytes()).strip()
        if (git_dir / "HEAD").is_file():
            return Checkout(root, git_dir.resolve())
    raise Refusal(
        "not-a-repository",
        f"{folder or 'The working folder'} is not in a git repository.",
        "Change to your project's folder, or run: git init",
    )
