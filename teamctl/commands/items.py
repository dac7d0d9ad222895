"""`teamctl item`."""

from datetime import datetime
from typing import IO

import click

from teamctl.client import call
from teamctl.commands.tools import item_diff, item_try
from teamctl.output import json_option, read_text, required_text, show, text_option
from teamproto import replies, requests
from teamproto.requests import PRIORITIES
from teamproto.text import indented, one_line, table

_PRIORITY_NAMES = {
    **{name: rank for rank, name in enumerate(PRIORITIES)},
    **{str(rank): rank for rank in range(len(PRIORITIES))},
}
_priority_option = click.option(
    "--priority",
    type=click.Choice(_PRIORITY_NAMES, case_sensitive=False),
    metavar="LEVEL",
    help=f"{', '.join(PRIORITIES)}; or 0 to 4. Items start as normal.",
)
_role_option = click.option("--role", metavar="ROLE", help="The role that takes it. Items start as builder.")
_body_option = text_option("body", "What is wanted, in full.")
_reason_option = text_option("reason", "Why.")


def _ids(given: tuple[str, ...]) -> list[str]:
    return [id for each in given for id in each.replace(",", " ").split() or [each]]


@click.group("item")
def item_command() -> None:
    """The work to do."""


item_command.add_command(item_diff)
item_command.add_command(item_try)


@item_command.command("add")
@click.argument("title")
@_body_option
@click.option("--after", multiple=True, metavar="ID", help="Wait until that item is closed. Repeatable.")
@_priority_option
@_role_option
@click.option("--branch", help="Start from the work on this branch, which is left as it is.")
@json_option
def add(
    branch: str | None,
    title: str,
    body: str | None,
    body_file: IO[bytes] | None,
    after: tuple[str, ...],
    priority: str | None,
    role: str | None,
) -> None:
    """Add an item. It joins the round that is open, or the next.

    \b
    teamctl item add "Add CSV export" --body-file spec.md --after 3
    """
    request = requests.ItemAdd(
        read_text(title, None) or "",
        read_text(body, body_file) or "",
        _ids(after),
        _PRIORITY_NAMES[priority or "normal"],
        role or "builder",
        branch,
    )
    added = call(request, replies.Added)
    show(added, f"Added item {added.id}.")


@item_command.command("edit")
@click.argument("id")
@text_option("title", "A new title.")
@_body_option
@click.option(
    "--after", multiple=True, metavar="ID", help="Replace its dependencies. Repeatable; `none` clears them."
)
@_priority_option
@_role_option
@json_option
def edit(
    id: str,
    title: str | None,
    title_file: IO[bytes] | None,
    body: str | None,
    body_file: IO[bytes] | None,
    after: tuple[str, ...],
    priority: str | None,
    role: str | None,
) -> None:
    """Change an item.

    \b
    teamctl item edit 4 --priority urgent --after none
    """
    request = requests.ItemEdit(
        id,
        read_text(title, title_file),
        read_text(body, body_file),
        [each for each in _ids(after) if each.lower() != "none"] if after else None,
        _PRIORITY_NAMES[priority] if priority else None,
        role,
    )
    if request == requests.ItemEdit(id):
        raise click.UsageError("Say what to change.")
    _show_item(call(request, replies.Item))


@item_command.command("cancel")
@click.argument("id")
@_reason_option
@json_option
def cancel(id: str, reason: str | None, reason_file: IO[bytes] | None) -> None:
    """Cancel an item. Its branch is kept, and its commits do not ship."""
    _show_item(call(requests.ItemCancel(id, read_text(reason, reason_file) or ""), replies.Item))


@item_command.command("reopen")
@click.argument("id")
@_reason_option
@json_option
def reopen(id: str, reason: str | None, reason_file: IO[bytes] | None) -> None:
    """Open a parked, cancelled or closed item again, or check a stalled one again."""
    _show_item(call(requests.ItemReopen(id, read_text(reason, reason_file) or ""), replies.Item))


@item_command.command("revise")
@click.argument("id")
@text_option("reason", "What must change.")
@json_option
def revise(id: str, reason: str | None, reason_file: IO[bytes] | None) -> None:
    """Send an item that has not shipped back to its builder. A close waits for it."""
    _show_item(call(requests.ItemRevise(id, required_text("reason", reason, reason_file)), replies.Item))


@item_command.command("drop")
@click.argument("id")
@_reason_option
@json_option
def drop(id: str, reason: str | None, reason_file: IO[bytes] | None) -> None:
    """Take an item out of the integration branch, with the work that comes after it. Branches are kept."""
    dropped = call(requests.ItemDrop(id, read_text(reason, reason_file) or ""), list[replies.Item])
    show(dropped, "\n".join(f"Dropped item {item.id}: {one_line(item.title)}" for item in dropped))


@item_command.command("list")
@click.option("--state", multiple=True, metavar="STATE", help="Only items in this state. Repeatable.")
@json_option
def list_items(state: tuple[str, ...]) -> None:
    """List the items."""
    found = call(requests.ItemList([each.lower() for each in state]), list[replies.Item])
    rows = [
        (
            item.id,
            item.state,
            item.holder or "",
            item.title + (f"  (waits for {item.waits_for})" if item.waits_for else ""),
        )
        for item in found
    ]
    show(found, table(rows) or "No items.")


@item_command.command("show")
@click.argument("id")
@json_option
def show_item(id: str) -> None:
    """Show an item, with its comments."""
    item = call(requests.ItemShow(id), replies.Item)
    facts = {
        "priority": PRIORITIES[item.priority],
        "role": item.role,
        "holder": item.holder,
        "after": ", ".join(item.after),
        "branch": item.branch,
        "failures": item.attempts or None,
    }
    comments = [
        f"{datetime.fromtimestamp(c.at):%Y-%m-%d %H:%M:%S} {c.kind}\n{indented(c.text)}"
        for c in item.comments
    ]
    listed = table([(name, str(value)) for name, value in facts.items() if value], "  ")
    _show_item(item, listed, indented(item.body) if item.body else "", "\n".join(comments))


def _show_item(item: replies.Item, *more: str) -> None:
    waits = f"\nIt waits for {item.waits_for}" if item.waits_for else ""
    show(
        item,
        "\n\n".join(filter(None, [f"Item {item.id} is {item.state}: {one_line(item.title)}{waits}", *more])),
    )
