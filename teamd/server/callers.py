"""Who is calling. Seats run as the owner's own Unix user, so this goes by descent, and then by token."""

import os
import socket
import struct
import sys
from pathlib import Path
from typing import NamedTuple

import psutil
import trio

from teamd.processes import jobs, lineage
from teamd.store.database import Store
from teamproto.errors import Refusal

_SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # macOS
_UCRED = struct.Struct("3i")
_TTY_FIELD = 4  # In /proc/PID/stat, counted from the end of the command's name.


class Caller(NamedTuple):
    kind: str
    """`operator`, `seat`, or `check` for the rest of what the daemon runs, which is a seat's code too."""
    pid: int = 0
    project: int | None = None
    seat: str | None = None


def peer_pid(connection: trio.SocketStream) -> int:
    if sys.platform == "linux":
        return int(
            _UCRED.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _UCRED.size))[0]
        )
    return connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)


def by_descent(store: Store, pid: int) -> Caller:
    try:
        for ancestor in lineage.ancestry(pid):
            if origin := jobs.origin(store, ancestor):
                return Caller("seat" if origin.seat else "check", pid, *origin)
            if ancestor == os.getpid() != pid:
                return Caller("check", pid)
    except psutil.Error:  # It, or a parent, has just exited. Nothing shows it to be an operator.
        return Caller("check", pid)
    return Caller("operator", pid)


def by_token(store: Store, token: str, pid: int = 0) -> Caller:
    if row := store.row("SELECT project, name FROM seats WHERE token = ?", token):
        return Caller("seat", pid, *row)
    raise Refusal("unknown-token", "TEAMD_TOKEN belongs to no seat of this daemon.", "Check TEAMD_HOME.")


def has_terminal(pid: int) -> bool:
    try:
        if sys.platform == "linux":  # psutil lists the terminals once, and misses those opened later.
            return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[_TTY_FIELD] != b"0"
        return psutil.Process(pid).terminal() is not None
    except (OSError, psutil.Error):
        return False
