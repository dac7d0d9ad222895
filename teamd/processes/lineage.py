"""Processes, known by pid and time of birth together: a pid alone may since have gone to another."""

from collections.abc import Iterator
from contextlib import suppress

import psutil
import trio

GRACE = 3.0
"""Seconds between asking a process to stop and killing it."""
_POLL = 0.02
_NOTED_WITHIN = 3.0
_SAME_BIRTH = 0.005


def birth(pid: int) -> float:
    """In seconds since boot, which setting the clock does not change."""
    return psutil.Process(pid).create_time() - psutil.boot_time()


def find(pid: int, born: float) -> psutil.Process | None:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if abs(birth(pid) - born) < _SAME_BIRTH and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def kill_orphan(pid: int, noted_at: float) -> None:
    """Kill a command that has lost its runner, if `pid` is still the process that was noted then."""
    with suppress(psutil.Error):
        orphan = psutil.Process(pid)
        if abs(orphan.create_time() - noted_at) < _NOTED_WITHIN:
            for process in [orphan, *orphan.children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()


def ancestry(pid: int) -> Iterator[int]:
    """`pid`, its parent, and so on up. Raises `psutil.Error` if the line breaks on the way."""
    while pid > 1:
        yield pid
        try:
            pid = psutil.Process(pid).ppid()
        except psutil.AccessDenied:  # Another user's process is none of ours, and nor are its parents.
            return


async def stop_descendants(pid: int, born: float) -> None:
    """End all that descends from a runner, which then exits by itself."""
    asked: set[int] = set()
    deadline = trio.current_time() + GRACE
    while runner := find(pid, born):
        overdue = trio.current_time() - deadline
        with suppress(psutil.Error):
            for process in [runner] if overdue > GRACE else runner.children(recursive=True):
                with suppress(psutil.Error):
                    if overdue > 0:
                        process.kill()
                    elif process.pid not in asked:
                        asked.add(process.pid)
                        process.terminate()
        await trio.sleep(_POLL)
