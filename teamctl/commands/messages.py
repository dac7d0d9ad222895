"""`teamctl send`, `inbox` and `message`."""

import time
from typing import IO

import click

from teamctl.client import call
from teamctl.output import file_option, json_option, read_text, required_text, show, text_option
from teamproto import replies, requests
from teamproto.text import indented


@click.command("send")
@click.argument("seat")
@click.argument("text", required=False)
@file_option("--file", "Read the text from a file.")
@click.option("--reply-to", metavar="ID", help="Add it to that message's thread.")
@click.option("--needs-response", is_flag=True, help="Keep it open until its recipient closes it.")
@json_option
def send_command(
    seat: str, text: str | None, file: IO[bytes] | None, reply_to: str | None, needs_response: bool
) -> None:
    """Send a message to a seat, or to `owner`. A TEXT of - reads standard input."""
    if (message := read_text(text, file)) is None:
        raise click.UsageError("Give the text, or --file.")
    sent = call(requests.Send(seat, message, reply_to, needs_response), replies.Added)
    show(sent, f"Message {sent.id} is queued for {seat}. For its receipt: teamctl message show {sent.id}")


@click.command("inbox")
@click.option("--all", "read_too", is_flag=True, help="Include messages that you have read.")
@json_option
def inbox_command(read_too: bool) -> None:
    """Read your new messages, and those that await your response: a seat's own, or the owner's."""
    _show(call(requests.Inbox(read_too), list[replies.Message]), "No unread messages.")


@click.group("message")
def message_command() -> None:
    """Threads, receipts and responses."""


@message_command.command("show")
@click.argument("id")
@json_option
def show_thread(id: str) -> None:
    """Show a message's thread, with how far each message has got."""
    _show(call(requests.MessageShow(id), list[replies.Message]))


@message_command.command("list")
@json_option
def list_messages() -> None:
    """List the messages that are not yet read, or await a response."""
    _show(call(requests.MessageList(), list[replies.Message]), "Nothing is outstanding.")


@message_command.command("ack")
@click.argument("id")
@json_option
def acknowledge(id: str) -> None:
    """Acknowledge a message that was sent to you."""
    show(call(requests.MessageAck(id), replies.Message), "Acknowledged.")


@message_command.command("close")
@click.argument("id")
@text_option("outcome", "Your response.")
@json_option
def close(id: str, outcome: str | None, outcome_file: IO[bytes] | None) -> None:
    """Close a message that needs your response. Its sender is told the outcome."""
    text = required_text("outcome", outcome, outcome_file)
    show(call(requests.MessageClose(id, text), replies.Message), "Closed.")


def _show(found: list[replies.Message], if_none: str = "") -> None:
    show(found, "\n".join(map(_letter, found)) or if_none)


def _letter(message: replies.Message) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(message.at))
    standing = f"{message.receipt}, needs a response" if message.open else message.receipt
    heading = f"{message.id}  {when}  {message.sender} to {message.recipient}  ({standing})"
    return f"{heading}\n{indented(message.text)}"
