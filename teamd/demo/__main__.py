"""Runs the demo, and tells what happens from the event log.

There is no owner at hand, and no command skips the owner. So for the agreement and the approval the demo
stops its daemon and writes them into its own scratch database.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import msgspec
import trio

from teamd.authority import gates
from teamd.config.environment import inheritable
from teamd.config.projects import Project
from teamd.config.repository import find_checkout
from teamd.config.team import TEAM_FILE
from teamd.demo import story
from teamd.flow.engine import Actor
from teamd.round import control
from teamd.server import wiring
from teamproto.replies import Event
from teamproto.text import indented

DEMO = Actor("the demo", frozenset({"owner"}))

_TOLD: dict[str, str] = {
    "item.assigned": "item {item}: {seat} is on it",
    "item.submitted": "item {item}: submitted",
    "item.rejected": "item {item}: goes back, because {reason}",
    "item.integrated": "item {item}: merged, and the check passes",
    "item.tested": "item {item}: tested by {by}",
    "item.closed": "item {item}: closed",
    "step.done": "close: {step} is done",
    "step.not-applicable": "close: {step} does not apply: {reason}",
    "gate.opened": "gate {gate} waits for the owner: {question}",
}
_MISHAPS = ("item.parked", "item.stalled", "item.released", "step.failed")


class Demo:
    def __init__(self, scratch: Path) -> None:
        self.repository = scratch / "shop"
        self.home = scratch / "state"
        self.began = time.time()
        self.told_up_to = 0
        self.holders: dict[str | None, str] = {}
        self.environment = inheritable(os.environ) | {
            "TEAMD_HOME": str(self.home),
            "GIT_CONFIG_GLOBAL": os.devnull,  # The user's commit signing or hooks could ask for a person.
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def run(self, *argv: str) -> str:
        return subprocess.check_output(argv, cwd=self.repository, env=self.environment, text=True)

    def teamctl(self, *args: str, shown: bool = True) -> str:
        if shown:
            print(f"$ teamctl {shlex.join(args)}", flush=True)
        return self.run(sys.executable, "-P", "-m", "teamctl", *args)

    def make_project(self) -> None:
        python = shlex.quote(sys.executable)
        team = story.TEAM.format(
            check=json.dumps(f"{python} -m unittest -q"), bot=json.dumps(f"{python} -m teamd.demo.bot")
        )
        for name, text in {**story.PROJECT, TEAM_FILE: team}.items():
            (self.repository / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repository / name).write_text(text, encoding="utf-8")
        self.run("git", "init", "--quiet", "--initial-branch", "main")
        self.run("git", "config", "user.name", "Demo")
        self.run("git", "config", "user.email", "demo@example.com")
        self.run("git", "add", "--all")
        self.run("git", "commit", "--quiet", "--message", "Start the shop")

    def seed(self, change: Callable[[Project], object]) -> None:
        async def write() -> None:
            projects = wiring.open_projects(self.home)
            with closing(projects.store):
                project = await projects.open(find_checkout(str(self.repository)))
                await projects.store.write(lambda: change(project))

        self.home.mkdir(exist_ok=True)
        self.teamctl("daemon", "stop", shown=False)
        trio.run(write)

    def tell_until(self, last: str) -> None:
        argv = [sys.executable, "-P", "-m", "teamctl", "log", "--follow", "--json"]
        with subprocess.Popen(argv, cwd=self.repository, env=self.environment, stdout=subprocess.PIPE) as log:
            try:
                for line in log.stdout or ():
                    event = msgspec.json.decode(line, type=Event)
                    if event.id > self.told_up_to:
                        self.tell(event)
                    if event.kind == last:
                        return
            finally:
                log.terminate()
        sys.exit("The demo's daemon went away.")

    def tell(self, event: Event) -> None:
        self.told_up_to = event.id
        if event.kind in _MISHAPS:
            sys.exit(f"The demo went wrong: {event.kind}: {event.data.get('reason')}")
        if event.kind == "item.offered" and event.seat:
            self.holders[event.item] = event.seat
        if event.kind in _TOLD:
            line = _TOLD[event.kind].format(item=event.item, seat=self.holders.get(event.item), **event.data)
            print(f"  {event.at - self.began:4.1f}s  {line.replace(sys.executable, 'python')}", flush=True)

    def play(self) -> None:
        source = (self.repository / TEAM_FILE).read_bytes()
        self.seed(lambda project: control.agree(project, self.repository, source, DEMO.name))
        print("A scratch repository, a real daemon, and four scripted seats: ann and bob build,")
        print("tess tests and rae reviews.\n")
        for work in story.ITEMS.values():
            self.teamctl("item", "add", work.title, *(word for id in work.after for word in ("--after", id)))
        self.teamctl("round", "start", "--close")
        self.tell_until("gate.opened")
        print("\nYou would now run `teamctl gate approve 1` and type yes. The demo writes an approval")
        print("into its own scratch state.\n")
        self.seed(lambda project: gates.answer(project, "1", True, "", DEMO))
        self.tell_until("round.closed")
        print()
        print(indented(self.teamctl("report").replace(sys.executable, "python"), "  "))
        print("\n$ git log --graph --oneline")
        print(indented(self.run("git", "log", "--graph", "--oneline"), "  "))


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory(prefix="teamd-demo-") as scratch:
        demo = Demo(Path(scratch).resolve())
        demo.make_project()
        try:
            demo.play()
        finally:
            with suppress(subprocess.CalledProcessError):
                demo.teamctl("halt", shown=False)
            demo.teamctl("daemon", "stop", shown=False)
    print(
        f"\nThat took {time.time() - demo.began:.1f}s. Nothing is left running, or on disk."
    )


if __name__ == "__main__":
    main()
