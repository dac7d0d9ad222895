"""What a seat is told of a task. teamd's own words stay under 1,000 characters; the rest is quoted."""

from teamd.config.team import Command
from teamd.flow.runs import Run
from teamd.work import items, messages, rounds
from teamd.work.tasks import Task
from teamproto.replies import Offer
from teamproto.text import indented

_VERDICT = (
    "End with one of:\n"
    "- teamctl review accept\n"
    "- teamctl review amend --reason TEXT (what must change)\n"
    "- teamctl review counter|block --reason TEXT (it should not be done this way, or at all)"
)
_CANNOT = "If you cannot go on: teamctl block --reason TEXT"
_AGAIN = "Your last turn ended before this task did. Its work so far is in the worktree; carry on from there."


def offer_of(task: Task | None) -> Offer:
    if task is None:
        return Offer()
    title = items.get(task.project, task.item).title if task.item else None
    return Offer(str(task.item) if task.item else None, task.kind, title, prompt(task))


def prompt(task: Task) -> str:
    if task.kind == "message":
        return _join(
            *(
                f"Message from {m.sender}:\n{indented(m.text)}"
                for m in messages.of_task(task.project, task.seat, task.id)
            ),
            "If that needs an answer: teamctl send NAME TEXT. Then end your turn.",
        )
    return _join(_AGAIN if task.reminders else "", *_PARTS[task.kind](task, task.load_run()))


def _join(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part) + "\n"


def _item(run: Run, heading: str) -> str:
    item = items.of(run)
    return f"{heading} {item.number}: {item.title}\n\n{item.body}".rstrip()


def _failure(run: Run) -> str:
    return f"{run['reason']}\n{indented(run['evidence'])}".rstrip()


def _checks(commands: tuple[Command, ...]) -> str:
    spelled = [each.run if each.dir == "." else f"{each.run} (in {each.dir})" for each in commands]
    return f" It must pass: {'; '.join(spelled)}" if spelled else ""


def _build(task: Task, run: Run) -> list[str]:
    before = [f"- {each.label}: {each.run['summary']}".rstrip(": ") for each in items.of(run).after()]
    steps = [
        f"teamctl ack {task.item} --eta MINUTES (first: it checks out your branch)"
        if task.state == "offered"
        else "",
        f"Make the change and commit it.{_checks(task.project.team.light)}",
        f"teamctl done {task.item} --summary TEXT (--no-change if none is needed)",
    ]
    retry = run["branch"] and run["branch"] != task.branch
    return [
        _item(run, "Item"),
        "It builds on:\n" + "\n".join(before) if before else "",
        f"Earlier work is on {run['branch']}. It stopped at: {_failure(run)}" if retry else "",
        "\n".join(f"{number}. {step}" for number, step in enumerate(filter(None, steps), 1)) + f"\n{_CANNOT}",
    ]


def _fix(task: Task, run: Run) -> list[str]:
    return [
        _item(run, "Fix item"),
        f"It came back: {_failure(run)}",
        f"You are on its branch. To take in the others' work: git merge {rounds.get(task.project).branch}\n"
        f"Mend it and commit.{_checks(task.project.team.light)}\n"
        f"Then: teamctl done {task.item} --summary TEXT (--no-change to submit it again as it is)\n{_CANNOT}",
    ]


def _test(task: Task, run: Run) -> list[str]:
    return [
        _item(run, "Test item"),
        f"{run['seat']} built it and says:\n{indented(run['summary'])}" if run["summary"] else "",
        "The worktree is at the commit to judge; its latest change is: git diff HEAD^ HEAD\n"
        "Run it, and see whether it does what the item asks. Commit nothing.",
        _VERDICT,
    ]


def _round_work(run: Run) -> str:
    closed = [item for item in items.in_round(rounds.get(run.project)) if item.state == "closed"]
    listed = "\n".join(f"- {item.label}, by {item.run['seat']}" for item in closed)
    return f"The round's change is: git diff {run['base'][:12]} HEAD\nIts items:\n{listed}"


def _review(task: Task, run: Run) -> list[str]:
    return [f"Review round {run.subject} before it is merged. Commit nothing.", _round_work(run), _VERDICT]


def _docs(task: Task, run: Run) -> list[str]:
    return [
        f"Bring the docs up to date with round {run.subject}.",
        _round_work(run),
        f"Change only: {', '.join(task.project.team.settings['docs_paths'])}\n"
        f"Commit, then: teamctl done --summary TEXT (--no-change if the docs are right already)\n{_CANNOT}",
    ]


_PARTS = {"build": _build, "fix": _fix, "test": _test, "review": _review, "docs": _docs}
