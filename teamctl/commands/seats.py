"""`teamctl seat`, `attach` and `peek`."""

import os
import shlex
import signal
import sys
from contextlib import suppress
from typing import Literal, NoReturn

import click

from teamctl.client import Client, call, environment
from teamctl.commands.status import seat_state
from teamctl.output import json_option, show
from teamctl.owner import call_as_owner
from teamproto import replies, requests
from teamproto.errors import Refusal
from teamproto.text import table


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
        "harness": f"{seat.harness} ({seat.lab}), {seat.host}",
        "task": seat.turn and f"{seat.turn} {f'item {seat.item}' if seat.item else ''}",
        "detail": seat.detail,
        "worktree": seat.worktree,
        "output": seat.log,
        "hook": shlex.join(seat.hook),
    }
    rows = [(fact, value) for fact, value in facts.items() if value]
    show(seat, f"{seat.name} is {seat_state(seat)}\n{table(rows, '  ')}")


@seat_command.command(
    "exec", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False}
)
@click.argument("name")
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def exec_seat(name: str, command: tuple[str, ...]) -> None:
    """Run a command as a seat, in its worktree. With none, run the CLI of a `host: terminal` seat here.

    \b
    teamctl seat exec joe -- teamctl next
    teamctl seat exec joe -- bash
    """
    argv = command[1:] if command[:1] == ("--",) else command
    run_entered(requests.SeatEnter(name, not argv, {} if argv else environment()), argv)


def run_entered(request: requests.Request, argv: tuple[str, ...]) -> NoReturn:
    """Run a command on this terminal, under the runner that the daemon names, and exit as it does."""
    code_from, code_to = os.pipe()
    # The runner stays for as long as anything that the command started does, so it cannot be this process.
    if runner := os.fork():
        os.close(code_to)
        sys.exit(_await_exit_code(runner, code_from))
    entry = call(request, replies.Entry)
    inherited = {**(os.environ if argv else {}), **entry.environment, "PWD": entry.worktree}
    path = (inherited if argv else os.environ).get("PATH", os.defpath)
    inherited["PATH"] = f"{entry.path_prefix}{os.pathsep}{path}"
    os.chdir(entry.worktree)
    os.set_inheritable(code_to, True)
    os.execve(entry.runner[0], [*entry.runner, str(code_to), *(argv or entry.program)], inherited)


def _await_exit_code(runner: int, pipe: int) -> int:
    def pass_on(number: int, _: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(runner, number)

    for from_keys in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(from_keys, signal.SIG_IGN)
    for to_end in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(to_end, pass_on)
    code = os.read(pipe, 1)
    return code[0] if code else abs(os.waitstatus_to_exitcode(os.waitpid(runner, 0)[1]))


def _control(action: Literal["hold", "release", "restart"], help: str) -> None:
    @seat_command.command(action, help=help)
    @click.argument("name")
    @json_option
    def control(name: str) -> None:
        said = call(
            requests.SeatControl(name, action, environment() if action == "restart" else {}), replies.Said
        )
        show(said, said.message)


_control("hold", "Give a seat no more turns. It finishes the one that it is in, and keeps its item.")
_control("release", "Let a seat work again, after a hold or before its usage limit was to end.")
_control("restart", "Stop a seat's program and forget its failures. It resumes its conversation.")


def _edit(name: str, action: Literal["add", "swap", "remove"], fields: dict[str, str | None]) -> None:
    said = call_as_owner(
        Client(), requests.SeatEdit(name, action, {key: value for key, value in fields.items() if value})
    )
    show(said, said.message)


_lab_option = click.option("--lab", help="The company behind its model, where that cannot be known.")


@seat_command.command("add")
@click.argument("name")
@click.option("--role", default="builder", show_default=True)
@click.option("--harness", required=True, help="claude, codex, gemini, opencode, command or manual.")
@click.option("--model")
@_lab_option
@click.option("--run", help="The shell command of a command seat.")
@click.option("--host", help="tmux, headless or terminal.")
@json_option
def add(name: str, **fields: str | None) -> None:
    """Add a seat to the team file, and agree to it. For the owner, at a terminal."""
    _edit(name, "add", {"role": None, "harness": None} | fields)


@seat_command.command("remove")
@click.argument("name")
@json_option
def remove(name: str) -> None:
    """Remove a seat from the team file. Its item reopens, with its branch. For the owner, at a terminal."""
    _edit(name, "remove", {})


@seat_command.command("swap")
@click.argument("name")
@click.option("--model", required=True)
@_lab_option
@json_option
def swap(name: str, **fields: str | None) -> None:
    """Change a seat's model, from its next task on. For the owner, at a terminal."""
    _edit(name, "swap", fields)


@click.command("peek")
@click.argument("seat")
@json_option
def peek_command(seat: str) -> None:
    """Print a seat's screen, or the end of its headless output."""
    screen = call(requests.SeatPeek(seat), replies.Screen)
    show(screen, screen.text or f"{seat} has shown nothing.")


@click.command("attach")
@click.argument("seat")
def attach_command(seat: str) -> None:
    """Watch a seat, and type in it. While you type it is sent nothing. Leave with Ctrl-b d."""
    argv = call(requests.SeatPeek(seat), replies.Screen).attach
    if argv is None:
        raise Refusal(
            "no-pane", f"{seat} is not running in tmux now.", f"See what it does: teamctl seat show {seat}"
        )
    os.execvpe(argv[0], argv, {name: value for name, value in os.environ.items() if name != "TMUX"})
