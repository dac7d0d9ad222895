"""Ending a round, by its close or by an abort. Nothing is deleted."""

from functools import partial

from teamd.flow import engine, registry
from teamd.flow.engine import OPERATOR
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.integration import worktrees
from teamd.processes import jobs
from teamd.round import forge, freeze, mends, steps
from teamd.seats import control, sessions
from teamd.work import items, roster, rounds


@registry.instant("round.return-items")
def _return_items(run: Run) -> None:
    """Nothing of an aborted round has shipped, so its closed items open again too."""
    round = rounds.of(run)
    for change in rounds.children(round):
        engine.attempt(change.run, "abort", OPERATOR, reason=f"{round.name} was aborted")
    for item in items.in_round(round):
        engine.attempt(item.run, "abort", reason=f"Round {run.subject} was aborted.", evidence="")
    mends.retire(run)


@registry.slow("round.tidy")
async def _tidy(run: Run) -> Outcome:
    """A turn that is still running may be the lead's, which is waiting for this very close."""
    project, aborting = run.project, run.state == "aborting"
    if run["pull"] and not run["merged"]:
        await forge.withdraw(run)
    if run["merged"] and not rounds.of(run).parent:
        await freeze.catch_up(run)
    if rounds.of(run).parent or any(
        each.parent is None and each.number != run.subject for each in rounds.live(project)
    ):
        return Outcome()  # The seats are another round's.
    for seat in project.team.seats.values():
        presence = roster.presence(project, seat.name)
        if presence.person or seat.host == "terminal":
            continue
        if presence.turn and not aborting:
            await project.store.write(partial(presence.update, leaving=True))
            continue
        await sessions.stop_running(project, seat.name)
        if presence.turn:
            await sessions.stop(project, seat.name, presence.turn)
        await control.rest(project, seat.name)
    for name in (worktrees.TRAIN, worktrees.HOURLY, *map(worktrees.of_seat, project.team.seats)):
        if project.team.teardown and worktrees.path_of(project, name).exists():
            async with worktrees.using(project, name) as worktree:
                await worktree.tear_down()
    await jobs.stop(project, ["turn", "check"], ended=True)
    await sessions.stop_server_if_unused(project)
    return Outcome()


@registry.instant("round.end")
def _end(run: Run) -> None:
    round = rounds.of(run)
    round.update(ended=True)
    steps.reset(run, unfinished_only=True)
    mends.retire(run)
    own = items.in_round(round)
    for item in own:
        if item.mend:
            items.update(run.project, item.number, mend=False)
    if round.parent and not any(item.state == "closed" and not item.run["raised"] for item in own):
        for change in rounds.live(run.project):
            if round.number in change.run["stacked"]:
                reason = f"it is built on {round.name}, which was not merged"
                engine.attempt(change.run, "abort", OPERATOR, reason=reason)
