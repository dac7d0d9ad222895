"""Removing the branches and worktrees that are finished with. Whatever is in doubt stays.

Commits and uncommitted files get a ref first. Ignored files never go into git, since they may be secrets or
huge: those that are not known to be a cache or a copy are moved to the project's `set-aside` folder.
"""

import filecmp
import os
import re
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

import psutil
import trio

from teamd.config.projects import Project
from teamd.config.repository import linked_git_dir, worktree_links
from teamd.integration import inspection, repo, worktrees
from teamd.integration.git import Git
from teamd.integration.worktrees import Status, Worktree
from teamd.work import items, roster, rounds, tasks
from teamd.work.rounds import Round
from teamproto.errors import Refusal
from teamproto.replies import Cleaned

# Not `build` or `dist`, where people put things too. Cargo, pytest, mypy and ruff tag their folders.
_CACHES = (
    *("node_modules", "__pycache__", "*.py[co]", "*.egg-info", ".tox", ".nox", ".gradle"),
    *(".eslintcache", "*.tsbuildinfo", ".next", ".turbo", ".parcel-cache", ".DS_Store"),
)
_CACHE_TAGS = ("CACHEDIR.TAG", "pyvenv.cfg")
_ROUND_BRANCH = re.compile(r"teamd/r([1-9][0-9]{0,8})/.+")
_GITLINK = "160000"


class _Stays(Exception):
    """With the reason."""


async def clean(project: Project, dry_run: bool) -> Cleaned:
    """A dry run changes nothing, and names the places that would hold what is kept."""
    cleaned = Cleaned([], [], [], {})
    async with project.locks["clean"]:
        for name in _worktree_names(project):
            path = worktrees.path_of(project, name)
            try:
                if await _remove_worktree(project, name, dry_run, cleaned.kept):
                    cleaned.worktrees.append(str(path))
            except (_Stays, Refusal, OSError) as cause:
                cleaned.left[str(path)] = _reason(cause)
        await _remove_branches(project, dry_run, cleaned)
    return cleaned


def _reason(cause: Exception) -> str:
    return cause.problem.message if isinstance(cause, Refusal) else str(cause)


def _worktree_names(project: Project) -> list[str]:
    top = worktrees.path_of(project, "").resolve()
    folders = [link.parent.resolve() for link in worktree_links(project.git_dir) if link.is_file()]
    return sorted(str(folder.relative_to(top)) for folder in folders if folder.is_relative_to(top))


def _in_use(project: Project, name: str) -> bool:
    seat = Path(name).name
    is_seat = name == worktrees.of_seat(seat)
    if is_seat and seat in {
        *roster.in_turn(project),
        *roster.in_session(project),
        *tasks.seats_at_work(project),
    }:
        return True
    removed = is_seat and seat not in project.team.seats
    return not removed and bool(rounds.live(project))


async def _remove_worktree(project: Project, name: str, dry_run: bool, kept: list[str]) -> bool:
    if project.locks[name].locked() or _in_use(project, name):
        return False
    if name == worktrees.INSTALL and project.team.install:
        raise _Stays("what was installed may run from it")
    if not Worktree(project, name, await repo.open_git(project)).readiness_file.exists():
        raise _Stays("teamd did not finish making it")
    async with worktrees.using(project, name) as worktree:
        if _in_use(project, name):
            return False
        await _refuse_doubt(worktree)
        status = await worktree.status()
        if dry_run:
            loose = await worktree.git.run("rev-list", "-1", status.head, "--not", "--glob=refs/*")
            if status.dirty or loose:
                kept.append(f"refs/teamd/kept/{worktree.path.name}/*")
            if await _irreplaceable(worktree, status):
                kept.append(f"{project.folder}/set-aside/{worktree.path.name}-*")
            return True
        await _keep_work(worktree, status, kept)
        await worktree.tear_down()
        if files := await _irreplaceable(worktree, status):
            kept.append(str(await worktree.set_aside(files)))
        async with project.locks["git worktree add"]:
            await worktree.git.at(project.git_dir).run("worktree", "remove", "--force", str(worktree.path))
        worktree.readiness_file.unlink()
    return True


