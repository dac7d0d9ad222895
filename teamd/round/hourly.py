"""The hourly suite, which sees what light checks cannot. A red tip stops the round's merges."""

import time
from functools import partial

import trio

from teamd.config.projects import Project
from teamd.flow import engine, intents, reconciler, registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.integration import heavy, junit, repo, worktrees
from teamd.integration.checks import Failure
from teamd.store import timers
from teamd.work import items, messages, rounds
from teamd.work.rounds import Round
from teamproto.errors import Refusal

TITLE = "Mend the integration branch, which fails the full suite"


@registry.instant("hourly.arm")
def _arm(run: Run) -> None:
    """Under pr-per-change there is no tip to watch: each change runs the suite before it merges."""
    interval = run.project.team.settings["hourly_suite"]
    if interval and not rounds.of(run).parent and not run["per_change"]:
        timers.arm(run.project.store, run.project.id, interval, "hourly", run.subject)


@registry.timer("hourly")
def _due(project: Project, timer: timers.Timer) -> None:
    round = rounds.get(project, timer.subject)
    if round.state in rounds.ENDED:
        return
    _arm(round.run)
    if round.state == "open" and project.team.full and intents.pending(project, round.run_id) is None:
        intents.intend(project, "hourly.pass", round.run_id, on_mend=False)


def ask_now(project: Project, number: int) -> None:
    round = rounds.get(project, number)
    if round.state == "open" and project.team.full and not round.parent:
        intents.intend(project, "hourly.pass", round.run_id, on_mend=True)


@registry.slow("hourly.pass")
async def run_pass(run: Run, on_mend: bool) -> Outcome:
    """It belongs to the open round, so the close stops it. A pass that was stopped says nothing."""
    project, round = run.project, rounds.of(run)
    try:
        tip = await (await repo.open_git(project)).tip(round.branch)
        if not on_mend and tip == round.hourly_tip:
            return Outcome("passed")
        if not on_mend and heavy.slot(project).borrowed_tokens:
            return Outcome("passed", then=partial(run.emit, "hourly.skipped", line="a heavy slot is held"))
        async with heavy.slot(project), worktrees.using(project, worktrees.HOURLY, tip) as worktree:
            await worktree.reset(tip)
            await worktree.set_up()
            began, results = time.time(), project.folder / "junit"
            extra = junit.environment(results, await worktree.environment())
            failure = await worktree.run_suite(round.run, tip, "hourly", extra)
            counts = await trio.to_thread.run_sync(junit.read, worktree.path, results, began)
        if failure and (failure.could_not_run or failure.killed):
            raise Refusal("suite-did-not-run", failure.reason, failure.evidence)
    except Exception as error:
        return Outcome("passed", then=partial(_error, run, reconciler.explain(error)))
    line = (
        (counts.line() if counts else failure.reason)
        if failure
        else f"it passed{f': {counts.line()}' if counts else ''}"
    )
    failures = counts.failures if counts else {}
    return Outcome("passed", then=partial(_record, round, tip, line, failure, failures))


def _error(run: Run, cause: str) -> None:
    line = cause.partition("\n")[0]
    run.emit("hourly.error", line=line)
    messages.tell_lead(run.project, f"The hourly suite could not be run, which does not count as red: {line}")


def _record(
    round: Round, tip: str, line: str, failure: Failure | None, failures: dict[str, list[str]]
) -> None:
    project, settings = round.project, round.project.team.settings
    round.update(hourly_tip=tip)
    round.run.emit("hourly.failed" if failure else "hourly.passed", commit=tip, line=line, failures=failures)
    told = f"The hourly suite on {tip[:10]}: {line}."
    if failure is None:
        messages.note(project, messages.lead_or_owner(project), told)
        if round.red and messages.lead_or_owner(project) == messages.OWNER:
            clear(round, engine.DAEMON.name, "the full suite passes again")
        elif round.red:
            messages.tell_lead(project, f"{told} Merges still wait: teamctl round clear --reason TEXT")
        return
    items.add_mend_once(round, TITLE, f"{told}\n\n{failure.evidence}")
    if settings["red_stops_merges"]:
        round.update(red=line)
        told += " Merges wait, but for the fix item's, until: teamctl round clear --reason TEXT"
    messages.tell_lead(project, told)


def clear(round: Round, by: str, reason: str) -> None:
    if not round.red:
        raise Refusal(
            "not-red", "No red suite is holding merges back.", "See where it stands: teamctl round show"
        )
    round.update(red="")
    round.run.emit("round.cleared", by=by, reason=reason)
    items.retry_stalled(round.project)
