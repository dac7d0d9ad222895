"""OpenCode's adapter: its plugin's reports, its screens, and what the shared contract leaves out."""

import dataclasses
import json
from pathlib import Path

import pytest

from teamd.seats.harnesses import HARNESSES
from teamd.seats.harnesses.base import INTERRUPTED, Signal, Usage
from teamd.seats.limits import reset_time
from teamd.seats.screens import patterns_for
from tests.harnesses.bench import open_bench
from tests.harnesses.live import live_seat
from tests.harnesses.model import Call, Failure, Shell

OPENCODE = HARNESSES["opencode"]
SCREENS = Path(__file__).parent / "fixtures" / "opencode"
ROLE = "the builder in a team run by teamd"
LONG_WAIT = Failure(429, "Slow down.", headers={"Retry-After": "7200"})

# The state, the start of its detail, and the draft. A screen's file is named for one of these and its size.
SIGHTS = {
    "home": ("idle", "", ""),
    "idle": ("idle", "", ""),
    "error": ("idle", "", ""),
    "interrupted": ("idle", "", ""),
    "quoted-dialog": ("idle", "", ""),
    "sidebar": ("idle", "", ""),
    "transparent": ("idle", "", ""),
    "home-draft": ("idle", "", "abc"),
    "draft-lines": ("idle", "", "Hello @annhalf a sentence\n  ┃  second line\n  ┃\n  ┃  fourth"),
    "shell": ("idle", "", "Shell"),
    "slash": ("idle", "", "/"),
    "working": ("working", "", ""),
    "transparent-working": ("working", "", ""),
    "retry": ("retrying", "Slow down", ""),
    "retry-long": ("retrying", "Slow", ""),
    "dialog-shell": ("dialog", "$ uname -a", None),
    "dialog-fullscreen": ("dialog", "$ uname -a", None),
    "dialog-folder": ("dialog", "← Access external directory", None),
    "sidebar-dialog": ("dialog", "← Access external directory", None),
    "dialog-always": ("dialog", "", None),
    "question": ("dialog", "", None),
    "offer": ("dialog", "Free limit reached", None),
    "login": ("setup", "", None),
    "login-resumed": ("setup", "No provider selected", None),
    "palette": (None, "", None),
    "help": (None, "", None),
}


def api_error(status):
    return {"name": "APIError", "data": {"message": "No\nluck", "statusCode": status}}


@pytest.mark.parametrize("screen", sorted(SCREENS.glob("*.txt")), ids=lambda path: path.stem)
def test_screen_is_read(screen, tmp_path):
    state, detail, draft = SIGHTS[screen.name.partition(".")[0]]

    sight = patterns_for("opencode", tmp_path).read("OpenCode", screen.read_text())

    assert (sight.state, sight.draft) == (state, draft)
    assert sight.detail.startswith(detail)


@pytest.mark.timeout(10)
@pytest.mark.parametrize(
    "row",
    [
        "  ┃",
        "  ┃  " + "a · " * 48,
        "  ┃  △ Permission required",
        "  ┃  " + "enter confirm " * 13,
        " " * 199 + "x",
    ],
)
def test_screen_full_of_near_misses_is_read_in_good_time(row, tmp_path):
    screen = "\n".join(["  ┃", *[row] * 100, "┃x"])
    assert patterns_for("opencode", tmp_path).read("OpenCode", screen).state is None


@pytest.mark.parametrize(
    ("report", "signal"),
    [
        ({"event": "start"}, Signal(None)),
        (
            {"event": "prompt", "prompt": "a\nb", "sessionID": "ses_1", "transcript": "/seat/ses_1.jsonl"},
            Signal("working", prompt="a\nb", conversation="ses_1", transcript="/seat/ses_1.jsonl"),
        ),
        (
            {"event": "before-tool", "tool": "bash", "command": "ls"},
            Signal("working", "bash", "before-tool", "ls"),
        ),
        ({"event": "before-tool", "command": "ls", "subagent": True}, Signal(None, "", "before-tool", "ls")),
        ({"event": "after-tool", "tool": "read"}, Signal("working", "read", "after-tool")),
        ({"event": "after-tool", "tool": "read", "subagent": True}, Signal(None, "read")),
        ({"event": "dialog", "detail": "bash: uname"}, Signal("dialog", "bash: uname")),
        ({"event": "retry", "detail": "Slow down"}, Signal("retrying", "Slow down")),
        ({"event": "forgot"}, Signal(None, moment="forgot")),
        ({"event": "end", "continuable": True}, Signal("idle", moment="turn-end")),
        ({"event": "end", "background": True}, Signal("background")),
        ({"event": "end", "error": {"name": "MessageAbortedError"}}, Signal("idle", INTERRUPTED)),
        ({"event": "end", "error": api_error(400)}, Signal("error", "No luck")),
        ({"event": "end", "error": api_error(429)}, Signal("limit", "No luck")),
        ({"event": "end", "error": [], "sessionID": "--last", "prompt": 1}, Signal("idle")),
        ({"event": "novel"}, None),
        ({"event": ["end"]}, None),
        ([], None),
    ],
)
def test_report_is_read(report, signal):
    assert OPENCODE.read_signal(json.dumps(report).encode()) == signal


