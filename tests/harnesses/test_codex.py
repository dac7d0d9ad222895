"""Codex's adapter: its payloads, transcripts and screens, and what the shared contract leaves out.

The first row of a captured screen is the pane's title.
"""

# ruff: noqa: RUF001

import dataclasses
import json
import time
from pathlib import Path

import pytest

from teamd.config.team import Seat
from teamd.seats.harnesses import HARNESSES
from teamd.seats.harnesses.base import Signal, Turn, Usage
from teamd.seats.screens import patterns_for
from tests.harnesses.apis import Call, Failure, Shell
from tests.harnesses.bench import open_bench
from tests.harnesses.live import follow, live_seat
from tests.harnesses.recipes import write

CODEX = HARNESSES["codex"]
FIXTURES = Path(__file__).parent / "fixtures" / "codex"
PAYLOADS = sorted(path.stem for path in (FIXTURES / "payloads").iterdir())
ROLE = "the builder in a team run by teamd"
SPAWN = Call("collaboration.spawn_agent", {"task_name": "helper", "message": "Help.", "fork_turns": "all"})


def payload(name):
    return json.loads((FIXTURES / "payloads" / f"{name}.json").read_text())


def signal(name, **changes):
    return CODEX.read_signal(json.dumps(payload(name) | changes).encode())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("SessionStart.startup", Signal(None)),
        ("SessionStart.resume", Signal(None)),
        ("SessionStart.compact", Signal(None, moment="forgot")),
        ("SessionStart.clear", Signal(None, moment="forgot")),
        ("UserPromptSubmit", Signal("working", prompt="do spawn")),
        ("PreToolUse", Signal("working", "Bash", "before-tool", "touch ~/touched")),
        ("PermissionRequest", Signal("dialog", "touch ~/touched")),
        ("PostToolUse", Signal("working", "Bash", "after-tool")),
        ("PreCompact.manual", Signal("working", "compacting")),
        ("PostCompact.manual", Signal("idle")),
        ("PostCompact.auto", Signal("working", "compacting")),
        ("Interrupt", Signal("idle", "interrupted")),
        ("Stop", Signal("idle", moment="turn-end")),
    ],
)
def test_payload_is_read(name, expected):
    event = payload(name)
    assert signal(name) == expected._replace(
        conversation=event["session_id"], transcript=event["transcript_path"]
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("SubagentStart", Signal("background", "subagent")),
        ("PreToolUse.subagent", Signal("background", "subagent", "before-tool", "echo kid")),
        ("PostToolUse.subagent", Signal("background", "subagent")),
        ("SubagentStop", Signal("working")),
    ],
)
def test_subagent_neither_ends_the_turn_nor_takes_its_mail_or_transcript(name, expected):
    assert signal(name) == expected._replace(conversation=payload(name)["session_id"])


def test_patch_is_not_judged_as_a_command():
    assert signal("PreToolUse", tool_name="apply_patch", tool_input={"command": "+git push"}).command == ""


@pytest.mark.parametrize("junk", [None, 7, [], {"command": []}, "\0\ud800"])
def test_field_of_the_wrong_type_is_harmless(junk):
    assert signal("Stop", hook_event_name=junk) is None
    for name in PAYLOADS:
        for key in payload(name).keys() - {"hook_event_name"}:
            assert signal(name, **{key: junk}) is not None


def turn_start(id):
    return {"type": "event_msg", "payload": {"type": "task_started", "turn_id": id}}


def spawned(id):
    return {"type": "event_msg", "payload": {"item": {"type": "SubAgentActivity", "agent_thread_id": id}}}


def request(id, turn, tokens):
    usage = {"input_tokens": tokens, "output_tokens": 1}
    return {
        "type": "token_usage_record",
        "payload": {"response_id": id, "root_turn_id": turn, "usage": usage},
    }


TURN_END = {"type": "event_msg", "payload": {"type": "task_complete"}}


