"""`teamctl round`."""

import sys
from typing import IO

import click

from teamctl.client import Client, call, environment, inside_the_team
from teamctl.follow import follow, headline, step_row
from teamctl.options import Moment, timeout_option
from teamctl.output import json_option, read_text, required_text, say, show, text_option
from teamctl.owner import call_as_owner
from teamproto import replies, requests
from teamproto.errors import EXIT_WAITING, Refusal
from teamproto.text import indented, table

_which = click.argument("id", required=False)


@click.group("round")
def round_command() -> None:
    """A round: items are built and merged, then closed together."""


@round_command.command("start")
@click.option(
    "--close", is_flag=True, help="Close by itself once nothing more can move, as far as the merge gate."
)
@click.option("--until", type=Moment(), help="Start no new item after this time (07:00), or this long (8h).")
@json_option
def start(close: bool, until: float | None) -> None:
    """Start a round. Returns once the worktrees are set up; the daemon carries on."""
    client = Client()
    status = client.call(requests.Status(), replies.Status)
    if status.team_file == "pending" and sys.stdin.isatty() and not inside_the_team():
        say(call_as_owner(client, requests.Agree()).message)
    elif status.team_file == "pending" and status.seats:
        say("The team file has changes that are pending, so this round runs the agreed one.")
    if sys.stderr.isatty():
        print("Preparing the worktrees...", file=sys.stderr)
    client.call(requests.RoundStart(close, until, environment()), replies.Round)
    round = client.call(requests.RoundShow(), replies.Round)
    for warning in round.warnings:
        say(f"Warning: {warning}")
    _show_round(round)


@round_command.command("wait")
@timeout_option
@json_option
def wait(timeout: float | None) -> None:
    """Wait until every item has ended (exit 0), or nothing can move those left (exit 3)."""
    said = call(requests.RoundWait(timeout), replies.Said)
    show(said, said.message)


@round_command.command("show")
@_which
@json_option
def show_round(id: str | None) -> None:
    """Show the open round, or else the last, with the steps of its close."""
    round = call(requests.RoundShow(round=id), replies.Round)
    heading = f"Round {round.id}, on {round.integration_branch}, started {round.record['started_at']}"
    steps = table([step_row(step) for step in round.steps], "  ")
    show(
        round,
        f"{heading}\n{steps}\n{headline(round)}",
    )


@round_command.command("close")
@_which
@json_option
def close(id: str | None) -> None:
    """Close the round, or try a stopped close again.

    Follows the close until it ends (exit 0), waits for a person (exit 3) or fails (exit 1).
    """
    client = Client()
    round = client.call(requests.RoundClose(id, environment()), replies.Round)
    round = follow(client, round, lambda now: now.progress == "moving")
    if round.progress == "waiting":
        for gate in round.gates:
            say(f"\n{indented(gate.evidence, '  ')}\n")
        _show_round(round)
        sys.exit(EXIT_WAITING)
    if round.state != "closed":
        raise Refusal(
            "close-stopped", round.summary, f"Next: {round.next_command}", round=round.id, state=round.state
        )
    _show_round(round)


@round_command.command("reopen")
@_which
@json_option
def reopen(id: str | None) -> None:
    """Leave the close, and take items again."""
    _show_round(call(requests.RoundReopen(id), replies.Round))


@round_command.command("abort")
@_which
@text_option("reason", "Why, for the report.")
@json_option
def abort(id: str | None, reason: str | None, reason_file: IO[bytes] | None) -> None:
    """End the round without merging. Its items open again, and keep their branches."""
    client = Client()
    round = client.call(requests.RoundAbort(read_text(reason, reason_file) or "", id), replies.Round)
    _show_round(client.call(requests.RoundShow(round=round.id), replies.Round))


@round_command.command("clear")
@text_option("reason", "What the failure was, and why merges may go on.")
@json_option
def clear(reason: str | None, reason_file: IO[bytes] | None) -> None:
    """Let merges go on after a red hourly suite."""
    said = call(requests.RoundClear(required_text("reason", reason, reason_file)), replies.Said)
    show(said, said.message)


@round_command.command("rollback")
@_which
@text_option("reason", "Why an older version is to be installed.")
@json_option
def rollback(id: str | None, reason: str | None, reason_file: IO[bytes] | None) -> None:
    """Let an install go on that was refused as a downgrade. For the owner, at a terminal."""
    said = call_as_owner(Client(), requests.RoundRollback(required_text("reason", reason, reason_file), id))
    show(said, said.message)


def _show_round(round: replies.Round) -> None:
    show(round, headline(round))
