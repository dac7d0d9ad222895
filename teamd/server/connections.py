"""The socket: requests in, answers out, one at a time on each connection. A bad client harms only itself."""

import os
from contextlib import suppress

import structlog
import trio

from teamd.config.projects import Projects
from teamd.server import callers, routing
from teamd.server.calls import Session
from teamproto import frames, places
from teamproto.errors import Refusal

BACKLOG = 1024
STALL_LIMIT = 10.0
"""Seconds that a client may pause in the middle of a frame."""
SEND_LIMIT = 60.0
"""Seconds that a client has to read an answer."""


async def listen(path: str) -> trio.SocketListener:
    """The caller holds the daemon's lock, so a socket that is already there is a dead one."""
    places.make_private(os.path.dirname(path))
    with suppress(FileNotFoundError):
        os.unlink(path)
    listener = trio.socket.socket(trio.socket.AF_UNIX)
    await listener.bind(path)
    os.chmod(path, 0o600)
    listener.listen(BACKLOG)
    return trio.SocketListener(listener)


class Server:
    def __init__(self, projects: Projects, stopping: trio.Event) -> None:
        self._projects = projects
        self._stopping = stopping
        self.answering = 0
        """Requests that have been read and not yet answered."""

    async def serve_connection(self, connection: trio.SocketStream) -> None:
        with suppress(trio.BrokenResourceError, trio.TooSlowError, OSError):
            caller = callers.by_descent(self._projects.store, callers.peer_pid(connection))
            session = Session(self._projects, caller, self._stopping, connection)
            buffer = bytearray()
            try:
                while (payload := await _receive(connection, buffer)) is not None:
                    self.answering += 1
                    try:
                        await _send(connection, await routing.answer(session, payload))
                    finally:
                        self.answering -= 1
            except Refusal as refusal:
                structlog.get_logger().warning("bad frame", pid=caller.pid, code=refusal.problem.code)
                await _send(connection, routing.refusal_frame(refusal))


async def _receive(connection: trio.SocketStream, buffer: bytearray) -> bytes | None:
    """The next request, or None once the client has finished."""
    while (payload := frames.take_frame(buffer)) is None:
        more = b""
        if buffer:
            with trio.move_on_after(STALL_LIMIT):
                more = await connection.receive_some()
            if not more:
                raise Refusal(
                    "torn-frame", f"A frame broke off after {len(buffer)} bytes.", "Send it again, whole."
                )
        else:
            await trio.lowlevel.wait_readable(connection.socket)
            if not (more := await connection.receive_some()):
                return None
        buffer += more
    return payload


async def _send(connection: trio.SocketStream, payload: bytes) -> None:
    with trio.fail_after(SEND_LIMIT):
        await connection.send_all(frames.frame(payload))
