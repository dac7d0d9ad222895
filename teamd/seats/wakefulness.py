"""Keeping the machine from its idle sleep while there is work in hand."""

import shutil
import subprocess
from contextlib import suppress
from typing import NoReturn

import trio

from teamd.store.database import Store

LOOK_GAP = 2.0
# Each holds for as long as `cat` does, and `cat` ends with the daemon however that ends.
_INHIBITORS = (
    ("systemd-inhibit", "--what=idle", "--who=teamd", "--why=Coding agents are at work", "cat"),
    ("caffeinate", "-i", "cat"),
)


def _at_work(store: Store) -> bool:
    """Seats that wait out a usage limit count: asleep, the machine would miss its end."""
    return bool(
        store.value(
            """SELECT 1 FROM projects WHERE halted_at IS NULL AND id IN (
                   SELECT project FROM effects INDEXED BY effects_pending
                   WHERE state = 'pending' AND name != 'session'
                   UNION ALL SELECT project FROM seats WHERE turn IS NOT NULL OR resting OR limited_until)"""
        )
    )


async def serve(store: Store) -> NoReturn:
    async def until(wanted: bool) -> None:
        while True:
            committed = store.committed.next()
            if _at_work(store) == wanted:
                return
            await trio.sleep(LOOK_GAP)
            await committed.wait()

    while True:
        await until(True)
        argv = next((argv for argv in _INHIBITORS if shutil.which(argv[0])), None)
        inhibitor = None
        with suppress(OSError):
            quiet = subprocess.DEVNULL
            inhibitor = argv and await trio.lowlevel.open_process(
                argv, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet
            )
        await until(False)
        if inhibitor and inhibitor.stdin:
            await inhibitor.stdin.aclose()
            await inhibitor.wait()