async def _refuse_doubt(worktree: Worktree) -> None:
    """Refuse a worktree that someone is in, or that holds what no ref could keep."""
    git, own = worktree.git, linked_git_dir(worktree.path)
    assert own
    if (own / "locked").exists():
        raise _Stays("it is locked")
    if any(own.glob("rebase-*")):
        raise _Stays("a rebase is under way in it")
    if pid := await trio.to_thread.run_sync(_process_in, worktree.path.resolve()):
        raise _Stays(f"process {pid} is working in it")
    others = (await git.run("ls-files", "-z", "--others", "--exclude-standard")).split("\0")
    nested = [path for path in others if path.endswith("/")]
    for entry in (await git.run("ls-files", "-z", "-v", "--stage")).split("\0")[:-1]:
        facts, path = entry.split("\t", 1)
        tag, mode, *_ = facts.split()
        if mode == _GITLINK:
            nested += [path] if any((worktree.path / path).glob("*")) else []
        elif tag == "M":
            raise _Stays(f"{_shown(path)} has a conflict")
        elif tag != "H" and os.path.lexists(worktree.path / path):
            raise _Stays(f"git has been told to overlook changes to {_shown(path)}")
    if nested or (own / "modules").exists():
        raise _Stays(f"it holds another repository{f', {_shown(nested[0])}' if nested else ''}")


def _process_in(folder: Path) -> int | None:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(folder):
                return process.pid
    return None


async def _keep_work(worktree: Worktree, status: Status, kept: list[str]) -> None:
    git = worktree.git
    if ref := await worktree.keep_work(status):
        kept.append(ref)
    # That leaves out what only the index has: an earlier version of a file, or an ignored one added by force.
    if status.changed and await git.run("diff-index", "--cached", "--name-only", "HEAD", "--"):
        kept.append(await repo.keep(git, f"{worktree.path.name}/staged", await git.run("stash", "create")))


async def _irreplaceable(worktree: Worktree, kept: Status) -> list[str]:
    """The files that no ref holds, and that nothing is known to make again."""
    listed = await worktree.git.run(
        "status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "--untracked-files=normal"
    )
    entries = [entry[3:] for entry in listed.split("\0") if entry.startswith(("!! ", "?? "))]
    names = {entry.rstrip("/") for entry in set(entries) - set(kept.untracked)}
    outermost = sorted(name for name in names if names.isdisjoint(map(str, Path(name).parents)))
    root = worktree.project.root
    return await trio.to_thread.run_sync(
        lambda: [name for name in outermost if not _replaceable(worktree.path / name, root / name)]
    )


def _replaceable(path: Path, owners: Path) -> bool:
    if any(fnmatch(path.name, pattern) for pattern in _CACHES):
        return True
    if path.is_dir():
        return any((path / tag).is_file() for tag in _CACHE_TAGS)
    return (
        path.is_file() and owners.is_file() and not owners.is_symlink() and filecmp.cmp(path, owners, False)
    )


async def _remove_branches(project: Project, dry_run: bool, cleaned: Cleaned) -> None:
    git = await repo.open_git(project)
    needed = _needed_branches(project)
    gone = {Path(path).resolve() for path in cleaned.worktrees}
    shape = "--format=%(refname:lstrip=2)%00%(objectname)%00%(worktreepath)%00"
    for row in (await git.run("for-each-ref", shape, "refs/heads/teamd") + "\n").split("\0\n")[:-1]:
        branch, commit, place = row.split("\0")
        named = _ROUND_BRANCH.fullmatch(branch)
        # A round that this daemon does not know may be another's, and under way.
        round = rounds.find(project, int(named[1])) if named else None
        if round is None or round.state not in rounds.ENDED:
            continue
        try:
            if branch in needed:
                raise _Stays(f"item {needed[branch]} is not finished")
            if place and Path(place).resolve() not in gone:
                raise _Stays(f"it is checked out in {_shown(place)}")
            await _remove_branch(git, round, branch, commit, dry_run, cleaned.kept)
            cleaned.branches.append(_shown(branch))
        except (_Stays, Refusal) as cause:
            cleaned.left[_shown(branch)] = _reason(cause)


def _needed_branches(project: Project) -> dict[str, int]:
    """Every attempt's branch, of the items that have not ended or have yet to ship."""
    unshipped = [item for round in rounds.live(project) for item in items.in_round(round)]
    return {
        branch: item.number
        for item in (*items.in_states(project, *items.UNFINISHED), *unshipped)
        for branch in (item.run["branch"], *(task.branch for task in tasks.of_run(item.run)))
        if branch
    }


async def _remove_branch(
    git: Git, round: Round, branch: str, commit: str, dry_run: bool, kept: list[str]
) -> None:
    await repo.refuse_rewriting(git, branch)
    trunk = await git.resolve(round.trunk_ref)
    if not trunk or not await git.contains(trunk, commit):
        name = inspection.kept_name(branch)
        kept.append(_shown(f"refs/teamd/kept/{name}/*" if dry_run else await repo.keep(git, name, commit)))
    if not dry_run:
        await git.run("update-ref", "--no-deref", "-d", f"refs/heads/{branch}", commit)


def _shown(name: str) -> str:
    """A name in bytes that are not UTF-8 cannot go into a reply."""
    return os.fsencode(name).decode(errors="replace")
