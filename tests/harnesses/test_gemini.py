"""Gemini CLI: its captured payloads and screens, the seat's home, and what the shared contracts leave out."""

import dataclasses
import json
from pathlib import Path

import pytest

from teamd.config.team import Seat
from teamd.seats.harnesses import HARNESSES
from teamd.seats.harnesses.base import Turn, Usage
from teamd.seats.screens import patterns_for
from tests.harnesses.apis import Call, Failure, Shell
from tests.harnesses.bench import AWKWARD, open_bench
from tests.harnesses.live import live_seat
from tests.harnesses.recipes import gemini as recipe
from tests.harnesses.recipes import write

GEMINI = HARNESSES["gemini"]
FIXTURES = Path(__file__).parent / "fixtures" / "gemini"
PATTERNS = patterns_for("gemini", FIXTURES)

PROMPT = {"id": "p", "type": "user", "content": [{"text": "Go."}]}
SUMMARY = {"id": "s", "type": "gemini", "content": [{"text": "Got it. Thanks for the additional context!"}]}


def reply(id, **more):
    tokens = {"input": 10, "output": 2, "cached": 5, "thoughts": 1, "tool": 0}
    return {"id": id, "type": "gemini", "content": "", "tokens": tokens, **more}


def lines(*records):
    return "".join(f"{json.dumps({'timestamp': '2027-01-01T00:00:00.000Z'} | each)}\n" for each in records)


def signal(name, **changes):
    payload = json.loads((FIXTURES / "payloads" / f"{name}.json").read_text())
    return GEMINI.read_signal(json.dumps(payload | changes).encode())


@pytest.fixture
def signal_after(tmp_path):
    def read(name, *records, **changes):
        write(tmp_path / "chat.jsonl", lines(*records))
        return signal(name, transcript_path=str(tmp_path / "chat.jsonl"), **changes)

    return read


def captured(name):
    return (FIXTURES / "screens" / f"{name}.txt").read_text().split("\n", 1)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("SessionStart", (None, "", None, "")),
        ("SessionStart.resume", (None, "", None, "")),
        ("SessionStart.clear", (None, "", "forgot", "")),
        ("BeforeAgent", ("working", "", None, "")),
        ("BeforeTool", ("working", "run_shell_command", "before-tool", "touch /home/dev/project/a.ign")),
        ("Notification", ("dialog", "touch /home/dev/project/a.ign", None, "")),
        ("Notification.skill", ("dialog", "Activate Skill: seatskill", None, "")),
        ("AfterTool", ("working", "run_shell_command", "after-tool", "")),
        ("AfterTool.cancelled", ("working", "run_shell_command", None, "")),
        ("AfterAgent", ("idle", "", "turn-end", "")),
    ],
)
def test_payload_shows_a_state(name, expected):
    assert signal(name)[:4] == expected
    assert signal(name).conversation and signal(name).transcript


def test_only_the_start_of_a_turn_echoes_a_prompt():
    assert signal("BeforeAgent").prompt.startswith("[teamd d-42] line one\n")
    assert signal("AfterAgent").prompt == ""


def test_unknown_or_malformed_payload_is_harmless(tmp_path):
    assert signal("SessionEnd") is signal("PreCompress") is GEMINI.read_signal(b"[") is None
    assert signal("BeforeTool", hook_event_name=["BeforeTool"]) is None
    assert signal("BeforeTool", tool_input=7, session_id="--last")[3:6] == ("", "", None)
    write(tmp_path / "empty", "")
    write(tmp_path / "odd", lines({"type": "gemini", "toolCalls": [1], "tokens": 1, "id": []}) + '{"torn')
    for path in (7, "\0", "\ud800", str(tmp_path), str(tmp_path / "empty"), str(tmp_path / "odd")):
        assert signal("AfterAgent", transcript_path=path).state == "idle"
        assert signal("AfterTool", transcript_path=path).moment == "after-tool"