@pytest.fixture
def transcript(tmp_path):
    def transcript(id, *records):
        path = tmp_path / "2027/01/02" / f"rollout-2027-01-02T12-00-00-{id}.jsonl"
        write(path, "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in records))
        return path

    return transcript


def test_turn_goes_on_in_the_background_until_its_last_subagent_ends(transcript):
    parent = str(transcript("p", turn_start("1"), spawned("lost"), turn_start("2"), *map(spawned, "ab")))
    transcript("a", turn_start("a1"), TURN_END, turn_start("a2"))
    assert signal("Stop", transcript_path=parent)[:3] == ("background", "subagent", "turn-end")
    assert signal("SubagentStop", transcript_path=parent, agent_id="b").state is None

    transcript("b", turn_start("b1"), TURN_END)
    assert signal("SubagentStop", transcript_path=parent, agent_id="a").state == "working"

    transcript("a", turn_start("a1"), TURN_END)
    assert signal("Stop", transcript_path=parent).state == "idle"


def test_usage_counts_each_request_once_with_those_of_subagents(transcript, tmp_path):
    history = [
        turn_start("1"),
        request("r1", "1", 100),
        turn_start("2"),
        request("r2", "2", 20),
        spawned("a"),
    ]
    quoted = {"type": "response_item", "payload": {"text": json.dumps(request("r9", "2", 9000))}}
    parent = transcript("p", *history, quoted, request("r4", "2", "many"))
    transcript("a", *history, turn_start("a1"), request("r3", "2", 3))
    log = tmp_path / "turn.log"
    events = [
        {"type": "teamd.transcripts", "path": str(tmp_path)},
        {"type": "thread.started", "thread_id": "p"},
        {"type": "turn.started"},
    ]

    assert CODEX.read_usage(parent) == Usage(123, 4)
    log.write_text("\n".join(map(json.dumps, events)))
    assert CODEX.read_result(log).usage == Usage(23, 3)
    log.write_text("\n".join(map(json.dumps, events[:2])))
    assert CODEX.read_result(log).usage is None


def test_missing_or_empty_transcript_has_no_usage(transcript, tmp_path):
    assert [CODEX.read_usage(path) for path in (transcript("p"), tmp_path, tmp_path / "gone")] == [None] * 3


@pytest.fixture
def patterns(tmp_path):
    return patterns_for("codex", tmp_path)


def captured(name):
    return (FIXTURES / "screens" / f"{name}.txt").read_text().split("\n", 1)


SCREENS = {
    "trust": ("setup", "Trust this folder?", None),
    "login": ("setup", "Sign in with ChatGPT", None),
    "hook-review": ("setup", "Hooks need review", None),
    **dict.fromkeys(("dialog-80x24", "dialog-200x50", "tinted-dialog"), ("dialog", "touch ~/touched", None)),
    "edit-dialog": ("dialog", "/home/dev/touched", None),
    **dict.fromkeys(("menu", "tinted-menu"), ("dialog", "", None)),
    "retrying": ("retrying", "high demand", ""),
    **dict.fromkeys(("working", "inline-working", "question"), ("working", "", "")),
    **dict.fromkeys(("limit-80x24", "limit-200x50"), ("error", "try again at 3:05 PM.", "")),
    **dict.fromkeys(("inline-429", "tinted-429"), ("error", "429 Too Many Requests", "")),
    "error": ("error", 'There is no credit left. "}}', ""),
    "bad-key": ("error", "401 Unauthorized", ""),
    "no-key": ("error", "Missing environment variable", ""),
    **dict.fromkeys(("idle", "tinted-idle", "quote", "scrolled", "background-terminal"), ("idle", "", "")),
    **dict.fromkeys(("interrupted-80x24", "interrupted-200x50"), ("idle", "", "")),
    "draft-multiline": ("idle", "", "half a sentence\n  second\n\n  › 1. third"),
    "tinted-draft": ("idle", "", "a\n\n  b"),
    "shell": ("idle", "", "! ls"),
    "shell-empty": ("idle", "", "!"),
    "slash": ("idle", "", "/"),
    **dict.fromkeys(("search", "backtrack"), ("error", "usage limit", None)),
    **dict.fromkeys(("agents", "find"), (None, "", None)),
}


@pytest.mark.parametrize("name", SCREENS)
def test_screen_is_read(patterns, name):
    state, detail, draft = SCREENS[name]
    sight = patterns.read(*captured(name))
    assert (sight.state, sight.draft) == (state, draft)
    assert detail in sight.detail


@pytest.mark.parametrize("old", ["trust", "login", "hook-review", "dialog-80x24", "retrying", "limit-80x24"])
def test_what_is_higher_up_is_not_the_present_state(patterns, old):
    title, rows = captured("idle")
    assert patterns.read(title, captured(old)[1] + rows)[:3] == ("idle", "", "")


def test_box_is_not_offered_before_the_session_is_up(patterns):
    assert patterns.read("laptop", captured("idle")[1])[:3] == (None, "", None)


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("limit-80x24", ["limit-error"]),
        ("inline-429", ["limit-error"]),
        ("bad-key", ["login-error"]),
        ("no-key", ["login-error"]),
        ("error", []),
    ],
)
def test_error_is_classified(patterns, name, kinds):
    detail = patterns.read(*captured(name)).detail
    assert [kind for kind in ("limit-error", "login-error") if patterns.find(kind, detail)] == kinds


