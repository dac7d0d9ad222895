"""How a batch of branches lands with the fewest checks. No git here: a `Track` does the work.

The branches are merged one on another, and only the last merge is checked. If it is red, the first red
merge is found by halving, and each green half lands on the way. So 32 good branches cost one check, and
one bad branch among them at most nine.
"""

from typing import Generic, Protocol, TypeVar

from teamd.integration.merges import Conflict

Branch = TypeVar("Branch", contravariant=True)
Failure = TypeVar("Failure")
B = TypeVar("B")


class Track(Protocol, Generic[Branch, Failure]):
    tip: str

    async def merge(self, onto: str, branch: Branch) -> str:
        """Raises `Conflict`."""

    async def check(self, commit: str) -> Failure | None: ...

    async def land(self, commit: str) -> None:
        """Move the tip to a merge that has passed."""

    async def flaky(self, commit: str, failure: Failure) -> None: ...

    def conflicts(self, branch: Branch, conflict: Conflict) -> None: ...

    async def blame(self, branch: Branch, commit: str, failure: Failure) -> bool:
        """This one branch's merge fails twice. False if it is not at fault, and nothing can land."""


async def run(track: Track[B, Failure], batch: list[B]) -> None:
    while batch:
        chain: list[tuple[B, str]] = []
        settled: list[B] = []
        for branch in batch:
            try:
                chain.append((branch, await track.merge(chain[-1][1] if chain else track.tip, branch)))
            except Conflict as conflict:
                if not chain:  # Otherwise it may conflict only with one that will not land.
                    track.conflicts(branch, conflict)
                    settled.append(branch)
        failure = await track.check(chain[-1][1]) if chain else None
        while failure is not None and len(chain) > 1:
            first_half, second_half = chain[: len(chain) // 2], chain[len(chain) // 2 :]
            if (earlier := await track.check(first_half[-1][1])) is not None:
                chain, failure = first_half, earlier
            else:
                await track.land(first_half[-1][1])
                settled += [branch for branch, _ in first_half]
                chain = second_half
        settled += [branch for branch, _ in chain]
        if chain and not await _settle(track, *chain[-1], failure):
            return
        batch = [branch for branch in batch if branch not in settled]


async def _settle(track: Track[B, Failure], branch: B, commit: str, failure: Failure | None) -> bool:
    if failure is not None:
        if (again := await track.check(commit)) is not None:
            return await track.blame(branch, commit, again)
        await track.flaky(commit, failure)
    await track.land(commit)
    return True
