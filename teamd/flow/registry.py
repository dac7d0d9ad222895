"""The names that graphs may use. The packages above register them; `server/wiring.py` imports them all.

An effect is one of two kinds. An *instant* one changes only the store, inside the move that causes it.
A *slow* one reaches outside: its intent is stored with the move, it runs afterwards, and its outcome
comes back as an event. It runs again after a crash, so it must look at the world before it acts.
"""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from teamd.config.projects import Project
from teamd.flow.runs import Run
from teamd.store.timers import Timer


class Outcome:
    """How a slow effect ended: the event for its run, with data. `then` joins the change that records it."""

    def __init__(self, event: str = "done", then: Callable[[], None] | None = None, **data: Any) -> None:
        self.event = event
        self.then = then
        self.data = data


Instant = Callable[..., None]
"""Called with the run, and the arguments that the graph gives."""
Slow = Callable[..., Awaitable[Outcome]]
"""Called with the run, or the project where no run caused it, and its arguments."""
Fact = Callable[[Run], Any]
TimerHandler = Callable[[Project, Timer], None]

INSTANT: dict[str, Instant] = {}
SLOW: dict[str, Slow] = {}
FACTS: dict[str, Fact] = {}
TIMERS: dict[str, TimerHandler] = {}

F = TypeVar("F", bound=Callable[..., Any])


def _registrar(table: dict[str, Any], name: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        assert name not in table, f"{name} is registered twice"
        table[name] = function
        return function

    return register


def instant(name: str) -> Callable[[F], F]:
    return _registrar(INSTANT, name)


def slow(name: str) -> Callable[[F], F]:
    return _registrar(SLOW, name)


def fact(name: str) -> Callable[[F], F]:
    """Something that guards can read."""
    return _registrar(FACTS, name)


def timer(kind: str) -> Callable[[F], F]:
    return _registrar(TIMERS, kind)
