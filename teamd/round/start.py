"""Starting a round: what is refused beforehand, its record, and preparing its branch and worktrees."""

import re
from datetime import datetime

import trio

from teamd.config.projects import Project
from teamd.config.team import ITEM_ROLES, TEAM_FILE, Team
from teamd.flow import engine, registry, runs
from teamd.flow.graph import load_graph
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.integration import repo, worktrees
from teamd.integration.git import Git
from teamd.seats import control
from teamd.staffing.judges import Author, uncovered
from teamd.store import events
from teamd.work import items, roster, rounds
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


async def look(project: Project, environment: dict[str, str]) -> int:
    """Refuse a round that could not work. Returns the highest round number that a branch has."""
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
    branches = await git.run("for-each-ref", "--format=%(refname)", "refs/heads/teamd")
    return max(map(int, re.findall(r"^refs/heads/teamd/r(\d{1,9})/", branches, re.MULTILINE)), default=0)


def start(project: Project, last_in_git: int, auto_close: bool, until: float | None, by: str) -> Round:
    if under_way := rounds.current(project):
        raise Refusal(
            "round-open",
            f"Round {under_way.number} has not ended: it is {under_way.state}.",
            "See where it stands: teamctl round show",
        )
    team, store = project.team, project.store
    waiting = items.in_states(project, "open")
    if auto_close and not waiting:
        raise Refusal(
            "no-items", "With no open item, the round would close at once.", "Run: teamctl item add TITLE"
        )
    number = max(project.next_number("rounds"), last_in_git + 1)
    run = runs.create(project, load_graph("round"), number, {"auto_close": auto_close})
    round = Round(project, number, run.id, team.trunk, run.state)
    record = {
        "development_mode": team.settings["development_mode"],
        "trunk": team.trunk,
        "integration_branch": round.branch,
        "integrator": engine.DAEMON.name,
        "seats": {
            seat.name: {"role": seat.role, "harness": seat.harness, "lab": seat.lab}
            for seat in team.seats.values()
        },
        "worktrees": {name: str(worktrees.path_of(project, worktrees.of_seat(name))) for name in team.seats},
        "items": [str(item.number) for item in waiting],
        "started_at": datetime.fromtimestamp(store.clock.now()).astimezone().isoformat(timespec="seconds"),
        "started_by": by,
    }
    store.run(
        """INSERT INTO rounds (project, number, run, trunk, first_event, record, until)
           VALUES (?, ?, ?, ?, ?, ?, ?)""",
        *(
            project.id,
            number,
            run.id,
            team.trunk,
            events.cursor(store, project.id),
            events.to_json(record),
            until,
        ),
    )
    for seat in team.seats.values():
        control.revive(project, seat)
    run.emit("round.started", by=by, branch=round.branch)
    engine.begin(run)
    return round


@registry.slow("round.prepare")
async def prepare(run: Run) -> Outcome:
    project = run.project
    round = rounds.get(project, run.subject)
    await repo.identity(project, afresh=True)
    git = await repo.open_git(project)
    base = await git.resolve(f"refs/heads/{round.branch}")
    if base is None:
        base = await git.tip(round.trunk)
        await git.move(round.branch, base, "")
    async with worktrees.using(project, worktrees.TRAIN, base) as train:  # A broken set-up fails once, here.
        await train.reset(base)
        await train.set_up()
    limit = trio.CapacityLimiter(PARALLEL_SETUPS)

    async def prepare_seat(name: str) -> None:
        async with limit, worktrees.using(project, worktrees.of_seat(name), base) as worktree:
            if not worktree.is_new and roster.presence(project, name).turn is None:
                await worktree.switch(base)
            await worktree.set_up()

    async with trio.open_nursery() as nursery:
        for name in project.team.seats:
            nursery.start_soon(prepare_seat, name)
    return Outcome(base=base)
