"""What every command shares: `--json`, printing, refusals, and text that can come from a file."""

import sys
from collections.abc import Callable
from typing import IO, Any, TypeVar

import click
import msgspec

from teamproto.errors import Problem
from teamproto.text import printable

F = TypeVar("F", bound=Callable[..., Any])


def _remember_json(context: click.Context, _: click.Parameter, value: bool) -> None:
    context.meta["json"] = value


json_option = click.option(
    "--json", is_flag=True, is_eager=True, expose_value=False, callback=_remember_json, help="Print JSON."
)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def say(text: str) -> None:
    """Print for people. Under `--json` it is progress, and goes to standard error."""
    print(printable(text), file=sys.stderr if wants_json() else sys.stdout, flush=True)


def show(result: object, text: str) -> None:
    """Print a command's result, as JSON or as `text`."""
    if wants_json():
        print(msgspec.json.encode(result).decode())
    elif text:
        say(text)


def show_problem(problem: Problem) -> None:
    if wants_json():
        show(problem.shown(), "")
    else:
        print(printable(f"teamctl: {problem.message} [{problem.code}]\n  {problem.fix}"), file=sys.stderr)


def text_option(name: str, help: str) -> Callable[[F], F]:
    """`--NAME TEXT` and `--NAME-file FILE`. The command passes both to `read_text`."""

    def add(command: F) -> F:
        command = file_option(f"--{name}-file", f"Read the {name} from a file.")(command)
        return click.option(f"--{name}", metavar="TEXT", help=f"{help} - reads standard input.")(command)

    return add


def file_option(flag: str, help: str) -> Callable[[F], F]:
    return click.option(flag, type=click.File("rb"), metavar="FILE", help=help)


def read_text(text: str | None, file: IO[bytes] | None) -> str | None:
    if text is not None and file is not None:
        raise click.UsageError("Give the text or a file, not both.")
    if text == "-":
        file = sys.stdin.buffer
    if file is None:
        return text
    from teamproto.frames import MAX_REQUEST_SIZE, check_size

    content = file.read(MAX_REQUEST_SIZE + 1)
    check_size(len(content))
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").rstrip("\n")
    except UnicodeDecodeError as error:
        raise click.UsageError(f"{file.name} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None


def required_text(name: str, text: str | None, file: IO[bytes] | None) -> str:
    if found := read_text(text, file):
        return found
    raise click.UsageError(f"Give --{name}.")
