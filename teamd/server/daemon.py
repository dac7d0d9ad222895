"""The daemon's life: one instance a home, and one tree of tasks."""

import fcntl
import math
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import structlog
import trio

from teamd.config import agreement
from teamd.config.projects import Projects
from teamd.flow import reconciler
from teamd.processes import jobs
from teamd.round import control
from teamd.seats import launch, wakefulness
from teamd.server import callers, connections, spool, wiring
from teamd.store import timers
from teamd.store.database import Store
from teamproto import places
from teamproto.errors import Refusal

DRAIN_LIMIT = 5.0
"""Seconds that requests in hand have to finish once the daemon is told to stop."""
HOUSEKEEPING_INTERVAL = 60.0
DAY = 86400
REQUEST_MEMORY = 7 * DAY


@contextmanager
def sole_instance(home: Path) -> Iterator[None]:
    """The kernel lets go of the lock however the process ends, so there is never a stale one."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    for folder in (home / "run", home / "projects", places.spool_path(str(home))):
        places.make_private(str(folder))
    with open(places.lock_path(str(home)), "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(
                "already-running", f"A daemon is already running for {home}.", "Run: teamctl status"
            ) from None
        yield


async def run(home: Path, ready: Callable[[], None]) -> None:
    log = structlog.get_logger()
    stopping = trio.Event()
    with (
        sole_instance(home),
        trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals,
    ):
        projects = wiring.open_projects(home)
        with closing(projects.store) as store:
            if callers.by_descent(store, os.getpid()).project is not None:
                raise Refusal(
                    "not-allowed",
                    "A seat or a check may not start the daemon.",
                    "Wait for the owner to start it.",
                )
            launch.install_teamctl(home)
            path = places.socket_path(str(home))
            # Listening comes before draining: a seat that spools after the drain finds the socket.
            listener = await connections.listen(path)
            await spool.drain(projects, stopping)
            await _recover(projects)
            server = connections.Server(projects, stopping)

            async def stop_on_signal() -> None:
                await anext(signals)
                stopping.set()

            async with trio.open_nursery() as nursery:
                nursery.start_soon(stop_on_signal)
                nursery.start_soon(trio.serve_listeners, server.serve_connection, [listener])
                nursery.start_soon(reconciler.serve, projects)
                nursery.start_soon(timers.serve, store, partial(wiring.fire_timer, projects))
                nursery.start_soon(agreement.watch_team_files, projects)
                nursery.start_soon(wakefulness.serve, store)
                nursery.start_soon(_keep_house, store, path, stopping)
                log.info("ready", pid=os.getpid(), socket=path)
                ready()

                await stopping.wait()
                with suppress(FileNotFoundError):
                    os.unlink(path)
                store.committed.ring()  # Those who wait for a change learn that there will be none.
                with trio.move_on_after(DRAIN_LIMIT):
                    while server.answering:
                        await trio.sleep(0.005)
                nursery.cancel_scope.cancel()
    log.info("stopped")


async def _recover(projects: Projects) -> None:
    """Turns and installs are taken up where they are. A check is stopped, and its effect runs it again."""
    for project in projects.all():
        await jobs.stop(project, ["check"], ended=False)
        if project.halted:
            await control.stop_processes(project)


async def _keep_house(store: Store, socket_path: str, stopping: trio.Event) -> None:
    forgot_at = -math.inf
    while store.path.exists():  # Without its state folder, nobody can reach this daemon or stop it.
        with suppress(OSError, Refusal):
            os.utime(socket_path)  # Under /tmp, a cleaner would take an old one for rubbish.
            if trio.current_time() - forgot_at > DAY:
                forget = "DELETE FROM requests WHERE at < ?"
                await store.write(partial(store.run, forget, store.clock.now() - REQUEST_MEMORY))
                forgot_at = trio.current_time()
        await trio.sleep(HOUSEKEEPING_INTERVAL)
    stopping.set()
