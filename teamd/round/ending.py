"""Ending a round, by its close or by an abort. Nothing is deleted."""

from functools import partial

from teamd.flow import engine, registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.processes import jobs
from teamd.round import mends, steps
from teamd.seats import control, sessions, tmux
from teamd.work import items, roster, rounds
from teamd.work.roster import Presence


@registry.instant("round.return-items")
def _return_items(run: Run) -> None:
    """Nothing of an aborted round has shipped, so its closed items open again too."""
    for item in items.in_round(rounds.get(run.project)):
        engine.attempt(item.run, "abort", reason=f"Round {run.subject} was aborted.", evidence="")
    mends.retire(run)


@registry.slow("round.tidy")
async def _tidy(run: Run) -> Outcome:
    """A turn that is still running may be the lead's, which is waiting for this very close."""
    project, aborting = run.project, run.state == "aborting"
    await jobs.stop(project, ["turn", "check"], ended=True)
    for seat in project.team.seats.values():
        presence = roster.presence(project, seat.name)
        if presence.person or seat.host == "terminal" or (presence.turn and not aborting):
            continue
        if job := presence.session or presence.turn:
            await sessions.stop(project, seat.name, job)
            await project.store.until(partial(_has_stopped, presence, job))
        await control.rest(project, seat.name)
    if not roster.in_session(project) and not roster.in_turn(project):
        await tmux.stop_server(project)
    return Outcome()


def _has_stopped(presence: Presence, job: str) -> bool:
    return roster.presence(presence.project, presence.name).session != job


@registry.instant("round.end")
def _end(run: Run) -> None:
    steps.reset(run, unfinished_only=True)
    mends.retire(run)
    for item in mends.unfinished(run):
        items.update(run.project, item.number, mend=False)
