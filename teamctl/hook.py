"""The hook shim: passes a CLI's hook payload from standard input to the daemon, or to the spool.

    python -I -S hook.py SOCKET SPOOL TOKEN_FILE

It runs on every tool call, so it imports only what is built in and spells out its one msgpack message.
It prints nothing and always exits 0: a fault of teamd's must never stop the agent.
"""

import _socket
import posix
import sys
import time

PROTOCOL_VERSION = 1
PATIENCE = 2.0
MAX_PAYLOAD = 7 * 1024 * 1024


def _text(value: bytes) -> bytes:
    return b"\xd9%c%b" % (len(value), value)


def _envelope(token: bytes, payload: bytes, at: int) -> bytes:
    signal = (
        b"\x83" + _text(b"op") + _text(b"signal") + _text(b"at") + b"\xcf" + at.to_bytes(8)
        + _text(b"payload") + b"\xc6" + len(payload).to_bytes(4) + payload
    )  # fmt: skip
    version = _text(b"version") + bytes([PROTOCOL_VERSION])
    return b"\x83" + version + _text(b"token") + _text(token) + _text(b"request") + signal


def _deliver(socket_path: str, spool: str, token_file: str) -> None:
    at = time.time_ns()
    payload = sys.stdin.buffer.read()
    with open(token_file, "rb") as file:
        envelope = _envelope(file.read(), payload if len(payload) <= MAX_PAYLOAD else b"", at)
    try:
        connection = _socket.socket(_socket.AF_UNIX)
        connection.settimeout(PATIENCE)
        connection.connect(socket_path)
        connection.sendall(len(envelope).to_bytes(4) + envelope)
        if connection.recv(4096):
            return
    except OSError:
        pass
    path = f"{spool}/{at}-{posix.getpid()}.request"
    with open(f"{path}.new", "wb") as file:
        file.write(envelope)
    posix.rename(f"{path}.new", path)


if __name__ == "__main__":
    try:
        _deliver(*sys.argv[1:])
    finally:
        posix._exit(0)
