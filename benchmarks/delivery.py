"""A message to an idle scripted seat in tmux, beside the same in CAO; and what an idle daemon costs."""

import json
import os
import socket
import statistics
import subprocess
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import psutil

from benchmarks.timing import compare, row
from teamctl.client import Client, new_id
from teamd.demo.scratch import Scratch, scratch_project
from teamproto import VERSION, replies, requests
from teamproto.frames import Envelope

CAO = Path(__file__).parents[1] / ".peers/cao/bin/cao-server"
ROUNDS = 12
SETTLE = 2.5
"""Seconds between messages, for each side to see that its seat is idle again."""
IDLE_SECONDS = 60

# CAO's own stand-in for a CLI has this name and these prompts. Both sides run the same script.
_SEAT = """#!/bin/sh
while printf '\u276f '; read -r line; do echo "$line" >> {taken}; echo '> MOCK: ok'; done
"""
_TEAM = """
seats:
  ann: {role: builder, harness: command, run: '"$TEAMD_HOME/../bin/mock_cli"', host: tmux, lab: a}
  rae: {role: reviewer, harness: manual, lab: b}
"""
Send = Callable[[str], object]


@contextmanager
def _cao(scratch: Scratch) -> Iterator[Send]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    home = scratch.folder / "cao"
    home.mkdir()
    environment = {
        "PATH": f"{scratch.folder}/bin:{os.defpath}",
        "HOME": str(home),
        "TMUX_TMPDIR": str(home),
        "LANG": "C.UTF-8",
        "SHELL": "/bin/sh",
        "CAO_API_PORT": str(port),
        "OTEL_SDK_DISABLED": "true",
    }
    (home / ".profile").write_text(f"PATH={environment['PATH']}\n")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path: str, **query: str) -> Any:
        url = f"http://127.0.0.1:{port}{path}?{urllib.parse.urlencode(query)}"
        with direct.open(urllib.request.Request(url, method="POST" if query else "GET"), timeout=60) as reply:
            return json.load(reply)

    argv, quiet = [str(CAO), "--host", "127.0.0.1", "--port", str(port)], subprocess.DEVNULL
    with subprocess.Popen(argv, env=environment, cwd=home, stdout=quiet, stderr=quiet) as server:
        try:
            _await(lambda: ask("/health"), 0.1)
            made = ask(
                "/sessions",
                agent_profile="developer",
                provider="mock_cli",
                working_directory=str(scratch.repository),
            )
            yield lambda text: ask(
                f"/terminals/{made['id']}/inbox/messages", sender_id=made["id"], message=text
            )
        finally:
            subprocess.run(["tmux", "kill-server"], env=environment, stderr=quiet)
            server.terminate()


def _teamd(scratch: Scratch) -> Send:
    client = Client(str(scratch.home))

    def send(text: str) -> object:
        body = msgspec.Raw(msgspec.msgpack.encode(requests.Send("ann", text)))
        return client.deliver(
            msgspec.msgpack.encode(Envelope(VERSION, body, new_id(), str(scratch.repository))), replies.Added
        )

    return send


def _await(look: Callable[[], object], gap: float) -> None:
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with suppress(OSError):
            if look():
                return
        time.sleep(gap)
    raise TimeoutError


def _until_taken(send: Send, word: str, taken: Path) -> float:
    began = time.perf_counter()
    send(word)
    _await(lambda: word in taken.read_text(), 0.001)
    return time.perf_counter() - began


def measure() -> None:
    print("A message, until an idle scripted seat in tmux has read it")
    with scratch_project(_TEAM, {}) as scratch:
        taken, script = scratch.folder / "taken", scratch.folder / "bin/mock_cli"
        script.parent.mkdir()
        script.write_text(_SEAT.format(taken=taken), encoding="utf-8")
        script.chmod(0o755)
        scratch.teamctl("round", "start")
        with _cao(scratch) as cao:
            sides = {"peer: CAO": cao, "teamd": _teamd(scratch)}
            samples: dict[str, list[float]] = {name: [] for name in sides}
            for round in range(ROUNDS + 1):
                for index, (name, send) in enumerate(sides.items()):
                    samples[name].append(_until_taken(send, f"word{round}x{index}", taken))
                    time.sleep(SETTLE)
        compare({name: statistics.median(times[1:]) for name, times in samples.items()}, {"teamd": 0.25})

        print("An idle daemon, with a round open and a seat in tmux")
        daemon = psutil.Process(json.loads(scratch.teamctl("status", "--json"))["daemon"]["pid"])
        time.sleep(SETTLE)
        before = sum(daemon.cpu_times()[:4])
        time.sleep(IDLE_SECONDS)
        percent = 100 * (sum(daemon.cpu_times()[:4]) - before) / IDLE_SECONDS
        row(f"share of a core over {IDLE_SECONDS} s, against 0.1%", f"{percent:.3f}%", percent / 0.1, 1)
        row("resident memory", f"{daemon.memory_info().rss / 2**20:.0f} MiB")
