"""Starting a round: what is refused beforehand, its record, and preparing its branch and worktrees."""

import re
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import trio

from teamd.config.projects import Project
from teamd.config.team import ITEM_ROLES, TEAM_FILE, Team
from teamd.flow import engine, registry, runs
from teamd.flow.graph import load_graph
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.integration import merges, remote, repo, worktrees
from teamd.integration.git import Git
from teamd.round import forge
from teamd.seats import control
from teamd.staffing.judges import Author, uncovered
from teamd.store import events
from teamd.work import items, roster, rounds, tasks
from teamd.work.rounds import Round
from teamproto.errors import Refusal

PARALLEL_SETUPS = 4


def refuse_unfit_team(team: Team) -> None:
    fix = f"in {TEAM_FILE}, then run: teamctl agree"
    authors = [Author(seat.name, seat.lab) for seat in team.seats.values() if seat.role in ITEM_ROLES]
    if not authors:
        raise Refusal("no-builder", "The team has no seat that takes items.", f"Add a builder {fix}")
    labs = team.settings["review_labs"]
    for author in uncovered(authors, team.seats.values(), labs):
        lack = "there is no other seat"
        if labs:
            lack = f"review-labs is {labs}, and the team has too few labs other than {author.lab}"
        raise Refusal(
            "no-reviewer",
            f"This team could never close a round: nobody can review {author.name}'s commits, as {lack}.",
            f"Add a reviewer from another lab, or lower review-labs, {fix}"
            if labs
            else f"Add a reviewer {fix}",
        )


class Ground(NamedTuple):
    """What the repository says, before a round starts."""

    last_round: int
    remote: str
    forge: str


async def look(project: Project, environment: dict[str, str]) -> Ground:
    """Refuse a round that could not work."""
    team = project.team
    git = Git(project.git_dir, environment)
    await git.check_usable()
    if not await git.resolve(f"refs/heads/{team.trunk}"):
        raise Refusal(
            "no-trunk",
            f"The trunk {team.trunk!r} is not a branch of this repository.",
            f"Set `trunk` in {TEAM_FILE}, then run: teamctl agree",
        )
    refuse_unfit_team(team)
    branches = await git.run(
        "for-each-ref", "--format=%(refname)", "refs/heads/teamd", "refs/remotes/*/teamd/*/*"
    )
    last = max(map(int, re.findall(r"/teamd/r(\d{1,9})/", branches)), default=0)
    url = await remote.address(git, team.forge.remote)
    kind = remote.usual_forge(url) if team.forge.kind == "auto" else team.forge.kind
    if kind != "none" and not url:
        raise Refusal(
            "no-remote",
            f"There is no remote named {team.forge.remote!r}.",
            f"Add it, or change `forge` in {TEAM_FILE}.",
        )
    if kind != "none" and not await remote.branch_tip(git, team.forge.remote, team.trunk):
        raise Refusal(
            "no-trunk",
            f"The close would merge on {team.forge.remote}, which has no branch {team.trunk!r}.",
            f"Run `git push {team.forge.remote} {team.trunk}`, or work locally with `forge: none`.",
        )
    if kind in ("none", "git") and team.settings["merge"] == "rebase":
        raise Refusal(
            "no-forge", "`merge: rebase` needs a forge with pull requests.", f"Change it in {TEAM_FILE}."
        )
    return Ground(last, "" if kind == "none" else team.forge.remote, "" if kind in ("none", "git") else kind)


def start(project: Project, ground: Ground, auto_close: bool, until: float | None, by: str) -> Round:
    for under_way in rounds.live(project):
        if under_way.parent is None and under_way.state != "awaiting-merge":
            raise Refusal(
                "round-open",
                f"Round {under_way.number} has not ended: it is {under_way.state}.",
                f"See where it stands: teamctl round show {under_way.number}",
            )
    team = project.team
    waiting = items.in_states(project, "open")
    if auto_close and not waiting:
        raise Refusal(
            "no-items", "With no open item, the round would close at once.", "Run: teamctl item add TITLE"
        )
    record = {
        "seats": {
            seat.name: {"role": seat.role, "harness": seat.harness, "lab": seat.lab}
            for seat in team.seats.values()
        },
        "worktrees": {name: str(worktrees.path_of(project, worktrees.of_seat(name))) for name in team.seats},
        "items": [str(item.number) for item in waiting],
        "started_by": by,
    }
    per_change = team.settings["development_mode"] == "pr-per-change"
    number = max(project.next_number("rounds"), ground.last_round + 1)
    round = create(project, number, None, record, auto_close=auto_close, per_change=per_change)
    round.update(until=until, remote=ground.remote, forge=ground.forge)
    for seat in team.seats.values():
        control.revive(project, seat)
    round.run.emit("round.started", by=by, branch=round.branch)
    engine.begin(round.run)
    return rounds.get(project, number)


