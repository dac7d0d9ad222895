"""Guessing the trunk. The branch that is checked out comes last, as it is often a feature branch."""

from typing import NamedTuple

from teamd.config.yaml_source import nearest
from teamd.integration.git import Git
from teamproto.errors import Refusal

USUAL_NAMES = ("main", "master", "trunk", "develop")


class Trunk(NamedTuple):
    name: str
    notes: list[str]


async def find_trunk(git: Git, chosen: str | None) -> Trunk:
    branches = (await git.run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")).split("\n")
    if chosen is not None:
        if chosen not in branches:
            raise Refusal(
                "no-branch",
                f"There is no local branch {chosen!r}. {nearest(chosen, branches)}",
                "List the branches: git branch",
            )
        return Trunk(chosen, [])

    remote = await git.run("for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/origin/HEAD")
    configured = await git.run("config", "--default=", "init.defaultBranch")
    current = await git.run("branch", "--show-current")
    name = next(each for each in (remote, *USUAL_NAMES, configured, current, *branches) if each in branches)

    notes = []
    if remote and remote != name:
        notes.append(
            f"The default branch of origin, {remote}, has no local branch, so the trunk is {name}. "
            "To change that, check it out once and run: teamctl init --force"
        )
    if current and current != name:
        notes.append(
            f"You are on {current}, but the team starts from {name} and merges into it. "
            "For another trunk, run: teamctl init --force --trunk BRANCH"
        )
    return Trunk(name, notes)
