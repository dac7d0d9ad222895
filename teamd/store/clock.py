"""The one source of time."""

import time

import trio

JUMP = 5.0
"""Seconds. Smaller corrections of the wall clock are not worth moving timers for."""


class Clock:
    def __init__(self) -> None:
        self._offset: float | None = None

    def now(self) -> float:
        return time.time()

    def jumped(self) -> float:
        """How far the wall clock has leapt since the last call: the machine slept, or its time was set."""
        offset = self.now() - trio.current_time()
        leap = 0.0 if self._offset is None else offset - self._offset
        self._offset = offset
        return leap if abs(leap) > JUMP else 0.0
