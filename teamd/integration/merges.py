"""Making merges in git's object store alone. No worktree, index or branch is touched.

Each merge into an integration branch is a *landing*, and its message ends with a trailer that says what
landed. So git, and not the database, is the record of what a branch holds.
"""

from typing import NamedTuple

from teamd.integration.git import Git
from teamproto.text import one_line

TRAILER = "Teamd-Landing"


class Conflict(Exception):
    def __init__(self, files: list[str]) -> None:
        super().__init__(", ".join(files[:20]) + (f" and {len(files) - 20} more" if len(files) > 20 else ""))


class Landing(NamedTuple):
    commit: str
    parents: list[str]
    what: str
    """An item's number, `docs` or `trunk`. Empty for a commit that teamd did not make."""
    subject: str


async def commit(git: Git, tree: str, parents: list[str], message: str) -> str:
    return await git.run("commit-tree", tree, *(f"-p{parent}" for parent in parents), stdin=f"{message}\n")


async def merged_tree(git: Git, ours: str, theirs: str) -> str:
    done = await git.attempt("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
    tree, *files = done.stdout.decode(errors="replace").split("\0")
    if done.returncode:
        raise Conflict([file for file in files if file])
    return tree


async def land(git: Git, tip: str, head: str, what: str, subject: str) -> str:
    return await commit(
        git, await merged_tree(git, tip, head), [tip, head], f"{one_line(subject)}\n\n{TRAILER}: {what}"
    )


async def landings(git: Git, tip: str, *trunks: str) -> list[Landing]:
    """The integration branch's own history, oldest first."""
    shape = f"--format=%H%x1f%P%x1f%(trailers:key={TRAILER},valueonly,separator=%x2c)%x1f%s"
    listed = await git.show(
        "rev-list", "--first-parent", "--reverse", "--no-commit-header", shape, tip, "--not", *trunks
    )
    rows = [line.split("\x1f", 3) for line in listed.split("\n") if line]
    return [
        Landing(id, parents.split(), what if " " in parents else "", subject)
        for id, parents, what, subject in rows
    ]


class News(NamedTuple):
    any: bool
    landings: bool
    """Whether one of them may be a landing: it has a merge."""


async def news(git: Git, head: str, tip: str) -> News:
    """Of the commits that `head` has and `tip` lacks."""
    parents = (await git.run("rev-list", "--parents", head, "--not", tip)).splitlines()
    return News(bool(parents), any(line.count(" ") > 1 for line in parents))


async def foreign_landings(git: Git, head: str, *known: str) -> list[str]:
    """Those that `head` holds and `known` do not, latest first: of an aborted or rebuilt round."""
    found = await git.run(
        "rev-list", "--topo-order", "--merges", f"--grep=^{TRAILER}: ", head, "--not", *known
    )
    return found.split()


async def latest(git: Git, commits: list[str]) -> list[str]:
    """Those that none of the others contains."""
    return (await git.run("merge-base", "--independent", *commits)).split()


async def replay(git: Git, onto: str, base: str, head: str) -> str:
    """Copy what `head` has over `base` onto `onto`: commit by commit, or as one where it holds merges."""
    history = [
        line.split()
        for line in (await git.run("rev-list", "--reverse", "--parents", f"{base}..{head}")).splitlines()
    ]
    if any(len(ids) != 2 for ids in history):
        history = [[head, await git.run("merge-base", base, head)]]
    for original, parent in history:
        onto = await _copy(git, onto, parent, original)
    return onto


async def replay_without(git: Git, onto: str, head: str, left_out: list[str]) -> str:
    """Copy onto `onto` what `head` has from neither `onto` nor the commits `left_out`, which it contains."""
    shared = (await git.run("merge-base", "--all", onto, head)).split()
    base, *others = await latest(git, [*left_out, *shared])
    if not others:
        return await replay(git, onto, base, head)
    for other in others:
        base = await commit(git, await merged_tree(git, base, other), [base, other], "base")
    return await _copy(git, onto, base, head)


async def _copy(git: Git, onto: str, parent: str, original: str) -> str:
    # merge-tree finds the base by itself before git 2.40, so give both sides that one as their parent.
    root = await commit(git, f"{parent}^{{tree}}", [], "base")
    sides = [await commit(git, f"{side}^{{tree}}", [root], "side") for side in (onto, original)]
    shown = await git.run(
        "rev-list", "-1", "--no-commit-header", "--format=%an%x1f%ae%x1f%aI%x1f%B", original
    )
    *author, message = shown.split("\x1f", 3)
    names = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")
    as_author = git.with_environment(dict(zip(names, author, strict=True)))
    return await commit(as_author, await merged_tree(git, *sides), [onto], message.strip())
