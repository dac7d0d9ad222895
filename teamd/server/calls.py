"""One request being served: who asks, of which project, and the means to change, wait and confirm."""

import hashlib
import socket
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import msgspec
import trio

from teamd.config.projects import Project, Projects
from teamd.config.repository import find_checkout
from teamd.config.team import Seat
from teamd.flow import intents
from teamd.flow.engine import OPERATOR, Actor
from teamd.server import callers
from teamd.server.callers import Caller
from teamd.work import reports, roster
from teamproto.errors import EXIT_TIMED_OUT, EXIT_WAITING, Refusal
from teamproto.frames import Envelope

T = TypeVar("T")

OWNER = Actor("owner", frozenset({"owner", "operator"}))


@dataclass
class Session:
    """What lasts for a connection."""

    projects: Projects
    caller: Caller
    stopping: trio.Event
    connection: trio.SocketStream | None = None
    project_of: dict[str, Project] = field(default_factory=dict)


class Repeated(Exception):
    """The request has been served before. This is its first result."""

    def __init__(self, reply: bytes, effect: int | None) -> None:
        self.reply = reply
        self.effect = effect


class Call:
    project: Project
    """Set before any handler that needs one runs."""

    def __init__(self, session: Session, envelope: Envelope) -> None:
        self.session = session
        self.envelope = envelope
        self.store = session.projects.store
        self.caller = session.caller
        if envelope.token and self.caller.kind != "seat":
            self.caller = callers.by_token(self.store, envelope.token, self.caller.pid)
        self.awaited: int | None = None
        """The effect that must end before the answer is sent."""

    async def find_project(self) -> None:
        session, cwd = self.session, self.envelope.cwd
        if self.caller.project is not None:
            self.project = session.projects[self.caller.project]
            return
        if cwd not in session.project_of:
            session.project_of[cwd] = await session.projects.open(find_checkout(cwd))
        self.project = session.project_of[cwd]

    @property
    def checkout(self) -> Path:
        """The caller's checkout. From inside one of teamd's worktrees, that is the owner's."""
        root = find_checkout(self.envelope.cwd).root
        return self.project.root if root.is_relative_to(self.project.folder) else root

    @property
    def seat(self) -> Seat:
        assert self.caller.seat is not None
        return roster.seat(self.project, self.caller.seat)

    @property
    def actor(self) -> Actor:
        if self.caller.kind == "seat":
            return reports.actor_of(self.seat)
        return OPERATOR if self.caller.kind == "operator" else Actor("a check", frozenset())

    def refuse_repeat(self) -> None:
        row = self.store.row("SELECT fingerprint, reply, effect FROM requests WHERE id = ?", self.envelope.id)
        if row and row[0] != self._fingerprint():
            raise Refusal("id-reused", "That request id was used for another request.", "Send a new id.")
        if row:
            raise Repeated(row[1], row[2])

    async def commit(self, change: Callable[[], T]) -> T:
        """Make the request's change, once, and store its reply with it."""

        def once() -> T:
            self.refuse_repeat()
            reply = change()
            now = self.store.clock.now()
            self.store.run(
                "INSERT INTO requests VALUES (?, ?, ?, ?, ?)",
                *(self.envelope.id, self._fingerprint(), msgspec.msgpack.encode(reply), self.awaited, now),
            )
            if self.caller.seat:
                roster.presence(self.project, self.caller.seat).update(trace_at=now)
            return reply

        return await self.store.write(once)

    def _fingerprint(self) -> int:
        return zlib.crc32(self.envelope.request, zlib.crc32(f"{self.project.id} {self.caller.seat}".encode()))

    def confirm(self, shown: str, command: str) -> Actor:
        """The owner, once they have been shown exactly this on their terminal and have typed yes."""
        if not callers.has_terminal(self.caller.pid):
            raise Refusal(
                "needs-owner",
                "Only the owner can decide this, at a terminal, and this command has none.",
                f"The owner can run: {command}",
                EXIT_WAITING,
            )
        digest = hashlib.sha256(f"{self.envelope.id}\n{shown}".encode()).hexdigest()
        if self.envelope.confirmed != digest:
            raise Refusal(
                "confirm",
                "The owner has yet to confirm this.",
                f"Run: {command}",
                EXIT_WAITING,
                shown=shown,
                digest=digest,
            )
        return OWNER

    async def until(self, look: Callable[[], T | None], timeout: float | None = None) -> T:
        """What `look` finds, as soon as it finds something. It is asked again after each commit."""
        deadline = trio.current_time() + (float("inf") if timeout is None else timeout)
        while True:
            committed = self.store.committed.next()
            if found := look():
                return found
            await self.pause(committed, deadline)

    async def pause(self, wake: trio.Event, deadline: float) -> None:
        """Wait for `wake`, unless the time runs out, the daemon stops or the caller goes away."""
        if self.session.stopping.is_set():
            raise Refusal("daemon-stopped", "The daemon was stopped.", "Run the command again.")
        with trio.move_on_at(deadline):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._watch_caller, nursery.cancel_scope)
                await wake.wait()
                nursery.cancel_scope.cancel()
            if not wake.is_set():
                raise trio.BrokenResourceError
            return
        raise Refusal(
            "timed-out", "The time ran out.", "See where things stand: teamctl status", EXIT_TIMED_OUT
        )

    async def _watch_caller(self, scope: trio.CancelScope) -> None:
        if connection := self.session.connection:
            try:
                if await connection.socket.recv(1, socket.MSG_PEEK):
                    return
            except OSError:
                pass
            scope.cancel()

    async def await_effect(self, effect: int) -> None:
        project = self.project
        await self.until(lambda: intents.standing(project, effect).state != "pending" or project.halted)
        state, reason = intents.standing(project, effect)
        if state == "failed":
            raise Refusal("effect-failed", reason, "See where things stand: teamctl status")
        if state == "pending":
            raise Refusal("halted", "The team was halted meanwhile.", "The owner can run: teamctl resume")
