"""The merge train: one submitted branch at a time is merged, checked, and only then landed."""

from teamd.flow import registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.integration import checks, merges, repo, worktrees
from teamd.integration.checks import Failure
from teamd.integration.merges import Conflict
from teamd.integration.worktrees import Worktree
from teamd.work import items, rounds


@registry.slow("item.integrate")
async def integrate(run: Run) -> Outcome:
    if not run["commit"]:
        return Outcome()
    item = items.of(run)
    round = rounds.get(run.project)
    branch = round.branch
    async with worktrees.using(run.project, worktrees.TRAIN) as worktree:
        git = worktree.git
        tip = await git.tip(branch)
        if await git.contains(tip, run["commit"]):
            history = await merges.landings(git, tip, f"refs/heads/{round.trunk}")
            return Outcome(
                landed=[tip, *(each.commit for each in history if each.what == str(item.number))][-1]
            )
        try:
            merged = await merges.land(
                git, tip, run["commit"], str(item.number), f"Merge item {item.number}: {item.title}"
            )
        except Conflict as conflict:
            return Outcome("red", reason=f"it conflicts with {branch} in {conflict}", evidence="")
        await worktree.set_up()
        await worktree.reset(merged)
        due = [
            each
            for each in run.project.team.light or run.project.team.full
            if not each.paths or await git.changed(tip, merged, each.paths)
        ]
        if failure := await checks.run_all(run.project, due, worktree.path, f"check-item-{item.number}"):
            return await _blame(worktree, tip, failure, mends_tip=item.mend)
        await repo.advance(git, branch, merged, tip)
        return Outcome(landed=merged)


async def _blame(worktree: Worktree, tip: str, failure: Failure, mends_tip: bool) -> Outcome:
    """A builder answers only for a check that passes without its branch."""
    await worktree.reset(tip)
    alone = await checks.run_all(worktree.project, [failure.command], worktree.path, "check-tip")
    if alone and alone.could_not_run and failure.could_not_run:
        return Outcome("failed", reason=alone.reason, evidence=alone.evidence)
    if alone and not alone.could_not_run and not mends_tip:
        return Outcome("red-tip", reason=f"without it too, {alone.reason}", evidence=alone.evidence)
    return Outcome("red", reason=f"merged with the others' work, {failure.reason}", evidence=failure.evidence)
