"""When the daily report is sent.

A project has one timer, which names the day that it is for. Each firing arms the next day's, so no day is
sent twice or passed over, however long the machine slept and wherever its clock was set.
"""

from datetime import date

from teamd.config.projects import Project
from teamd.flow import registry
from teamd.flow.runs import Run
from teamd.round.report import days, filing, gather
from teamd.store import timers

TIMER = "daily-report"


@registry.instant("report.daily")
def _arm_for_round(run: Run) -> None:
    arm(run.project)


def arm(project: Project) -> None:
    """A timer that is already armed keeps its day, and takes the time that is now agreed."""
    store = project.store
    armed = store.value("SELECT detail FROM timers WHERE kind = ? AND subject = ?", TIMER, project.id)
    timers.disarm(store, TIMER, project.id)
    if project.team.settings["daily_report"]:
        day = date.fromisoformat(armed) if armed else date.fromtimestamp(store.clock.now())
        _arm(project, day if armed or _wait(project, day) > 0 else day + days.ONE_DAY)


def _wait(project: Project, day: date) -> float:
    return round(days.moment(day, project.team.settings["daily_report"]) - project.store.clock.now(), 3)


def _arm(project: Project, day: date) -> None:
    timers.arm(project.store, project.id, _wait(project, day), TIMER, project.id, day.isoformat(), fixed=True)


@registry.timer(TIMER)
def _time_is_up(project: Project, timer: timers.Timer) -> None:
    if not project.team.settings["daily_report"]:
        return
    day = date.fromisoformat(timer.detail)
    if _wait(project, day) > 0:  # The setting or the time zone has changed since.
        _arm(project, day)
        return
    if gather.is_eventful(project, day):
        filing.file_day(project, day)
    _arm(project, day + days.ONE_DAY)
