"""The project's repository, and moving its branches without tearing a checkout that has one of them."""

import os
from contextlib import suppress
from pathlib import Path

from teamd.config.projects import Project
from teamd.integration.git import Git
from teamproto.errors import Refusal

_identities: dict[Project, dict[str, str]] = {}


async def identity(project: Project, afresh: bool = False) -> dict[str, str]:
    if afresh or project not in _identities:
        _identities[project] = await Git(project.git_dir, project.environment).missing_identity()
    return _identities[project]


async def open_git(project: Project) -> Git:
    """git in the repository's own folder, with the environment that seats and checks get too."""
    return Git(project.git_dir, project.environment | await identity(project))


async def checked_out_at(git: Git, branch: str) -> Path | None:
    place = await git.run("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
    return Path(place) if place and (Path(place) / ".git").exists() else None


async def advance(git: Git, branch: str, new: str, old: str) -> None:
    """Move `branch` forward from `old`. A checkout that has it moves too, unless that would lose a change."""
    place = await checked_out_at(git, branch)
    if place is None:
        await git.move(branch, new, old)
        return
    flags = (
        "--quiet",
        "--ff-only",
        "--no-autostash",
        "--no-overwrite-ignore",
        "--no-verify-signatures",
        "--no-squash",
    )
    merged = await git.at(place).attempt("-c", "gc.auto=0", "merge", *flags, new, expect=(0, 1, 2, 128))
    if merged.returncode:
        raise Refusal(
            "checkout-in-the-way",
            f"{branch} is checked out in {place}, where git cannot move it forward: "
            f"{merged.stderr.decode(errors='replace').strip()}",
            "Commit or stash those changes, then try again.",
        )


async def follow_remote(git: Git, branch: str, commit: str) -> None:
    """Bring a local branch up to its remote's commit, unless it is in use or has commits of its own."""
    with suppress(Refusal):
        await refuse_rewriting(git, branch)
        if not await checked_out_at(git, branch) and await git.contains(commit, old := await git.tip(branch)):
            await git.move(branch, commit, old)


async def refuse_rewriting(git: Git, branch: str) -> None:
    """A branch that is being rebased is checked out nowhere, yet moving it would wreck the rebase."""
    common = Path(await git.run("rev-parse", "--path-format=absolute", "--git-common-dir"))
    for name in (*common.glob("rebase-*/head-name"), *common.glob("worktrees/*/rebase-*/head-name")):
        if os.fsdecode(name.read_bytes()).strip() == f"refs/heads/{branch}":
            raise Refusal("checkout-in-the-way", f"{branch} is being rebased.", "Finish or abort the rebase.")


async def keep(git: Git, name: str, commit: str) -> str:
    """Give `commit` a ref, so that git never collects it."""
    ref = f"refs/teamd/kept/{name}/{commit[:12]}"
    await git.run("update-ref", ref, commit)
    return ref