def test_error_is_read_from_the_transcript_as_it_was_when_the_hook_fired(signal_after):
    def error(text, **more):
        return {"type": "error", "content": text, **more}

    advice = {"type": "info", "content": "This request failed."}
    assert signal_after("AfterAgent", error("No credit"), advice)[:3] == ("error", "No credit", None)
    assert signal_after("AfterAgent", error("Status 429")).state == "limit"
    assert signal_after("AfterAgent", error("Old"), PROMPT, reply("a")).state == "idle"
    assert signal_after("AfterAgent", reply("a"), error("Later", timestamp="2028")).state == "idle"


def test_no_note_goes_to_a_subagent_or_with_a_failed_tool(signal_after):
    delegating = reply("a", toolCalls=[{"name": "invoke_agent", "status": "scheduled"}])
    assert signal_after("AfterTool", delegating).moment is None
    assert signal_after("BeforeTool", delegating).moment == "before-tool"
    assert signal_after("AfterTool", delegating, tool_name="invoke_agent").moment == "after-tool"
    assert signal("AfterTool", tool_response={"error": {"message": "No such file"}}).moment is None


@pytest.mark.parametrize("hook", ["AfterTool", "BeforeAgent"])
def test_automatic_compaction_is_noticed_once(hook, signal_after):
    compacted = (reply("old"), SUMMARY, {"id": "kept", "type": "gemini"}, PROMPT, reply("a"), reply("a"))
    assert signal_after(hook, *compacted).moment == "forgot"
    assert signal_after(hook, *compacted, reply("b")).moment != "forgot"
    by_hand = (SUMMARY, {"type": "info", "content": ""}, PROMPT, reply("a"))
    assert signal_after(hook, *by_hand).moment != "forgot"
    assert signal("PreCompress", trigger="manual").moment == "forgot"


def test_usage_counts_each_reply_once_with_those_of_subagents(tmp_path):
    transcript = tmp_path / "session-2027-01-02T12-45-753cd31e.jsonl"
    assert GEMINI.read_usage(transcript) is None
    write(transcript, lines(PROMPT, reply("a"), reply("a"), {"$rewindTo": "a"}, reply("b", tokens=None)))
    write(tmp_path / "753cd31e-6f04" / "child.jsonl", lines(reply("c")))
    write(tmp_path / "another" / "child.jsonl", lines(reply("d")))
    assert GEMINI.read_usage(transcript) == Usage(20, 6)


SCREENS = {
    "setup": ("trust", "distrusted", "login", "no-key"),
    "dialog": ("dialog", "dialog-long", "question", "model-menu", "shell-mode"),
    "limit": ("limit", "limit-after-escape"),
    "retrying": ("retrying", "retrying-500"),
    "working": ("working",),
    "error": ("error", "login-error"),
    "idle": ("idle", "interrupted", "denied", "bypass", "minimal", "shortcuts", "no-color", "truecolor"),
}
DRAFTS = {
    "draft": "half a sentence",
    "draft-lines": "half a sentence\n   second",
    "slash": "/",
    "search": "(r:)    Type your message or @path/to/file",
}


@pytest.mark.parametrize("name", sorted(path.stem for path in (FIXTURES / "screens").iterdir()))
def test_screen_shows_a_state(name):
    sight = PATTERNS.read(*captured(name))
    if name in DRAFTS:
        assert sight.draft == DRAFTS[name]
    else:
        assert name.partition(".")[0] in SCREENS[sight.state]
        assert sight.state not in ("idle", "error") or sight.draft == ""


@pytest.mark.parametrize("old", ["dialog", "trust", "limit", "retrying", "error", "shell-mode", "draft"])
def test_what_is_higher_up_is_not_the_present_state(old):
    title, now = captured("denied")
    assert PATTERNS.read(title, f"{captured(old)[1]}✦ Done.\n{now}")[:3] == ("idle", "", "")


@pytest.mark.parametrize("name", ["dialog", "question", "limit", "trust"])
def test_warning_under_a_frame_does_not_hide_it(name):
    title, rows = captured(name)
    warning = "\n⚠  Warning: True color (24-bit) support not detected. Using a\n   better terminal.\n"
    assert PATTERNS.read(title, rows + warning)[:3] == PATTERNS.read(title, rows)[:3]


