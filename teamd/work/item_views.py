"""An item as callers see it, with what it waits for."""

from teamd.work import items, roster, rounds
from teamd.work.items import Item
from teamproto import replies


def view(item: Item) -> replies.Item:
    run = item.run
    after = item.after()
    return replies.Item(
        id=str(item.number),
        title=item.title,
        body=item.body,
        state=item.state,
        holder=run["seat"] if item.state in items.HELD else None,
        priority=item.priority,
        role=item.role,
        after=[str(each.number) for each in after],
        branch=run["branch"] or None,
        attempts=run["attempts"],
        waits_for=_waits_for(item, after),
    )


def _waits_for(item: Item, after: list[Item]) -> str | None:
    run = item.run
    if item.state != "open":
        return {
            "offered": f"{run['seat']} to acknowledge it",
            "submitted": "the merge train",
            "returned": f"{run['seat']} to mend it: {run['reason']}",
            "testing": f"{run['tester']} to test it",
            "stalled": f"a fault to be mended: {run['reason']}",
            "parked": f"a decision: {run['reason']}",
        }.get(item.state)
    if unmet := [f"item {each.number}, which is {each.state}" for each in after if each.state != "closed"]:
        return "; ".join(unmet)
    round = rounds.current(item.project)
    if round is None:
        return "a round to start"
    if not (round.starts_items or round.state == "starting") and not item.mend:
        return "the next round"
    apart = rounds.intake(item.project).apart
    if unmerged := [
        f"item {each.number}, whose round is not merged yet" for each in after if each.round in apart
    ]:
        return "; ".join(unmerged)
    if all(seat.role != item.role for seat in item.project.team.seats.values()):
        return f"a seat with the role {item.role}; the team has none"
    out = roster.out_of_action(item.project)
    if all(seat.name in out for seat in item.project.team.seats.values() if seat.role == item.role):
        return "a seat, and each one is held or out of action: see `teamctl status`"
    return "a free seat"
