"""Claude Code's adapter. A captured screen's first line is the pane's title."""

import json
from pathlib import Path

import pytest

from teamd.config.team import Seat
from teamd.seats import screens
from teamd.seats.harnesses import HARNESSES
from teamd.seats.harnesses.base import Signal, Turn, Usage
from tests.harnesses.apis import Call, Failure, Shell
from tests.harnesses.bench import AWKWARD, open_bench
from tests.harnesses.live import live_seat
from tests.harnesses.recipes import claude as recipe
from tests.harnesses.recipes import write

CLAUDE = HARNESSES["claude"]
FIXTURES = Path(__file__).parent / "fixtures" / "claude"
RESET = "You've hit your 5-hour limit · resets "


def payload(name, **changes):
    return json.loads((FIXTURES / "payloads" / f"{name}.json").read_text()) | changes


def signal_of(event):
    return CLAUDE.read_signal(json.dumps(event).encode())


def said(event):
    return signal_of(event)._replace(conversation=None, transcript="")


@pytest.mark.parametrize(
    ("name", "signal"),
    [
        ("SessionStart", Signal(None)),
        ("SessionStart.resume", Signal(None)),
        ("SessionStart.clear", Signal(None, moment="forgot")),
        ("SessionStart.compact", Signal(None, moment="forgot")),
        ("UserPromptSubmit", Signal("working", prompt="RUN[[python3 /home/dev/tools/sock.py]]")),
        ("PreToolUse", Signal("working", "Bash", "before-tool", "python3 /home/dev/tools/sock.py")),
        ("PreToolUse.subagent", Signal("working", "Bash", "before-tool", "ls")),
        ("PreToolUse.question", Signal("working", "AskUserQuestion")),
        ("PermissionRequest", Signal("dialog", "touch a.txt; sleep 3; python3 /home/dev/tools/sock.py")),
        ("PermissionRequest.question", Signal("dialog", "AskUserQuestion")),
        ("PostToolBatch", Signal("working", moment="after-tool")),
        ("Stop", Signal("idle", moment="turn-end")),
        ("Stop.background", Signal("background", "background tasks", "turn-end")),
        ("StopFailure", Signal("limit", "API Error: Request rejected (429) · mock 429")),
    ],
)
def test_hook_is_read(name, signal):
    event = payload(name)
    assert signal_of(event) == signal._replace(
        conversation=event["session_id"], transcript=event["transcript_path"]
    )


def test_subagent_neither_ends_the_turn_nor_takes_the_seats_mail():
    assert signal_of(payload("SubagentStop")) is None
    assert said(payload("Stop", agent_id="a1")) == said(payload("StopFailure", agent_id="a1")) == Signal(None)
    assert said(payload("PostToolBatch", agent_id="a1")) == Signal("working")
    assert said(payload("PermissionRequest", agent_id="a1")).state == "dialog"


def test_error_is_one_line_that_can_be_stored():
    assert said(payload("StopFailure.server_error", last_assistant_message="a\n\ud800")) == Signal(
        "error", "a ?"
    )


@pytest.mark.parametrize("junk", [None, 7, [], {"command": []}])
def test_field_of_the_wrong_type_is_harmless(junk):
    for file in (FIXTURES / "payloads").iterdir():
        event = payload(file.stem)
        for key in event:
            signal_of(event | {key: junk})


@pytest.fixture
def patterns(tmp_path):
    return screens.patterns_for("claude", tmp_path)


def captured(name):
    return (FIXTURES / "screens" / f"{name}.txt").read_text().split("\n", 1)


@pytest.mark.parametrize(
    ("name", "state", "detail", "draft"),
    [
        ("trust", "setup", "Trust this repository?", None),
        ("api-key", "setup", "Detected a custom API key", None),
        ("login", "setup", "Login", None),
        ("mcp-server", "setup", "New MCP server found", None),
        ("imports", "setup", "Allow external CLAUDE.md", None),
        ("dialog-wide", "dialog", "touch ~/touched", None),
        ("dialog-subagent", "dialog", "touch ~/touched", None),
        ("dialog-write", "dialog", "Do you want to create outside?", None),
        ("dialog-plan", "dialog", "", None),
        ("question", "dialog", "Which?", None),
        ("menu", "dialog", "", None),
        ("limit-menu", "limit", f"{RESET}4:04pm (UTC)", None),
        ("retrying", "retrying", "API error · retrying in 19s · attempt 1/3", ""),
        ("working", "working", "", ""),
        ("working-draft", "working", "", "abc"),
        ("queued", "working", "", ""),
        ("subagent", "working", "", ""),
        ("error-429", "error", "API Error: Request rejected (429) · You have reached your usage limit.", ""),
        ("limit", "error", f"{RESET}4:02pm (UTC)", ""),
        ("logged-out", "error", "Not logged in · Please run /login", ""),
        ("old-error", "idle", "", ""),
        ("quoting", "idle", "", ""),
        ("interrupted", "idle", "", ""),
        ("status-line", "idle", "", ""),
        ("scrolled", "idle", "", ""),
        ("draft", "idle", "", "one\n\n  two"),
        ("draft-long", "idle", "", "\n  ".join(["a line"] * 6)),
        ("shell-mode", "idle", "", "!"),
        ("transcript", None, "", None),
    ],
)
def test_screen_is_read(patterns, name, state, detail, draft):
    assert patterns.read(*captured(name))[:3] == (state, detail, draft)


