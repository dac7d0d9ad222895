"""The review step: asking a panel that covers every author, and reading its verdicts."""

from typing import Any

from teamd.authority import gates
from teamd.config.team import ITEM_ROLES, Seat
from teamd.flow import registry
from teamd.flow.runs import Run
from teamd.staffing.judges import Author, pick_reviewers, uncovered
from teamd.work import items, messages, roster, rounds, tasks
from teamd.work.tasks import Task
from teamproto.text import indented

_VERDICTS = ("accept", "amend", "counter", "block")


def _authors(run: Run) -> set[Author]:
    """Everyone who held a branch that is now part of the round. A stray commit could be any builder's."""
    builders = [seat for seat in run.project.team.seats.values() if seat.role in ITEM_ROLES]
    suspects = {Author(seat.name, seat.lab) for seat in builders if run["strays"]}
    closed = [
        item for item in items.in_round(rounds.of(run)) if item.state == "closed" and item.run["commit"]
    ]
    return suspects | {
        Author(task.seat, task.lab) for item in closed for task in tasks.of_run(item.run) if task.branch
    }


def _asked(run: Run) -> list[Task]:
    """The tasks of the latest review."""
    reviews = [task for task in tasks.of_run(run) if task.kind == "review"]
    entry = run.entry if run.state == "reviewing" or not reviews else reviews[-1].entry
    return [task for task in reviews if task.entry == entry]


@registry.instant("review.ask")
def _ask(run: Run) -> None:
    team, asked = run.project.team, _asked(run)
    serving = {task.seat for task in asked if task.state != "ended" or task.outcome in _VERDICTS}
    failed = {task.seat for task in asked} - serving
    panel = pick_reviewers(
        list(team.seats.values()),
        _authors(run),
        team.settings["review_labs"],
        failed | roster.paused(run.project),
    )
    for seat in panel or ():
        if seat.name not in serving:
            tasks.create(run.project, seat, "review", "queued", run, start=run["tip"])


@registry.fact("verdicts")
def _verdicts(run: Run) -> dict[str, Any]:
    team, asked = run.project.team, _asked(run)
    given = [task for task in asked if task.outcome in _VERDICTS]
    pending = sum(task.state != "ended" for task in asked)
    missing = ""
    if not pending:
        panel = [Seat(task.seat, "reviewer", "", task.lab) for task in given]
        unreviewed = sorted(
            author.name for author in uncovered(_authors(run), panel, team.settings["review_labs"])
        )
        if unreviewed or not panel:
            missing = f"no seat can review the commits of {', '.join(unreviewed) or 'this round'}"

    def said(*verdicts: str) -> str:
        notes = [task for task in given if task.outcome in verdicts]
        return "".join(
            f"{task.seat} ({task.outcome}):\n{indented(task.note or 'no reason given')}\n" for task in notes
        )

    return {
        "pending": pending,
        "missing": missing,
        "amendments": said("amend"),
        "objections": said("counter", "block"),
        "names": ", ".join(f"{task.seat} ({task.lab})" for task in given),
    }


@registry.instant("review.refer")
def _refer(run: Run) -> None:
    question = f"Overrule the review's objection to {rounds.of(run).name}? Rejecting reopens the round."
    number = gates.ask(run, question, run["evidence"])
    messages.tell(run.project, messages.OWNER, f"Gate {number} waits for you: {question}")
