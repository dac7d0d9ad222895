"""A seat's report is never lost to a daemon that is down: it is kept on disk, and applied once."""

import os
from contextlib import suppress

import msgspec

from teamctl.client import Client, encode, new_id
from teamproto import places
from teamproto.errors import Refusal
from teamproto.replies import Finished
from teamproto.requests import Request

NOTE = "The daemon is down. Your report is spooled, and applies when it is back. Change nothing more."
SPOOLED = {"spooled": True, "message": NOTE}


def report(request: Request) -> Finished | None:
    """The daemon's answer, or None where the report was spooled."""
    client, id = Client(), new_id()
    payload = encode(request, id)
    if "TEAMD_TOKEN" not in os.environ:
        return client.deliver(payload, Finished)
    if answer := _try(client, payload):
        return answer
    path = os.path.join(places.spool_path(client.home), f"{id}.request")
    _write_durably(path, payload)
    # A daemon that started meanwhile may have looked in the spool already. The id makes twice harmless.
    try:
        answer = _try(client, payload)
    except Refusal:
        _remove(path)
        raise
    if answer:
        _remove(path)
    return answer


def _try(client: Client, payload: bytes) -> Finished | None:
    result = client.exchange(payload) if client.connect() else None
    return None if result is None else msgspec.msgpack.decode(result, type=Finished)


def _write_durably(path: str, payload: bytes) -> None:
    try:
        with open(f"{path}.new", "wb") as file:
            file.write(payload)
            file.flush()
            os.fsync(file.fileno())
        os.rename(f"{path}.new", path)
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
    except OSError as error:
        raise Refusal(
            "daemon-down", f"The daemon is down, and the report cannot be kept: {error}", "Try again later."
        ) from None


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