@pytest.mark.parametrize("name", ["working", "working-draft", "queued"])
def test_work_shows_without_the_title(patterns, name):
    assert patterns.read("", captured(name)[1]).state == "working"


def test_wrapped_error_is_read_whole(patterns):
    detail = patterns.read(*captured("error-wrapped")).detail
    assert detail.startswith("API Error: Repeated 529") and "inference gateway" in detail


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (f"{RESET}4pm (UTC)", "limit-error"),
        ("API Error: Request rejected (429) · Slow down", "limit-error"),
        ("Credit balance is too low", "limit-error"),
        ("Not logged in · Please run /login", "login-error"),
        ("Invalid API key · Fix external API key", "login-error"),
        ("API Error: Repeated 529 Overloaded errors.", None),
    ],
)
def test_error_is_classified(patterns, error, kind):
    assert next((key for key in ("limit-error", "login-error") if patterns.find(key, error)), None) == kind


@pytest.mark.timeout(20)
@pytest.mark.parametrize("row", ["", " ", "─", "… ", " · retrying in 1", "  ⎿  Not logged in", " 1. a?"])
def test_no_pattern_backtracks_badly(patterns, row):
    for start in ("", "✻ ", "∷ API Error\n", "─\n! "):
        patterns.read("", start + f"{(row * 200)[:200]}\n" * 50 + "end")


def launch(tmp_path, bypass=False, prompt="Go.", interactive=True):
    seat = Seat("ann", "builder", "claude", "anthropic", bypass=bypass)
    turn = Turn(seat, prompt, "Role", None, (), ["hook"], *[tmp_path] * 5, {}, interactive)
    argv = CLAUDE.launch(turn).argv
    return argv, Path(argv[argv.index("--settings") + 1]).read_text()


@pytest.mark.parametrize("interactive", [True, False])
@pytest.mark.parametrize("bypass", [True, False])
def test_only_the_owners_setting_bypasses_permissions(tmp_path, bypass, interactive):
    argv, settings = launch(tmp_path, bypass, interactive=interactive)
    assert ("bypassPermissions" in argv) == ("skipDangerousModePermissionPrompt" in settings) == bypass
    assert ("asyncRewake" in settings) == interactive


def test_first_prompt_is_no_option_or_command(tmp_path):
    assert launch(tmp_path, prompt="update")[0][-2:] == ["--", "update\n"]
    assert launch(tmp_path, prompt="/exit")[0][-1] == "Message: /exit\n"
    assert "--" not in launch(tmp_path, prompt="")[0]


def test_conversations_usage_counts_each_reply_once_and_its_subagents(tmp_path):
    def reply(id, **usage):
        return json.dumps({"type": "assistant", "message": {"id": id, "usage": usage}}) + "\n"

    transcript = tmp_path / "c1.jsonl"
    assert CLAUDE.read_usage(transcript) is None
    inputs = {"input_tokens": 1, "cache_read_input_tokens": 10, "cache_creation_input_tokens": 100}
    lines = [reply("a", **inputs, output_tokens=count) for count in (1, 5)]
    write(transcript, "".join([*lines, reply("b", input_tokens="x", output_tokens=1e999), '{"usage": ']))
    write(tmp_path / "c1/subagents/agent-1.jsonl", reply("c", input_tokens=1000, output_tokens=2))
    assert CLAUDE.read_usage(transcript) == Usage(1111, 7)


def test_key_is_named_only_where_it_overrides_a_login(tmp_path):
    home, key = {"HOME": str(tmp_path)}, {"ANTHROPIC_API_KEY": "k"}
    assert CLAUDE.overriding_key(home | key) is None
    write(tmp_path / ".claude.json", '{"oauthAccount": {"emailAddress": "a@example.invalid"}}')
    assert CLAUDE.overriding_key(home | key) == "ANTHROPIC_API_KEY"
    assert CLAUDE.overriding_key(home) is None
    assert CLAUDE.overriding_key(home | key | {"CLAUDE_CONFIG_DIR": str(tmp_path / "other")}) is None


