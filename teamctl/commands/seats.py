"""`teamctl seat`, and messages."""

import os
import shlex
import time
from typing import IO

import click

from teamctl.client import call
from teamctl.output import file_option, json_option, read_text, show
from teamproto import replies, requests
from teamproto.text import indented, table


@click.group("seat")
def seat_command() -> None:
    """The team's seats."""


@seat_command.command("show")
@click.argument("name")
@json_option
def show_seat(name: str) -> None:
    """Show a seat: its state, its worktree, and the output of its last turn."""
    seat = call(requests.SeatShow(name), replies.SeatDetail)
    facts = {
        "role": seat.role,
        "harness": f"{seat.harness} ({seat.lab})",
        "task": seat.turn and f"{seat.turn} {f'item {seat.item}' if seat.item else ''}",
        "detail": seat.detail,
        "worktree": seat.worktree,
        "output": seat.log,
        "hook": shlex.join(seat.hook),
    }
    rows = [(fact, value) for fact, value in facts.items() if value]
    show(seat, f"{seat.name} is {seat.state} ({seat.source})\n{table(rows, '  ')}")


@seat_command.command(
    "exec", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False}
)
@click.argument("name")
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def exec_seat(name: str, command: tuple[str, ...]) -> None:
    """Run a command as a seat, in its worktree.

    \b
    teamctl seat exec joe -- teamctl next
    teamctl seat exec joe -- bash
    """
    argv = command[1:] if command[:1] == ("--",) else command
    if not argv:
        raise click.UsageError("Give the command to run, after --.")
    entry = call(requests.SeatEnter(name), replies.Entry)
    path = f"{entry.path_prefix}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    os.chdir(entry.worktree)
    os.execve(
        entry.runner[0],
        [*entry.runner, *argv],
        {**os.environ, **entry.environment, "PATH": path, "PWD": entry.worktree},
    )


@click.command("send")
@click.argument("seat")
@click.argument("text", required=False)
@file_option("--file", "Read the text from a file.")
@json_option
def send_command(seat: str, text: str | None, file: IO[bytes] | None) -> None:
    """Send a message to a seat, or to `owner`. A TEXT of - reads standard input."""
    if (message := read_text(text, file)) is None:
        raise click.UsageError("Give the text, or --file.")
    sent = call(requests.Send(seat, message), replies.Added)
    show(sent, f"Message {sent.id} is in {seat}'s inbox.")


@click.command("inbox")
@click.option("--all", "read_too", is_flag=True, help="Include messages that you have read.")
@json_option
def inbox_command(read_too: bool) -> None:
    """Read your messages: a seat's own, or the owner's."""
    found = call(requests.Inbox(read_too), list[replies.Message])
    text = [
        f"{time.strftime('%Y-%m-%d %H:%M', time.localtime(m.at))} from {m.sender}\n{indented(m.text)}"
        for m in found
    ]
    show(found, "\n".join(text) or "No unread messages.")
