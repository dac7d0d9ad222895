"""The hook shim, run as a CLI would run it."""

import json
import subprocess

from tests.support import bot, eventually

STUB = "#!/bin/sh\ntouch $SCRATCH/started; until [ -e $SCRATCH/never ]; do sleep 0.05; done\n"


def start_a_claude_seat(shop):
    """The program does nothing: these tests send its hooks."""
    (shop.scratch / "bin").mkdir()
    (shop.scratch / "bin/claude").write_text(STUB)
    (shop.scratch / "bin/claude").chmod(0o755)
    shop.env["PATH"] = f"{shop.scratch}/bin:{shop.env['PATH']}"
    shop.team(ann={"role": "builder", "harness": "claude", "host": "headless"}, rae=bot("reviewer"))
    shop.add()
    shop.ok("round", "start")
    shop.await_mark("started")
    argv = shop.ok("seat", "show", "ann")["hook"]

    def hook(payload):
        stdin = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        done = subprocess.run(argv, input=stdin, capture_output=True, env={})
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")

    return hook


def state(shop):
    seat = shop.ok("status")["seats"][0]
    return seat["state"], seat["source"]


def test_a_hook_sets_its_seats_state_and_rubbish_is_harmless(shop):
    hook = start_a_claude_seat(shop)
    assert state(shop) == ("working", "trace")

    hook({"hook_event_name": "PermissionRequest", "tool_name": "Bash"})
    for rubbish in (b"", b"\xff{", b"[]", {"hook_event_name": "New"}, b"x" * 20_000_000):
        hook(rubbish)
    assert state(shop) == ("blocked", "signal")


def test_hooks_sent_while_the_daemon_is_down_arrive_in_order(shop):
    hook = start_a_claude_seat(shop)
    shop.kill_daemon()
    for name in ("PreToolUse", "StopFailure", "Stop"):
        hook({"hook_event_name": name})

    eventually(lambda: state(shop) == ("idle", "signal"))
    assert [event["data"]["state"] for event in shop.events("seat.state")] == ["working", "error", "idle"]