def test_silent_command_and_passing_login_are_no_dialogs():
    assert PATTERNS.read("✋  Action Required (worktree)", captured("working")[1]).state == "working"
    passing = "╭───╮\n│ ⠋ Waiting for authentication... (Press Esc or Ctrl+C to cancel) │\n│   │\n╰───╯"
    assert PATTERNS.read("◇  Ready (worktree)", passing).state is None


def test_errors_are_told_apart():
    limit, login, other = (
        PATTERNS.read(*captured(name)).detail for name in ("limit", "login-error", "error")
    )
    assert "resets at 4:00 PM" in limit
    for key, text in (("limit-error", limit), ("login-error", login)):
        assert [each for each in (limit, login, other) if PATTERNS.find(key, each)] == [text]


@pytest.fixture
def turn(tmp_path):
    environment = {"HOME": str(tmp_path / "home"), **recipe.environment(tmp_path / "home", "")}
    recipe.trust(tmp_path / "home", tmp_path / "code" / "repository")
    return Turn(
        *(Seat("ann", "builder", "gemini", "acme"), "-Go.", "A role.", None, (), ["hook"]),
        worktree=tmp_path / "worktree",
        git_dir=tmp_path / "code" / "repository" / ".git",
        home=tmp_path,
        socket=tmp_path / "socket",
        folder=tmp_path / "seat",
        environment=environment,
        interactive=True,
    )


def test_prompt_is_in_argv_only_where_nothing_could_come_before_it(turn):
    assert GEMINI.launch(turn).argv[-1] == "--prompt-interactive=-Go."
    for change in (
        {"conversation": "c1"},
        {"git_dir": turn.home / "other" / ".git"},
        {"environment": turn.environment | {"GEMINI_API_KEY": ""}},
    ):
        launch = GEMINI.launch(dataclasses.replace(turn, **change))
        assert not launch.carries_prompt and "Go." not in str(launch.argv)


@pytest.mark.parametrize(
    ("rules", "trusted"),
    [
        ({"code": "TRUST_FOLDER"}, True),
        ({"code/sibling": "TRUST_PARENT"}, True),
        ({"code/repo": "TRUST_FOLDER"}, False),
        ({"code": "TRUST_FOLDER", "code/repository": "DO_NOT_TRUST"}, False),
        ({"code": "DO_NOT_TRUST", "code/repository": "TRUST_FOLDER"}, True),
    ],
)
def test_worktree_is_trusted_as_its_repository_is(turn, rules, trusted):
    rules = {str(turn.home / path): level for path, level in rules.items()}
    write(turn.home / "home/.gemini/trustedFolders.json", json.dumps(rules))
    assert ("GEMINI_CLI_TRUST_WORKSPACE" in GEMINI.launch(turn).environment) == trusted


def test_seats_home_follows_the_users_login_and_keeps_its_conversations(turn):
    login = turn.home / "home/.gemini/oauth_creds.json"
    write(login, "first")
    accepted = {str(turn.git_dir.parent): {"helper": "hash"}}
    write(login.parent / "acknowledgments/agents.json", json.dumps(accepted))
    folder = Path(GEMINI.launch(turn).environment["GEMINI_CLI_HOME"], ".gemini")
    assert (folder / login.name).read_text() == "first"
    assert json.loads((folder / "acknowledgments/agents.json").read_text())[str(turn.worktree)]

    (folder / login.name).unlink()
    write(folder / login.name, "renewed")
    write(folder / "tmp/chat", "")
    login.unlink()
    GEMINI.launch(turn)
    assert not (folder / login.name).exists() and (folder / "tmp/chat").exists()


def test_key_overrides_a_login_only_where_the_settings_do_not_choose_the_login(turn):
    assert GEMINI.overriding_key(turn.environment) is None
    write(turn.home / "home/.gemini/oauth_creds.json", "{}")
    assert GEMINI.overriding_key(turn.environment) == "GEMINI_API_KEY"
    write(
        turn.home / "home/.gemini/settings.json", '{"security": {"auth": {"selectedType": "oauth-personal"}}}'
    )
    assert GEMINI.overriding_key(turn.environment) is None