def create(project: Project, number: int, parent: Round | None, record: dict[str, Any], **vars: Any) -> Round:
    team, store = project.team, project.store
    run = runs.create(project, load_graph("round"), number, vars)
    round = Round(project, number, run.id, parent.trunk if parent else team.trunk, run.state)
    record = {
        "development_mode": "pr-per-change" if parent else team.settings["development_mode"],
        "trunk": round.trunk,
        "integration_branch": round.branch,
        "integrator": engine.DAEMON.name,
        "started_at": datetime.fromtimestamp(store.clock.now()).astimezone().isoformat(timespec="seconds"),
        **record,
    }
    store.run(
        "INSERT INTO rounds (project, number, run, trunk, first_event, record) VALUES (?, ?, ?, ?, ?, ?)",
        *(project.id, number, run.id, round.trunk, events.cursor(store, project.id), events.to_json(record)),
    )
    if parent:
        round.update(parent=parent.number, remote=parent.remote, forge=parent.forge)
    return round


async def _cut(git: Git, round: Round) -> dict[str, Any]:
    """`base` is what the round counts as the trunk's, and `cut` is where its integration branch starts."""
    run = round.run
    try:
        base = await remote.trunk_tip(git, round)
    except Refusal:
        if not round.parent:
            raise
        base = await git.run("rev-parse", round.trunk_ref)  # An outage must not cost the item an attempt.
    if round.parent:
        for number in run["stacked"]:
            base = await _add(git, round, base, rounds.get(round.project, number).branch)
    if round.parent or not round.remote or run["per_change"]:
        return {"base": base, "cut": base}
    # What the owner has committed and not pushed, less what an earlier round has squashed or rebased.
    cut = await _add(git, round, base, round.trunk, rounds.last_merged(round.project, "local"))
    unpushed = int(await git.run("rev-list", "--count", "--no-merges", f"{base}..{cut}"))
    local = await git.tip(round.trunk) if unpushed else ""
    return {"base": base, "cut": cut, "unpushed": unpushed, "local": local}


async def _add(git: Git, round: Round, start: str, branch: str, shipped: str = "") -> str:
    head = await git.tip(branch)
    if await git.contains(head, start):
        return head
    if await git.contains(start, head):
        return start
    try:
        copied = shipped and await git.resolve(shipped) and not await git.contains(start, shipped)
        if copied and await git.contains(head, shipped):
            return await merges.replay_without(git, start, head, [shipped])
        return await merges.commit(
            git, await merges.merged_tree(git, head, start), [head, start], f"Merge {branch}"
        )
    except merges.Conflict as conflict:
        fix = "Merge them yourself, or let the earlier one ship first."
        raise Refusal("diverged", f"{branch} conflicts with {round.trunk_name} in {conflict}.", fix) from None


@registry.slow("round.prepare")
async def prepare(run: Run) -> Outcome:
    project, round = run.project, rounds.of(run)
    await repo.identity(project, afresh=not round.parent)
    git = await repo.open_git(project)
    if not run["cut"]:
        await project.store.write(partial(run.assign, **await _cut(git, round)))
    cut = run["cut"]
    if await git.resolve(f"refs/heads/{round.branch}") is None:
        await git.move(round.branch, cut, "")
    if round.parent:
        return Outcome()
    if round.forge:  # A missing login should show now, and not in the morning.
        try:
            await (await forge.connect(run)).find_pull(round.branch, round.trunk)
        except Refusal as refusal:
            await project.store.write(partial(run.assign, forge_fault=f"{refusal} {refusal.problem.fix}"))
    async with worktrees.using(project, worktrees.TRAIN, cut) as train:  # A broken set-up fails once, here.
        await train.reset(cut)
        await train.set_up()
    limit = trio.CapacityLimiter(PARALLEL_SETUPS)

    async def prepare_seat(name: str) -> None:
        async with limit, worktrees.using(project, worktrees.of_seat(name), cut) as worktree:
            if (
                not worktree.is_new
                and roster.presence(project, name).turn is None
                and not tasks.current(project, name)
            ):
                await worktree.switch(cut)
            await worktree.set_up()

    async with trio.open_nursery() as nursery:
        for name in project.team.seats:
            nursery.start_soon(prepare_seat, name)
    return Outcome()
