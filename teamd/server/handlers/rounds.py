"""Starting, following and ending rounds."""

import msgspec

from teamd.config.environment import inheritable
from teamd.flow import engine, intents
from teamd.round import control, standing, start
from teamd.seats import control as seat_control
from teamd.server.calls import Call
from teamd.server.routing import OPERATOR, STAFF, change, query
from teamd.store import events
from teamd.work import dispatch, item_views, items, rounds
from teamproto import replies, requests
from teamproto.errors import EXIT_WAITING, Refusal

SHOWN_ITEMS = 20


@change(requests.RoundStart, STAFF)
async def start_round(call: Call, request: requests.RoundStart) -> replies.Round:
    project = call.project
    operator = call.caller.kind == "operator"
    environment = (
        inheritable(request.environment) if operator and request.environment else project.environment
    )
    last_in_git = await start.look(project, environment)

    def change() -> replies.Round:
        project.adopt_environment(environment)
        resumed = operator and control.resume(project, call.actor.name)
        round = (resumed and rounds.current(project)) or start.start(
            project, last_in_git, request.close, request.until, call.actor.name
        )
        if request.close:
            round.run.assign(auto_close=True)
        if round.state == "starting":
            call.awaited = intents.pending(project, round.run_id)
        return msgspec.structs.replace(standing.view(round), warnings=seat_control.warnings(project))

    return await call.commit(change)


@query(requests.RoundShow)
async def show(call: Call, request: requests.RoundShow) -> replies.Round:
    if (after := request.after) is not None:
        await call.until(lambda: events.cursor(call.store, call.project.id) > after)
    return standing.view(rounds.get(call.project))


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
def close(call: Call, _: requests.RoundClose) -> replies.Round:
    """Asking for a close that is under way, or over, only follows it."""
    project = call.project
    round = rounds.get(project)
    flying = items.in_states(project, *items.IN_FLIGHT)
    being_mended = round.state == "mending" and dispatch.movers(project)
    if round.state in (*rounds.UNFROZEN, "install-failed", "aborted") and not being_mended:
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
    return standing.view(rounds.get(project))


@change(requests.RoundReopen, STAFF)
def reopen(call: Call, _: requests.RoundReopen) -> replies.Round:
    engine.fire(rounds.get(call.project).run, "reopen", call.actor)
    return standing.view(rounds.get(call.project))


@change(requests.RoundAbort, OPERATOR)
def abort(call: Call, request: requests.RoundAbort) -> replies.Round:
    project = call.project
    round = rounds.get(project)
    engine.fire(
        round.run, "abort", call.actor, reason=request.reason or "the operator asked for it", evidence=""
    )
    control.resume(project, call.actor.name)
    call.awaited = intents.pending(project, round.run_id)
    return standing.view(rounds.get(project))
