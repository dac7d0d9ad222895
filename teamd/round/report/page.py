"""A report as one HTML page that loads nothing and runs nothing."""

from datetime import datetime
from functools import cache
from math import ceil
from statistics import median
from typing import TYPE_CHECKING

from teamd.round.report import activity, outline
from teamd.round.report.model import Report
from teamproto.durations import format_duration
from teamproto.text import printable

if TYPE_CHECKING:
    from jinja2 import Template

MAX_TICKS = 7
_DAY = 86400
_TICK_LENGTHS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200)
_FAMILIES = {
    "test": "review",
    "review": "review",
    "fix": "fix",
    "build": "build",
    activity.OFFERED: "offered",
}
_FAMILIES |= dict.fromkeys(activity.PAUSES, "paused")


@cache
def _template() -> "Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")


def render(report: Report) -> str:
    start, end = (report.periods[0][0], report.periods[-1][1]) if report.periods else (0, 0)
    page = _template().render(
        report=report,
        heading=outline.heading(report),
        figures=_figures(report),
        sections=outline.sections(report),
        ticks=_ticks(start, end),
        start=start,
        share=lambda seconds: f"{100 * seconds / (end - start):.3f}%",
        has_timeline=end > start and report.seats,
        family=lambda name: _FAMILIES.get(name, "other"),
        clock=lambda at: outline.clock(report, at),
        duration=format_duration,
    )
    return printable(page)


def _figures(report: Report) -> list[tuple[str, str]]:
    figures = [(str(len(report.closed)), "closed"), (str(len(report.open)), "not finished")]
    if report.periods:
        figures.append((format_duration(sum(end - start for start, end in report.periods)), "in all"))
    if acks := [took for seat in report.seats for took in seat.acks]:
        figures.append((format_duration(median(acks)), "median dispatch to ack"))
    if (cost := report.total_spend.cost) is not None:
        figures.append((outline.dollars(cost), "reported cost"))
    return figures


def _ticks(start: float, end: float) -> list[tuple[float, str]]:
    """Round times on the local clock."""
    least = (end - start) / MAX_TICKS
    length = next((each for each in _TICK_LENGTHS if each >= least), ceil(least / _DAY) * _DAY)
    shape = "%H:%M:%S" if length < 60 else "%H:%M" if end - start <= _DAY else "%b %d %H:%M"
    midnight = int(datetime.fromtimestamp(start).replace(hour=0, minute=0, second=0).timestamp())
    times = range(midnight + ceil((start - midnight) / length) * length, ceil(end), length)
    return [(at, format(datetime.fromtimestamp(at), shape)) for at in times]
