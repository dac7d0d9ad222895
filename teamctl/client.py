"""Asking the daemon: finding it, starting it, and sending a request again until it is answered once."""

import os
import socket
import time
from typing import Any, TypeVar

import msgspec

from teamproto import VERSION, frames, places
from teamproto.errors import Refusal
from teamproto.frames import Answer, Envelope
from teamproto.requests import Request

R = TypeVar("R")

SEAT_PATIENCE = 10.0
"""Seconds that a seat waits for a daemon that is down."""
START_PATIENCE = 30.0
MAX_SENDS = 5
"""A request that is in hand each time that the daemon dies may be the cause."""
_POLL = 0.05


def inside_the_team() -> bool:
    """Seats and checks never start the daemon: it would be theirs, and end with them."""
    return "TEAMD_TOKEN" in os.environ or "TEAMD_CHECK" in os.environ


def encode(request: Request, id: str, confirmed: str = "") -> bytes:
    try:
        cwd = os.getcwd()
    except FileNotFoundError:
        cwd = ""
    try:
        body = msgspec.Raw(msgspec.msgpack.encode(request))
        payload = msgspec.msgpack.encode(
            Envelope(VERSION, body, id, cwd, os.environ.get("TEAMD_TOKEN", ""), confirmed)
        )
    except UnicodeEncodeError as error:
        raise Refusal("bad-request", f"This is not UTF-8 text: {error.object[:80]!a}", "Use UTF-8.") from None
    frames.check_size(len(payload))
    return payload


def environment() -> dict[str, str]:
    """Ours, for seats to inherit. A variable that is not UTF-8 cannot be sent."""
    return {
        name: value
        for name, value in os.environ.items()
        if (name + value).encode(errors="ignore").decode() == name + value
    }


def new_id() -> str:
    """Starts with the time, so that ids, and spooled files, sort in order."""
    return f"{time.time_ns()}-{os.urandom(6).hex()}"


class Client:
    def __init__(self, home: str | None = None) -> None:
        self.home = home or places.home()
        self._socket: socket.socket | None = None

    def connect(self) -> bool:
        """Whether the daemon is up."""
        if self._socket is None:
            candidate = socket.socket(socket.AF_UNIX)
            try:
                candidate.connect(places.socket_path(self.home))
                self._socket = candidate
            except OSError as error:
                candidate.close()
                if isinstance(error, PermissionError):
                    raise Refusal(
                        "no-access", f"Cannot reach the daemon: {error}", "Check TEAMD_HOME."
                    ) from None
        return self._socket is not None

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def call(self, request: Request, reply: type[R]) -> R:
        return self.deliver(encode(request, new_id()), reply)

    def deliver(self, payload: bytes, reply: type[R]) -> R:
        for _ in range(MAX_SENDS):
            self._reach()
            if (result := self.exchange(payload)) is not None:
                return msgspec.msgpack.decode(result, type=reply)
        raise Refusal("daemon-died", "The daemon keeps dying.", f"See its log: {places.log_path(self.home)}")

    def exchange(self, payload: bytes) -> Any:
        """The encoded result, or None if the connection broke first."""
        assert self._socket
        try:
            self._socket.sendall(frames.frame(payload))
            answer = msgspec.msgpack.decode(
                self._read(int.from_bytes(self._read(frames.HEADER_SIZE))), type=Answer
            )
        except ConnectionError:
            self.close()
            return None
        if answer.error is None:
            return answer.result
        if answer.error.code == "daemon-stopped" and inside_the_team():
            self.close()
            return None
        raise Refusal.of(answer.error)

    def _read(self, size: int) -> bytearray:
        assert self._socket
        data = bytearray()
        while len(data) < size:
            if not (more := self._socket.recv(size - len(data), socket.MSG_WAITALL)):
                raise ConnectionResetError
            data += more
        return data

    def _reach(self) -> None:
        if self.connect():
            return
        waits = inside_the_team()
        deadline = time.monotonic() + (SEAT_PATIENCE if waits else START_PATIENCE)
        while not self.connect():
            if time.monotonic() > deadline:
                fix = "Try again later." if waits else f"See its log: {places.log_path(self.home)}"
                raise Refusal("daemon-down", "The daemon is not answering.", fix)
            if waits or not _start_daemon(self.home):
                time.sleep(_POLL)


def _start_daemon(home: str) -> bool:
    """Whether it started. Another may be starting, or stopping, at the same moment."""
    import subprocess
    import sys

    from teamproto.errors import Problem

    try:
        os.makedirs(home, mode=0o700, exist_ok=True)
        log = os.open(places.log_path(home), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    except OSError as error:
        raise Refusal("cannot-start", f"Cannot use the state folder: {error}", "Check TEAMD_HOME.") from None
    said = subprocess.run(
        [sys.executable, "-P", "-m", "teamd", "--detach"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=log,
        cwd="/",
        env={**os.environ, "TEAMD_HOME": home},
        start_new_session=True,
    ).stdout
    os.close(log)
    if said and (problem := msgspec.json.decode(said, type=Problem)).code != "already-running":
        raise Refusal.of(problem)
    return not said


def call(request: Request, reply: type[R]) -> R:
    return Client().call(request, reply)
