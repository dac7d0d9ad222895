"""Kinds of option that several commands take."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import click

from teamproto.durations import parse_duration


class Duration(click.ParamType[float]):
    """A length of time, as a number of `unit`s. A bare number is in that unit."""

    name = "time"

    def __init__(self, unit: str = "s") -> None:
        self._unit = unit

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip()
        try:
            return parse_duration(
                text + self._unit if text.replace(".", "", 1).isdigit() else text
            ) / parse_duration(f"1{self._unit}")
        except ValueError as error:
            self.fail(str(error), param, ctx)


timeout_option = click.option(
    "--timeout", type=Duration(), help="Give up after this long (90s, 2m), with exit code 4."
)


class Moment(click.ParamType[float]):
    """A time to come, in seconds since 1970: a length of time, a time of day, or a date and time."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text, now = str(value).strip().upper(), datetime.now()
        with suppress(ValueError):
            return now.timestamp() + parse_duration(text)
        for shape in ("%H:%M", "%H:%M:%S", "%I%p", "%I:%M%p"):
            with suppress(ValueError):
                today = datetime.combine(now.date(), datetime.strptime(text.replace(" ", ""), shape).time())
                return (today if today > now else today + timedelta(days=1)).timestamp()
        with suppress(ValueError):
            if (moment := datetime.fromisoformat(text).timestamp()) > now.timestamp():
                return moment
        raise click.BadParameter(f"{value!r} is not a time to come, such as 07:00 or 8h.", ctx, param)
