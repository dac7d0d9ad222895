"""The freeze: only closed items stay, the trunk is merged in, and the result gets its identity."""

import hashlib
import re
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import Any

from teamd.config.projects import Project
from teamd.flow import engine, registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.integration import merges, rebuild, remote, repo, worktrees
from teamd.integration.git import Git
from teamd.integration.merges import Conflict
from teamd.round import forge, hourly
from teamd.work import items, rounds
from teamd.work.rounds import Round
from teamproto.errors import Refusal

SQUASHED = "Teamd-Squashed"
"""The trailer by which a squash, which has no second parent, can be told after a restart."""
_POSITIONS = re.compile(rb"^(index |@@ ).*$", re.MULTILINE)


@registry.instant("round.park-stalled")
def _park_stalled(run: Run) -> None:
    for item in items.in_states(run.project, "stalled"):
        if item.round == run.subject:
            engine.fire(item.run, "park")


@registry.slow("round.take-out")
async def take_out_cancelled(project: Project, round: int) -> Outcome:
    """While the round is open. The freeze would do it too, but others would build on it until then."""
    async with project.locks[worktrees.TRAIN]:
        git, its = await repo.open_git(project), rounds.get(project, round)
        tip = await git.tip(its.branch)
        rebuilt = await _take_out(git, its, its.run["base"], tip, ["cancelled"])
        # What stays has been checked only together with what went.
        unchecked = not await git.contains(tip, rebuilt)
    return Outcome(then=partial(hourly.ask_now, project, round)) if unchecked else Outcome()


async def catch_up(run: Run) -> None:
    """Bring this round's merge into one that was started meanwhile, whose items may come after its own."""
    git = await repo.open_git(run.project)
    for round in rounds.live(run.project):
        if round.number > run.subject and round.parent is None and round.state == "open":
            async with run.project.locks[worktrees.TRAIN]:
                with suppress(Conflict):  # Its freeze will raise a fix item.
                    await _merge_trunk(git, round, await git.tip(round.branch), run["merged"])


async def _merge_trunk(git: Git, round: Round, tip: str, trunk: str) -> str:
    if await git.contains(tip, trunk):
        return tip
    unused = await git.contains(trunk, tip)
    merged = trunk if unused else await merges.land(git, tip, trunk, "trunk", f"Merge {round.trunk}")
    await repo.advance(git, round.branch, merged, tip)
    return merged


@registry.slow("round.freeze")
@forge.patient
async def freeze(run: Run) -> Outcome:
    round, git = rounds.of(run), await repo.open_git(run.project)
    unmoved = bool(run["diff"]) and await git.tip(round.branch) == run["tip"]
    if run["pull"] and unmoved:
        pull = await (await forge.connect(run)).read_pull(run["pull"])
        # Someone may have added to it there.
        latest = pull.head == run["tip"] or (pull.head not in run["pushed"] and run["tip"] in run["pushed"])
        if pull.state == "merged" and latest:
            return await forge.merged_there(run, pull)
    async with run.project.locks[worktrees.TRAIN]:
        trunk = await remote.trunk_tip(git, round)
        if unmoved and (merged := await already_merged(git, run, trunk)):
            return Outcome("merged", merged=merged)
        await forge.take_in_pushes(git, run)
        tip = await _take_out(
            git, round, trunk, await git.tip(round.branch), (*items.UNFINISHED, "cancelled")
        )
        try:
            tip = await _merge_trunk(git, round, tip, trunk)
        except Conflict as conflict:
            return Outcome(
                "red",
                reason=f"{round.trunk_name} has moved, and conflicts with the round in {conflict}",
                evidence=f"Run `git merge {trunk}`, keep both sides' changes, and commit.",
            )
        return Outcome(**await identify(git, run, trunk, tip))


async def already_merged(git: Git, run: Run, trunk: str) -> str:
    """Before a restart, or by someone else."""
    tip = run["tip"]
    if await git.contains(trunk, tip):
        since = await git.run("rev-list", "--ancestry-path", "--topo-order", f"{tip}..{trunk}")
        return since.rsplit("\n", 1)[-1] or str(tip)
    return await git.run("rev-list", "-1", f"--grep=^{SQUASHED}: {tip}$", f"{run['base']}..{trunk}")


def checks_id(run: Run) -> str:
    return hashlib.sha256(repr(run.project.team.full).encode()).hexdigest()[:12]


async def identify(git: Git, run: Run, base: str, tip: str) -> dict[str, Any]:
    """The variables that say what is being closed.

    `diff` leaves out line numbers, so it holds while the trunk moves around the round's change. It takes
    in the commits that landed, so the same lines in another place are another diff.
    """
    patch = await git.attempt("diff-tree", "-p", "-U0", "--binary", "--no-renames", base, tip, expect=[0])
    history = await merges.landings(git, tip, base)
    landed = [each.parents[1] if each.what else each.commit for each in history if each.what != "trunk"]
    diff = hashlib.sha256(_POSITIONS.sub(b"", patch.stdout) + " ".join(landed).encode()).hexdigest()
    tree = await git.run("rev-parse", f"{tip}^{{tree}}")
    return {
        "base": base,
        "tip": tip,
        "diff": diff if patch.stdout else "",
        "tree": f"{tree} {checks_id(run)}",
        "strays": [f"{each.commit[:10]} {each.subject}" for each in history if not each.what],
        "evidence": "",
    }


async def _take_out(git: Git, round: Round, trunk: str, tip: str, states: Collection[str]) -> str:
    """The items in these states, and whatever the owner has since reset or rebased off the trunk."""
    project, base = round.project, round.run["base"]
    rewritten = not await git.contains(trunk, base) and await git.contains(tip, base)
    history = await merges.landings(git, tip, trunk, base)
    staying = {str(item.number) for item in items.in_round(round) if item.state not in states}
    unwanted = sorted({landing.what for landing in history if landing.what.isdigit()} - staying, key=int)
    if not unwanted and not rewritten:
        return tip
    gone = [
        *(f"item {number}" for number in unwanted),
        *([f"what {round.trunk} no longer has"] if rewritten else []),
    ]
    what = " and ".join(gone)
    if place := await repo.checked_out_at(git, round.branch):
        raise Refusal(
            "checkout-in-the-way",
            f"{round.branch} must be rebuilt without {what}, but it is checked out in {place}.",
            "Switch that checkout to another branch.",
        )
    rebuilt = await rebuild.without(git, history, unwanted, trunk if rewritten else None)
    ref = await repo.keep(git, f"r{round.number}", tip)

    def record() -> None:
        round.run.emit("round.took-out", what=what, ref=ref)
        for number, files in rebuilt.displaced.items():
            if number.isdigit():
                items.update(project, int(number), mend=True)
                reason = f"{what} was taken out of the round, and without it this change conflicts in {files}"
                engine.attempt(items.get(project, number).run, "displace", reason=reason, evidence="")

    # Recorded first: after a crash in between, the next freeze finds these items open and takes them out.
    await project.store.write(record)
    await git.move(round.branch, rebuilt.tip, tip)
    return rebuilt.tip
