"""Whole `teamctl` processes, and the hook shim."""

import json
import sys

from benchmarks.timing import TEAMCTL, compare, medians, program
from teamd.demo.scratch import Scratch

_COMMANDS = (["item", "show", "1"], ["item", "add", "One more"], ["log", "--last", "20"], ["gate", "list"])


def measure(states: dict[str, Scratch]) -> None:
    print("A whole command")
    first = next(iter(states.values()))
    actions = {
        "floor: import click, msgspec, socket": program(
            first, [sys.executable, "-c", "import click, msgspec, socket"]
        )
    }
    for size, scratch in states.items():
        if sys.platform == "linux":  # Found as a user's is, without TEAMD_HOME.
            scratch.environment["XDG_STATE_HOME"] = str(scratch.folder)
            scratch.environment.pop("TEAMD_HOME")
        actions[f"teamctl status, {size} state"] = program(scratch, [TEAMCTL, "status"])
    limits = {name: 1.25 for name in actions if "status" in name}
    for size, scratch in states.items():
        actions |= {
            f"teamctl {' '.join(args[:2])}, {size} state": program(scratch, [TEAMCTL, *args])
            for args in _COMMANDS
        }
    compare(medians(actions, 40), limits)

    print("A hook")
    payload = json.dumps({"hook_event_name": "PreToolUse", "tool_name": "Bash"}).encode()
    actions = {
        "floor: python -I -S, importing _socket": program(
            first, [sys.executable, "-I", "-S", "-c", "import _socket"]
        )
    }
    for size, scratch in states.items():
        hook = json.loads(scratch.teamctl("seat", "show", "rae", "--json"))["hook"]
        actions[f"the shim, {size} state"] = program(scratch, hook, payload)
    compare(medians(actions, 100), {name: 1.25 for name in actions if "shim" in name})
