"""Reading and running one item's work, and cleaning up."""

from teamd.config.projects import Project
from teamd.integration import cleanup, inspection, repo, slots, worktrees
from teamd.processes import jobs, lineage
from teamd.seats import launch
from teamd.server.calls import Call
from teamd.server.routing import OPERATOR, change, query
from teamd.work import items
from teamproto import replies, requests
from teamproto.errors import Refusal

TRY = "try"
"""The name of the worktree, and of the jobs that run in it."""


@query(requests.ItemDiff)
async def diff(call: Call, request: requests.ItemDiff) -> replies.Diff:
    return replies.Diff(await inspection.spans(items.get(call.project, request.id)))


@query(requests.ItemTry, OPERATOR)
async def try_item(call: Call, request: requests.ItemTry) -> replies.Entry:
    project = call.project
    commit = await inspection.head_of(await repo.open_git(project), items.get(project, request.id))
    async with worktrees.using(project, TRY, commit) as worktree:
        if (runner := _other_try(project, call.caller.pid)) is None:
            await worktree.switch(commit)
            await worktree.set_up()
        elif (await worktree.status()).head != commit:
            raise Refusal(
                "try-in-use",
                f"An earlier `item try` is still running at another commit, in {worktree.path}.",
                f"End it, and whatever it left running: those are the children of process {runner}.",
            )
        environment = await slots.variables(project, TRY) | await repo.identity(project)
        await call.store.write(lambda: jobs.register(project, TRY, "exec", None, call.caller.pid))
    tools = str(launch.tools_folder(project.home))
    environment["TEAMD_HOME"] = str(project.home)
    return replies.Entry(str(worktree.path), [*jobs.RUNNER, "exec"], tools, [], environment)


def _other_try(project: Project, caller: int) -> int | None:
    """A caller that has sent its request again is not in its own way."""
    runners = project.store.rows("SELECT pid, born FROM jobs WHERE project = ? AND name = ?", project.id, TRY)
    return next((pid for pid, born in runners if pid != caller and lineage.find(pid, born)), None)


@change(requests.Clean, OPERATOR)
async def clean(call: Call, request: requests.Clean) -> replies.Cleaned:
    cleaned = await cleanup.clean(call.project, request.dry_run)

    def record() -> replies.Cleaned:
        if not request.dry_run and (cleaned.branches or cleaned.worktrees or cleaned.kept):
            call.project.emit(
                "project.cleaned", branches=cleaned.branches, worktrees=cleaned.worktrees, kept=cleaned.kept
            )
        return cleaned

    return await call.commit(record)
