"""The owner's hand on one item that has not shipped: sending it back, or dropping it."""

from teamd.config.projects import Project
from teamd.flow import engine, intents
from teamd.flow.engine import Actor
from teamd.round import forge
from teamd.work import items, rounds
from teamd.work.items import Item
from teamd.work.rounds import Round
from teamproto.errors import Refusal


def _unshipped_round(item: Item) -> Round | None:
    round = rounds.get(item.project, item.round) if item.round else None
    return round if round and round.state not in rounds.ENDED and not round.run["merged"] else None


def _refuse_shipped(item: Item) -> None:
    if item.state == "closed" and _unshipped_round(item) is None:
        raise Refusal(
            "shipped",
            f"Item {item.number} has shipped.",
            f"Add an item, or run: teamctl item reopen {item.number}",
        )


async def look_at_forge(item: Item) -> None:
    if round := _unshipped_round(item):
        await forge.refuse_if_merged(round)


def revise(item: Item, actor: Actor, reason: str) -> None:
    """A close that is under way waits for it, and then starts again."""
    _refuse_shipped(item)
    round = _unshipped_round(item)
    if round is None:
        raise Refusal(
            "not-started",
            f"Item {item.number} is in no open round.",
            f"Edit it: teamctl item edit {item.number}",
        )
    engine.fire(item.run, "revise", actor, reason=f"{actor.name} asks for a revision", evidence=reason)
    item.run.emit("item.revised", by=actor.name, reason=reason)
    if round.state != "open":
        items.update(item.project, item.number, mend=True)
        engine.fire(round.run, "revise", actor, reason=f"item {item.number} is being revised", evidence="")


def drop(project: Project, item: Item, actor: Actor, reason: str) -> tuple[list[Item], int | None]:
    """The items dropped, and the effect that takes them out of an open round. Unstarted ones only wait."""
    _refuse_shipped(item)
    dropped = [
        item,
        *(each for each in items.dependents(item) if each.state != "open" and _unshipped_round(each)),
    ]
    dropped = [each for each in dropped if each.state != "cancelled" or each is item]
    touched = {round.number for each in dropped if (round := _unshipped_round(each))}
    for each in dropped:
        why = reason or f"Dropped by {actor.name}."
        engine.fire(
            each.run,
            "drop",
            actor,
            reason=why if each is item else f"Item {item.number} was dropped.",
            evidence="",
        )
    effect = None
    for round in (rounds.get(project, number) for number in sorted(touched)):
        if round.parent and any(each.round == round.number and not each.run["raised"] for each in dropped):
            engine.fire(round.run, "abort", actor, reason="its item was dropped", evidence="")
        elif round.state == "open":
            effect = intents.intend(project, "round.take-out", round=round.number)
        else:
            engine.fire(round.run, "revise", actor, reason=f"item {item.number} was dropped", evidence="")
    return dropped, effect
