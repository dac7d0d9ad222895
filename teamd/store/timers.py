"""Timers are rows, so they outlive the daemon. They stand still during a sleep or a halt."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, NoReturn

import structlog
import trio

from teamd.store.database import Store

LONGEST_WAIT = 60.0
"""A wait stands still while the machine sleeps, and a time of day does not."""
RETRY_AFTER = 5.0
"""Seconds before a timer whose change failed is tried again."""


class Timer(NamedTuple):
    id: int
    project: int
    due: float
    kind: str
    subject: int
    detail: str
    fixed: bool
    """It waits for a time of day, which comes whether or not the machine sleeps."""


def arm(
    store: Store, project: int, delay: float, kind: str, subject: int, detail: str = "", fixed: bool = False
) -> None:
    _allow_for_jump(store, store.clock.jumped())
    store.run(
        "INSERT INTO timers (project, due, kind, subject, detail, fixed) VALUES (?, ?, ?, ?, ?, ?)",
        *(project, store.clock.now() + delay, kind, subject, detail, fixed),
    )
    store.timers_changed.ring()


def disarm(store: Store, kind: str, subject: int) -> None:
    store.run("DELETE FROM timers WHERE kind = ? AND subject = ?", kind, subject)


def postpone(store: Store, project: int, seconds: float, run: int | None = None) -> None:
    """All of a project's timers, or those of one run."""
    store.run(
        """UPDATE timers SET due = due + ?1 WHERE project = ?2 AND NOT fixed
           AND (?3 IS NULL OR (kind = 'exit' AND subject = ?3))""",
        *(seconds, project, run),
    )
    store.timers_changed.ring()


def _allow_for_jump(store: Store, leap: float) -> None:
    if leap:
        store.run("UPDATE timers SET due = due + ? WHERE NOT fixed", leap)


async def serve(store: Store, fire: Callable[[Timer], None]) -> NoReturn:
    """Sleep until the next timer, then remove and `fire` it in one change."""

    def expire(timer: Timer) -> None:
        store.run("DELETE FROM timers WHERE id = ?", timer.id)
        fire(timer)

    async def fire_next() -> float:
        if leap := store.clock.jumped():
            await store.write(partial(_allow_for_jump, store, leap))
        row = store.row(
            """SELECT * FROM timers WHERE project NOT IN (SELECT id FROM projects WHERE halted_at IS NOT NULL)
               ORDER BY due LIMIT 1"""
        )
        if row is None:
            return math.inf
        timer = Timer(*row)
        if (wait := timer.due - store.clock.now()) > 0:
            return min(wait, LONGEST_WAIT)
        try:
            await store.write(partial(expire, timer))
        except Exception:  # One broken timer must not hold up the others.
            structlog.get_logger().exception("timer failed", timer=timer)
            later = store.clock.now() + RETRY_AFTER
            await store.write(partial(store.run, "UPDATE timers SET due = ? WHERE id = ?", later, timer.id))
        return 0

    while True:
        changed = store.timers_changed.next()
        try:
            wait = await fire_next()
        except Exception:
            structlog.get_logger().exception("timers cannot be written")
            wait = RETRY_AFTER
        with trio.move_on_after(wait):
            await changed.wait()
