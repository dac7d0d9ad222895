"""Jobs: commands that run under `runner.py`, apart from the daemon, so that they survive it.

A job has a folder with its `input`, its `output`, its `exit` code, and a FIFO that its runner holds open
until the command ends. A daemon that has restarted finds all that it needs there.
"""

import marshal
import os
import subprocess
import sys
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import trio

from teamd.config.projects import Project
from teamd.processes import lineage
from teamd.store.database import Store

RUNNER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("runner.py"))]
PANE_PATIENCE = 30.0
MAX_OUTPUT = 4 * 1024 * 1024
TRIM_INTERVAL = 1.0
TAIL_BYTES = 6000


class Job(NamedTuple):
    project: Project
    name: str

    @property
    def folder(self) -> Path:
        return self.project.folder / "jobs" / self.name

    @property
    def output(self) -> Path:
        return self.folder / "output"

    def tail(self) -> str:
        """The end of its output, from the start of a line."""
        with suppress(FileNotFoundError), self.output.open("rb") as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES))
            text = file.read().decode(errors="replace")
            return (text.split("\n", 1)[-1] or text if start else text).strip()
        return ""

    @property
    def ended(self) -> bool:
        return (self.folder / "exit").exists()

    def open_fifo(self, name: str) -> int:
        """A new one, open at both ends."""
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / name).unlink(missing_ok=True)
        os.mkfifo(self.folder / name, 0o600)
        return os.open(self.folder / name, os.O_RDWR)

    async def start_in_pane(
        self,
        open_pane: Callable[[list[str]], Awaitable[None]],
        record: Callable[[int], None],
        argv: Sequence[str],
        cwd: Path,
        environment: Mapping[str, str],
    ) -> None:
        """`open_pane` has tmux run the runner. `record` is the change that stores its pid, before it acts."""
        async with (
            trio.lowlevel.FdStream(self.open_fifo("alive")) as alive,
            trio.lowlevel.FdStream(self.open_fifo("orders")) as orders,
        ):
            await open_pane([*RUNNER, "pane", str(self.folder)])
            with trio.fail_after(PANE_PATIENCE):
                pid = int(await alive.receive_some())
                await self.project.store.write(lambda: record(pid))
                await orders.send_all(marshal.dumps((list(argv), str(cwd), dict(environment))))

    async def start(
        self,
        kind: str,
        argv: Sequence[str],
        cwd: Path,
        environment: Mapping[str, str],
        stdin: str = "",
        seat: str | None = None,
    ) -> None:
        alive = self.open_fifo("alive")
        (self.folder / "input").write_text(stdin, encoding="utf-8")
        try:
            runner = await trio.lowlevel.open_process(
                [*RUNNER, "job", str(self.folder), *argv],
                stdin=subprocess.PIPE,
                stdout=alive,
                cwd=cwd,
                env=environment,
                start_new_session=True,
            )
        finally:
            os.close(alive)
        assert runner.stdin
        async with runner.stdin:
            await self.project.store.write(lambda: register(self.project, self.name, kind, seat, runner.pid))
            await runner.stdin.send_all(b".")

    async def wait(self) -> int | None:
        """Its exit code. None if it never started, or if its runner was killed."""
        with suppress(FileNotFoundError):
            alive = os.open(self.folder / "alive", os.O_RDONLY | os.O_NONBLOCK)
            async with trio.lowlevel.FdStream(alive) as stream:
                await stream.receive_some()
            with suppress(ValueError):
                return int((self.folder / "exit").read_bytes())
        with suppress(FileNotFoundError, ValueError):  # Nothing could stop it later.
            note = self.folder / "pid"
            lineage.kill_orphan(int(note.read_bytes()), note.stat().st_mtime)
        return None

    async def wait_trimming(self) -> int | None:
        """As `wait`, and meanwhile drop the start of an output that grows past the limit."""
        try:
            while True:
                with trio.move_on_after(TRIM_INTERVAL):
                    return await self.wait()
                self._trim()
        finally:
            self._trim()

    def _trim(self) -> None:
        with suppress(FileNotFoundError), self.output.open("r+b") as file:
            if file.seek(0, os.SEEK_END) > MAX_OUTPUT:
                file.seek(-MAX_OUTPUT // 4, os.SEEK_END)
                end = file.read(MAX_OUTPUT)
                file.seek(0)
                file.truncate(file.write(b"[earlier output was dropped]\n" + end))

    def runner_lives(self) -> bool:
        return any(lineage.find(*runner) for runner in self._runners())

    def _runners(self) -> list[tuple[int, float]]:
        query = "SELECT pid, born FROM jobs WHERE project = ? AND name = ?"
        return self.project.store.rows(query, self.project.id, self.name)

    async def ran(self) -> bool:
        """Whether an earlier daemon started it. If so, this waits for it to end."""
        await self.wait()
        return self.output.exists()

    async def stop(self) -> None:
        await _stop_all(self._runners())


def register(project: Project, name: str, kind: str, seat: str | None, pid: int) -> None:
    """`pid` and its descendants run a seat's code. `kind` is turn, exec, check, install or host."""
    store = project.store
    # A few at a time: each start clears more than it adds, and none pays for a large team.
    for id, *process in store.rows("SELECT id, pid, born FROM jobs ORDER BY random() LIMIT 3"):
        if not lineage.find(*process):
            store.run("DELETE FROM jobs WHERE id = ?", id)
    store.run(
        "INSERT INTO jobs (project, name, kind, seat, pid, born) VALUES (?, ?, ?, ?, ?, ?)",
        *(project.id, name, kind, seat, pid, lineage.birth(pid)),
    )


class Origin(NamedTuple):
    project: int
    seat: str | None


def origin(store: Store, pid: int) -> Origin | None:
    """The job whose runner is `pid`."""
    for project, seat, born in store.rows("SELECT project, seat, born FROM jobs WHERE pid = ?", pid):
        if lineage.find(pid, born):
            return Origin(project, seat)
    return None


async def stop(project: Project, kinds: Collection[str], ended: bool | None = None) -> None:
    """Stop the project's jobs of these kinds. `ended` picks those whose command has, or has not, exited."""
    rows = project.store.rows("SELECT name, kind, pid, born FROM jobs WHERE project = ?", project.id)
    await _stop_all(
        [
            (pid, born)
            for name, kind, pid, born in rows
            if kind in kinds
            if ended in (None, Job(project, name).ended)
        ]
    )


async def _stop_all(runners: list[tuple[int, float]]) -> None:
    with trio.CancelScope(shield=True):
        async with trio.open_nursery() as nursery:
            for pid, born in runners:
                nursery.start_soon(lineage.stop_descendants, pid, born)