def delegate(prompt):
    return Call("Agent", {"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"})


@pytest.mark.harness
def test_headless_turn_signals_and_counts_only_its_own_tokens():
    with open_bench("claude") as bench:
        first = bench.run(Shell("git status"), Shell("git push"))
        calls = list(bench.calls)
        second = bench.run(conversation=first.conversation)

    assert all(words == ["hook", AWKWARD, "-"] for words, _ in calls)
    signals = [CLAUDE.read_signal(text.encode()) for _, text in calls]
    assert [(signal.state, signal.moment) for signal in signals] == [
        *[(None, None), ("working", None)],
        *[("working", "before-tool"), ("working", "after-tool")],
        *[("working", "before-tool"), ("dialog", None), ("working", "after-tool")],
        ("idle", "turn-end"),
    ]
    assert (first.usage[:2], second.usage[:2]) == ((3, 3), (1, 1))
    assert first.usage.cost == pytest.approx(3 * second.usage.cost) != 0


@pytest.mark.harness
def test_turn_is_continued_any_number_of_times():
    with open_bench("claude") as bench:
        reply = CLAUDE.reply("turn-end", "Again").text
        script = f"""grep -q '"Stop"' && echo >> stops && [ $(wc -l < stops) -le 12 ] && echo '{reply}'"""
        bench.run(hook=[str(bench.install("hook", f"#!/bin/sh\n{script}\nexit 0\n"))])

    assert sum("Again" in request.prompt for request in bench.model.requests) == 12


@pytest.mark.harness
@pytest.mark.parametrize("command", ["/compact", "/clear"])
def test_seat_that_forgets_is_briefed_again_and_can_still_be_woken(shop, command):
    text = "Keep `é`, <b> && $HOME " + "word " * 4000 + "end"
    with live_seat(shop, "claude") as live:
        live.warm_up()
        live.press(command, "Enter")
        live.eventually(lambda: "Compacted" in (screen := live.screen()) or "Hello" not in screen)
        live.await_state("idle")
        live.await_read(live.send(text))
        live.await_state("idle")

    request = live.model.requests[-1]
    assert "teamd has work for you" in request.prompt and text in request.prompt
    assert request.system.count("the builder in a team run by teamd") == 2


@pytest.mark.harness
def test_subagent_keeps_the_seat_working_and_is_not_given_its_mail(shop):
    with live_seat(shop, "claude") as live:
        live.replies |= {"delegate": delegate("Subagent, do hang"), "hang": Shell("git status")}
        live.await_read(live.send("do delegate"))
        live.eventually(lambda: live.show()["detail"] == "background tasks")
        waiting = live.send("Meanwhile")
        assert live.show()["state"] == "working"
        live.released.set()
        live.await_read(waiting)
        live.await_state("idle")
        theirs = [request for request in live.model.requests if request.prompt.startswith("Subagent")]
        assert len(theirs) == 2 and "Meanwhile" not in str(theirs)


@pytest.mark.harness
def test_message_reaches_a_busy_seat_after_a_tool_that_failed(shop):
    with live_seat(shop, "claude") as live:
        live.replies["hang"] = Shell("git show nothing")
        live.await_read(live.send("do hang"))
        live.eventually(lambda: live.model.requests)
        waiting = live.send("Meanwhile")
        live.released.set()
        live.await_read(waiting)
        assert "Meanwhile" in live.model.requests[1].system


@pytest.mark.harness
def test_api_error_is_shown_in_the_clis_words(shop):
    with live_seat(shop, "claude") as live:
        live.replies["fail"] = Failure(500, "The roof is on fire")
        live.send("do fail")
        live.eventually(lambda: "The roof is on fire" in live.show()["detail"])


@pytest.mark.harness
def test_untrusted_folder_is_left_for_the_owner(shop):
    with live_seat(shop, "claude", trusted=False) as live:
        live.send("Hello")
        assert "Trust this repository?" in live.await_state("blocked")["detail"]
        assert live.model.requests == []


@pytest.mark.harness
def test_missing_login_names_the_command_that_mends_it(shop, monkeypatch):
    logged_in = recipe.environment
    monkeypatch.setattr(recipe, "environment", lambda *args: logged_in(*args) | {"ANTHROPIC_API_KEY": ""})
    with live_seat(shop, "claude") as live:
        live.send("Hello")
        live.eventually(lambda: CLAUDE.login in live.show()["detail"])