@pytest.mark.parametrize("row", ["", "  $ x", "  " + "esc " * 50, "› 1. x", "■ x\n", "─" * 200, "\n› x\n"])
@pytest.mark.parametrize("title", ["Ready", "⠋ Working", "laptop"])
def test_no_pattern_backtracks_badly(patterns, title, row):
    began = time.process_time()
    patterns.read(title, "■ x\n\n› x\n" + f"{row}\n" * 100 + "end")
    assert time.process_time() - began < 1


@pytest.fixture
def launch(tmp_path):
    write(tmp_path / ".git", "gitdir: repository/worktrees/ann\n")

    def launch(prompt="Go.", bypass=False, interactive=True):
        seat = Seat("ann", "builder", "codex", "openai", bypass=bypass)
        turn = Turn(seat, prompt, "Role", None, (), ["hook"], *[tmp_path] * 5, {}, interactive)
        return CODEX.launch(turn).argv

    return launch


@pytest.mark.parametrize("interactive", [False, True])
@pytest.mark.parametrize("bypass", [False, True])
def test_only_the_owners_setting_lifts_the_sandbox_and_nothing_lifts_hook_trust(launch, bypass, interactive):
    line = " ".join(launch(bypass=bypass, interactive=interactive))
    assert ("danger-full-access" in line) == bypass
    assert "--dangerously" not in line
    assert ("--no-daemon" in line) == interactive


def test_first_prompt_is_no_option_or_command(launch):
    assert launch("--help")[-2:] == ["--", "--help"]
    assert [launch(text)[-1] for text in (" !ls", "/quit")] == ["Message:  !ls", "Message: /quit"]
    assert "--" not in launch("")


def test_only_codexs_own_key_overrides_a_login():
    assert CODEX.overriding_key({"OPENAI_API_KEY": "k", "CODEX_API_KEY": ""}) is None
    assert CODEX.overriding_key({"CODEX_API_KEY": "k"}) == "CODEX_API_KEY"


@pytest.mark.harness
def test_headless_turn_signals_trusts_no_other_hook_and_counts_only_its_own_tokens():
    with open_bench("codex") as bench:
        theirs = {"type": "command", "command": "touch ran"}
        write(bench.home / ".codex/hooks.json", json.dumps({"hooks": {"Stop": [{"hooks": [theirs]}]}}))
        first = bench.run(Shell("git status"))
        signals = [CODEX.read_signal(text.encode()) for _, text in bench.calls]
        second = bench.run(Shell("true"), Failure(400, "No."), conversation=first.conversation)

        assert [each.state for each in signals] == [None, "working", "working", "working", "idle"]
        assert (first.usage, second.usage) == (Usage(2, 2), Usage(1, 1))
        assert CODEX.read_usage(Path(signals[-1].transcript)) == Usage(3, 3)
        assert not (bench.worktree / "ran").exists()


