"""pr-per-change: each item ships through a round of its own, by the same graph as any other."""

from typing import Any

from teamd.flow import engine, registry
from teamd.flow.runs import Run
from teamd.round import start
from teamd.work import items, rounds


@registry.instant("item.open-change")
def _open_change(run: Run) -> None:
    """It stacks on the changes that it comes after and that have not been merged yet."""
    item, parent = items.of(run), rounds.of(run)
    if item.mend or not parent.run["per_change"]:
        return
    live = {round.number for round in rounds.live(run.project) if round.parent}
    stacked = sorted({each.round for each in item.after() if each.round and each.round in live})
    change = start.create(
        run.project, run.project.next_number("rounds"), parent, {}, auto_close=True, stacked=stacked
    )
    items.update(run.project, item.number, round=change.number)
    engine.begin(change.run)


@registry.fact("changes")
def _changes(run: Run) -> dict[str, Any]:
    round, live = rounds.of(run), rounds.live(run.project)
    return {
        "is_one": round.parent is not None,
        "awaited": sum(each.parent == round.number or each.number in run["stacked"] for each in live),
        "merged": run["per_change"] and any(each.run["merged"] for each in rounds.children(round)),
    }
