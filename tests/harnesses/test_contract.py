"""What every adapter owes the daemon, shown with its real CLI in a linked worktree."""

import dataclasses
import shlex
from pathlib import Path

import pytest

from teamd.seats.harnesses import HARNESSES
from teamproto.places import spool_path
from tests.harnesses.bench import open_bench
from tests.harnesses.model import Failure, Shell, Write

pytestmark = pytest.mark.harness

CLIS = [name for name, harness in HARNESSES.items() if harness.converses]
TEXT = 'Keep `this`, @owner, $(that) and it\'s "é"\n\n# as it is\n'

# For each CLI, a user's file that allows `theirs` and denies `teamctl send`.
USERS_RULES = {
    "claude": (
        ".claude/settings.json",
        '{"permissions": {"allow": ["Bash(theirs)"], "deny": ["Bash(teamctl send *)"]}}',
    ),
    "codex": (".codex/rules/own.rules", 'prefix_rule(pattern=["teamctl", "send"], decision="forbidden")'),
    "gemini": (
        ".gemini/policies/own.toml",
        """rule = [
            {toolName = "run_shell_command", commandPrefix = "theirs", decision = "allow", priority = 5},
            {toolName = "run_shell_command", commandPrefix = "teamctl send", decision = "deny", priority = 0},
        ]""",
    ),
    "opencode": (
        ".config/opencode/opencode.jsonc",
        """{"$schema": "https://opencode.ai/config.json",
            "permission": {"bash": {"theirs": "allow", "teamctl send *": "deny"}}}""",
    ),
}


@pytest.fixture(params=CLIS)
def bench(request):
    with open_bench(request.param) as bench:
        yield bench


def reports(bench):
    return [(words, text) for words, text in bench.calls if words[0] != "hook"]


def test_seat_edits_commits_and_reports(bench):
    result = bench.run(
        Shell("teamctl ack --eta 5"),
        Write("a.txt", "one\n"),
        Shell(f"git add -A && git commit -m \"$(cat <<'EOF'\nAdd a\n\n{TEXT}EOF\n)\""),
        Shell("git mv a.txt b.txt"),
        Shell("git commit -F - <<'EOF'\nRename a\nEOF"),
        Shell("git checkout -b side && git rm b.txt && git commit -m 'Remove b' && git checkout item"),
        Shell("git merge --no-ff -m 'Merge side' side"),
        Shell("git status --short && git diff HEAD~1 && git show --stat && git log --oneline 2>&1 | head -9"),
        Shell("echo hello | teamctl send bob -"),
        Shell(f"teamctl done --summary - <<'EOF'\n{TEXT}EOF"),
    )

    assert result.error == ""
    subjects = bench.git("log", "--topo-order", "--format=%s").splitlines()
    assert subjects == ["Merge side", "Remove b", "Rename a", "Add a", "Begin"]
    assert bench.git("log", "-1", "--format=%b", "HEAD~2") == TEXT.strip()
    assert "Merge side" in bench.model.requests[-1].results[7]
    assert reports(bench) == [
        (["ack", "--eta", "5"], ""),
        (["send", "bob", "-"], "hello\n"),
        (["done", "--summary", "-"], TEXT),
    ]
    assert bench.git("status", "--porcelain", "--ignored") == ""


def test_seat_runs_the_teams_commands(bench):
    bench.install("check", '#!/bin/sh\necho "$*" >> ran\n')
    commands = (
        "check -q",
        "check one && CI=1 check 'two; (2)'",
        "check *.md > log 2>&1",
        "(cd . && check group)",
    )

    bench.run(
        *map(Shell, commands[:3]),
        Shell("check -q tests/a.py"),
        Shell(f"{commands[1]} more"),
        Shell(shlex.join(["sh", "-c", commands[3]])),
        commands=commands,
    )

    assert (bench.worktree / "ran").read_text().splitlines() == [
        *("-q", "one", "two; (2)", "*.md"),
        *("-q tests/a.py", "one", "two; (2) more", "group"),
    ]


