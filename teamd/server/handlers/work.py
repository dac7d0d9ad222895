"""A seat's own commands."""

import math
from functools import partial

import trio

from teamd.integration import branches, light
from teamd.seats.harnesses import HARNESSES
from teamd.server.calls import Call
from teamd.server.routing import SEAT, change, query
from teamd.work import dispatch, items, messages, prompts, reports, roster, rounds
from teamd.work.reports import Late
from teamd.work.tasks import Task
from teamproto import replies, requests


def _pull(call: Call) -> Task | None:
    task = dispatch.pull(call.project, call.seat)
    call.awaited = task.checkout if task else None
    return task


@change(requests.Next, SEAT)
async def next_task(call: Call, request: requests.Next) -> replies.Offer:
    project = call.project
    deadline = trio.current_time() + (math.inf if request.timeout is None else request.timeout)
    round = rounds.current(project)
    while request.wait or request.timeout is not None:
        committed = call.store.committed.next()
        if await call.store.write(partial(_pull, call)) or dispatch.needs_new_turn(project, call.seat):
            break
        if round and not rounds.current(project):
            break
        round = rounds.current(project)
        await call.pause(committed, deadline)
    return await call.commit(partial(_fetch, call))


def _fetch(call: Call) -> replies.Offer:
    offer = prompts.offer_of(_pull(call))
    presence = roster.presence(call.project, call.seat.name)
    if presence.phase:  # It may have been typed only a pointer to this.
        presence.update(typed="", phase="running")
    messages.echoed(call.project, presence.name, offer.prompt)
    return offer


@query(requests.Check, SEAT)
async def check(call: Call, request: requests.Check) -> replies.Checked:
    return await light.check_seat(call.project, call.seat.name, request.full)


@change(requests.Ack, SEAT)
def ack(call: Call, request: requests.Ack) -> replies.Accepted:
    task = reports.ack(call.project, call.seat, request.id, request.eta)
    call.awaited = task.checkout
    return replies.Accepted(str(task.item) if task.item else None, task.branch)


def _ending(call: Call, id: str | None, command: str) -> Task:
    task = reports.subject(call.project, call.seat, id, "done" if command == "done" else "accept")
    reports.require_ending(task, call.seat, command)
    return task


@change(requests.Done, SEAT)
async def done(call: Call, request: requests.Done) -> replies.Finished:
    def change(pinned: Task, commit: str) -> replies.Finished:
        task = _ending(call, request.id, "done")
        if task.id != pinned.id:
            raise Late(pinned)
        reports.done(task, call.seat, commit, request.summary)
        return _finished(
            call, task, commit, f"Submitted {commit[:10]}." if commit else "Recorded: no change needed."
        )

    try:
        task = _ending(call, request.id, "done")
        return await call.commit(partial(change, task, await branches.pin(task, request.no_change)))
    except Late as late:
        if not late.task.item or late.task.kind == "test":
            raise
        kept = await branches.keep_late_work(late.task)
        await call.store.write(partial(_report_late, late.task, kept, request.summary))
        where = f" Your work is kept at {kept}." if kept else ""
        raise late.reworded(late.problem.code, f"{late}{where}", late.problem.fix) from None


def _report_late(task: Task, kept: str, summary: str) -> None:
    assert task.item
    item = items.get(task.project, task.item)
    task.emit("task.late", kept=kept)
    work = f"Its work is kept at {kept}" if kept else "It made no commit"
    text = f"{task.seat} reported item {item.label} done late; it is {item.state}. {work}."
    messages.tell_lead(task.project, f"{text}\n{summary}".strip())


@change(requests.Block, SEAT)
def block(call: Call, request: requests.Block) -> replies.Finished:
    task = reports.subject(call.project, call.seat, request.id, "block")
    reports.block(task, call.seat, request.reason)
    return _finished(call, task, None, "Recorded, and passed up. Your work is kept.")


@change(requests.Review, SEAT)
def review(call: Call, request: requests.Review) -> replies.Finished:
    task = _ending(call, None, "review")
    reports.judge(task, call.seat, request.verdict, request.reason)
    return _finished(call, task, None, f"Recorded: {request.verdict}.")


def _finished(call: Call, task: Task, commit: str | None, message: str) -> replies.Finished:
    """The task boundary: the reply carries the next offer, unless it is one that nobody will read."""
    seat = call.seat
    offer = prompts.offer_of(_pull(call) if call.session.connection else None)
    one_conversation = seat.keeps_conversation or seat.host == "terminal"
    if offer.turn and not seat.manual and HARNESSES[seat.harness].converses and not one_conversation:
        offer.prompt = f"Item {offer.item} is next, in a fresh conversation. End your turn now."
    elif not offer.turn:
        offer.prompt = "Nothing more for now." + ("" if seat.manual else " End your turn.")
    return replies.Finished(str(task.item) if task.item else None, commit or None, message, offer)
