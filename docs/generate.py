"""Writes reference.md from the code. Run by `make docs`; a test fails while the page is out of date."""

from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from teamctl.main import teamctl
from teamd.config.settings import SETTINGS
from teamd.server import wiring  # noqa: F401
from teamd.server.routing import ROUTES, op_of
from teamproto.requests import Request

PAGE = Path(__file__).with_name("reference.md")


def _commands(command: click.Command, context: click.Context) -> Iterator[str]:
    if not isinstance(command, click.Group):
        yield f"### {context.command_path}\n\n```\n{command.get_help(context)}\n```\n"
        return
    for name in command.list_commands(context):
        child = command.get_command(context, name)
        assert child
        yield from _commands(child, click.Context(child, context, name))


def _settings() -> Iterator[str]:
    yield "| Setting | Default | Meaning |\n|---|---|---|"
    yield from (
        f"| `{name}` | `{each.default}` | {each.meaning} |" for name, each in SETTINGS.items() if each.meaning
    )
    reserved = ", ".join(f"`{name}`" for name, each in SETTINGS.items() if not each.meaning)
    yield f"\nThese names are reserved. Their values are checked, and nothing acts on them: {reserved}.\n"


def _requests() -> Iterator[str]:
    yield "| `op` | Who | Needs an `id` | Fields (`?` is optional) | Meaning |\n|---|---|---|---|---|"
    for request in Request.__subclasses__():
        route = ROUTES[request]
        fields = ", ".join(
            f"`{each.name}{'' if each.required else '?'}`" for each in msgspec.structs.fields(request)
        )
        cells = (
            f"`{op_of(request)}`",
            ", ".join(route.who),
            "yes" if route.changes else "",
            fields,
            request.__doc__,
        )
        yield f"| {' | '.join(map(str, cells))} |"


def reference() -> str:
    top = click.Context(teamctl, info_name="teamctl", terminal_width=100, help_option_names=[])
    parts = (
        "# Reference\n\nGenerated from the code by `make docs`.\n\n## Settings\n",
        *_settings(),
        "## Commands\n",
        *_commands(teamctl, top),
        "## Requests\n",
        *_requests(),
    )
    return "\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
