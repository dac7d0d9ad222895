"""`light: auto`: the least that must be checked for a change.

Two rules hold for every ecosystem. A narrowed check misses no failure that the full one would show within
the depth, and it never fails where the full one would pass. So it is always the full command itself with
fewer tests, and any doubt raises `Unsure`, which brings the full check back.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from posixpath import normpath

import structlog
import trio

from teamd.config.team import Command
from teamd.integration.selection import go, javascript, python, rust
from teamd.integration.selection.base import Change, Check, Ecosystem, Plan, Unsure
from teamd.integration.selection.shell import with_second_opinion

ECOSYSTEMS: tuple[Ecosystem, ...] = (python, javascript, go, rust)

LONGEST_COMMAND = 100_000
"""Bytes. A command is one argument of `sh -c`, and Linux allows an argument 128 KiB."""

_log = structlog.get_logger()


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
    change = Change(worktree, frozenset(changed), depth, environment)
    selected: list[Command] = []
    for command in full:
        try:
            selected += await trio.to_thread.run_sync(_narrow, change, command)
        except Exception as doubt:  # Whatever went wrong, the full check is a right answer.
            reason = str(doubt) if isinstance(doubt, Unsure) else repr(doubt)
            _log.info("check not narrowed", command=command.run, reason=reason)
            selected.append(command)
    return selected


def _narrow(change: Change, command: Command) -> list[Command]:
    check = Check(change, command)
    plan = _plan(check)
    runs = [plan.tests]
    if plan.types:
        runs.insert(0, with_second_opinion(plan.types, command.run, check.cache / "type-errors"))
    if any(len(run.encode()) > LONGEST_COMMAND for run in runs):
        raise Unsure("too many tests to name")
    return [replace(command, run=run) for run in runs]


def _plan(check: Check) -> Plan:
    for ecosystem in ECOSYSTEMS:
        if ecosystem.recognises(check.call):
            unplaced = {path for path in check.changed if not path.endswith(ecosystem.SUFFIXES)}
            for path in unplaced:
                if _may_match(path, check.command.paths):
                    raise Unsure(f"{path} has no place in the import graph")
            check.changed -= unplaced
            return ecosystem.plan(check)
    raise Unsure("the test runner is not known")


def _may_match(path: str, patterns: Sequence[str]) -> bool:
    """True of all that git's pathspecs and globs match, and of a little more. No patterns means all files."""
    loose = [normpath(pattern).replace("**/", "*").lstrip("/") for pattern in patterns]
    return not patterns or any(each == "." or "\\" in each or fnmatch(path, f"{each}*") for each in loose)
