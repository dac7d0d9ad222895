"""Filing a report: it is stored, saved in every format, and told to the owner in one short message."""

from datetime import date
from pathlib import Path

import trio

from teamd.config.projects import Project
from teamd.flow import intents, registry
from teamd.flow.registry import Outcome
from teamd.flow.runs import Run
from teamd.round.report import gather
from teamd.round.report.formats import FORMATS
from teamd.round.report.model import Report
from teamd.store.events import to_json
from teamd.work import messages, rounds


@registry.instant("report.file")
def _file_round(run: Run) -> None:
    project = run.project
    round = rounds.get(project, run.subject)
    if round.parent is not None:
        return
    report = gather.of_round(round)
    project.store.run(
        "UPDATE rounds SET report = ? WHERE project = ? AND number = ?",
        *(to_json(report), project.id, round.number),
    )
    intents.intend(project, "report.save", round=round.number)
    messages.tell(project, messages.OWNER, f"{report.summary}\nRead: teamctl report {round.number}")


def file_day(project: Project, day: date) -> None:
    summary = gather.of_day(project, day).summary
    intents.intend(project, "report.save", day=day.isoformat())
    messages.tell(project, messages.OWNER, f"{summary}\nRead: teamctl report --day {day}")


@registry.slow("report.save")
async def _save(project: Project, round: int | None = None, day: str | None = None) -> Outcome:
    report = (
        gather.of_day(project, date.fromisoformat(day))
        if day
        else gather.of_round(rounds.get(project, round))
    )
    await trio.to_thread.run_sync(_write, report, project.folder / "reports")
    return Outcome()


def _write(report: Report, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for suffix, render in FORMATS.values():
        (folder / f"{report.name}.{suffix}").write_text(f"{render(report)}\n", encoding="utf-8")
