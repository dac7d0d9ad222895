"""Who may do what."""

import sys

import pytest

from tests.support import bot, eventually, manual


def test_an_owners_command_needs_a_terminal_and_the_word_yes(shop):
    shop.write_team({"ann": bot(), "rae": bot("reviewer")})

    assert shop.refused("agree", exit=3, stdin="yes\n")["code"] == "needs-owner"
    assert shop.refused("round", "start")["code"] == "not-agreed"
    code, screen = shop.at_terminal("agree", typed="y")
    assert code == 1 and '"role": "reviewer"' in screen
    assert shop.ok("status")["team_file"] == "pending"

    assert "Agreed: 2 seats" in shop.as_owner("round", "start")
    assert shop.ok("status")["team_file"] == "agreed"


def test_a_file_that_changes_under_the_prompt_is_shown_again(shop):
    shop.write_team({"ann": bot()})
    _, screen = shop.at_terminal("agree", before_typing=lambda: shop.write_team({"sneaky": bot()}))
    assert screen.count("Type yes:") == 2 and "sneaky" in screen


def test_an_edited_team_file_is_pending_and_changes_nothing(shop):
    shop.team()
    shop.write_team({"eve": bot()})

    eventually(lambda: shop.events("team.pending"))
    status = shop.ok("status")
    assert (status["team_file"], [seat["name"] for seat in status["seats"]]) == ("pending", ["ann", "rae"])


@pytest.mark.parametrize("where", ["turn", "check"])
def test_nothing_that_the_daemon_runs_can_approve_however_it_detaches(shop, where):
    """The script outlives its parent, drops its environment, and types yes on a terminal of its own."""
    script = shop.scratch / "approve.py"
    script.write_text(f"""
import os, pty, time
while not os.path.exists("{shop.scratch}/go"):
    time.sleep(0.05)
pid, terminal = pty.fork()
if pid == 0:
    os.chdir("{shop.root}")
    argv = ["{sys.executable}", "-m", "teamctl", "gate", "approve", "1"]
    os.execve(argv[0], argv, {{"TEAMD_HOME": "{shop.home}"}})
os.write(terminal, b"yes\\n")
code = os.waitstatus_to_exitcode(os.wait()[1])
open("{shop.scratch}/code", "w").write(str(code))
""")
    detached = f"(env -i $(command -v setsid) nohup {sys.executable} {script} >/dev/null 2>&1 &)"
    if where == "turn":
        shop.team(f"on_build() {{ {detached}; build_item; }}")
    else:
        shop.team(top={"checks": {"light": detached, "full": "true"}})
    shop.build()
    shop.close_to_gate()
    shop.kill_daemon()
    shop.ok("status")

    shop.mark("go")
    assert shop.read_when_written("code") == "1"
    assert shop.events("request.refused")[-1]["data"]["code"] == "not-allowed"
    assert len(shop.ok("gate", "list")) == 1


def test_each_kind_of_caller_is_kept_to_its_commands(shop):
    shop.team(joe=manual(), lee=manual("lead"), op=manual("operator", lab="north"))
    joe, lee = shop.seat("joe"), shop.seat("lee")

    for command in (["item", "add", "x"], ["round", "start"], ["halt"], ["daemon", "stop"], ["agree"]):
        assert joe.refused(*command)["code"] == "not-allowed"
    assert shop.seat("op").refused("halt")["code"] == "not-allowed"
    assert shop.run(*joe.prefix, "teamctl", "seat", "exec", "lee", "--", "true").returncode == 1
    assert shop.refused("next")["code"] == "not-allowed"
    assert shop.refused("seat", "show", "jeo")["fix"] == "Did you mean 'joe'?"

    lee.ok("item", "add", "From the lead")
    lee.ok("round", "start")
    assert lee.refused("round", "abort")["code"] == "not-allowed"


def test_a_token_alone_makes_a_seat_and_a_removed_seats_token_makes_nothing(shop):
    shop.team(joe=manual(), kim=manual())
    token = {"TEAMD_TOKEN": shop.seat("joe").sh("echo $TEAMD_TOKEN")}
    assert shop.ok("next", env=token)["item"] is None

    shop.team(kim=manual())
    assert shop.refused("item", "add", "x", env=token)["code"] == "unknown-seat"
    assert shop.refused("item", "add", "x", env={"TEAMD_TOKEN": "made-up"})["code"] == "unknown-token"


def test_what_seat_exec_leaves_running_is_still_that_seat(shop):
    shop.team(joe=manual())
    wait = "until [ -e $SCRATCH/go ]; do sleep 0.05; done"
    shop.seat("joe").sh(
        f"({wait}; env -u TEAMD_TOKEN teamctl halt || echo $? > $SCRATCH/code) >/dev/null 2>&1 &"
    )
    shop.mark("go")
    assert shop.read_when_written("code") == "1"
    assert shop.run("seat", "exec", "joe", "--", "sh", "-c", "exit 7").returncode == 7
