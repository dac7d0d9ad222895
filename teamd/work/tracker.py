"""What the built-in tracker is told of an item: that it started, who holds it, and how it ended."""

from teamd.flow import registry
from teamd.flow.runs import Run
from teamd.work import items, rounds
from teamd.work.items import Item
from teamproto.replies import Comment


def comment(run: Run, kind: str, text: str) -> None:
    store = run.project.store
    store.run(
        "INSERT INTO comments (project, item, at, kind, text) VALUES (?, ?, ?, ?, ?)",
        *(run.project.id, run.subject, store.clock.now(), kind, text),
    )


def comments(item: Item) -> list[Comment]:
    query = "SELECT at, kind, text FROM comments WHERE project = ? AND item = ? ORDER BY id"
    return [Comment(*row) for row in item.project.store.rows(query, item.project.id, item.number)]


def verification(run: Run) -> str:
    if not run["commit"]:
        return "no change needed"
    return f"tested by {run['tester']}" if run["tested"] else "untested: no tester from another lab"


@registry.instant("tracker.start")
def _start(run: Run) -> None:
    item, round = items.of(run), rounds.intake(run.project).starting
    if round and not item.mend and item.round != round.number:
        items.update(run.project, run.subject, round=round.number)
        comment(run, "started", f"In progress, in round {round.number}.")


@registry.instant("tracker.hold")
def _hold(run: Run) -> None:
    tester = f"{run['tester']} tests it" if run["tester"] else "no tester from another lab"
    comment(run, "holder", f"{run['seat']} holds it; {tester}. ETA {run['eta'] / 60:g} min.")


@registry.instant("tracker.note")
def _note(run: Run, kind: str) -> None:
    comment(run, kind, run["reason"] or f"{kind.capitalize()}.")


@registry.instant("tracker.close")
def _close(run: Run) -> None:
    place = f" Commit {run['commit'][:10]}, in {rounds.of(run).branch}." if run["commit"] else ""
    comment(run, "closed", f"Built by {run['seat']}; {verification(run)}.{place}\n{run['summary']}".strip())
