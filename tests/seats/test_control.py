"""Seats under the operator's hand, and seats that cannot work."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

from tests.support import bot, eventually, is_running, manual

# Stands in for Claude Code, headless: it notes its arguments, names a conversation, and runs the bot.
CLAUDE = f"""#!/bin/sh
echo "$TEAMD_ITEM $*" | grep -oE '^[0-9]*|--(model|resume)=[^ ]*' | xargs >> $SCRATCH/launches
echo '{{"type": "system", "subtype": "init", "session_id": "talk-'$TEAMD_ITEM'"}}'
exec {bot()["run"]}
"""


def install(shop, name, script):
    folder = shop.scratch / "bin"
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(script)
    (folder / name).chmod(0o755)
    shop.env["PATH"] = f"{folder}:{shop.env['PATH']}"


def claude(**more):
    return {"role": "builder", "harness": "claude", "host": "headless", **more}


def launches(shop):
    return shop.read_when_written("launches").splitlines()


def state(shop, name="ann"):
    return shop.ok("seat", "show", name)


def test_a_held_seat_gets_nothing_until_it_is_released(shop):
    shop.team()
    shop.ok("seat", "hold", "ann")
    shop.add()
    shop.ok("round", "start")

    assert "held or out of action" in shop.refused("round", "wait", exit=3)["message"]
    assert state(shop)["state"] == "held"
    shop.ok("seat", "release", "ann")
    shop.ok("round", "wait")


def test_seats_are_added_and_removed_in_the_team_file_with_the_owners_yes(shop):
    file = shop.root / ".teamd/team.yaml"
    file.parent.mkdir()
    written = "# Ours\r\nseats:\r\n  joe: {role: builder, harness: manual, lab: a}  # Me\r\n"
    file.write_bytes(written.encode())
    shop.as_owner("agree")
    add = ("seat", "add", "kim", "--harness", "manual", "--lab", "b")

    shop.refused(*add, exit=3)
    assert "'lab' is missing" in shop.refused(*add[:-2])["message"]
    assert file.read_bytes() == written.encode()
    shop.as_owner(*add)
    assert file.read_bytes() == f"{written}  kim: {{role: builder, harness: manual, lab: b}}\r\n".encode()

    shop.as_owner("seat", "remove", "joe")
    status = shop.ok("status")
    assert (status["team_file"], [seat["name"] for seat in status["seats"]]) == ("agreed", ["kim"])


def test_a_swap_waits_for_the_task_boundary_and_takes_no_new_item_before(shop):
    install(shop, "claude", CLAUDE)
    behaviour = """on_build() {
        teamctl ack --eta 5; mark began; await go; first_time left && exit
        commit $TEAMD_ITEM.txt x; teamctl done --json >> $SCRATCH/replies
    }"""
    shop.team(behaviour, ann=claude(model="old"))
    shop.add()
    shop.add()
    shop.ok("round", "start")
    shop.await_mark("began")

    shop.as_owner("seat", "swap", "ann", "--model", "new")
    assert "swaps to new" in state(shop)["detail"]
    shop.mark("go")
    shop.ok("round", "wait")
    assert launches(shop) == ["1 --model=old", "1 --model=old --resume=talk-1", "2 --model=new"]
    assert '"next":{"item":null' in shop.read_when_written("replies").splitlines()[0]


def test_a_seat_can_keep_one_conversation(shop):
    install(shop, "claude", CLAUDE)
    shop.team(ann=claude(conversation="keep"))
    shop.build(2)
    assert launches(shop) == ["1", "2 --resume=talk-1"]


def test_a_crashing_seat_resumes_its_conversation_and_is_then_taken_out(shop):
    install(shop, "claude", CLAUDE)
    behaviour = (
        "on_build() { [ $TEAMD_SEAT = bob ] && { build_item; exit; }; teamctl ack --eta 5; kill -9 $$; }"
    )
    shop.team(behaviour, {"ack-timeout": "300ms", "max-attempts": 50}, ann=claude())
    shop.add()
    shop.ok("round", "start")

    shop.refused("round", "wait", exit=3)
    assert launches(shop) == ["1"] + ["1 --resume=talk-1"] * 5
    assert (state(shop)["state"], shop.item(1)["state"]) == ("unreachable", "open")
    assert "teamctl seat restart ann" in shop.inbox()

    shop.behave("")
    shop.ok("seat", "restart", "ann")
    shop.ok("round", "wait")


def test_a_missing_cli_is_that_seats_state_while_the_others_work(shop):
    shop.env["PATH"] = "/usr/bin:/bin"
    shop.team(ann=bot(), gem={"role": "builder", "harness": "gemini"})
    shop.add()
    shop.add()

    assert "gem cannot work" in shop.run("round", "start").stdout
    shop.ok("round", "wait")
    seat = state(shop, "gem")
    assert seat["state"] == "unreachable" and "@google/gemini-cli" in seat["detail"]


def test_start_warns_of_a_key_that_would_be_billed_in_place_of_a_subscription(shop):
    install(shop, "claude", CLAUDE)
    (shop.scratch / ".claude").mkdir()
    (shop.scratch / ".claude/.credentials.json").write_text('{"claudeAiOauth": {"accessToken": "made-up"}}')
    (shop.scratch / ".claude.json").write_text('{"oauthAccount": {"accountUuid": "made-up"}}')
    shop.team(ann=claude())
    assert (
        "ANTHROPIC_API_KEY is set" in shop.run("round", "start", env={"ANTHROPIC_API_KEY": "made-up"}).stdout
    )


def test_max_working_bounds_the_turns_that_run_at_once(shop):
    behaviour = "on_build() { mkdir $SCRATCH/busy || mark overlap; build_item; rmdir $SCRATCH/busy; }"
    shop.team(behaviour, {"max-working": 1}, ann=bot(), bob=bot(), cy=bot())
    shop.build(4)
    assert not (shop.scratch / "overlap").exists()


def test_no_item_starts_after_until_and_the_round_closes_with_what_it_has(shop):
    shop.team(joe=manual(), settings={"idle-to-lead": "1s"})
    shop.add()
    shop.add()
    shop.ok("round", "start", "--close", "--until", "6s")
    joe = shop.seat("joe")
    joe.take()
    eventually(lambda: shop.item(2)["waits_for"] == "the next round")
    joe.commit("a.txt")

    assert joe.ok("done")["next"]["item"] is None
    shop.await_round("approval")
    assert [event["seat"] for event in shop.events("seat.drained")].count("joe") == 1


def test_work_keeps_the_machine_awake_and_rest_does_not(shop):
    install(shop, "systemd-inhibit", '#!/bin/sh\necho $$ "$@" >> $SCRATCH/inhibitor; exec cat\n')
    shop.team("on_build() { await go; build_item; }")
    shop.add()
    assert not (shop.scratch / "inhibitor").exists()
    shop.ok("round", "start")

    pid, what, *_ = shop.read_when_written("inhibitor").split()
    assert what == "--what=idle" and is_running(int(pid))
    shop.mark("go")
    eventually(lambda: not is_running(int(pid)))


def test_under_a_bare_path_seats_and_checks_still_find_their_programs(shop):
    install(shop, "only-here", "#!/bin/sh\n")
    shop.team("on_build() { only-here && build_item; }", top={"checks": {"full": "only-here"}})
    shop.ok("round", "start")
    shop.ok("daemon", "stop")
    argv, bare = [sys.executable, "-m", "teamd"], shop.env | {"PATH": "/nowhere"}
    with subprocess.Popen(argv, env=bare, stderr=subprocess.PIPE) as daemon:
        daemon.stderr.readline()
        shop.add()
        shop.ok("round", "wait")
        shop.ok("daemon", "stop")


def test_a_recorded_pid_that_is_now_anothers_is_neither_trusted_nor_signalled(shop):
    shop.team()
    shop.build()
    shop.ok("daemon", "stop")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        with closing(sqlite3.connect(shop.home / "teamd.db")) as db, db:
            for pid in (stranger.pid, os.getpid()):
                db.execute("INSERT INTO jobs VALUES (NULL, 1, 'old', 'turn', 'ann', ?, 1.0)", [pid])
        shop.ok("halt")
        assert stranger.poll() is None


def test_requests_are_answered_while_a_check_floods_its_output(shop):
    check = "touch $SCRATCH/checking; until [ -e $SCRATCH/go ]; do yes | head -c 1000000; sleep 0.1; done"
    shop.team(top={"checks": {"full": check}})
    shop.add()
    shop.ok("round", "start")
    shop.await_mark("checking")
    assert (shop.add("Meanwhile"), shop.item(1)["state"]) == ("2", "submitted")
    shop.mark("go")


def test_a_task_that_is_taken_away_during_set_up_starts_no_turn(shop):
    pause = "case $PWD in */late) touch $SCRATCH/began; until [ -e $SCRATCH/go ]; do sleep 0.05; done;; esac"
    shop.team(top={"setup": pause}, joe=manual())
    shop.add()
    shop.ok("round", "start")
    shop.team(top={"setup": pause}, joe=manual(), late=bot())
    shop.await_mark("began")
    shop.ok("item", "cancel", "1")
    shop.mark("go")

    eventually(lambda: shop.events("turn.ended"))
    assert shop.turns() == []
