"""The last steps: the owner's gate, the merge commit on the trunk, and the install."""

import trio

from teamd.authority import gates
from teamd.config.team import TEAM_FILE
from teamd.flow import registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.integration import checks, merges, repo, worktrees
from teamd.processes.jobs import Job
from teamd.round.freeze import checks_id
from teamd.work import item_views, items, messages, rounds, tasks, tracker
from teamd.work.items import Item
from teamproto.errors import Refusal
from teamproto.text import counted, one_line, printable

INSTALL_RETRY_AFTER = 1.0
SHOWN_FILES = 30
SHOWN_ITEMS = 30
SHOWN_DISSENT = 500


def _shipped(run: Run) -> list[Item]:
    return [item for item in items.in_round(rounds.get(run.project, run.subject)) if item.state == "closed"]


def review_note(run: Run) -> str:
    same_lab = (
        " review-labs is 0, so no other lab was required."
        if run.project.team.settings["review_labs"] == 0
        else ""
    )
    return f"Reviewed by {run['reviewed_by']}.{same_lab}"


def _describe_item(item: Item) -> str:
    absent = [
        f" It comes after item {each.number}, which does NOT ship."
        for each in item.after()
        if each.state != "closed"
    ]
    return f"Item {item.label}: by {item.run['seat']}, {tracker.verification(item.run)}.{''.join(absent)}"


@registry.slow("merge.describe")
async def describe(run: Run) -> Outcome:
    git = await repo.open_git(run.project)
    base, tip = run["base"], run["tip"]
    suite = "; ".join(command.run for command in run.project.team.full)
    left = [item_views.view(item) for item in items.in_states(run.project, *items.UNFINISHED)[:SHOWN_ITEMS]]
    lines = [
        *(_describe_item(item) for item in _shipped(run)),
        *(f"Came by no item: {one_line(stray)}" for stray in run["strays"]),
        *(
            f"Left out: item {each.id} ({each.title}), which waits for {one_line(each.waits_for or '')}"
            for each in left
        ),
        *(f"Earlier, {one_line(said[:SHOWN_DISSENT])}" for said in tasks.dissent(run)),
        review_note(run),
        f"The suite passed: {suite}" if suite else "No suite was run: checks.full is not set.",
        f"Changed by the docs step, after the review and the suite: {', '.join(run['docs_files'])}"
        if run["docs_files"]
        else "",
        f"It changes {TEAM_FILE}." if await git.changed(base, tip, [TEAM_FILE]) else "",
        await git.show("diff-tree", "-r", f"--stat=76,50,{SHOWN_FILES}", base, tip),
        f"Read it: git diff {base[:12]} {tip[:12]}",
    ]
    return Outcome(evidence="\n".join(filter(None, lines)))


@registry.instant("merge.ask")
def _ask(run: Run) -> None:
    trunk = rounds.get(run.project).trunk
    question = f"Merge round {run.subject} ({counted(len(_shipped(run)), 'item')}) into {trunk}?"
    number = gates.ask(run, question, run["evidence"])
    run.assign(evidence="")
    messages.tell(run.project, messages.OWNER, f"Gate {number} waits for you: {question}")


@registry.slow("merge.land")
async def land(run: Run) -> Outcome:
    git = await repo.open_git(run.project)
    branch = rounds.get(run.project).trunk
    trunk, tip = await git.tip(branch), run["tip"]
    if await git.contains(trunk, tip):  # Merged before a restart, or by the owner.
        since = await git.run("rev-list", "--ancestry-path", "--topo-order", f"{tip}..{trunk}")
        return Outcome(merged=since.rsplit("\n", 1)[-1] or tip)
    moved = trunk != run["base"] or await git.tip(rounds.get(run.project).branch) != tip
    if moved or not run["tree"].endswith(checks_id(run)):
        return Outcome("moved")
    await repo.refuse_rewriting(git, branch)
    listed = "\n".join(f"{item.number}. {item.title}" for item in _shipped(run) if item.run["commit"])
    message = f"Merge round {run.subject}\n\n{listed}\n\n{review_note(run)}"
    merged = await merges.commit(git, f"{tip}^{{tree}}", [trunk, tip], printable(message))
    try:
        # Neither a halt nor a stop leaves the owner's checkout half moved.
        with trio.CancelScope(shield=True):
            await repo.advance(git, branch, merged, trunk)
    except Refusal:
        if await git.tip(branch) == trunk:
            raise
        return await land(run)
    return Outcome(merged=merged)


@registry.slow("round.install")
async def install(run: Run) -> Outcome:
    project = run.project
    await trio.sleep(INSTALL_RETRY_AFTER * run["tries"])
    async with worktrees.using(project, worktrees.INSTALL, run["merged"]) as worktree:
        # Named for this visit to the state, so that after a restart each is taken up and not run again.
        jobs = [
            Job(project, f"install-{run.id}-{run.entry}-{index}")
            for index in range(len(project.team.install))
        ]
        if jobs and not jobs[0].output.exists():
            await worktree.reset(run["merged"])
            await worktree.set_up()
        for job, command in zip(jobs, project.team.install, strict=True):
            if failure := await checks.run_one(job, "install", command, worktree.path):
                return Outcome("red", reason=failure.reason, evidence=failure.evidence)
    return Outcome()