def change_settings(home, **changes):
    path = home / ".gemini" / "settings.json"
    write(path, json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.harness
def test_hooks_run_beside_the_users_and_the_projects_and_each_reply_is_heard():
    def marks(name):
        return {"SessionStart": [{"hooks": [{"type": "command", "command": f'touch "$HOME/{name}"'}]}]}

    with open_bench("gemini") as bench:
        recipe.trust(bench.home, bench.turn.git_dir.parent)
        change_settings(bench.home, hooks=marks("users"))
        write(bench.worktree / ".gemini/settings.json", json.dumps({"hooks": marks("projects")}))
        write(bench.home / ".gemini/GEMINI.md", "@./rules/own.md\n")
        write(bench.home / ".gemini/rules/own.md", "The user's rule.")
        replies = {
            "BeforeTool": [GEMINI.reply("before-tool", "Denied here")],
            "AfterTool": [GEMINI.reply("after-tool", "A note")],
            "AfterAgent": [GEMINI.reply("turn-end", f"More {number}") for number in range(3)],
        }
        for event, texts in replies.items():
            for number, each in enumerate(texts):
                write(bench.root / "replies" / event / str(number), each.text)
        hook = bench.install(
            f"hook {AWKWARD} $HOME",
            """#!/bin/sh
            event=$(sed 's/.*"hook_event_name":"\\([A-Za-z]*\\)".*/\\1/')
            for reply in "$1/$event"/*; do [ -e "$reply" ] && cat "$reply" && rm "$reply"; exit 0; done""",
        )
        seat = dataclasses.replace(bench.turn.seat, bypass=True)

        result = bench.run(
            Shell("true"), Shell("touch ../outside"), hook=[str(hook), str(bench.root / "replies")], seat=seat
        )

        requests = bench.model.requests
        assert "Denied here" in requests[2].results[0] and "A note" in requests[2].results[1]
        assert (*requests[-1].earlier, requests[-1].prompt) == ("Go.", "More 0", "More 1", "More 2")
        assert "The user's rule." in requests[0].system
        assert (bench.home / "users").exists() and (bench.home / "projects").exists()
        assert (bench.worktree.parent / "outside").exists()
        assert result.usage == Usage(len(requests), len(requests))
        assert bench.run(conversation=result.conversation).usage == Usage(1, 1)


@pytest.mark.harness
@pytest.mark.timeout(400)
def test_seat_outlasts_a_subagent_an_error_and_a_cleared_context(shop):
    def briefs():
        return str(live.model.requests[-1]).count("the builder in a team run by teamd")

    def briefs_after(command):
        live.press(f"/{command}", "Space")
        live.eventually(
            lambda: any(Path(shop.env["TEAMD_HOME"]).rglob("gemini-forgot.json")) or live.press("Enter")
        )
        live.await_read(live.send(f"After {command}"))
        live.eventually(lambda: f"After {command}" in str(live.model.requests[-1]))
        live.await_state("idle")
        return briefs()

    with live_seat(shop, "gemini") as live:
        live.replies["delegate"] = Call("invoke_agent", {"agent_name": "generalist", "prompt": "do hang"})
        live.replies["fail"] = Failure(400, "There is no credit left.")

        live.await_read(live.send("do delegate"))
        live.eventually(lambda: any("do hang" in each.prompt for each in live.model.requests))
        assert live.show()["state"] == "working"
        live.released.set()
        live.await_state("idle")
        assert "do delegate" in live.model.requests[-1].prompt and briefs() == 1

        assert briefs_after("compress") == 2
        assert briefs_after("clear") == 2 and "do delegate" not in str(live.model.requests[-1])

        live.send("do fail")
        live.eventually(lambda: "no credit left" in str(shop.events("seat.state")))


@pytest.mark.harness
@pytest.mark.timeout(400)
@pytest.mark.parametrize(("trusted", "question"), [(False, "Do you trust"), (True, "authenticate")])
def test_question_of_trust_or_login_is_left_to_the_owner(shop, trusted, question):
    with live_seat(shop, "gemini", trusted=trusted) as live:
        if trusted:
            change_settings(shop.scratch / "home", security={})
        message = live.send("Hello")

        live.eventually(lambda: question in str(live.show()) and live.show()["state"] == "blocked")
        assert live.receipt(message) != "read" and live.model.requests == []
