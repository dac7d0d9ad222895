"""Starting, following and ending rounds."""

from teamd.config.environment import inheritable
from teamd.config.projects import parse_number
from teamd.flow import engine, intents
from teamd.flow.engine import Actor
from teamd.round import control, forge, hourly, standing, start
from teamd.server.calls import Call
from teamd.server.routing import OPERATOR, OWNER, STAFF, change, query
from teamd.store import events
from teamd.work import dispatch, item_views, items, rounds
from teamd.work.rounds import Round
from teamproto import replies, requests
from teamproto.errors import EXIT_WAITING, Refusal

SHOWN_ITEMS = 20


def _named(call: Call, id: str | None) -> Round:
    return rounds.get(call.project, None if id is None else parse_number(id))


@change(requests.RoundStart, STAFF)
async def start_round(call: Call, request: requests.RoundStart) -> replies.Round:
    project = call.project
    operator = call.caller.kind == "operator"
    environment = (
        inheritable(request.environment) if operator and request.environment else project.environment
    )
    ground = await start.look(project, environment)

    def change() -> replies.Round:
        project.adopt_environment(environment)
        resumed = operator and control.resume(project, call.actor.name)
        round = (resumed and rounds.current(project)) or start.start(
            project, ground, request.close, request.until, call.actor.name
        )
        if request.close:
            round.run.assign(auto_close=True)
        if round.state == "starting":
            call.awaited = intents.pending(project, round.run_id)
        return standing.view(round)

    return await call.commit(change)


@query(requests.RoundShow)
async def show(call: Call, request: requests.RoundShow) -> replies.Round:
    if (after := request.after) is not None:
        await call.until(lambda: events.cursor(call.store, call.project.id) > after)
    return standing.view(_named(call, request.round))


@query(requests.RoundWait)
async def wait(call: Call, request: requests.RoundWait) -> replies.Said:
    project = call.project
    rounds.get(project)
    await call.until(
        lambda: not (items.exist(project, *items.UNFINISHED) and dispatch.movers(project)), request.timeout
    )
    left = items.in_states(project, *items.UNFINISHED)
    if not left:
        return replies.Said("Every item has ended.")
    shown = [item_views.view(item) for item in left[:SHOWN_ITEMS]]
    waits = "".join(
        f"\n  item {each.id} is {each.state}, and waits for {each.waits_for or each.holder}" for each in shown
    )
    raise Refusal(
        "stuck",
        f"{'The team is halted' if project.halted else 'Nothing more can move'}; {len(left)} left:{waits}",
        "Run: teamctl resume"
        if project.halted
        else "Reopen, edit or cancel them, or leave them for the next round: teamctl round close",
        EXIT_WAITING,
    )


@change(requests.RoundClose, STAFF)
def close(call: Call, request: requests.RoundClose) -> replies.Round:
    """Asking for a close that is under way, or over, only follows it. A round's changes are merged first."""
    project, round = call.project, _named(call, request.round)
    if request.environment and not call.caller.seat:  # It may hold the login that was missing.
        project.extend_environment(inheritable(request.environment))
    flying = [item for item in items.in_round(round, with_changes=True) if item.state in items.IN_FLIGHT]
    being_mended = round.state == "mending" and dispatch.movers(project)
    changes = [each for each in rounds.live(project) if each.parent == round.number]
    if changes and not flying and round.state == "open":
        round.run.assign(auto_close=True)
    elif round.state in (*rounds.UNFROZEN, "unfinished", "aborted") and not being_mended:
        try:
            engine.fire(round.run, "close", call.actor)
        except Refusal as forbidden:
            if not flying:
                raise
            listed = ", ".join(f"{item.number} ({item.state})" for item in flying[:SHOWN_ITEMS])
            fix = "Wait for them with `teamctl round wait`, or cancel them."
            raise forbidden.reworded(
                "items-in-flight", f"These items are still in flight: {listed}.", fix
            ) from None
    return standing.view(rounds.get(project, round.number))


@change(requests.RoundReopen, STAFF)
def reopen(call: Call, request: requests.RoundReopen) -> replies.Round:
    round = _named(call, request.round)
    engine.fire(round.run, "reopen", call.actor)
    return standing.view(rounds.get(call.project, round.number))


@change(requests.RoundAbort, OPERATOR)
async def abort(call: Call, request: requests.RoundAbort) -> replies.Round:
    project, round = call.project, _named(call, request.round)
    await forge.refuse_if_merged(round)

    def change() -> replies.Round:
        reason = request.reason or "the operator asked for it"
        engine.fire(round.run, "abort", call.actor, reason=reason, evidence="")
        control.resume(project, call.actor.name)
        call.awaited = intents.pending(project, round.run_id)
        return standing.view(rounds.get(project, round.number))

    return await call.commit(change)


@change(requests.RoundClear, STAFF)
def clear(call: Call, request: requests.RoundClear) -> replies.Said:
    hourly.clear(rounds.get(call.project), call.actor.name, request.reason)
    return replies.Said("Merges go on.")


@change(requests.RoundRollback, OWNER)
def rollback(call: Call, request: requests.RoundRollback) -> replies.Said:
    run = _named(call, request.round).run
    engine.require(run, "rollback", Actor("owner", frozenset({"owner"})))
    owner = call.confirm(
        f"Roll back from {run['running']} to {run['built']}?\nThe reason: {request.reason}",
        "teamctl round rollback --reason TEXT",
    )
    engine.fire(run, "rollback", owner, reason=request.reason)
    return replies.Said("The rollback is recorded, and the install goes on.")
