"""The owner's commands, and those that start and stop things."""

import fcntl
import os
import sys
import time
from contextlib import suppress
from typing import IO

import click

from teamctl.client import Client, call, encode, new_id
from teamctl.follow import headline
from teamctl.output import json_option, read_text, show, text_option
from teamctl.owner import call_as_owner
from teamproto import places, replies, requests
from teamproto.errors import EXIT_TIMED_OUT, Refusal
from teamproto.text import indented

STOP_PATIENCE = 30.0


@click.command("agree")
@json_option
def agree_command() -> None:
    """Pin the team file, so that the daemon runs it. For the owner, at a terminal."""
    said = call_as_owner(Client(), requests.Agree())
    show(said, said.message)


@click.group("gate")
def gate_command() -> None:
    """The decisions that wait for the owner."""


@gate_command.command("list")
@json_option
def gate_list() -> None:
    """Show the open gates, with their evidence."""
    gates = call(requests.GateList(), list[replies.Gate])
    text = [f"Gate {gate.id} ({gate.class_}): {gate.question}\n{indented(gate.evidence)}" for gate in gates]
    show(gates, "\n\n".join(text) or "No gate is open.")


def _gate_answer(verb: str, help: str) -> None:
    @gate_command.command(verb, help=f"{help} For the owner, at a terminal.")
    @click.argument("id")
    @text_option("reason", "Why, for the record.")
    @json_option
    def answer(id: str, reason: str | None, reason_file: IO[bytes] | None) -> None:
        client = Client()
        said = call_as_owner(
            client, requests.GateAnswer(id, verb == "approve", read_text(reason, reason_file) or "")
        )
        round = client.call(requests.RoundShow(round=said.round), replies.Round)
        while round.state in ("merging", "report") and round.progress == "moving":
            round = client.call(requests.RoundShow(round.cursor, round.id), replies.Round)
        show(said, f"{said.message}\n{headline(round)}")


_gate_answer("approve", "Approve a gate.")
_gate_answer("reject", "Reject a gate, which reopens the round.")


@click.command("halt")
@json_option
def halt_command() -> None:
    """Stop every turn and check of this project now. Nothing is lost."""
    said = call(requests.Halt(), replies.Said)
    show(said, said.message)


@click.command("resume")
@json_option
def resume_command() -> None:
    """Carry on after a halt."""
    said = call(requests.Resume(), replies.Said)
    show(said, said.message)


@click.group("daemon")
def daemon_command() -> None:
    """The daemon, which any other command starts."""


@daemon_command.command("stop")
@json_option
def daemon_stop() -> None:
    """Stop the daemon. Turns in progress go on; `teamctl halt` stops those."""
    client = Client()
    if not client.connect():
        show({"stopped": False}, "The daemon is not running.")
        return
    client.exchange(encode(requests.DaemonStop(), new_id()))
    wait_until_stopped(client.home)
    show({"stopped": True}, "The daemon has stopped.")


def wait_until_stopped(home: str) -> None:
    deadline = time.monotonic() + STOP_PATIENCE
    with open(places.lock_path(home), "rb") as lock:
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                return fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            time.sleep(0.01)
    raise Refusal(
        "timed-out", "The daemon is still stopping.", f"See its log: {places.log_path(home)}", EXIT_TIMED_OUT
    )


@click.command("demo")
def demo_command() -> None:
    """Watch a whole round, with scripted seats, in a scratch repository."""
    os.execv(sys.executable, [sys.executable, "-P", "-m", "teamd.demo"])
