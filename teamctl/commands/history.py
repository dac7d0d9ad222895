"""`teamctl log`, `report` and `usage`."""

import gc
import time
from typing import Literal

import click
import msgspec

from teamctl.client import Client, call
from teamctl.output import json_option, show, wants_json
from teamproto import replies, requests
from teamproto.text import one_line
from teamproto.usage import usage_table


@click.command("log")
@click.option("--last", "-n", type=click.IntRange(0, 2**62), metavar="N", help="Only the last N events.")
@click.option("--item", metavar="ID", help="Only this item's events.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing events as they happen.")
@json_option
def log_command(last: int | None, item: str | None, follow: bool) -> None:
    """Print the project's events, one a line."""
    gc.enable()
    client = Client()
    request = requests.Log(last=last, item=item)
    while True:
        page = client.call(request, replies.Events)
        lines = [
            msgspec.json.encode(event).decode() if wants_json() else _line(event) for event in page.events
        ]
        print("".join(f"{line}\n" for line in lines), end="", flush=True)
        if not (page.more or follow):
            return
        request = requests.Log(page.cursor, item=item, wait=not page.more)


def _line(event: replies.Event) -> str:
    fields = {"item": event.item, "seat": event.seat, **event.data}
    shown = (f"{name}={_word(value)}" for name, value in fields.items() if value is not None)
    return one_line(
        f"{time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(event.at))} {event.kind} {' '.join(shown)}"
    )


def _word(value: object) -> str:
    bare = isinstance(value, str) and value and " " not in value
    return str(value) if bare else msgspec.json.encode(value).decode()


@click.command("report")
@click.argument("round", required=False)
@click.option("--day", metavar="DAY", help="A day's report instead: today, yesterday or YYYY-MM-DD.")
@click.option(
    "--format", type=click.Choice(["text", "markdown", "html"]), default="text", help="Text by default."
)
@json_option
def report_command(round: str | None, day: str | None, format: Literal["text", "markdown", "html"]) -> None:
    """Print the report of a round: by default the open one, or else the last.

    For a page with a timeline of the seats: teamctl report --format html > report.html
    """
    if round is not None and day is not None:
        raise click.UsageError("Give a round or --day, not both.")
    report = call(requests.Report(round, day, format), replies.Report)
    show(report, report.text)


@click.command("usage")
@json_option
def usage_command() -> None:
    """Show tokens and cost by seat and by item, where the CLIs report them."""
    usage = call(requests.Usage(), replies.Usage)
    show(usage, usage_table(usage) or "No CLI has reported any.")
