"""Ending a round, by its close or by an abort. Nothing is deleted."""

from teamd.flow import engine, registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.processes import jobs
from teamd.round import mends, steps
from teamd.seats import turns
from teamd.work import items, roster, rounds


@registry.instant("round.return-items")
def _return_items(run: Run) -> None:
    """Nothing of an aborted round has shipped, so its closed items open again too."""
    for item in items.in_round(rounds.get(run.project)):
        engine.attempt(item.run, "abort", reason=f"Round {run.subject} was aborted.", evidence="")
    mends.retire(run)


@registry.slow("round.tidy")
async def _tidy(run: Run) -> Outcome:
    project = run.project
    await jobs.stop(project, ["turn", "check"], ended=None if run.state == "aborting" else True)
    for name in project.team.seats:
        if roster.presence(project, name).turn is None or run.state == "aborting":
            await turns.rest(project, name)
    return Outcome()


@registry.instant("round.end")
def _end(run: Run) -> None:
    steps.reset(run, unfinished_only=True)
    mends.retire(run)
    for item in mends.unfinished(run):
        items.update(run.project, item.number, mend=False)
