"""Taking items' commits out of an integration branch.

Reverting would leave them in the trunk's history, where git would take a later merge of the same branch
for done. So the branch is built again without them. Work that was cut from a tip that held them is
copied; all other commits keep their ids.
"""

from collections.abc import Collection
from typing import NamedTuple

from teamd.integration import merges
from teamd.integration.git import Git
from teamd.integration.merges import Conflict, Landing


class Rebuilt(NamedTuple):
    tip: str
    displaced: dict[str, str]
    """What had to go too, because it does not apply without what went, with the files that conflict."""


async def without(
    git: Git, history: list[Landing], unwanted: Collection[str], onto: str | None = None
) -> Rebuilt:
    """With `onto`, a trunk that has been rewritten, all of the history is copied there."""
    displaced: dict[str, str] = {}
    while True:
        out = {*unwanted, *displaced}
        first = 0 if onto else next(index for index, landing in enumerate(history) if landing.what in out)
        removed = None if onto else [landing.parents[1] for landing in history if landing.what in out]
        tip = onto or history[first].parents[0]
        for landing in history[first:]:
            if landing.what in out or (onto and landing.what == "trunk"):
                continue
            try:
                tip = await _land_again(git, tip, landing, removed)
            except Conflict as conflict:
                if not landing.what:
                    raise
                if landing.what != "trunk":  # The freeze merges that again.
                    displaced[landing.what] = str(conflict)
                    break
        else:
            return Rebuilt(tip, displaced)


async def _land_again(git: Git, tip: str, landing: Landing, removed: list[str] | None) -> str:
    if not landing.what:
        return await merges.replay(git, tip, landing.parents[0], landing.commit)
    old_tip, head = landing.parents
    if removed is None or any([await git.contains(head, commit) for commit in removed]):
        head = await merges.replay(git, tip, old_tip, head)
    return await merges.land(git, tip, head, landing.what, landing.subject)


async def own_work(git: Git, tip: str, head: str, item: str) -> str:
    """`head` as it may be merged with `tip`. Raises `Conflict` where that work no longer applies.

    A branch from an aborted or rebuilt round holds other items' commits, which must not ride in with it.
    """
    foreign = await merges.foreign_landings(git, head, tip)
    if not foreign:
        return head
    onto = tip
    for end in reversed(await merges.latest(git, foreign)):
        for landing in await merges.landings(git, end, tip):
            if landing.what == item:
                onto = await merges.replay(git, onto, *landing.parents)
    return await merges.replay_without(git, onto, head, foreign)
