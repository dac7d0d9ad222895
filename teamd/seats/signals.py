"""A hook's payload: what it says of the seat, and what the daemon says back."""

import os
from contextlib import suppress

import structlog

from teamd.config.projects import Project
from teamd.config.team import Seat
from teamd.integration import worktrees
from teamd.seats import delivery, guard, observation
from teamd.seats.harnesses import HARNESSES
from teamd.seats.harnesses.base import Moment, Signal
from teamd.staffing.roles import standing_rules
from teamd.work import messages, prompts, roster, rounds, tasks
from teamd.work.roster import Presence

NOTHING = b"\0"
"""A hook's reply is its exit code, in one byte, and then what it prints."""
REPLY_WITHIN = 1.5
"""Seconds. The shim waits for two, and a reply that nobody hears must not count as a delivery."""
TRANSCRIPT_TAIL = 512 * 1024


def take(project: Project, seat: Seat, payload: bytes, at: float, awaited: bool) -> bytes:
    """`awaited` is false for a payload from the spool."""
    signal = None if seat.manual else HARNESSES[seat.harness].read_signal(payload)
    if signal is None:
        structlog.get_logger().info("hook payload not understood", seat=seat.name, size=len(payload))
        return NOTHING
    presence = roster.presence(project, seat.name)
    messages.echoed(project, seat.name, signal.prompt)
    if at > presence.signal_at:  # One that comes late never overrides a newer one.
        _hear(seat, presence, signal, at)
    if signal.moment == "before-tool":
        return reply(seat, "before-tool", _objection(presence, signal.command))
    if signal.moment == "forgot" and not (awaited and HARNESSES[seat.harness].reply("forgot", "")):
        if presence.turn and (task := tasks.current(project, seat.name)) and task.run:
            messages.tell(
                project,
                seat.name,
                f"Your context was cut, so here is your task again.\n\n{prompts.prompt(task)}",
            )
        return NOTHING
    if not (signal.moment and awaited and project.store.clock.now() - at < REPLY_WITHIN):
        return NOTHING
    return speak(seat, project, signal.moment)


def _hear(seat: Seat, presence: Presence, signal: Signal, at: float) -> None:
    if (
        signal.conversation
        and presence.topic
        and signal.conversation != presence.conversation
        and signal.state
    ):
        presence.remember(signal.conversation)
    if signal.transcript and (signal.state or HARNESSES[seat.harness].greets):
        presence.update(transcript=signal.transcript)
    if signal.state is None:
        return
    presence.update(signal=signal.state, signal_detail=signal.detail, signal_at=at)
    if signal.state != "idle" or presence.phase == "running":
        observation.arrived(presence)
    if messages.unread_in_turn(presence.project, seat.name, presence.turn):
        messages.echoed(presence.project, seat.name, _transcript_tail(presence.transcript))
    observation.reconsider(seat, presence)
    if watch := observation.watch_of(presence):
        watch.stirred.ring()


def listener_came(project: Project, seat: Seat) -> None:
    """With no screen to read, that is all that shows a CLI which was given no prompt to be ready."""
    presence = roster.presence(project, seat.name)
    if seat.host == "terminal" and presence.session and not presence.signal and not presence.phase:
        presence.update(signal="idle", signal_detail="")
        observation.reconsider(seat, presence)


def _transcript_tail(path: str) -> str:
    """Not every channel has a hook that echoes it, but all that the model is told is written here."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(max(0, os.path.getsize(path) - TRANSCRIPT_TAIL))
                return file.read().decode(errors="replace")
    return ""


def _objection(presence: Presence, command: str) -> str | None:
    project = presence.project
    if "git" not in command and "gh" not in command:
        return None
    protected = {
        project.team.trunk,
        *(name for round in rounds.live(project) for name in (round.trunk, round.branch)),
    }
    found = guard.objection(command, worktrees.path_of(project, worktrees.of_seat(presence.name)), protected)
    if found:
        presence.emit("command.denied", command=command[:300])
    return found


def speak(seat: Seat, project: Project, moment: Moment) -> bytes:
    """Whatever waits to be said to the seat at this moment."""
    if HARNESSES[seat.harness].reply(moment, "") is None:
        return NOTHING
    if moment == "turn-end":
        project.settle()
    presence = roster.presence(project, seat.name)
    text = None
    if moment in ("turn-end", "wake"):
        text = delivery.claim(seat, presence)
        if text and moment == "turn-end":
            delivery.presume_working(presence)
    elif moment == "after-tool" and presence.turn and presence.phase == "running" and not presence.person:
        text = prompts.mail(messages.hand_to_turn(project, seat.name, presence.turn))
    elif moment == "forgot":
        task = tasks.current(project, seat.name)
        unread = messages.unread(project, seat.name)
        parts = (
            standing_rules(seat),
            prompts.prompt(task) if task else "",
            "You have mail: teamctl inbox" if unread else "",
        )
        text = "\n\n".join(filter(None, parts))
    return reply(seat, moment, text)


def reply(seat: Seat, moment: Moment, text: str | None) -> bytes:
    said = HARNESSES[seat.harness].reply(moment, text) if text else None
    return bytes([said.exit]) + said.text.encode() if said else NOTHING
