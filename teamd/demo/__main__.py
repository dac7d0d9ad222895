"""Runs the demo, and tells what happens from the event log."""

import json
import shlex
import signal
import subprocess
import sys
import time

import msgspec

from teamd.authority import gates
from teamd.demo import story
from teamd.demo.scratch import SEEDER, TEAMCTL, Scratch, scratch_project
from teamd.flow.engine import Actor
from teamproto.replies import Event
from teamproto.text import indented

_TOLD = {
    "item.assigned": "item {item}: {seat} is on it",
    "item.submitted": "item {item}: submitted",
    "item.rejected": "item {item}: goes back: {reason}",
    "item.integrated": "item {item}: merged, and the check passes",
    "item.tested": "item {item}: tested by {by}",
    "item.closed": "item {item}: closed",
    "step.done": "close: {step} is done",
    "step.not-applicable": "close: {step} does not apply: {reason}",
    "gate.opened": "gate {gate} waits for the owner: {question}",
}
_MISHAPS = ("item.parked", "item.stalled", "item.released", "step.failed")


def _say(text: str) -> None:
    print(text.replace(shlex.quote(sys.executable), "python"), flush=True)


class Demo:
    def __init__(self, scratch: Scratch) -> None:
        self.scratch = scratch
        self.began = time.time()
        self.told_up_to = 0
        self.holders: dict[str | None, str | None] = {}

    def teamctl(self, *args: str) -> str:
        _say(f"$ teamctl {shlex.join(args)}")
        return self.scratch.teamctl(*args)

    def tell_until(self, last: str) -> None:
        argv, scratch = [*TEAMCTL, "log", "--follow", "--json"], self.scratch
        with subprocess.Popen(
            argv, cwd=scratch.repository, env=scratch.environment, stdout=subprocess.PIPE
        ) as log:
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
        if event.kind == "item.offered":
            self.holders[event.item] = event.seat
        if event.kind in _TOLD:
            line = _TOLD[event.kind].format(item=event.item, seat=self.holders.get(event.item), **event.data)
            _say(f"  {event.at - self.began:4.1f}s  {line}")

    def play(self) -> None:
        _say("A scratch repository, a real daemon and four scripted seats:")
        _say("ann and bob build, tess tests, and rae reviews.\n")
        for work in story.ITEMS.values():
            self.teamctl("item", "add", work.title, *(word for id in work.after for word in ("--after", id)))
        self.teamctl("round", "start", "--close")
        self.tell_until("gate.opened")
        _say("\nYou would now run `teamctl gate approve 1` and type yes.")
        _say("The demo writes an approval into its own scratch state.\n")
        self.scratch.seed(
            lambda project: gates.answer(project, "1", True, "", Actor(SEEDER, frozenset({"owner"})))
        )
        self.tell_until("round.closed")
        _say("")
        _say(indented(self.teamctl("report"), "  "))
        _say("\n$ git log --first-parent --stat")
        _say(indented(self.scratch.run("git", "log", "--first-parent", "--stat", "--oneline", "-1"), "  "))


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    python = shlex.quote(sys.executable)
    team = story.TEAM.format(
        check=json.dumps(f"{python} -m unittest -q"), bot=json.dumps(f"{python} -m teamd.demo.bot")
    )
    with scratch_project(team, story.PROJECT) as scratch:
        demo = Demo(scratch)
        demo.play()
    _say(f"\nThat took {time.time() - demo.began:.1f}s. Nothing is left running, or on disk.")


if __name__ == "__main__":
    main()
