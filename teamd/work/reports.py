"""What a seat says of its task: ack, done, block and a verdict. Each is an event for the task's graph."""

from teamd.config.projects import Project
from teamd.config.team import Seat
from teamd.flow import engine
from teamd.flow.engine import Actor
from teamd.work import dispatch, items, messages, rounds, tasks
from teamd.work.items import Item
from teamd.work.tasks import Task
from teamproto.errors import Refusal

_ENDS_WITH = {"build": "done", "fix": "done", "docs": "done", "test": "review", "review": "review"}
_MOVE_ON = "Stop work on it. Then: teamctl next"
_VERDICT_EVENTS = {"accept": "accept", "amend": "amend", "counter": "object", "block": "object"}


class Late(Refusal):
    """The seat speaks of a task that was taken from it."""

    def __init__(self, task: Task, refusal: Refusal | None = None) -> None:
        self.task = task
        super().__init__("not-holder", f"That task is no longer {task.seat}'s.", _MOVE_ON)
        if refusal:
            self.problem, self.args = refusal.problem, refusal.args


def actor_of(seat: Seat) -> Actor:
    return Actor(seat.name, frozenset({"seat", "lead"} if seat.role == "lead" else {"seat"}))


def subject(project: Project, seat: Seat, id: str | None, event: str) -> Task:
    """The task that a seat's command is about: that of the item named, or its current one."""
    task = tasks.current(project, seat.name)
    item = items.get(project, id) if id is not None else None
    if task and task.run and (item is None or task.item == item.number):
        return task
    mine = [each for each in tasks.of_run(item.run) if each.seat == seat.name] if item else []
    last = next(reversed(mine), None) if item else tasks.last_ended(project, seat.name)
    if item is None and last and last.item:
        item = items.get(project, last.item)
    refusal = Refusal("no-task", f"{seat.name} has no task.", "Ask for one: teamctl next")
    try:
        if item:
            engine.require(item.run, event, actor_of(seat))
    except Refusal as forbidden:
        assert item
        refusal = forbidden.reworded("not-holder", _whose(item, seat), _MOVE_ON)
    if last and last.state == "ended" and last.outcome in ("expired", "lost", "dropped", "unseated"):
        raise Late(last, refusal)
    raise refusal


def _whose(item: Item, seat: Seat) -> str:
    other = item.run["seat"]
    with_other = f", with {other}" if item.state in items.IN_FLIGHT and other != seat.name else ""
    return f"Item {item.number} is not {seat.name}'s to work on: it is {item.state}{with_other}."


def ack(project: Project, seat: Seat, id: str | None, eta_minutes: float) -> Task:
    if project.halted:
        raise Refusal("halted", "The team is halted.", "The owner can run: teamctl resume")
    try:
        task = subject(project, seat, id, "ack")
    except Late as late:
        revived = _offer_again(late.task, seat)
        if revived is None:
            raise
        task = revived
    if task.kind in ("build", "fix"):
        engine.fire(task.load_run(), "ack", actor_of(seat), eta=eta_minutes * 60)
    task.emit("task.acknowledged", eta_minutes=eta_minutes)
    return tasks.get(project, task.id)


def _offer_again(expired: Task, seat: Seat) -> Task | None:
    """A slow seat may still have the item, if nobody else has been offered it meanwhile."""
    if expired.outcome != "expired" or expired.item is None or tasks.current(expired.project, seat.name):
        return None
    item = items.get(expired.project, expired.item)
    return dispatch.offer_item(item, seat) if item.role == seat.role else None


def require_ending(task: Task, seat: Seat, command: str) -> None:
    """Refuse unless `command` is how this task ends, and its graph would allow that now."""
    right = _ENDS_WITH[task.kind]
    if right != command:
        how = "teamctl done" if right == "done" else "teamctl review accept|amend|counter|block --reason TEXT"
        raise Refusal("wrong-command", f"A {task.kind} task does not end with `{command}`.", f"Run: {how}")
    try:
        engine.require(task.load_run(), "done" if command == "done" else "accept", actor_of(seat))
    except Refusal as forbidden:
        raise forbidden.reworded(
            "not-acknowledged",
            f"Item {task.item} is offered to {seat.name}, who has not acknowledged it.",
            f"Run: teamctl ack {task.item} --eta MINUTES",
        ) from None
    if task.checkout is not None:
        raise Refusal("not-ready", "The worktree is still being prepared.", "Wait for it: teamctl next")


def done(task: Task, seat: Seat, commit: str, summary: str) -> None:
    run = task.load_run()
    tasks.end(task, "done", summary)
    task.emit("task.done", commit=commit)
    rounds.end_quiet(task.project)
    messages.end_chatter(task.project)
    if task.kind == "fix":  # The item's summary says what was built, and a fix only adds to that.
        summary = "\n".join(dict.fromkeys(filter(None, (run["summary"], summary))))
    engine.fire(run, "done", actor_of(seat), commit=commit, summary=summary, evidence="")


def block(task: Task, seat: Seat, reason: str) -> None:
    tasks.end(task, "blocked", reason)
    engine.fire(
        task.load_run(), "block", actor_of(seat), reason=f"{seat.name} is blocked: {reason}", evidence=""
    )


def judge(task: Task, seat: Seat, verdict: str, reason: str) -> None:
    tasks.end(task, verdict, reason)
    task.emit("task.verdict", verdict=verdict, reason=reason)
    said = (
        {} if verdict == "accept" else {"reason": f"{seat.name}'s verdict is {verdict}", "evidence": reason}
    )
    engine.fire(task.load_run(), _VERDICT_EVENTS[verdict], actor_of(seat), **said)
