"""Seats as others see and handle them, and their hooks."""

import math
import secrets
from functools import partial

import msgspec

from teamd.config import agreement, editing
from teamd.config.environment import inheritable
from teamd.config.team import TEAM_FILE, parse_team
from teamd.integration import repo, slots, worktrees
from teamd.processes import jobs
from teamd.round import control as team_control
from teamd.seats import control, launch, screens, sessions, signals, state, usage
from teamd.seats.harnesses import HARNESSES
from teamd.seats.tmux import Pane
from teamd.server.calls import Call
from teamd.server.routing import OPERATOR, OWNER, SEAT, STAFF, change, query
from teamd.work import roster
from teamproto import replies, requests
from teamproto.errors import Refusal

_newest_listener: dict[int, int] = {}


@query(requests.SeatShow)
def show(call: Call, request: requests.SeatShow) -> replies.SeatDetail:
    project = call.project
    seat = roster.seat(project, request.name)
    job = roster.presence(project, seat.name).job
    output = jobs.Job(project, job).output if job else None
    return replies.SeatDetail(
        **msgspec.structs.asdict(state.views(project, [seat])[0]),
        worktree=str(worktrees.path_of(project, worktrees.of_seat(seat.name))),
        hook=launch.hook_argv(project, seat.name),
        log=str(output) if output and output.exists() else None,
    )


@query(requests.SeatPeek, STAFF)
async def peek(call: Call, request: requests.SeatPeek) -> replies.Screen:
    project = call.project
    name = roster.seat(project, request.name).name
    job = roster.presence(project, name).job
    if job is None or not job.startswith("session-"):
        return replies.Screen(jobs.Job(project, job).tail() if job else "", None)
    pane = Pane(project, name)
    try:
        return replies.Screen(screens.plain((await pane.capture()).rows), pane.attach_argv())
    except Refusal:
        return replies.Screen("", None)


@query(requests.Usage)
def show_usage(call: Call, _: requests.Usage) -> replies.Usage:
    return usage.totals(call.project)


@change(requests.SeatControl, STAFF)
def handle(call: Call, request: requests.SeatControl) -> replies.Said:
    project, seat = call.project, roster.seat(call.project, request.name)
    if (
        call.caller.seat
        and request.action == "release"
        and roster.presence(project, seat.name).held != call.caller.seat
    ):
        raise Refusal("not-allowed", "A lead may release only what it holds.", "Ask: teamctl send owner TEXT")
    if request.environment and not call.caller.seat and request.action == "restart":
        project.extend_environment(inheritable(request.environment))
    act = {"hold": control.hold, "release": control.release, "restart": control.restart}[request.action]
    return replies.Said(act(project, seat, call.actor.name))


@change(requests.SeatEdit, OWNER)
def edit(call: Call, request: requests.SeatEdit) -> replies.Said:
    project, root = call.project, call.checkout
    source = editing.with_seat(agreement.read_team_file(root), request.name, request.action, request.fields)
    parse_team(source)
    owner = call.confirm(
        f"{agreement.describe_change(project, source)}\n\nWrite this to {root / TEAM_FILE}, and agree to it?",
        f"teamctl seat {request.action} {request.name}",
    )
    team_control.agree(project, root, source, owner.name)
    (root / TEAM_FILE).write_bytes(source)
    done = {"add": "is on the team", "remove": "has left the team", "swap": "swaps at its next task boundary"}
    return replies.Said(f"{request.name} {done[request.action]}.")


@query(requests.SeatEnter, OPERATOR)
async def enter(call: Call, request: requests.SeatEnter) -> replies.Entry:
    project, pid = call.project, call.caller.pid
    seat = roster.seat(project, request.name)
    async with worktrees.using(project, worktrees.of_seat(seat.name)) as worktree:
        environment = launch.identity(project, seat.name) | await repo.identity(project)
        environment |= await slots.variables(project, worktree.name)
    entry = partial(
        replies.Entry, str(worktree.path), [*jobs.RUNNER, "exec"], str(launch.tools_folder(project.home))
    )
    if not request.own_program:
        kind = "exec" if seat.manual else "turn"
        await call.store.write(lambda: jobs.register(project, f"exec-{seat.name}", kind, seat.name, pid))
        return entry([], environment)

    def take_seat() -> replies.Entry:
        presence = roster.presence(project, seat.name)
        if seat.host != "terminal" or presence.session:
            cause = "is already running" if seat.host == "terminal" else "does not have `host: terminal`"
            raise Refusal(
                "no-command",
                f"{seat.name} {cause}.",
                f"Name a command: teamctl seat exec {seat.name} -- bash",
            )
        greeting = (
            "" if HARNESSES[seat.harness].listens else "You are seated. End your turn: your work will arrive."
        )
        plan = launch.plan(
            seat, presence, None, greeting, inheritable(request.environment) | environment, True
        )
        sessions.register(seat, presence, None, f"terminal-{seat.name}-{secrets.token_hex(4)}", pid)
        presence.update(activity="working" if greeting else "", source="process")
        return entry(plan.argv, plan.environment)

    return await call.store.write(take_seat)


@query(requests.Signal, SEAT)
async def signal(call: Call, request: requests.Signal) -> bytes:
    awaited = call.session.connection is not None
    return await call.store.write(
        partial(signals.take, call.project, call.seat, request.payload, request.at / 1e9, awaited)
    )


@query(requests.Listen, SEAT)
async def listen(call: Call, request: requests.Listen) -> bytes:
    project, seat = call.project, call.seat
    key = roster.presence(project, seat.name).id
    if request.at > _newest_listener.get(key, 0):
        _newest_listener[key] = request.at
        call.store.committed.ring()
    await call.store.write(partial(signals.listener_came, project, seat))
    while not seat.manual:
        committed = call.store.committed.next()
        if _newest_listener[key] != request.at:
            break
        presence = roster.presence(project, seat.name)
        if presence.turn and not presence.phase:
            said = await call.store.write(partial(signals.speak, call.seat, project, "wake"))
            if said != signals.NOTHING:
                return said
        await call.pause(committed, math.inf)
    return signals.NOTHING
