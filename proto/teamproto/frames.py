"""Framing: four bytes of length, big-endian, then that many bytes of msgpack."""

from msgspec import Raw, Struct

from teamproto.errors import Problem, Refusal

HEADER_SIZE = 4
MAX_REQUEST_SIZE = 8 * 1024 * 1024
"""Room for the longest text in four-byte characters, with an environment beside it."""

NIL = Raw(b"\xc0")


class Envelope(Struct):
    """What a client sends."""

    version: int
    request: Raw
    id: str = ""
    """Required where the request changes anything. Repeating an id returns the first result."""
    cwd: str = ""
    """Names the project, for a caller that is not a seat."""
    token: str = ""
    confirmed: str = ""
    """The digest of the text to which the owner typed yes."""


class Answer(Struct):
    """What the daemon sends back: a result or an error."""

    result: Raw = NIL
    error: Problem | None = None


def frame(payload: bytes) -> bytes:
    return len(payload).to_bytes(HEADER_SIZE) + payload


def check_size(size: int) -> None:
    if size > MAX_REQUEST_SIZE:
        raise Refusal(
            "frame-too-large",
            f"A request of {size:,} bytes is over the limit of {MAX_REQUEST_SIZE:,}.",
            "Put long text in a file in the repository and refer to it.",
        )


def take_frame(buffer: bytearray) -> bytes | None:
    """Remove and return the first request in `buffer`, or None while it is incomplete."""
    if len(buffer) < HEADER_SIZE:
        return None
    size = int.from_bytes(buffer[:HEADER_SIZE])
    check_size(size)
    end = HEADER_SIZE + size
    if len(buffer) < end:
        return None
    payload = bytes(buffer[HEADER_SIZE:end])
    del buffer[:end]
    return payload
