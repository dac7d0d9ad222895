"""`teamctl init`: look at the repository and the machine, and write a team file that fits them."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from teamd.config.team import TEAM_FILE, Command, Seat, parse_team
from teamd.integration import remote
from teamd.onboarding.agents import find_agents, staff
from teamd.onboarding.checkout import open_checkout
from teamd.onboarding.projects import plan
from teamd.onboarding.stacks import is_read
from teamd.onboarding.team_file import render
from teamd.onboarding.tree import read_tree
from teamd.onboarding.trunk import find_trunk
from teamproto.errors import Refusal


@dataclass(frozen=True)
class Written:
    file: str
    project: str
    trunk: str
    agents: list[str]
    stacks: list[str]
    setup: tuple[Command, ...]
    checks: tuple[Command, ...]
    seats: list[Seat]
    notes: list[str]


async def initialise(folder: str, environment: Mapping[str, str], trunk: str | None, force: bool) -> Written:
    git = await open_checkout(folder, environment)
    file = git.folder / TEAM_FILE
    if os.path.lexists(file) and not force:
        raise Refusal(
            "team-file-exists",
            f"{TEAM_FILE} exists already, and was left as it is.",
            "Try it with `teamctl prove`, or replace it: teamctl init --force",
        )

    trunk, notes = await find_trunk(git, trunk)
    tree = await read_tree(git, await git.tip(trunk), is_read)
    work = plan(tree, partial(shutil.which, path=environment.get("PATH")))
    agents = find_agents(git.folder, environment)
    seated = staff(agents)
    if not work.checks:
        notes.append(
            f"No test command was found in the files committed on {trunk}, so nothing would be tested. "
            f"Fill in checks.full in {TEAM_FILE}."
        )

    forge = remote.usual_forge(await remote.address(git, "origin"))
    source = render(_readable(git.folder.name).strip() or "project", trunk, forge, work, seated).encode()
    try:
        team = parse_team(source)
    except Refusal as refusal:
        raise refusal.reworded(
            "bad-trunk",
            f"The team file would not be valid: {refusal}",
            "Name another branch: teamctl init --trunk BRANCH",
        ) from None
    _write(file, source)
    return Written(
        file=_readable(str(file)),
        project=team.project,
        trunk=team.trunk,
        agents=[agent.harness for agent in agents],
        stacks=[
            recipe.kind if place is tree else f"{recipe.kind} in {place.path}"
            for place, recipe in work.projects
        ],
        setup=team.setup,
        checks=team.full,
        seats=list(team.seats.values()),
        notes=[_readable(note) for note in (*notes, *work.notes, *seated.notes)],
    )


def _readable(name: str) -> str:
    """A file's or a branch's name can hold bytes that are not text."""
    return os.fsencode(name).decode(errors="replace")


def _write(file: Path, source: bytes) -> None:
    """Replace the file in one step, as a running daemon watches it."""
    draft = file.with_suffix(f".{os.getpid()}.new")
    try:
        file.parent.mkdir(exist_ok=True)
        try:
            draft.write_bytes(source)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(
            "cannot-write",
            f"{TEAM_FILE} cannot be written: {error.strerror}.",
            "Make .teamd a folder that you can write to, then run: teamctl init",
        ) from None