def test_usage_adds_up_the_steps(tmp_path):
    tokens = {"input": 1, "output": 2, "reasoning": 4, "cache": {"read": 8, "write": 16}}
    parts = [{"tokens": tokens, "cost": 0.25}] * 2 + [
        {"tokens": {"input": float("nan")}, "cost": "free"},
        None,
    ]
    transcript = tmp_path / "transcript"
    transcript.write_text("".join(json.dumps({"type": "step_finish", "part": part}) + "\n" for part in parts))

    assert OPENCODE.read_usage(transcript) == Usage(50, 12, 0.5)
    assert OPENCODE.read_usage(tmp_path / "missing") is None


def delegate(prompt):
    return Call("task", {"description": "Help", "prompt": prompt, "subagent_type": "general"})


@pytest.fixture
def bench():
    with open_bench("opencode") as bench:
        yield bench


@pytest.mark.harness
def test_headless_turn_signals_in_order_and_gives_up_on_a_long_wait(bench):
    result = bench.run(Shell('echo "[$OPENCODE_CONFIG_CONTENT]"'), LONG_WAIT)

    signals = [OPENCODE.read_signal(payload.encode()) for _, payload in bench.calls]
    assert [(signal.state, signal.moment) for signal in signals] == [
        (None, None),
        *[("working", moment) for moment in (None, None, "before-tool", "after-tool")],
        ("limit", None),
    ]
    assert reset_time(result.error, 0) == pytest.approx(7200, abs=100)
    assert result.usage == Usage(1, 1)
    assert bench.model.requests[-1].results[0].strip() == "[]"


@pytest.mark.harness
def test_bypass_lifts_every_check(bench):
    outside = bench.root / "outside"
    config = {"permission": {"bash": "deny"}, "agent": {"build": {"permission": {"bash": "deny"}}}}
    bench.environment["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)

    bench.run(Shell(f"uname > {outside}"), seat=dataclasses.replace(bench.turn.seat, bypass=True))

    assert outside.read_text()


@pytest.mark.harness
def test_compaction_and_a_new_session_brief_the_seat_again(shop):
    with live_seat(shop, "opencode") as live:
        live.warm_up()

        live.press("/compact", "Enter")
        live.eventually(lambda: "Compaction" in live.screen())
        live.warm_up()
        live.eventually(lambda: ROLE in "".join((*(last := live.model.requests[-1]).earlier, last.prompt)))

        live.press("/new", "Enter")
        live.eventually(lambda: "Ask anything" in live.screen())
        live.press("Afresh", "Enter")
        live.eventually(lambda: "Afresh" in live.model.requests[-1].prompt)
        assert ROLE in live.model.requests[-1].prompt and not live.model.requests[-1].earlier


@pytest.mark.harness
def test_subagent_neither_ends_the_turn_nor_waits_at_a_dialog(shop):
    with live_seat(shop, "opencode") as live:

        def script(request):
            if "Delegate" not in request.prompt:
                return live.answer(request)
            if not request.results:
                return delegate("do dialog")
            live.released.wait(120)
            return "Done."

        live.model.script = script
        live.send("Delegate")
        live.eventually(lambda: "Delegate" in str(last := live.model.requests[-1:]) and last[0].results)

        assert live.show()["state"] == "working"
        assert len(shop.events("turn.ended")) == 0
        assert not (shop.scratch / "home/touched").exists()
        live.released.set()
        live.await_state("idle")


@pytest.mark.harness
def test_message_follows_an_api_error_and_a_long_wait_holds_the_seat(shop):
    with live_seat(shop, "opencode") as live:
        live.replies |= {"fail": Failure(400, "There is no credit left."), "wait": LONG_WAIT}
        live.send("do fail")
        live.eventually(lambda: "no credit left" in str(shop.events("seat.state")))

        live.send("do wait")
        (limited,) = live.eventually(lambda: shop.events("seat.limited"))
        assert limited["data"]["seconds"] == pytest.approx(7200, abs=100)


@pytest.mark.harness
def test_missing_login_blocks_the_seat(shop):
    with live_seat(shop, "opencode") as live:
        config = shop.scratch / "home/.config/opencode/opencode.json"
        config.write_text(json.dumps({"enabled_providers": ["anthropic"]}))
        live.send("Hello")

        assert "provider" in live.await_state("blocked")["detail"]
        assert live.model.requests == []
