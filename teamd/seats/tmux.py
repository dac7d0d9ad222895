"""A project's own tmux server, with a session for each interactive seat. The user's tmux is never touched."""

import os
import secrets
import shlex
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import trio

from teamd.config.projects import Project
from teamd.processes import jobs
from teamd.processes.jobs import Job
from teamproto import places
from teamproto.errors import Refusal

WIDTH, HEIGHT = 120, 40
_SERVER_KEEPS = ("PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE")
_CONFIGURATION = """\
set -s exit-empty off
set -s escape-time 10
set -g remain-on-exit on
set -g history-limit 10000
set -g status-left "#S "
set -g status-left-length 50
set -g status-right "Leave with Ctrl-b d"
"""


class Capture(NamedTuple):
    attached: bool
    title: str
    rows: str


def _client(project: Project) -> list[str]:
    return ["tmux", "-S", places.socket_path(str(project.home), f"tmux-{project.id}")]


def _environment(project: Project) -> dict[str, str]:
    return {name: value for name, value in project.environment.items() if name in _SERVER_KEEPS}


async def _run(project: Project, *args: str, stdin: bytes | None = None) -> str:
    # -N: a server started from here would not be under a runner, and its windows would pass for operators.
    try:
        done = await trio.run_process(
            [*_client(project), "-u", "-N", *args],
            stdin=stdin or subprocess.DEVNULL,
            capture_stdout=True,
            capture_stderr=True,
            check=False,
            env=_environment(project),
        )
    except OSError as error:
        raise Refusal("tmux-failed", f"tmux cannot be run: {error}", "Put it on PATH.") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise Refusal("tmux-failed", f"tmux {args[0]} failed: {said}", "teamd needs tmux 3.2 or later.")
    return done.stdout.decode(errors="replace")


async def _seats_shown(project: Project) -> list[str]:
    """The server's sessions. It is started if it is not running."""
    try:
        return (await _run(project, "list-sessions", "-F", "#S")).splitlines()
    except Refusal:
        job = Job(project, f"tmux-{secrets.token_hex(4)}")
        job.folder.mkdir(parents=True)
        (job.folder / "conf").write_text(_CONFIGURATION, encoding="utf-8")
        argv = [*_client(project), "-u", "-f", str(job.folder / "conf"), "start-server"]
        await job.start("host", argv, Path("/"), _environment(project))
        await job.wait()
        return []


async def stop_server(project: Project, unless: Callable[[], object] = bool) -> None:
    async with project.locks["tmux"]:
        if not unless():
            await jobs.stop(project, ["host"])


class Pane(NamedTuple):
    project: Project
    seat: str

    @property
    def _target(self) -> tuple[str, str]:
        return "-t", f"={self.seat}:^"

    def attach_argv(self) -> list[str]:
        return [*_client(self.project), "-N", "attach-session", "-t", f"={self.seat}"]

    async def open(self, argv: list[str]) -> None:
        """Run `argv` in it. Whoever is attached stays attached."""
        async with self.project.locks["tmux"]:
            if self.seat in await _seats_shown(self.project):
                await _run(self.project, "respawn-pane", "-k", *self._target, "--", *argv)
            else:
                size = ("-x", str(WIDTH), "-y", str(HEIGHT))
                await _run(
                    self.project, "new-session", "-d", "-s", self.seat, "-n", "seat", *size, "--", *argv
                )

    async def pipe_to(self, fifo: Path) -> None:
        """Copy its output to `fifo`, which is how the daemon knows when to look."""
        command = f"exec cat > {shlex.quote(os.fspath(fifo))}".replace("#", "##").replace("%", "%%")
        await _run(self.project, "pipe-pane", "-O", *self._target, command)

    async def capture(self, join_wrapped: bool = False) -> Capture:
        """The live screen, even while the pane is scrolled back."""
        facts = ("display-message", "-p", *self._target, "#{session_attached} #{pane_title}")
        rows = ("capture-pane", "-p", "-eJ" if join_wrapped else "-e", *self._target)
        first, _, rest = (await _run(self.project, *facts, ";", *rows)).partition("\n")
        attached, _, title = first.partition(" ")
        return Capture(attached != "0", title, rest)

    async def write(self, text: str, pasted: bool = False) -> None:
        """Through a buffer: keys would go to copy mode while the pane is scrolled back."""
        buffer = ("-b", f"teamd-{self.seat}")
        paste = ("paste-buffer", "-dp" if pasted else "-d", *buffer, *self._target)
        await _run(self.project, "load-buffer", *buffer, "-", ";", *paste, stdin=text.encode())
