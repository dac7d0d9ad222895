"""A task's branch: checking it out when the task begins, and pinning its commit when the seat is done."""

from contextlib import suppress
from functools import partial

from teamd.config.projects import Project
from teamd.flow import reconciler, registry
from teamd.flow.registry import Outcome
from teamd.integration import merges, rebuild, repo, worktrees
from teamd.integration.git import Git
from teamd.integration.worktrees import Worktree
from teamd.work import messages, rounds, tasks
from teamd.work.tasks import Task
from teamproto.errors import Refusal

SHOWN_FILES = 10


@registry.slow("task.checkout")
async def check_out(project: Project, task: int) -> Outcome:
    mine = tasks.get(project, task)
    try:
        async with worktrees.using(project, worktrees.of_seat(mine.seat)) as worktree:
            if tasks.get(project, task).state == "active":
                await worktree.switch(await _starting_point(worktree, mine), mine.branch)
                if failure := await worktree.try_set_up():  # Its branch may be the cause, so it must get in.
                    text = f"In your worktree, {failure.reason}\n{failure.evidence}"
                    await project.store.write(partial(messages.tell, project, mine.seat, text, about=task))
    except Exception as error:
        reason = f"{mine.seat}'s worktree could not be prepared: {reconciler.explain(error)}"
        return Outcome("failed", then=partial(_checked_out, mine, reason), reason=reason)
    if tasks.get(project, task).state != "active":
        return Outcome("failed", reason=f"The task was taken from {mine.seat} meanwhile.")
    return Outcome(then=partial(_checked_out, mine, None))


async def _starting_point(worktree: Worktree, task: Task) -> str:
    git = worktree.git
    if existing := task.branch and await git.resolve(f"refs/heads/{task.branch}"):
        return await _without_others(git, task, existing) if task.kind == "fix" else existing
    if task.start:
        return task.start
    run = task.load_run()
    await task.project.store.until(lambda: rounds.of(run).state != "starting")
    tip = await git.tip(rounds.of(run).branch)
    earlier = (run["branch"] and await git.resolve(f"refs/heads/{run['branch']}")) or run["commit"]
    if earlier and not await git.contains(tip, earlier):
        with suppress(merges.Conflict):
            return await rebuild.own_work(git, tip, earlier, str(task.item))
    return tip


async def _without_others(git: Git, task: Task, head: str) -> str:
    """A branch that holds work which was taken out of the round would meet the same conflict for ever."""
    round = rounds.of(task.load_run())
    tip = await git.tip(round.branch)
    if not await merges.foreign_landings(git, head, tip, round.trunk_ref):
        return head
    ref = await repo.keep(git, f"item-{task.item}", head)
    try:
        return await rebuild.own_work(git, tip, head, str(task.item))
    except merges.Conflict:
        text = (
            f"Your branch held work that was taken out of the round, so it starts again from {round.branch}. "
            f"Do not merge the old one, {ref}: cherry-pick your own commits from it."
        )
        await task.project.store.write(partial(messages.tell, task.project, task.seat, text, about=task.id))
        return tip


def _checked_out(task: Task, fault: str | None) -> None:
    task.update(checkout=None)
    if tasks.get(task.project, task.id).state != "active":
        return
    if fault:
        tasks.lose(task, fault)
    elif task.kind == "build":
        task.load_run().assign(branch=task.branch)


async def pin(task: Task, no_change: bool) -> str:
    """The commit that `done` submits; empty where no change was needed. Refuses work that is not whole."""
    async with worktrees.using(task.project, worktrees.of_seat(task.seat)) as worktree:
        status = await worktree.status()
    git, run = worktree.git, task.load_run()
    if status.dirty:
        raise Refusal(
            "uncommitted-files",
            f"These files are not committed: {_some(status.dirty)}.",
            "Commit them (git add -A && git commit) or remove them, then run teamctl done again.",
        )
    if status.branch != task.branch:
        raise Refusal(
            "wrong-branch",
            f"The worktree is on {status.branch or 'no branch'}, and this task's branch is {task.branch}.",
            f"Bring the work over: git checkout {task.branch} && git merge {status.head[:12]}",
        )
    round = rounds.of(run)
    tip, trunk = f"refs/heads/{round.branch}", round.trunk_ref
    adds_commits = not await git.contains(tip, status.head)
    merged_early = task.item and status.head == run["followed"]
    unchanged = not (adds_commits or merged_early) or (task.kind == "fix" and status.head == run["commit"])
    if unchanged and not no_change:
        raise Refusal(
            "no-commit",
            f"There is no new commit on {task.branch}.",
            "Commit your work first. If no change is needed, say so: teamctl done --no-change",
        )
    if no_change and not unchanged:
        raise Refusal(
            "has-commits", f"{task.branch} has new commits.", "Leave out --no-change to submit them."
        )
    if task.kind == "docs":
        allowed = task.project.team.settings["docs_paths"]
        if strays := await git.changed(run["tip"], status.head, outside=allowed):
            raise Refusal(
                "outside-docs-paths",
                f"The docs step may change only {', '.join(allowed)}, and it changed {_some(strays)}.",
                f"Put those back (git restore --source={run['tip'][:12]} -- FILE) and commit.",
            )
    if adds_commits or any(each.what == str(task.item) for each in await merges.landings(git, tip, trunk)):
        return status.head
    return ""


async def keep_late_work(task: Task) -> str:
    """Where the work is of a seat whose task was taken from it."""
    async with worktrees.using(task.project, worktrees.of_seat(task.seat)) as worktree:
        status = await worktree.status()
        return await worktree.keep_work(status) or status.branch or ""


def _some(files: list[str]) -> str:
    more = f" and {len(files) - SHOWN_FILES} more" if len(files) > SHOWN_FILES else ""
    return ", ".join(files[:SHOWN_FILES]).encode(errors="replace").decode() + more
