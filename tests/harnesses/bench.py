"""A seat with no daemon behind it: a linked worktree, a stand-in `teamctl`, and a socket for it to reach."""

import contextlib
import dataclasses
import json
import os
import signal
import socketserver
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from teamd.config.team import Seat
from teamd.seats.harnesses import HARNESSES
from teamd.seats.harnesses.base import Turn
from teamproto.places import spool_path
from tests.harnesses import offline
from tests.harnesses.model import ScriptedModel, steps

TURN_SECONDS = 150
# Quotes, a space and a dollar, which a path must keep through every shell command and config file.
AWKWARD = 'it\'s "a" $b'

_OTHER_MODELS = {
    "claude": "claude-other",
    "codex": "gpt-other",
    "gemini": "gemini-other",
    "opencode": "scripted/other",
}

_TEAMCTL = """\
import json, os, socket, sys
words = sys.argv[1:]
text = sys.stdin.read() if "-" in words else ""
with socket.socket(socket.AF_UNIX) as daemon:
    daemon.connect(os.environ["STAND_IN_SOCKET"])
    daemon.sendall(json.dumps([words, text]).encode() + b"\\n")
    daemon.recv(1)
"""


class Bench:
    def __init__(self, cli, root, socket, model):
        self.cli = cli
        self.harness = HARNESSES[cli]
        self.root = root
        self.model = model
        self.other_model = _OTHER_MODELS[cli]
        """A model that is not the CLI's default."""
        self.calls = []
        """The arguments and standard input of each `teamctl` that reached the socket."""
        self.home = root / "home"
        self.log = root / "turn.log"
        self.worktree = root / "state" / "worktree"
        self.environment = offline.environment(self.home, model.url, cli)
        self.environment["PATH"] = f"{root / 'bin'}{os.pathsep}{self.environment['PATH']}"
        self.environment["STAND_IN_SOCKET"] = str(socket)
        teamctl = self.install("teamctl", f"#!{sys.executable} -IS\n{_TEAMCTL}")
        self.worktree.mkdir(parents=True)
        repository = root / f"repository {AWKWARD}"
        Path(spool_path(str(root / "state"))).mkdir()
        self.git("init", "-b", "main", repository)
        self.git("-C", repository, "commit", "--allow-empty", "-m", "Begin")
        self.git("-C", repository, "worktree", "add", "-b", "item", self.worktree)
        self.turn = Turn(
            seat=Seat("ann", "builder", cli, "acme"),
            prompt="Go.",
            rules="You are a builder.",
            conversation=None,
            commands=(),
            hook=[str(teamctl), "hook", AWKWARD, "-"],
            worktree=self.worktree,
            git_dir=repository / ".git",
            home=root / "state",
            socket=socket,
            folder=root / "state" / f"seat {AWKWARD}",
            environment=self.environment,
        )

    def install(self, name, script):
        path = self.root / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(script)
        path.chmod(0o755)
        return path

    def log_out(self):
        for name in [name for name, value in self.environment.items() if value == offline.KEY]:
            del self.environment[name]

    def git(self, *words):
        command = ["git", *words]
        return subprocess.check_output(command, cwd=self.worktree, env=self.environment, text=True).strip()

    def run(self, *replies, **changes):
        """Run a turn in which the model gives these replies, with these changes to the `Turn`."""
        self.model.script = steps(*replies)
        launch = self.harness.launch(dataclasses.replace(self.turn, **changes))
        with self.log.open("wb") as log:
            process = subprocess.Popen(
                launch.argv,
                cwd=self.worktree,
                env=self.environment | launch.environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        with process:
            try:
                process.communicate(launch.stdin.encode(), timeout=TURN_SECONDS)
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        print(self.log.read_text(errors="replace")[-20_000:])  # Shown if the test fails.
        return self.harness.read_result(self.log)


class _Daemon(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.calls.append(tuple(json.loads(self.rfile.readline())))


@contextlib.contextmanager
def open_bench(cli):
    # A test's own folder can be too long for a socket's path, and is in /tmp, where seats may write.
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp", prefix="seat,") as root,
        socketserver.UnixStreamServer(f"{root}/socket", _Daemon) as daemon,
        ScriptedModel(steps()) as model,
    ):
        bench = Bench(cli, Path(root).resolve(), Path(daemon.server_address), model)
        daemon.calls = bench.calls
        threading.Thread(target=daemon.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield bench
        finally:
            daemon.shutdown()
