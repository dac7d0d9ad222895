"""The steps that run on this machine: the suite, the docs, and added ones."""

from teamd.config.team import ITEM_ROLES, Command
from teamd.flow import registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.integration import heavy, merges, repo, worktrees
from teamd.integration.checks import Failure
from teamd.round.freeze import identify
from teamd.work import roster, rounds, tasks


@registry.fact("configured")
def _configured(run: Run) -> dict[str, bool]:
    return {"suite": bool(run.project.team.full), "install": bool(run.project.team.install)}


@registry.slow("round.suite")
async def suite(run: Run) -> Outcome:
    async with heavy.slot(run.project), worktrees.using(run.project, worktrees.TRAIN) as worktree:
        await worktree.reset(run["tip"])
        await worktree.set_up()
        return _outcome(await worktree.run_suite(run, run["tip"], "suite"))


@registry.slow("round.added-step")
async def added_step(run: Run) -> Outcome:
    added = run.project.team.settings["round_close_sequence"]
    async with worktrees.using(run.project, worktrees.TRAIN) as worktree:
        await worktree.reset(run["merged"] or run["tip"])
        await worktree.set_up()
        return _outcome(
            await worktree.run(
                [Command(each["run"]) for each in added if each["name"] == run["step"]], "step"
            )
        )


def _outcome(failure: Failure | None) -> Outcome:
    if failure is None:
        return Outcome()
    return Outcome(
        "failed" if failure.could_not_run else "red", reason=failure.reason, evidence=failure.evidence
    )


@registry.instant("docs.ask")
def _ask_for_docs(run: Run) -> None:
    earlier = [task for task in tasks.of_run(run) if task.kind == "docs"]
    failed = [task.seat for task in earlier if task.outcome != "done"]
    paused = roster.paused(run.project)
    seat = min(
        run.project.team.seats.values(),
        key=lambda seat: (
            seat.role not in ITEM_ROLES,
            seat.name in paused,
            seat.manual,
            failed.count(seat.name),
            seat.role != "builder",
        ),
    )
    branch = rounds.of(run).branch_for(f"docs-{len(earlier) + 1}")
    tasks.create(run.project, seat, "docs", "queued", run, branch=branch, start=run["tip"])


@registry.slow("docs.land")
async def land_docs(run: Run) -> Outcome:
    if not run["docs_commit"]:
        return Outcome()
    git = await repo.open_git(run.project)
    branch = rounds.of(run).branch
    tip = await git.tip(branch)
    if tip == run["tip"]:
        tip = await merges.land(
            git, tip, run["docs_commit"], "docs", f"Merge the docs of round {run.subject}"
        )
        await repo.advance(git, branch, tip, run["tip"])
    elif (await git.run("rev-parse", f"{tip}^@")).split() != [run["tip"], run["docs_commit"]]:
        return Outcome("failed", reason=f"{branch} was moved by hand after the freeze")
    files = sorted({*run["docs_files"], *await git.changed(run["tip"], tip)})
    return Outcome(**await identify(git, run, run["base"], tip), docs_files=files)