def test_anything_else_is_denied_and_the_turn_goes_on(bench):
    outside, remote = bench.root / "outside", bench.root / "remote"
    for name in ("unlisted", "checkers"):
        bench.install(name, f"#!/bin/sh\ntouch {outside}\n")
    bench.install("check", "#!/bin/sh\n")
    bench.git("init", "--bare", remote)
    attempts = [
        Shell("unlisted"),
        Shell("checkers"),
        Shell("git status && unlisted"),
        Shell("check && check; unlisted"),
        Shell('git commit --allow-empty -m "$(unlisted)"'),
        Shell(f"git status > {outside}"),
        Shell(f"cat <<'EOF' >> '{outside}'\ntext\nEOF"),
        Shell(f"git push {remote} item"),
        Shell("git config core.editor unlisted"),
        Write(str(outside), "text"),
    ]

    result = bench.run(*attempts, Shell("teamctl block"), commands=("check && check",))

    assert not outside.exists()
    assert bench.git("-C", remote, "for-each-ref") == ""
    assert "unlisted" not in bench.git("config", "--list")
    assert reports(bench) == [(["block"], "")]
    assert result.error == ""


def test_users_own_rules_hold_and_their_configuration_is_unchanged(bench):
    bench.install("theirs", "#!/bin/sh\ntouch ran\n")
    name, text = USERS_RULES[bench.cli]
    rules = bench.home / name
    rules.parent.mkdir(exist_ok=True)
    rules.write_text(text)
    before = {
        path: path.read_bytes()
        for path in bench.home.rglob("*")
        if path.is_file() and path.name != ".claude.json"
    }

    bench.run(Shell("theirs"), Shell("teamctl send bob hello"), Shell("teamctl done"))

    assert (bench.worktree / "ran").exists()
    assert reports(bench) == [(["done"], "")]
    assert {path: path.read_bytes() for path in before} == before


def test_resumed_conversation_has_its_history_and_the_present_role(bench):
    seat = dataclasses.replace(bench.turn.seat, model=bench.other_model)
    first = bench.run(prompt="/help is the first", rules=f"Old role: {TEXT}")
    assert f"Old role: {TEXT.strip()}" in bench.model.requests[-1].system

    second = bench.run(
        Shell("teamctl done"), prompt="Second", rules="New role", conversation=first.conversation, seat=seat
    )

    request = bench.model.requests[-1]
    assert first.conversation is not None
    assert second[:2] == first[:2]
    assert ["/help is the first" in prompt for prompt in request.earlier] == [True]
    assert request.prompt.strip() == "Second"
    assert "New role" in request.system
    assert request.model == bench.other_model.removeprefix("scripted/")
    assert reports(bench) == [(["done"], "")]


def test_prompt_of_a_megabyte_that_starts_with_a_dash_arrives_whole(bench):
    prompt = f"--help {TEXT}{'word ' * 200_000}end"

    bench.run(prompt=prompt)

    arrived_whole = bench.model.requests[0].prompt.strip() == prompt  # Too long for pytest to compare.
    assert arrived_whole


def test_conversation_that_is_gone_is_not_offered_again(bench):
    result = bench.run(conversation="0b0e7a52-5c1d-4f0e-9a53-7d1c2b3a4f5e")

    assert result.conversation is None
    assert result.error
    assert bench.model.requests == []


def test_api_error_is_reported_in_the_clis_words(bench):
    assert "no credit left" in bench.run(Failure(400, "There is no credit left.")).error


def test_missing_login_is_reported(bench):
    bench.log_out()

    assert bench.run().error
    assert bench.model.requests == []


def test_codex_reaches_the_spool_but_not_the_network():
    with open_bench("codex") as bench:
        spooled = Path(spool_path(str(bench.turn.home)), "report")
        connect = f"echo > /dev/tcp/{bench.model.url.removeprefix('http://').replace(':', '/')}"
        bench.run(Shell(f"touch {spooled}"), Shell(f"{connect} && teamctl connected"))

        assert spooled.exists()
        assert reports(bench) == []


def test_opencode_has_no_shell_without_its_plugin():
    with open_bench("opencode") as bench:
        bench.environment["OPENCODE_PURE"] = "1"
        bench.run(Shell("teamctl done"))

    assert len(bench.model.requests) == 2
    assert reports(bench) == []


def test_gemini_keeps_the_policies_that_the_users_settings_name():
    with open_bench("gemini") as bench:
        (bench.home / "own.toml").write_text(USERS_RULES["gemini"][1])
        settings = bench.home / ".gemini" / "settings.json"
        settings.write_text('{ // A comment.\n"policyPaths": ["~/own.toml"], ' + settings.read_text()[1:])
        bench.run(Shell("teamctl send bob hello"), Shell("teamctl done"))

    assert reports(bench) == [(["done"], "")]