@pytest.mark.harness
def test_turn_is_continued_any_number_of_times_and_a_long_note_arrives_whole():
    note = "word " * 6000 + "end"
    with open_bench("codex") as bench:
        for name, moment, text in (("more", "turn-end", "Go on."), ("note", "after-tool", note)):
            (bench.root / name).write_text(CODEX.reply(moment, text).text)
        hook = bench.install(
            "hook",
            """#!/bin/sh
            cd "$1"
            case "$(cat)" in
                *'"Stop"'*) echo >> stops; [ $(wc -l < stops) -gt 12 ] || cat more;;
                *'"PostToolUse"'*) cat note;;
            esac""",
        )
        bench.run(hook=[str(hook), str(bench.root)])
        assert sum("Go on." in each.prompt for each in bench.model.requests) == 12

        bench.run(Shell("true"), hook=[str(hook), str(bench.root)])
        arrived_whole = note in bench.model.requests[-1].system
        assert arrived_whole


@pytest.mark.harness
def test_bypass_lifts_the_sandbox():
    with open_bench("codex") as bench:
        bench.run(Shell("touch ~/touched"), seat=dataclasses.replace(bench.turn.seat, bypass=True))
        assert (bench.home / "touched").exists()


@pytest.mark.harness
def test_seat_that_forgets_is_briefed_again_and_the_users_configuration_is_unchanged(shop):
    with live_seat(shop, "codex") as live:
        config = shop.scratch / "home/.codex/config.toml"
        before = config.read_text()
        live.warm_up()
        for command, done in (
            ("/compact", lambda: "Context compacted" in live.screen()),
            ("/clear", lambda: "Hello" not in live.screen()),
        ):
            live.press(command, "Enter")
            live.eventually(done)
            live.await_read(live.send("Hello again"))
            live.await_state("idle")
            # Once from the adapter, and once in the daemon's brief.
            assert live.model.requests[-1].system.count(ROLE) == 2
        assert config.read_text() == before


@pytest.mark.harness
def test_subagent_keeps_the_seat_working(shop):
    with live_seat(shop, "codex") as live:

        def script(request):
            if "NEW_TASK\nTask name: /root/helper" in request.system:
                live.released.wait(120)
                return "Helped."
            return "Delegated." if follow(request)[1] else SPAWN

        live.model.script = script
        live.send("Delegate")
        live.eventually(lambda: "• Delegated." in live.screen())
        live.eventually(lambda: live.tmux("display", "-p", "-t", "=ann:", "#{pane_title}") == "Ready")
        assert (live.show()["state"], live.show()["detail"]) == ("working", "subagent")
        assert not shop.events("turn.ended")
        live.released.set()
        live.await_state("idle")


@pytest.mark.harness
def test_api_error_is_shown_in_the_clis_words(shop):
    with live_seat(shop, "codex") as live:
        live.replies["fail"] = Failure(400, "Unpayable.")
        live.send("do fail")
        live.eventually(lambda: "Unpayable." in str(shop.events("turn.ended")))


@pytest.mark.harness
def test_untrusted_folder_is_left_for_the_owner(shop):
    with live_seat(shop, "codex", trusted=False) as live:
        live.send("Hello")
        assert "Trust this folder?" in live.await_state("blocked")["detail"]
        assert "trust_level" not in (shop.scratch / "home/.codex/config.toml").read_text()
        assert live.model.requests == []


@pytest.mark.harness
def test_missing_login_is_left_for_the_owner(shop):
    with live_seat(shop, "codex") as live:
        config = shop.scratch / "home/.codex/config.toml"
        config.write_text(
            config.read_text().replace('env_key = "SCRIPTED_KEY"', "requires_openai_auth = true")
        )
        live.send("Hello")
        assert "Sign in" in live.await_state("blocked")["detail"]
