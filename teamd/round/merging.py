"""The merge into the trunk: in the repository, on a plain remote, or through a forge's pull request."""

import trio

from teamd.flow import registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.integration import merges, remote, repo, worktrees
from teamd.integration.git import Git
from teamd.round import describing, forge
from teamd.round.freeze import SQUASHED, already_merged, checks_id
from teamd.work import rounds
from teamd.work.rounds import Round
from teamproto.errors import Refusal


@registry.slow("merge.land")
@forge.patient
async def land(run: Run) -> Outcome:
    """`waiting` where it is up to someone else."""
    round, git = rounds.of(run), await repo.open_git(run.project)
    method = run.project.team.settings["merge"]
    client = await forge.connect(run) if round.forge else None
    if client and (happened := await forge.news(run, client)):
        return happened
    trunk = await remote.trunk_tip(git, round)
    if merged := await already_merged(git, run, trunk):
        return Outcome("merged", merged=merged)
    if method == "external":
        return Outcome("waiting", reason=f"someone to merge {run['pull_url'] or round.branch}")
    moved = trunk != run["base"] or await git.tip(round.branch) != run["tip"]
    if moved or not run["tree"].endswith(checks_id(run)):
        return Outcome("moved")
    title, body = describing.merge_message(run)
    if client:
        if wait := await client.merge(run["pull"], run["tip"], method, title, body):
            return Outcome("waiting", reason=wait)
        return await forge.merged_there(run, await client.read_pull(run["pull"]))
    squash = method != "merge-commit"
    message = f"{title}\n\n{body}" + (f"\n\n{SQUASHED}: {run['tip']}" if squash else "")
    merged = await merges.commit(
        git, f"{run['tip']}^{{tree}}", [trunk] if squash else [trunk, run["tip"]], message
    )
    try:
        await _move_trunk(git, round, merged, trunk)
    except Refusal:
        if await remote.trunk_tip(git, round) == trunk:
            raise
        return await land(run)
    return Outcome("merged", merged=merged)


async def _move_trunk(git: Git, round: Round, merged: str, trunk: str) -> None:
    if round.remote:
        async with worktrees.using(round.project, worktrees.TRAIN) as worktree:
            await worktree.reset(merged)
            await remote.push(worktree.git, round, merged, round.trunk)
        await repo.follow_remote(git, round.trunk, merged)
        return
    await repo.refuse_rewriting(git, round.trunk)
    # Neither a halt nor a stop leaves the owner's checkout half moved.
    with trio.CancelScope(shield=True):
        await repo.advance(git, round.trunk, merged, trunk)


@registry.slow("merge.await")
async def keep_trying(run: Run) -> Outcome:
    while True:
        await trio.sleep(run.project.team.settings["forge_poll"])
        if (outcome := await land(run)).event != "waiting":
            return outcome
