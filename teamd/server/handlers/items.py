"""Adding, changing and reading items."""

from teamd.config.yaml_source import nearest
from teamd.flow import engine
from teamd.integration import repo
from teamd.round import intervening
from teamd.server.calls import Call
from teamd.server.routing import OPERATOR, STAFF, change, query
from teamd.work import item_views, items, messages, rounds, tracker
from teamproto import replies, requests
from teamproto.errors import Refusal

_STATES = (*items.UNFINISHED, *items.ENDED)


@change(requests.ItemAdd, STAFF)
async def add(call: Call, request: requests.ItemAdd) -> replies.Added:
    project, begun = call.project, {}
    if request.branch is not None:
        if not await (await repo.open_git(project)).resolve(f"refs/heads/{request.branch}"):
            raise Refusal("no-branch", f"There is no branch {request.branch!r}.", "See them: git branch")
        begun = {"branch": request.branch, "reason": "it was begun outside the team"}

    def change() -> replies.Added:
        after = items.numbers(project, request.after)
        number = items.add(
            project, request.title, request.body, request.priority, request.role, call.actor.name, **begun
        )
        if after:
            items.set_dependencies(project, number, after)
        return replies.Added(str(number))

    return await call.commit(change)


@change(requests.ItemRevise, OPERATOR)
async def revise(call: Call, request: requests.ItemRevise) -> replies.Item:
    await intervening.look_at_forge(items.get(call.project, request.id))

    def change() -> replies.Item:
        intervening.revise(items.get(call.project, request.id), call.actor, request.reason)
        return item_views.view(items.get(call.project, request.id))

    return await call.commit(change)


@change(requests.ItemDrop, OPERATOR)
async def drop(call: Call, request: requests.ItemDrop) -> list[replies.Item]:
    await intervening.look_at_forge(items.get(call.project, request.id))

    def change() -> list[replies.Item]:
        dropped, call.awaited = intervening.drop(
            call.project, items.get(call.project, request.id), call.actor, request.reason
        )
        return [item_views.view(items.get(call.project, each.number)) for each in dropped]

    return await call.commit(change)


@change(requests.ItemEdit, STAFF)
def edit(call: Call, request: requests.ItemEdit) -> replies.Item:
    project = call.project
    item = items.get(project, request.id)
    given = {name: getattr(request, name) for name in ("title", "body", "priority", "role", "after")}
    changes = {name: value for name, value in given.items() if value is not None}
    fixed = ("role", "after") if item.state in items.IN_FLIGHT else given if item.state == "closed" else ()
    if refused := [name for name in changes if name in fixed]:
        raise Refusal(
            "item-under-way",
            f"Item {item.number} is {item.state}, so its {refused[0]} cannot change.",
            "Reopen it first." if item.state == "closed" else "Cancel it, edit it, and reopen it.",
        )
    item.run.emit("item.edited", fields=list(changes), by=call.actor.name)
    if (after := changes.pop("after", None)) is not None:
        items.set_dependencies(project, item.number, items.numbers(project, after))
        items.refuse_cycle(project, item.number)
    if changes:
        items.update(project, item.number, **changes)
    if item.state == "assigned" and changes.keys() & {"title", "body"}:
        messages.tell(
            project,
            item.run["seat"],
            f"Item {item.number} was edited while you held it: teamctl item show {item.number}",
        )
    return item_views.view(items.get(project, item.number))


@change(requests.ItemCancel, STAFF)
def cancel(call: Call, request: requests.ItemCancel) -> replies.Item:
    item = items.get(call.project, request.id)
    try:
        engine.require(item.run, "cancel", call.actor)
    except Refusal as forbidden:
        way = f"To take it out of a round that has not shipped: teamctl item drop {item.number}"
        raise (
            forbidden.reworded("forbidden-move", str(forbidden), way) if item.state == "closed" else forbidden
        ) from None
    engine.fire(
        item.run,
        "cancel",
        call.actor,
        reason=request.reason or f"Cancelled by {call.actor.name}.",
        evidence="",
    )
    return item_views.view(items.get(call.project, item.number))


@change(requests.ItemReopen, STAFF)
def reopen(call: Call, request: requests.ItemReopen) -> replies.Item:
    item = items.get(call.project, request.id)
    if item.state == "closed" and rounds.of(item.run).is_frozen:
        raise Refusal(
            "shipping",
            f"Item {item.number} is in a round that is closing.",
            f"The owner can send it back: teamctl item revise {item.number} --reason TEXT",
        )
    before = f" It was parked because {item.run['reason']}" if item.state == "parked" else ""
    reason = f"Reopened by {call.actor.name}{f': {request.reason}' if request.reason else '.'}{before}"
    engine.fire(item.run, "reopen", call.actor, reason=reason)
    return item_views.view(items.get(call.project, item.number))


@query(requests.ItemList)
def list_items(call: Call, request: requests.ItemList) -> list[replies.Item]:
    for state in request.states:
        if state not in _STATES:
            raise Refusal("unknown-state", f"Items have no state {state!r}.", nearest(state, _STATES))
    return [item_views.view(item) for item in items.in_states(call.project, *(request.states or _STATES))]


@query(requests.ItemShow)
def show(call: Call, request: requests.ItemShow) -> replies.Item:
    item = items.get(call.project, request.id)
    shown = item_views.view(item)
    shown.comments = tracker.comments(item)
    return shown
