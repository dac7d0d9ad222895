"""Finding one item's work in git, for the owner to read or to run."""

from teamd.integration import merges, repo
from teamd.integration.git import Git
from teamd.integration.merges import Landing
from teamd.work import rounds
from teamd.work.items import Item
from teamproto.errors import Refusal

Span = tuple[str, str]

_PINNED = ("submitted", "stalled", "testing", "closed")
"""In these states the item is what was submitted, wherever its branch has moved since."""


def kept_name(branch: str) -> str:
    """What a removed branch is called under `refs/teamd/kept`."""
    return branch.removeprefix("teamd/")


async def head_of(git: Git, item: Item) -> str:
    """The item's latest commit."""
    branch, submitted = item.run["branch"], item.run["commit"]
    candidates = [submitted and f"{submitted}^{{commit}}"]
    if branch and item.state not in _PINNED:
        kept = f"refs/teamd/kept/{kept_name(branch)}"
        removed = await git.run(
            "for-each-ref", "--count=1", "--sort=-committerdate", "--format=%(refname)", kept
        )
        candidates = [f"refs/heads/{branch}", removed, *candidates]
    for candidate in filter(None, candidates):
        if commit := await git.resolve(candidate):
            return commit
    lack = "needed no change" if item.state in _PINNED and not submitted else "has no commit"
    raise Refusal("no-commit", f"Item {item.label} {lack}.", f"See it: teamctl item show {item.number}")


async def spans(item: Item) -> list[Span]:
    """Each landing of the item, then what it has that has not landed. No other work lies within them."""
    git = await repo.open_git(item.project)
    head = await head_of(git, item)
    if item.round is None:
        tips, trunks = [], await _existing(git, f"refs/heads/{item.project.team.trunk}")
    else:
        round = rounds.get(item.project, item.round)
        # `teamctl clean` may have removed the branch of a round that has ended.
        tips = (await _existing(git, f"refs/heads/{round.branch}", round.run["tip"]))[:1]
        trunks = await _existing(git, round.run["base"], round.trunk_ref)
    # Of a branch that has since been rebuilt or aborted.
    foreign = (await merges.foreign_landings(git, head, *tips, *trunks))[:1]
    landed = await _existing(git, item.run["landed"])
    if landed and item.state != "closed" and not await git.contains(landed[0], head):
        landed = []  # An earlier attempt's.
    landings = await _landings(git, item, [*tips, *landed, *foreign], trunks[:1])
    found = [(await _before(git, each, trunks), each.commit) for each in landings]
    if found and item.state in ("testing", "closed"):
        return found
    others = [*tips, *trunks, *foreign, *(each.commit for each in landings)]
    start = await _merged(git, await _shared(git, head, others))
    return found if start == head else [*found, (start, head)]


async def _landings(git: Git, item: Item, tips: list[str], base: list[str]) -> list[Landing]:
    """The item's, under the first of `tips` that has any."""
    for tip in tips:
        # A merge on the forge can put the round into the trunk before its last freeze.
        limit = [f"{tip}^@"] if base and await git.contains(base[0], tip) else base
        if own := [each for each in await merges.landings(git, tip, *limit) if each.what == str(item.number)]:
            return own
    return []


async def _before(git: Git, landing: Landing, trunks: list[str]) -> str:
    """The branch before a landing, with whatever of the trunk the item had merged and so brought along."""
    tip, head = landing.parents
    earlier = [trunk for trunk in trunks if not await git.contains(trunk, head)]
    return await _merged(git, [tip, *await _shared(git, head, earlier)]) if earlier else tip


async def _existing(git: Git, *revisions: str) -> list[str]:
    return [commit for each in revisions if each and (commit := await git.resolve(f"{each}^{{commit}}"))]


async def _shared(git: Git, head: str, others: list[str]) -> list[str]:
    return (await git.run("merge-base", "--all", head, *others)).split()


async def _merged(git: Git, commits: list[str]) -> str:
    """Conflicts stay marked in it, so a diff from it shows how the item settled them."""
    merged, *more = commits
    for commit in more:
        if not await git.contains(merged, commit):
            done = await git.attempt("merge-tree", "--write-tree", merged, commit)
            merged = await merges.commit(git, done.stdout.split()[0].decode(), [merged, commit], "base")
    return merged
