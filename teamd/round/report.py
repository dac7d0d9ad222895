"""The round's report, in plain text. An ended round's is stored, and stays as it was."""

from collections.abc import Callable
from datetime import datetime

from teamd.config.projects import Project
from teamd.flow import intents, registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.round import standing
from teamd.round.ship import review_note
from teamd.seats import usage
from teamd.store import events
from teamd.work import item_views, items, messages, rounds, tracker
from teamd.work.items import Item
from teamd.work.rounds import Round
from teamproto.durations import format_duration
from teamproto.replies import Event
from teamproto.text import indented, one_line, printable, table
from teamproto.usage import usage_table


def _judged(event: Event) -> str:
    return f"item {event.item}" if event.item else "the round"


_NOTEWORTHY: dict[str, Callable[[Event], str]] = {
    "item.eta-missed": lambda e: (
        f"{e.seat} missed its ETA of {e.data['eta_minutes']:g} min for item {e.item}"
    ),
    "item.rejected": lambda e: f"item {e.item} came back: {e.data['reason']}",
    "item.released": lambda e: f"item {e.item} was taken back: {e.data['reason']}",
    "item.stalled": lambda e: f"item {e.item} stalled: {e.data['reason']}",
    "task.late": lambda e: f"{e.seat} reported late on item {e.item}",
    "task.verdict": lambda e: (
        ""
        if e.data["verdict"] == "accept"
        else (f"{e.seat} said {e.data['verdict']} of {_judged(e)}: {e.data['reason']}")
    ),
    "work.kept": lambda e: f"loose work of {e.seat} is kept at {e.data['ref']}",
    "round.took-out": lambda e: f"{e.data['what']} was taken out of the round (before: {e.data['ref']})",
    "step.failed": lambda e: f"the close failed at {e.data['step']}: {e.data['reason']}",
    "gate.approved": lambda e: f"gate {e.data['gate']} was approved by {e.data['by']}",
    "gate.rejected": lambda e: f"gate {e.data['gate']} was rejected by {e.data['by']}. {e.data['reason']}",
    "seat.down": lambda e: f"{e.seat} was taken out of action: {e.data['reason']}",
    "seat.limited": lambda e: f"{e.seat} hit a usage limit, and waited {format_duration(e.data['seconds'])}",
    "seat.blind": lambda e: f"nothing showed what {e.seat} was doing",
    "dialog.denied": lambda e: f"{e.seat}'s dialog went unanswered, and was denied: {e.data['detail']}",
    "command.denied": lambda e: f"{e.seat} was denied: {e.data['command']}",
    "round.quiet": lambda e: f"no seat was working, and {e.data['told']} was told",
    "team.halted": lambda e: f"the team was halted by {e.data['by']}",
    "request.refused": lambda e: (
        f"{e.data['op']} by {e.seat} was refused: {e.data['code']}" if e.seat else ""
    ),
}


def text(round: Round) -> str:
    project = round.project
    first_event, stored = project.store.row(
        "SELECT first_event, report FROM rounds WHERE project = ? AND number = ?", project.id, round.number
    )
    if stored:
        return str(stored)
    shown, run = standing.view(round), round.run
    took = project.store.clock.now() - datetime.fromisoformat(shown.record["started_at"]).timestamp()
    mine = items.in_round(round)
    left = [item_views.view(item) for item in items.in_states(project, *items.UNFINISHED)]
    noted = events.read(project.store, project.id, first_event, kinds=list(_NOTEWORTHY))
    sections = {
        "Closed": "\n".join(_closed(item) for item in mine if item.state == "closed"),
        "Cancelled": table(
            [(str(item.number), item.title) for item in mine if item.state == "cancelled"], "  "
        ),
        "Not finished": table(
            [(i.id, i.state, f"{i.title}; waits for {i.waits_for or i.holder}") for i in left], "  "
        ),
        "Review": f"  {review_note(run)}" if run["reviewed"] else "",
        "The close": table(
            [(s.name, s.outcome, format_duration(s.seconds), s.reason) for s in shown.steps], "  "
        ),
        "Tokens": usage_table(usage.totals(project, round.number), "  "),
        "Worth knowing": table(
            [
                (f"{datetime.fromtimestamp(e.at):%H:%M:%S}", line)
                for e in noted
                if (line := _NOTEWORTHY[e.kind](e))
            ],
            "  ",
        ),
    }
    heading = (
        f"{project.team.project or project.root.name}: {shown.summary}\n"
        f"Started {shown.record['started_at']}, {format_duration(took)} in all, on {round.branch}."
    )
    return printable(
        "\n\n".join([heading, *(f"{title}\n{body}" for title, body in sections.items() if body)])
    )


def _closed(item: Item) -> str:
    run = item.run
    line = f"  {item.number}  {one_line(item.title)} (by {run['seat']}; {tracker.verification(run)})"
    return f"{line}\n{indented(run['summary'], '      ')}" if run["summary"] else line


@registry.instant("report.file")
def _file(run: Run) -> None:
    project = run.project
    round = rounds.get(project, run.subject)
    project.store.run(
        "UPDATE rounds SET report = ? WHERE project = ? AND number = ?", text(round), project.id, round.number
    )
    intents.intend(project, "report.save", round=round.number)
    messages.tell(
        project, messages.OWNER, f"{standing.standing(round).summary}\nRead: teamctl report {round.number}"
    )


@registry.slow("report.save")
async def _save(project: Project, round: int) -> Outcome:
    folder = project.folder / "reports"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"round-{round}.txt").write_text(f"{text(rounds.get(project, round))}\n", encoding="utf-8")
    return Outcome()
