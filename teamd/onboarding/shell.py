"""Running one of the team file's commands in the user's own process, leaving nothing of it running."""

import os
import signal
import subprocess
import tempfile
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import trio

TAIL_BYTES = 8192
TAIL_LINES = 30
_MARK = "TEAMD_PROOF"
"""Inherited by all that a command starts, so that a process which leaves its group is still found."""


class Outcome(NamedTuple):
    status: int | None
    """None where the time ran out."""
    tail: str


async def run_shell(command: str, folder: Path, environment: Mapping[str, str], timeout: float) -> Outcome:
    mark = uuid.uuid4().hex
    status = None
    # A file, because a pipe stays open for as long as any background process holds it.
    with tempfile.TemporaryFile() as output:
        process = await trio.lowlevel.open_process(
            ["/bin/sh", "-c", command],
            cwd=folder,
            env={**environment, _MARK: mark},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            with trio.move_on_after(timeout):
                status = await process.wait()
        finally:
            _kill(process.pid, mark)
            with trio.CancelScope(shield=True):
                await process.wait()
        output.seek(max(0, output.seek(0, os.SEEK_END) - TAIL_BYTES))
        lines = output.read().decode(errors="replace").rstrip().splitlines()
    return Outcome(status, "\n".join(lines[-TAIL_LINES:]))


def _kill(group: int, mark: str) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(_MARK) == mark:
                process.kill()
