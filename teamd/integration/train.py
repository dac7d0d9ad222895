"""The merge train: whatever is waiting is merged and checked together, and only what passes lands."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import trio

from teamd.config.projects import Project
from teamd.config.team import Command
from teamd.flow import registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.integration import bisection, light, merges, rebuild, repo, worktrees
from teamd.integration.checks import Failure
from teamd.integration.merges import Conflict
from teamd.integration.worktrees import Worktree
from teamd.work import items, rounds
from teamd.work.items import Item
from teamd.work.rounds import Round


@dataclass(eq=False)
class _Entry:
    item: Item
    commit: str
    outcome: Outcome | None = None


_waiting: defaultdict[tuple[Project, int], list[_Entry]] = defaultdict(list)


@registry.slow("item.integrate")
async def integrate(run: Run) -> Outcome:
    return await submit(items.of(run), run["commit"]) if run["commit"] else Outcome()


async def submit(item: Item, commit: str) -> Outcome:
    """Whoever gets the train first runs the batch for all who wait. If it is cancelled, the next one does."""
    project, entry = item.project, _Entry(item, commit)
    assert item.round
    queue = _waiting[project, item.round]
    queue.append(entry)
    try:
        await trio.sleep(project.team.settings["batch_interval"])
        async with project.locks["batch"]:
            while entry.outcome is None:
                async with worktrees.using(project, worktrees.TRAIN) as worktree:
                    undecided = [each for each in queue if each.outcome is None]
                    await _run_batch(rounds.get(project, item.round), worktree, undecided)
        return entry.outcome
    finally:
        queue.remove(entry)


async def _run_batch(round: Round, worktree: Worktree, entries: list[_Entry]) -> None:
    entries = [each for each in entries if each.item.mend][:1] or entries  # The others may need it first.
    track = _Track(round, worktree, await worktree.git.tip(round.branch), entries)
    for entry in entries:
        entry.outcome = await track.screen(entry)
    await bisection.run(track, [each for each in entries if each.outcome is None])


class _Track:
    def __init__(self, round: Round, worktree: Worktree, tip: str, entries: list[_Entry]) -> None:
        self.round, self.worktree, self.tip, self.entries = round, worktree, tip, entries
        self.git = worktree.git
        self.project = round.project
        self._chains: dict[str, list[tuple[_Entry, str]]] = {}
        self._due: dict[str, list[Command]] = {}
        self._foreign: set[_Entry] = set()

    async def screen(self, entry: _Entry) -> Outcome | None:
        """The outcome of a branch that need not, or may not, be merged."""
        round, number = self.round, str(entry.item.number)
        news = await merges.news(self.git, entry.commit, self.tip)
        if not news.any:
            history = await merges.landings(self.git, self.tip, round.trunk_ref)
            return Outcome(landed=[self.tip, *(each.commit for each in history if each.what == number)][-1])
        if round.red and not entry.item.mend:
            return Outcome(
                "held", reason=f"the hourly suite is red, so merges wait: {round.red}", evidence=""
            )
        if failure := await light.known_failure(self.project, self.git, entry.commit):
            return Outcome("red", reason="its own `teamctl check --full` is red", evidence=failure)
        if news.landings and await merges.foreign_landings(self.git, entry.commit, self.tip, round.trunk_ref):
            self._foreign.add(entry)
        return None

    async def merge(self, onto: str, branch: _Entry) -> str:
        item, head = branch.item, branch.commit
        if branch in self._foreign:  # It was cut before another item was taken out.
            head = await rebuild.own_work(self.git, self.tip, head, str(item.number))
        merged = await merges.land(
            self.git, onto, head, str(item.number), f"Merge item {item.number}: {item.title}"
        )
        self._chains[merged] = [*self._chains.get(onto, ()), (branch, merged)]
        return merged

    async def check(self, commit: str) -> Failure | None:
        """A commit that is checked again gets the same commands, although the tip may have moved."""
        numbers = [str(entry.item.number) for entry, _ in self._chains[commit] if entry.outcome is None]
        began = trio.current_time()
        failure = await self._check_out(commit)
        if failure is None:
            if commit not in self._due:
                self._due[commit] = await light.due(self.worktree, self.tip, commit)
            failure = await self.worktree.run(self._due[commit], "check")
        seconds = round(trio.current_time() - began, 3)
        emit = partial(
            self.project.emit, "check.light", items=numbers, seconds=seconds, passed=failure is None
        )
        await self.project.store.write(emit)
        return failure

    async def _check_out(self, commit: str) -> Failure | None:
        await self.worktree.reset(commit)
        return await self.worktree.try_set_up()

    async def land(self, commit: str) -> None:
        await repo.advance(self.git, self.round.branch, commit, self.tip)
        self.tip = commit
        for entry, merged in self._chains[commit]:
            entry.outcome = entry.outcome or Outcome(landed=merged)

    async def flaky(self, commit: str, failure: Failure) -> None:
        await worktrees.record_flaky(self.round.run, commit, failure)

    def conflicts(self, branch: _Entry, conflict: Conflict) -> None:
        branch.outcome = Outcome(
            "red", reason=f"it conflicts with {self.round.branch} in {conflict}", evidence=""
        )

    async def blame(self, branch: _Entry, commit: str, failure: Failure) -> bool:
        """A builder answers only for a check that passes without its branch."""
        alone = await self._check_out(self.tip)
        if alone is None and commit in self._due:
            due = await light.due(self.worktree, self.tip, commit)
            if due != self._due.get(self.tip):
                alone = await self.worktree.run(due, "check-tip")
        if alone and alone.could_not_run and failure.could_not_run:
            fault = Outcome("failed", reason=alone.reason, evidence=alone.evidence)
        elif alone and not alone.could_not_run and not branch.item.mend:
            fault = Outcome("red-tip", reason=f"without it too, {alone.reason}", evidence=alone.evidence)
        else:
            reason = f"merged with the others' work, {failure.reason}"
            branch.outcome = Outcome("red", reason=reason, evidence=failure.evidence)
            return True
        for entry in self.entries:
            entry.outcome = entry.outcome or fault
        return False
