"""The `teamctl` entry point. A command's module is imported only when that command runs."""

import gc
import importlib
import os
import sys
from typing import Any

gc.disable()  # Importing makes many objects and frees none; collecting them is a tenth of the run.

import click  # noqa: E402

from teamctl.output import show_problem  # noqa: E402
from teamproto.errors import EXIT_USAGE, Problem, Refusal  # noqa: E402

_MODULES = {
    "init": ("init", "prove"),
    "team": ("agree", "gate", "halt", "resume", "daemon", "demo"),
    "items": ("item",),
    "rounds": ("round",),
    "status": ("status",),
    "history": ("log", "report", "usage"),
    "seats": ("seat", "attach", "peek"),
    "messages": ("send", "inbox", "message"),
    "work": ("next", "ack", "check", "done", "block", "review"),
    "tools": ("clean",),
    "mcp": ("mcp",),
}
_COMMANDS = {command: module for module, commands in _MODULES.items() for command in commands}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"teamctl.commands.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            show_problem(refusal.problem)
            ctx.exit(refusal.problem.exit)
        except click.UsageError as error:
            if not ctx.meta.get("json"):
                raise
            show_problem(Problem("usage", error.format_message(), "Add --help to see the usage."))
            ctx.exit(EXIT_USAGE)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="teamd", message="%(version)s")
def teamctl() -> None:
    """Run a team of coding agents on this repository.

    \b
    teamctl init
    teamctl item add "Add CSV export"
    teamctl round start --close
    """


def run() -> None:
    try:
        teamctl(prog_name="teamctl")
    except SystemExit as exit:
        try:
            sys.stdout.flush()
        except BrokenPipeError:
            os._exit(1)
        sys.stderr.flush()
        os._exit(int(exit.code or 0))  # Tearing the interpreter down takes longer than the request did.
