"""The way forward from a failed step: a fix item, after which the close starts again."""

from teamd.flow import engine, registry
from teamd.flow.runs import Run
from teamd.work import items, messages, rounds
from teamd.work.items import Item

_TITLES = {
    "freeze": "Resolve the conflict with the trunk",
    "review": "Make the review's amendments",
    "suite": "Make the full suite pass",
    "ci": "Make CI pass, or make the changes requested",
    "merge": "Make the changes requested on the pull request",
}


def unfinished(run: Run) -> list[Item]:
    return [
        item
        for item in items.in_states(run.project, *items.UNFINISHED)
        if item.mend and item.round == run.subject
    ]


@registry.fact("mends")
def _mends(run: Run) -> dict[str, int]:
    found = unfinished(run)
    return {
        "unfinished": len(found),
        "unstarted": sum(item.state == "open" for item in found),
        "waiting": sum(item.state == "open" and not item.run["raised"] for item in found),
        "cancelled": not found
        and bool(run["fix"])
        and items.get(run.project, run["fix"]).state == "cancelled",
    }


@registry.instant("round.add-fix")
def _add_fix(run: Run) -> None:
    round = rounds.of(run)
    cause = f"The close of {round.name} failed at {run['step']}: {run['reason']}."
    number = items.add_mend(
        round, _TITLES.get(run["step"], f"Make the {run['step']} step pass"), f"{cause}\n\n{run['evidence']}"
    )
    run.assign(fix=number)
    messages.tell_lead(run.project, f"{cause} Item {number} mends it, and then the close starts again.")


@registry.instant("round.forget-fix")
def _forget_fix(run: Run) -> None:
    run.assign(fix=0)


@registry.instant("round.retire-fixes")
def retire(run: Run) -> None:
    """A fix item answers one failure of one close. If the failure still stands, it raises another."""
    for item in unfinished(run):
        if item.run["raised"]:
            engine.fire(
                item.run, "cancel", reason="The failure that it was raised for no longer stands open."
            )
