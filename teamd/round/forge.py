"""The steps that reach a forge: one push, one pull request, CI, and the merge there.

Each looks before it acts, so a restart or a retry repeats neither a push nor a pull request.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial, wraps
from typing import Any, TypeVar

import trio

from teamd.connectors.forges import FORGES
from teamd.connectors.forges.base import Forge, Pull, Unavailable
from teamd.flow import registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.integration import merges, remote, repo, worktrees
from teamd.integration.git import Git
from teamd.round import describing
from teamd.work import messages, rounds
from teamd.work.rounds import Round
from teamproto.durations import format_duration
from teamproto.errors import Refusal

T = TypeVar("T")
Effect = Callable[[Run], Awaitable[Outcome]]

POLLS_BEFORE_RETRY = 20
"""A close that an outage has stopped starts again by itself after this many `forge-poll`s."""
LONGEST_RETRY_AFTER = 300.0
LAST_LOOK = 10.0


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
        if (
            await remote.branch_tip(await repo.open_git(run.project), round.remote, round.branch)
            != run["tip"]
        ):
            return _pushed_by_another(round)
    elif pull.changes_requested:
        return Outcome("red", reason=f"changes were requested on {pull.url}", evidence=pull.changes_requested)
    return None


def _pushed_by_another(round: Round) -> Outcome:
    mend = "The next close takes their commits in, and has them reviewed."
    return Outcome("failed", reason=f"someone else has pushed to {round.branch}", evidence=mend)


async def take_in_pushes(git: Git, run: Run) -> None:
    """What someone else has added to the round's branch on the remote, such as a suggestion."""
    round = rounds.of(run)
    if not round.remote or await remote.branch_tip(git, round.remote, round.branch) in ("", *run["pushed"]):
        return
    there, tip = await remote.fetch(git, round, round.branch), await git.tip(round.branch)
    if not await git.contains(tip, there):
        ours = [each for each in run["pushed"] if await git.contains(there, each)]
        both = there if ours[-1:] == [tip] else ""
        if ours and not both:  # The branch has moved here too, and may have been rebuilt.
            with suppress(merges.Conflict):
                both = await merges.replay_without(git, tip, there, ours)
        if not both:
            raise Refusal(
                "diverged",
                f"What someone else pushed to {round.remote}/{round.branch} does not apply to this round.",
                f"Merge it into {round.branch} yourself, or delete it there.",
            )
        await repo.advance(git, round.branch, both, tip)
    await run.project.store.write(partial(run.assign, pushed=[*run["pushed"], there]))


async def withdraw(run: Run) -> None:
    """Nobody should merge the pull request of a round that has ended without it."""
    try:
        forge = await connect(run)
        pull = await forge.read_pull(run["pull"])
        if pull.state == "open":
            await forge.close_pull(pull.number)
        text = f"{pull.url} was merged before {rounds.of(run).name} ended." if pull.state == "merged" else ""
    except Refusal as refusal:
        text = f"Close {run['pull_url']} yourself: it must not be merged, and teamd could not. {refusal}"
    if text:
        await run.project.store.write(partial(messages.tell_owner, run.project, text))


async def refuse_if_merged(round: Round) -> None:
    """The last look at the forge may be a `forge-poll` old. One that is down must not stop the owner."""
    run, pull = round.run, None
    if run["pull"] and not run["merged"] and round.state not in rounds.ENDED:
        with trio.move_on_after(LAST_LOOK), suppress(Refusal):
            pull = await (await connect(run)).read_pull(run["pull"])
    if pull and pull.state == "merged":
        raise Refusal("shipped", f"{pull.url} has been merged.", "Add an item that undoes it.")


@registry.slow("forge.push")
@patient
async def push(run: Run) -> Outcome:
    round, tip = rounds.of(run), run["tip"]
    async with worktrees.using(run.project, worktrees.TRAIN) as worktree:
        there = await remote.branch_tip(worktree.git, round.remote, round.branch)
        if there != tip:
            if there and there not in run["pushed"]:
                return _pushed_by_another(round)
            await worktree.reset(tip)
            await run.project.store.write(partial(run.assign, pushed=[*run["pushed"], tip]))
            await remote.push(worktree.git, round, tip, round.branch, there)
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
