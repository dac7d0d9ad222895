"""`teamctl item diff`, `item try` and `clean`."""

import os
import subprocess
import sys

import click

from teamctl.client import call
from teamctl.output import json_option, show, wants_json
from teamproto import replies, requests
from teamproto.errors import Refusal
from teamproto.text import one_line, printable

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command("diff")
@click.argument("id")
@click.argument("git_options", nargs=-1, type=click.UNPROCESSED)
@json_option
def item_diff(id: str, git_options: tuple[str, ...]) -> None:
    """Show an item's own change, in work, landed or shipped. Options after -- go to git diff.

    \b
    teamctl item diff 7
    teamctl item diff 7 -- --stat
    """
    diff = call(requests.ItemDiff(id), replies.Diff)
    if wants_json():
        show(diff, "")
        return
    if not diff.spans:
        print(f"Item {one_line(id)} has no change of its own.", file=sys.stderr)
    worst = 0
    for span in diff.spans:
        worst = max(worst, _git_diff([*span, *git_options]))
        if worst > 1:  # 1 is what --exit-code says of a difference.
            break
    sys.exit(min(worst, 1))


def _git_diff(arguments: list[str]) -> int:
    """A pipe gets git's own bytes, which `git apply` needs. A terminal gets no escape but our colours."""
    argv = ["git", "--no-pager", "diff", "--no-color", "--no-ext-diff", *arguments]
    try:
        git = subprocess.Popen(argv, stdout=subprocess.PIPE if sys.stdout.isatty() else None)
    except FileNotFoundError:
        raise Refusal("no-git", "git is not on PATH.", "Install git 2.38 or later.") from None
    with git:
        for raw in git.stdout or ():
            line = printable(raw.decode(errors="backslashreplace")).removesuffix("\n")
            colour = None if os.environ.get("NO_COLOR") else _COLOURS.get(line[:1])
            print(click.style(line, fg=colour) if colour else line)
    return abs(git.returncode)


@click.command("try", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("id")
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def item_try(id: str, command: tuple[str, ...]) -> None:
    """Run a command at an item's latest commit, in a worktree that is set up and is no seat's.

    \b
    teamctl item try 7 -- npm run dev
    teamctl item try 7 -- bash
    """
    from teamctl.commands.seats import run_entered  # Every `item` command imports this module.

    argv = command[1:] if command[:1] == ("--",) else command
    if not argv:
        raise click.UsageError("Name a command: teamctl item try ID -- CMD")
    run_entered(requests.ItemTry(id), argv)


@click.command("clean")
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
@json_option
def clean_command(dry_run: bool) -> None:
    """Remove the branches of ended rounds, and the worktrees that nothing uses. No work is lost."""
    cleaned = call(requests.Clean(dry_run), replies.Cleaned)
    remove, keep, leave = (
        ("Would remove", "Would keep", "Would leave") if dry_run else ("Removed", "Kept", "Left")
    )
    lines = [
        *(f"{remove} {name}" for name in (*cleaned.worktrees, *cleaned.branches)),
        *(f"{keep} work in {place}" for place in cleaned.kept),
        *(f"{leave} {name}: {reason}" for name, reason in cleaned.left.items()),
    ]
    show(cleaned, "\n".join(map(one_line, lines)) or "There is nothing to clean.")
