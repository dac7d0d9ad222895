"""What a seat is told of a task. teamd's own words stay under 1,000 characters; the rest is quoted."""

from teamd.flow.engine import DAEMON
from teamd.flow.runs import Run
from teamd.work import items, messages, roster, rounds, tasks
from teamd.work.messages import Message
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


def offer_of(task: Task | None) -> Offer:
    if task is None:
        return Offer()
    title = items.get(task.project, task.item).title if task.item else None
    return Offer(str(task.item) if task.item else None, task.kind, title, prompt(task))


def prompt(task: Task) -> str:
    turn = roster.presence(task.project, task.seat).turn
    letters = mail(messages.unread_in_turn(task.project, task.seat, turn))
    if task.kind == "message":
        return _join(letters, "Answer only if it needs an answer, and then end your turn.")
    again = f"{task.notice} Its work so far is in the worktree; carry on from there." if task.notice else ""
    return _join(letters, again, *_PARTS[task.kind](task, task.load_run()))


def heading(message: Message) -> str:
    return f"Message {message.id} from {message.sender} [{message.nonce}]"


def mail(letters: list[Message]) -> str:
    def letter(message: Message) -> str:
        how = f"To answer: teamctl send {message.sender} TEXT --reply-to {message.id}"
        if message.open:
            how = f"It needs a response: teamctl message close {message.id} --outcome TEXT"
        answerable = message.sender != DAEMON.name
        return f"{heading(message)}:\n{indented(message.text)}" + (f"\n{how}" if answerable else "")

    return "\n\n".join(map(letter, letters))


def _join(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part) + "\n"


def _item(run: Run, heading: str) -> str:
    item = items.of(run)
    return f"{heading} {item.number}: {item.title}\n\n{item.body}".rstrip()


def _failure(run: Run) -> str:
    return f"{run['reason']}\n{indented(run['evidence'])}".rstrip()


def _build(task: Task, run: Run) -> list[str]:
    before = [f"- {each.label}: {each.run['summary']}".rstrip(": ") for each in items.of(run).after()]
    steps = [
        f"teamctl ack {task.item} --eta MINUTES (first: it checks out your branch)"
        if task.state == "offered"
        else "",
        "Make the change and commit it. It must pass: teamctl check",
        f"teamctl done {task.item} --summary TEXT (--no-change if none is needed)",
    ]
    retry = run["branch"] and run["branch"] != task.branch
    return [
        _item(run, "Item"),
        "It builds on:\n" + "\n".join(before) if before else "",
        f"Earlier work is on {run['branch']}; yours starts from it if that applies. Never merge it.\n"
        f"It stopped at: {_failure(run)}"
        if retry
        else "",
        "\n".join(f"{number}. {step}" for number, step in enumerate(filter(None, steps), 1)) + f"\n{_CANNOT}",
    ]


def _fix(task: Task, run: Run) -> list[str]:
    return [
        _item(run, "Fix item"),
        f"It came back: {_failure(run)}",
        f"You are on its branch. To take in the others' work: git merge {rounds.of(run).branch}\n"
        f"Mend it and commit. It must pass: teamctl check\n"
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


def _round_work(run: Run, kind: str) -> str:
    since = run["cut"] if run["per_change"] and kind == "docs" else run["base"]
    closed = [item for item in items.in_round(rounds.of(run), kind == "docs") if item.state == "closed"]
    listed = "\n".join(f"- {item.label}, by {item.run['seat']}" for item in closed)
    return f"The round's change is: git diff {since[:12]} HEAD\nIts items:\n{listed}"


def _review(task: Task, run: Run) -> list[str]:
    said = "\n".join(tasks.dissent(run))
    earlier = said and f"Earlier reviews said this. Check that it has been answered:\n{indented(said)}"
    return [
        f"Review round {run.subject} before it is merged. Commit nothing.",
        _round_work(run, task.kind),
        earlier,
        _VERDICT,
    ]


def _docs(task: Task, run: Run) -> list[str]:
    return [
        f"Bring the docs up to date with round {run.subject}.",
        _round_work(run, task.kind),
        f"Change only: {', '.join(task.project.team.settings['docs_paths'])}\n"
        f"Commit, then: teamctl done --summary TEXT (--no-change if the docs are right already)\n{_CANNOT}",
    ]


_PARTS = {"build": _build, "fix": _fix, "test": _test, "review": _review, "docs": _docs}
