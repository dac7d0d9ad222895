"""`teamctl status`, which is run most often, and so imports least."""

import click

from teamctl.client import call
from teamctl.output import json_option, show
from teamproto import replies, requests
from teamproto.durations import format_duration
from teamproto.text import counted, table

_TEAM_FILE = {
    "pending": "The team file has changes that are pending. Run: teamctl agree",
    "missing": "There is no team file. Run: teamctl init",
}


@click.command("status")
@json_option
def status_command() -> None:
    """Show the round, the seats and what waits for you."""
    status = call(requests.Status(), replies.Status)
    lines = [f"{status.project or 'Not in a repository'} (daemon {status.daemon.pid})"]
    if status.project:
        lines += [
            _TEAM_FILE.get(status.team_file, ""),
            "Halted. Run: teamctl resume" if status.halted else "",
            status.round.summary if status.round else "No round yet.",
            table([_row(seat) for seat in status.seats], "  "),
            "Items: " + ", ".join(f"{number} {state}" for state, number in status.items.items())
            if status.items
            else "",
            *(f"Run: teamctl gate approve {gate.id}" for gate in status.gates),
            f"{counted(status.unread, 'unread message')}. Run: teamctl inbox" if status.unread else "",
        ]
    show(status, "\n".join(filter(None, lines)))


def seat_state(seat: replies.Seat) -> str:
    return f"{seat.state} ({seat.source}{'' if seat.age is None else f', {format_duration(seat.age)}'})"


def _row(seat: replies.Seat) -> tuple[str, ...]:
    task = f"{seat.turn} {f'item {seat.item}' if seat.item else ''}" if seat.turn else ""
    return seat.name, seat.role, seat.harness, seat_state(seat), task, seat.detail
