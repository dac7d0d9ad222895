"""The hook shim: passes a CLI's hook payload to the daemon, or to the spool, and prints the reply.

    python -I -S hook.py SOCKET SPOOL TOKEN_FILE [listen]

With `listen` it reads no payload, and waits for the daemon to have something to say.

It runs on every tool call, so it imports only what is built in and spells out its two msgpack messages.
A fault of teamd's must never stop the agent: whatever goes wrong, it prints nothing and exits 0.
"""

import _socket
import posix
import sys
import time

PROTOCOL_VERSION = 1
PATIENCE = 2.0
RECONNECT_AFTER = 0.5
MAX_PAYLOAD = 4 * 1024 * 1024

_RESULT = b"\x82\xa6result"
_BIN_LENGTHS = {0xC4: 1, 0xC5: 2, 0xC6: 4}


def _text(value: bytes) -> bytes:
    return b"\xd9%c%b" % (len(value), value)


def _envelope(token: bytes, op: bytes, at: int, payload: bytes | None = None) -> bytes:
    request = _text(b"op") + _text(op) + _text(b"at") + b"\xcf" + at.to_bytes(8)
    if payload is None:
        request = b"\x82" + request
    else:
        request = b"\x83" + request + _text(b"payload") + b"\xc6" + len(payload).to_bytes(4) + payload
    version = _text(b"version") + bytes([PROTOCOL_VERSION])
    return b"\x83" + version + _text(b"token") + _text(token) + _text(b"request") + request


def _ask(socket_path: str, envelope: bytes, patience: float | None) -> bytes:
    """The result: an exit code in one byte, and then what to print. Empty for a refusal."""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(patience)
        connection.connect(socket_path)
        connection.sendall(len(envelope).to_bytes(4) + envelope)
        answer = b""
        while len(answer) < 4 or len(answer) < 4 + int.from_bytes(answer[:4]):
            more = connection.recv(1 << 20)
            if not more:
                raise ConnectionResetError
            answer += more
    finally:
        connection.close()
    result = answer[4:].removeprefix(_RESULT)
    width = _BIN_LENGTHS.get(result[0])
    return result[1 + width :][: int.from_bytes(result[1 : 1 + width])] if width else b""


def _signal(socket_path: str, spool: str, token: bytes) -> bytes:
    at = time.time_ns()
    payload = sys.stdin.buffer.read()
    envelope = _envelope(token, b"signal", at, payload if len(payload) <= MAX_PAYLOAD else b"")
    try:
        return _ask(socket_path, envelope, PATIENCE)
    except OSError:
        path = f"{spool}/{at}-{posix.getpid()}.request"
        with open(f"{path}.new", "wb") as file:
            file.write(envelope)
        posix.rename(f"{path}.new", path)
        return b""


def _listen(socket_path: str, token: bytes) -> bytes:
    """Outlasts the daemon's restarts, but not the CLI."""
    envelope, parent = _envelope(token, b"listen", time.time_ns()), posix.getppid()
    while posix.getppid() == parent:
        try:
            if result := _ask(socket_path, envelope, None):
                return result
        except OSError:
            pass
        time.sleep(RECONNECT_AFTER)
    return b""


def _run(socket_path: str, spool: str, token_file: str, mode: str = "") -> int:
    with open(token_file, "rb") as file:
        token = file.read()
    result = _listen(socket_path, token) if mode == "listen" else _signal(socket_path, spool, token)
    if len(result) > 1:
        with open(2 if result[0] else 1, "wb", closefd=False) as output:
            output.write(result[1:])
    return result[0] if result else 0


if __name__ == "__main__":
    code = 0
    try:
        code = _run(*sys.argv[1:])
    finally:
        posix._exit(code)
