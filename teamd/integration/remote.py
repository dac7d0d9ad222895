"""Fetching and pushing. Nobody is there to type a password, and a remote that hangs is given up on."""

import re
from dataclasses import replace

import trio

from teamd.integration.git import Git
from teamd.work.rounds import Round
from teamproto.errors import Refusal

PATIENCE = 600.0


async def address(git: Git, remote: str) -> str:
    """Empty where there is no such remote."""
    return (
        (await git.attempt("config", "--get", f"remote.{remote}.url")).stdout.decode(errors="replace").strip()
    )


def usual_forge(url: str) -> str:
    return "github" if re.search(r"[/@]github\.com[:/]", url) else "git" if url else "none"


async def _talk(git: Git, *args: str) -> str:
    with trio.move_on_after(PATIENCE):
        try:
            return await git.with_environment({"GIT_TERMINAL_PROMPT": "0"}).show(*args)
        except Refusal as refusal:
            raise refusal.reworded(
                "remote-failed",
                str(refusal),
                "Check the remote and your login, or work locally with `forge: none`.",
            ) from None
    raise Refusal("remote-failed", f"git {args[0]} got no answer in ten minutes.", "Check the network.")


async def trunk_tip(git: Git, round: Round) -> str:
    """The trunk as it is now, fetched where it lives on a remote."""
    return await fetch(git, round, round.trunk) if round.remote else await git.tip(round.trunk)


async def fetch(git: Git, round: Round, branch: str) -> str:
    ref = f"refs/remotes/{round.remote}/{branch}"
    quietly = (
        "--quiet",
        "--no-tags",
        "--no-write-fetch-head",
        "--no-auto-maintenance",
        "--no-recurse-submodules",
    )
    async with round.project.locks["fetch"]:
        await _talk(git, "fetch", *quietly, round.remote, f"+refs/heads/{branch}:{ref}")
        return await git.run("rev-parse", ref)


async def branch_tip(git: Git, remote: str, branch: str) -> str:
    """Where the remote has it. Empty if it has none."""
    return (await _talk(git, "ls-remote", remote, f"refs/heads/{branch}")).partition("\t")[0]


async def push(git: Git, round: Round, commit: str, branch: str, replacing: str | None = None) -> None:
    """It runs the user's `pre-push` hook: that may upload large files, or look for secrets."""
    lease = [f"--force-with-lease=refs/heads/{branch}:{replacing}"] if replacing is not None else []
    flags = ("--quiet", "--no-follow-tags", "--recurse-submodules=no", *lease)
    await _talk(replace(git, hooks=True), "push", *flags, round.remote, f"{commit}:refs/heads/{branch}")
