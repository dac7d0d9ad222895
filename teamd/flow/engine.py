"""Moving runs through their graphs. Every move of an item or a round is made, or refused, here."""

from collections.abc import Callable
from typing import Any, NamedTuple

from teamd.config.projects import Project
from teamd.flow import guards, intents, registry, runs
from teamd.flow.graph import Exit, Use
from teamd.flow.runs import Run
from teamd.store import timers
from teamproto.errors import Refusal

MAX_AUTOMATIC_MOVES = 100
"""A graph that moves this often without waiting for anything is going round in a circle."""


class Actor(NamedTuple):
    name: str
    roles: frozenset[str]


DAEMON = Actor("teamd", frozenset({"daemon"}))
OPERATOR = Actor("operator", frozenset({"operator"}))


def begin(run: Run) -> None:
    """Enter a new run's first state, once whatever its effects read has been stored."""
    run.project.stir()
    _enter(run)
    advance(run)


def fire(run: Run, event: str, actor: Actor = DAEMON, /, **data: Any) -> None:
    """Take the exit that `event` opens, or refuse. Data that names a variable is assigned to it."""
    if not attempt(run, event, actor, **data):
        raise _forbidden(run, event, actor)


def attempt(run: Run, event: str, actor: Actor = DAEMON, /, **data: Any) -> bool:
    exit = _choose(run, event, actor, data)
    if exit:
        _take(run, exit, event, actor, data)
        advance(run)
    return exit is not None


def require(run: Run, event: str, actor: Actor) -> None:
    """Refuse as `fire` would, without moving."""
    if not _choose(run, event, actor, {}):
        raise _forbidden(run, event, actor)


def advance(run: Run) -> None:
    """Take exits that wait for nothing, as long as one holds."""
    for _ in range(MAX_AUTOMATIC_MOVES):
        exit = _choose(run, None, DAEMON, {})
        if exit is None:
            return
        _take(run, exit, None, DAEMON, {})
    raise Refusal("endless-workflow", f"{run.graph.name} never rests at {run.state}.", "Mend the workflow.")


@registry.timer("exit")
def _time_is_up(project: Project, timer: timers.Timer) -> None:
    run = runs.load(project, timer.subject)
    if not attempt(run, f"after {timer.detail}"):
        _arm(run, timer.detail)


def _names(run: Run, actor: Actor, data: dict[str, Any]) -> Callable[[str], Any]:
    def look_up(name: str) -> Any:
        if name in run.graph.vars:
            return run[name]
        if name == "event":
            return data
        if name == "actor":
            return actor.name
        return registry.FACTS[name](run) if name in registry.FACTS else None

    return look_up


@registry.fact("settings")
def _settings(run: Run) -> dict[str, Any]:
    return run.project.team.settings


def _choose(run: Run, event: str | None, actor: Actor, data: dict[str, Any]) -> Exit | None:
    for exit in run.graph.states[run.state].exits:
        if event not in exit.on or not exit.by & actor.roles:
            continue
        if exit.when is None or guards.holds(exit.when, _names(run, actor, data)):
            return exit
    return None


def _take(run: Run, exit: Exit, event: str | None, actor: Actor, data: dict[str, Any]) -> None:
    run.vars.update({name: value for name, value in data.items() if name in run.graph.vars})
    look_up = _names(run, actor, data)
    run.assign(**{name: guards.evaluate(expression, look_up) for name, expression in exit.set.items()})
    run.project.stir()
    if exit.to not in (None, run.state):
        run.emit(
            f"{run.graph.name}.{exit.to}", was=run.state, on=event, by=actor.name, **_noted(run, exit, data)
        )
    if exit.to is not None:
        intents.withdraw(run.project, run.id)
        timers.disarm(run.project.store, "exit", run.id)
        _use(run, run.graph.states[run.state].leave)
    _use(run, exit.do)
    if exit.to is not None:
        run.state = exit.to
        run.entry += 1
        run.save()
        _enter(run)


def _noted(run: Run, exit: Exit, data: dict[str, Any]) -> dict[str, Any]:
    """The variables that a move's event repeats, where the move assigned them."""
    return {
        name: run[name]
        for name in ("seat", "commit", "reason")
        if name in run.vars and name in data | exit.set
    }


def _enter(run: Run) -> None:
    state = run.graph.states[run.state]
    _use(run, state.enter)
    for after in dict.fromkeys(exit.after for exit in state.exits if exit.after):
        _arm(run, after)


def _arm(run: Run, after: str) -> None:
    if (seconds := guards.evaluate(after, _names(run, DAEMON, {}))) > 0:
        timers.arm(run.project.store, run.project.id, seconds, "exit", run.id, after)


def _use(run: Run, uses: tuple[Use, ...]) -> None:
    for use in uses:
        if use.effect in registry.INSTANT:
            registry.INSTANT[use.effect](run, **use.args)
        else:
            intents.intend(run.project, use.effect, run.id, **use.args)


def _forbidden(run: Run, event: str, actor: Actor) -> Refusal:
    exits = [exit for exit in run.graph.states[run.state].exits if event in exit.on]
    mine = [exit for exit in exits if exit.by & actor.roles]
    if mine:
        guard = mine[-1].when
        cause = f"it needs `{guard}`"
    elif exits:
        guard = f"by {' or '.join(sorted(exits[0].by))}"
        cause = f"it can only be made {guard}"
    else:
        guard = None
        cause = "that state has no such move"
    kind = run.graph.name
    details: dict[str, Any] = {
        kind: str(run.subject),
        "state": run.state,
        "transition": event,
        "guard": guard,
    }
    return Refusal(
        "forbidden-move",
        f"Cannot {event} {kind} {run.subject} while it is {run.state}: {cause}.",
        f"See where it stands: teamctl {kind} show{f' {run.subject}' if kind == 'item' else ''}",
        **details,
    )
