"""`light: auto`: the least that must be checked for a change."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from teamd.config.team import Command


async def select(
    worktree: Path,
    changed: Sequence[str],
    full: Sequence[Command],
    depth: int,
    environment: Mapping[str, str],
) -> list[Command]:
    """What to run in `worktree` for these changed files, some of which it may not have.

    `full` holds the full checks whose `paths` match the change. Each is narrowed or returned as it is.
    """
    return list(full)
