"""Kinds of option that several commands take."""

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
