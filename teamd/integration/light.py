"""Which checks a change is due, and `teamctl check`, with which a seat runs them in its own worktree."""

import hashlib
from contextlib import AsyncExitStack
from functools import partial

from teamd.config.projects import Project
from teamd.config.team import Command
from teamd.integration import heavy, selection, worktrees
from teamd.integration.git import Git
from teamd.integration.worktrees import Worktree
from teamd.work import rounds, tasks
from teamproto.errors import Refusal
from teamproto.replies import Checked


async def due(worktree: Worktree, old: str, new: str) -> list[Command]:
    """For the change between two commits or trees, as far as the files now in `worktree` allow."""
    team, git = worktree.project.team, worktree.git
    matching = [
        each for each in team.light or team.full if not each.paths or await git.changed(old, new, each.paths)
    ]
    if team.light or not matching:
        return matching
    depth = team.settings["light_check_depth"]
    return await selection.select(
        worktree.path, await git.changed(old, new), matching, depth, await worktree.environment()
    )


def _key(commands: list[Command]) -> str:
    return hashlib.sha256(repr(commands).encode()).hexdigest()


def _result(project: Project, tree: str, commands: list[Command]) -> str | None:
    query = "SELECT failure FROM check_results WHERE project = ? AND tree = ? AND commands = ?"
    found: str | None = project.store.value(query, project.id, tree, _key(commands))
    return found


async def known_failure(project: Project, git: Git, commit: str) -> str | None:
    """How the suite last failed on exactly these files, where a seat ran it. That stops only its branch."""
    if not project.store.value("SELECT 1 FROM check_results WHERE project = ? AND failure != ''", project.id):
        return None
    return _result(project, await git.run("rev-parse", f"{commit}^{{tree}}"), list(project.team.full))


async def check_seat(project: Project, seat: str, full: bool) -> Checked:
    """Uncommitted files count. A pass is reused for an identical tree; a failure is run again."""
    task = tasks.current(project, seat)
    round = rounds.of(task.load_run()) if task and task.run and task.state == "active" else None
    async with worktrees.using(project, worktrees.of_seat(seat)) as worktree, AsyncExitStack() as held:
        await worktree.set_up()
        status = await worktree.status()
        tree = await worktree.tree(status)
        commands = list(project.team.full)
        if round and task and task.branch and not full:
            base = await worktree.git.run("merge-base", f"refs/heads/{round.branch}", status.head)
            commands = await due(worktree, base, tree)
        if any(each in project.team.full for each in commands) and _result(project, tree, commands) != "":
            await held.enter_async_context(heavy.slot(project))
        if reused := _result(project, tree, commands) == "":
            return Checked([each.run for each in commands], reused)
        failure = await worktree.run(commands, f"check-{seat}")
        still_the_same = await worktree.tree(await worktree.status()) == tree
    if still_the_same and (failure is None or (full and not failure.could_not_run)):
        row = (project.id, tree, _key(commands), failure.evidence if failure else "")
        await project.store.write(
            partial(project.store.run, "INSERT OR REPLACE INTO check_results VALUES (?,?,?,?)", *row)
        )
    if failure:
        raise Refusal(
            "check-failed", f"{failure.reason}\n{failure.evidence}", "Mend it, and run teamctl check again."
        )
    return Checked([each.run for each in commands], reused=False)
