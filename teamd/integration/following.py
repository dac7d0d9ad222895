"""Following the branches that are in work: to warn of a conflict early, and under `on-commit`, to merge."""

from functools import partial
from itertools import combinations

import trio

from teamd.config.projects import Project
from teamd.flow import intents, registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.integration import merges, repo, train
from teamd.integration.git import Git
from teamd.integration.merges import Conflict
from teamd.work import items, messages, rounds, tasks
from teamd.work.tasks import Task
from teamproto.text import indented

WATCH_MS = {"step": 100, "debounce": 500, "rust_timeout": 1000}
QUIET_LOOKS = 10
"""Look after this many quiet seconds too: not every way of storing refs touches these files."""


def _in_work(project: Project) -> list[Task]:
    """Those worth following."""
    found = [task for task in tasks.unended(project) if task.item and task.branch and task.state == "active"]
    return found if len(found) > 1 or project.team.settings["integrate"] == "on-commit" else []


def _ensure_following(project: Project) -> None:
    if _in_work(project) and not intents.under_way(project, "branches.follow"):
        intents.intend(project, "branches.follow")


@registry.instant("item.follow")
def _follow_item(run: Run) -> None:
    _ensure_following(run.project)


@registry.slow("branches.follow")
async def _follow(project: Project) -> Outcome:
    import watchfiles

    git = await repo.open_git(project)
    heads: dict[int, str] = {}
    refs = project.git_dir / "refs" / "heads" / "teamd"
    quiet = QUIET_LOOKS
    async with trio.open_nursery() as nursery:
        watched = refs if refs.is_dir() else project.git_dir / "refs"
        async for changes in watchfiles.awatch(watched, watch_filter=None, yield_on_timeout=True, **WATCH_MS):  # type: ignore[arg-type]
            if not (in_work := _in_work(project)):
                break
            quiet += 1
            if changes or quiet > QUIET_LOOKS:
                quiet = 0
                await _look(git, in_work, heads, nursery)
    return Outcome(then=partial(_ensure_following, project))


async def _look(git: Git, in_work: list[Task], heads: dict[int, str], nursery: trio.Nursery) -> None:
    project = in_work[0].project
    listed = await git.run(
        "for-each-ref",
        "--format=%(refname:strip=2) %(objectname)",
        *(f"refs/heads/{t.branch}" for t in in_work),
    )
    now: dict[str | None, str] = {line.split()[0]: line.split()[1] for line in listed.splitlines()}
    in_work = [task for task in in_work if task.branch in now and task.checkout is None]
    moved = [task for task in in_work if heads.get(task.id) != now[task.branch]]
    heads.update({task.id: now[task.branch] for task in moved})
    if not moved:
        return
    if project.team.settings["integrate"] == "on-commit":
        for task in moved:
            nursery.start_soon(_merge_early, git, task, heads[task.id])
    touched = {task.id: await _touched(git, task, heads[task.id]) for task in in_work}
    for one, other in combinations(in_work, 2):
        if (one in moved or other in moved) and touched[one.id] & touched[other.id]:
            try:
                await merges.merged_tree(git, heads[one.id], heads[other.id])
            except Conflict as conflict:
                await project.store.write(partial(_warn, one, other, str(conflict)))


async def _touched(git: Git, task: Task, head: str) -> set[str]:
    tip = f"refs/heads/{rounds.of(task.load_run()).branch}"
    return set(
        (await git.show("diff", "-z", "--name-only", "--no-renames", f"{tip}...{head}", "--")).split("\0")
    ) - {""}


def _warn(one: Task, other: Task, files: str) -> None:
    project, run = one.project, one.load_run()
    if other.item in run["overlaps"] or any(
        tasks.get(project, each.id).state != "active" for each in (one, other)
    ):
        return
    project.emit("items.overlap", items=[str(one.item), str(other.item)], files=files)
    for mine, theirs in ((one, other), (other, one)):
        run = mine.load_run()
        run.assign(overlaps=[*run["overlaps"], theirs.item])
        text = f"Your branch conflicts with {theirs.seat}'s, {theirs.branch}, in {files}."
        messages.tell(
            project, mine.seat, f"{text} Whichever is merged second will have to resolve that.", about=mine.id
        )


async def _merge_early(git: Git, task: Task, head: str) -> None:
    assert task.item
    project, item = task.project, items.get(task.project, task.item)
    if await git.contains(f"refs/heads/{rounds.of(item.run).branch}", head):
        return
    await project.store.write(lambda: task.load_run().assign(followed=head))
    outcome = await train.submit(item, head)

    def record() -> None:
        task.emit("item.commit-landed" if outcome.event == "done" else "item.commit-held", commit=head)
        if outcome.event == "red" and tasks.get(project, task.id).state == "active":
            cause = f"{outcome.data['reason']}\n{indented(outcome.data['evidence'])}"
            text = f"Your commit {head[:10]} was not merged: {cause}"
            messages.tell(project, task.seat, text, about=task.id)

    await project.store.write(record)
