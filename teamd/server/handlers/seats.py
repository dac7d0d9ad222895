"""Seats as others see them, their hooks' signals, and messages."""

import msgspec

from teamd.integration import repo, worktrees
from teamd.processes import jobs
from teamd.seats import launch, state
from teamd.server.calls import Call
from teamd.server.routing import OPERATOR, PEOPLE, SEAT, change, query
from teamd.work import messages, roster
from teamproto import replies, requests
from teamproto.errors import Refusal


@query(requests.SeatShow)
def show(call: Call, request: requests.SeatShow) -> replies.SeatDetail:
    project = call.project
    seat = roster.seat(project, request.name)
    last_turn = roster.presence(project, seat.name).last_turn
    return replies.SeatDetail(
        **msgspec.structs.asdict(state.views(project, [seat])[0]),
        worktree=str(worktrees.path_of(project, worktrees.of_seat(seat.name))),
        hook=launch.hook_argv(project, seat.name),
        log=last_turn and str(jobs.Job(project, last_turn).output),
    )


@query(requests.SeatEnter, OPERATOR)
async def enter(call: Call, request: requests.SeatEnter) -> replies.Entry:
    project = call.project
    name = roster.seat(project, request.name).name
    path = worktrees.path_of(project, worktrees.of_seat(name))
    async with worktrees.using(project, worktrees.of_seat(name)):
        pass
    await call.store.write(lambda: jobs.register(project, f"exec-{name}", "exec", name, call.caller.pid))
    environment = launch.identity(project, name) | await repo.identity(project)
    return replies.Entry(str(path), [*jobs.RUNNER, "-"], environment, str(launch.tools_folder(project.home)))


@query(requests.Signal, SEAT)
async def signal(call: Call, request: requests.Signal) -> None:
    await call.store.write(
        lambda: state.take_signal(call.project, call.seat, request.payload, request.at / 1e9)
    )


@change(requests.Send, PEOPLE)
def send(call: Call, request: requests.Send) -> replies.Added:
    if request.to != messages.OWNER:
        roster.seat(call.project, request.to)
    if not request.text.strip():
        raise Refusal("bad-request", "The message is empty.", "Run: teamctl send SEAT TEXT")
    return replies.Added(str(messages.send(call.project, call.actor.name, request.to, request.text)))


@change(requests.Inbox, PEOPLE)
def inbox(call: Call, request: requests.Inbox) -> list[replies.Message]:
    return messages.fetch(call.project, call.caller.seat or messages.OWNER, request.all)
