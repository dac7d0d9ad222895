"""The steps that reach a forge: one push, one pull request, CI, and the merge there.

Each looks before it acts, so a restart or a retry repeats neither a push nor a pull request.
"""

from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import Any, TypeVar

import trio

from teamd.connectors.forges import FORGES
from teamd.connectors.forges.base import Forge, Pull, Unavailable
from teamd.flow import registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.integration import remote, repo, worktrees
from teamd.round import describing
from teamd.work import rounds
from teamproto.durations import format_duration
from teamproto.errors import Refusal

T = TypeVar("T")
Effect = Callable[[Run], Awaitable[Outcome]]

POLLS_BEFORE_RETRY = 20
"""A close that an outage has stopped starts again by itself after this many `forge-poll`s."""
LONGEST_RETRY_AFTER = 300.0


def patient(effect: Effect) -> Effect:
    """Try it again where the remote or the forge fails, and then stop the close for a while."""

    @wraps(effect)
    async def trying(run: Run) -> Outcome:
        settings, failures = run.project.team.settings, 0
        while True:
            began = trio.current_time()
            try:
                return await effect(run)
            except Refusal as refusal:
                if refusal.problem.code not in ("remote-failed", "forge-unavailable"):
                    raise
                # A long watch that meets one blip an hour has not failed three times in a row.
                failures = (
                    1
                    if trio.current_time() - began > 10 * settings["forge_poll"] + remote.PATIENCE
                    else failures + 1
                )
                asked = (refusal.retry_after if isinstance(refusal, Unavailable) else None) or 0
                if failures >= settings["max_attempts"] or asked > LONGEST_RETRY_AFTER:
                    reason, _, evidence = f"{refusal}\n{refusal.problem.fix}".partition("\n")
                    wait = max(asked, POLLS_BEFORE_RETRY * settings["forge_poll"])
                    return Outcome("failed", reason=reason, evidence=evidence, retry_in=wait)
                await trio.sleep(max(asked, min(failures, settings["forge_poll"])))

    return trying


@registry.fact("forge")
def _facts(run: Run) -> dict[str, Any]:
    round = rounds.of(run)
    return {"remote": bool(round.remote), "pulls": bool(round.forge), "ci": run.project.team.forge.ci}


async def connect(run: Run) -> Forge:
    round, git = rounds.of(run), await repo.open_git(run.project)
    url = await remote.address(git, round.remote)
    return FORGES[round.forge](run.project.team.forge, url, run.project.environment)


async def merged_there(run: Run, pull: Pull) -> Outcome:
    """Fetch the merge. The local trunk follows only where that disturbs no checkout."""
    round, git = rounds.of(run), await repo.open_git(run.project)
    trunk = await remote.trunk_tip(git, round)
    await repo.follow_remote(git, round.trunk, trunk)
    return Outcome("merged", merged=pull.merged_as or trunk)


async def news(run: Run, forge: Forge) -> Outcome | None:
    """What has happened to the pull request that the close must act on."""
    round, pull = rounds.of(run), await forge.read_pull(run["pull"])
    if pull.state == "merged":
        return await merged_there(run, pull) if pull.head == run["tip"] else Outcome("moved")
    if pull.state == "closed":
        return Outcome("failed", reason=f"{pull.url} was closed without being merged", evidence="")
    if pull.head != run["tip"]:
        if await remote.branch_tip(await repo.open_git(run.project), round) != run["tip"]:
            return Outcome("failed", reason=f"someone else has pushed to {round.branch}", evidence="")
    elif pull.changes_requested:
        return Outcome("red", reason=f"changes were requested on {pull.url}", evidence=pull.changes_requested)
    return None


@registry.slow("forge.push")
@patient
async def push(run: Run) -> Outcome:
    round, tip = rounds.of(run), run["tip"]
    async with worktrees.using(run.project, worktrees.TRAIN) as worktree:
        there = await remote.branch_tip(worktree.git, round)
        if there != tip:
            await worktree.reset(tip)
            ours = there in run["pushed"] or not there
            await run.project.store.write(partial(run.assign, pushed=[*run["pushed"], tip]))
            await remote.push(worktree.git, round, tip, round.branch, there if ours else None)
    return Outcome()


@registry.slow("forge.open-pull")
@patient
async def open_pull(run: Run) -> Outcome:
    round, forge = rounds.of(run), await connect(run)
    pull = await forge.find_pull(round.branch, round.trunk)
    if pull is None or (pull.state != "open" and (pull.state, pull.head) != ("merged", run["tip"])):
        pull = await forge.open_pull(round.branch, round.trunk, *describing.merge_message(run))
    return Outcome(pull=pull.number, pull_url=pull.url)


@registry.slow("forge.ci")
@patient
async def await_ci(run: Run) -> Outcome:
    """CI that has not reported is not green."""
    forge, settings = await connect(run), run.project.team.settings
    deadline = trio.current_time() + settings["ci_timeout"]
    while not (happened := await news(run, forge)):
        ci = await forge.read_ci(run["tip"])
        if ci.state == "passed":
            return Outcome()
        if ci.state == "failed":
            return Outcome("red", reason=f"CI failed on {run['pull_url']}", evidence=ci.detail)
        if trio.current_time() > deadline:
            mend = (
                "If this repository has no CI, set `ci: off` under `forge`."
                if ci.state == "silent"
                else ci.detail
            )
            return Outcome(
                "failed",
                reason=f"CI is still {ci.state} after {format_duration(settings['ci_timeout'])}",
                evidence=mend,
            )
        await trio.sleep(settings["forge_poll"])
    return happened


@registry.slow("forge.watch")
async def watch(run: Run) -> Outcome:
    """While the gate is open. The owner's answer needs no forge, so an outage changes nothing here."""
    while rounds.of(run).forge:
        await trio.sleep(run.project.team.settings["forge_poll"])
        try:
            if happened := await news(run, await connect(run)):
                return happened
        except Refusal:
            continue
    return Outcome("unwatched")
