"""The daemon is killed or halted, and nothing is lost or done twice."""

import random
import time

from tests.support import bot, eventually, is_running


def pausing(name):
    """A command that says that it has started, and then waits to be let go."""
    return f"echo $$ >> $SCRATCH/{name}; until [ -e $SCRATCH/{name}-go ]; do sleep 0.05; done"


def test_a_daemon_killed_in_a_turn_a_check_and_each_slow_step_finishes_the_round(shop):
    behaviour = f"""
        on_build() {{ teamctl ack --eta 5; {pausing("build")}; commit a.txt a; teamctl done; }}
        on_review() {{ {pausing("review")}; teamctl review accept; }}
    """
    shop.team(
        behaviour,
        top={"checks": {"light": pausing("light"), "full": pausing("suite")}, "install": pausing("install")},
    )
    shop.add()
    shop.ok("round", "start", "--close")

    def kill_during(name):
        first = int(shop.read_when_written(name).split()[0])
        shop.kill_daemon()
        shop.ok("status")
        survived = is_running(first)
        shop.mark(f"{name}-go")
        return survived

    assert [kill_during(name) for name in ("build", "light", "review", "suite")] == [True, False, True, False]
    shop.await_round("approval")
    shop.kill_daemon()
    shop.as_owner("gate", "approve", "1")
    assert kill_during("install")

    assert shop.ok("round", "close")["state"] == "closed"
    assert shop.turns() == ["ann build 1", "rae review -"]
    assert len(shop.read_when_written("install").split()) == 1
    assert shop.git("log", "--first-parent", "--merges", "--format=%s") == "Merge round 1"


def test_kills_at_random_moments_land_each_item_once(shop):
    behaviour = """on_build() {
        teamctl ack --eta 5 || exit
        [ -e item-$TEAMD_ITEM.txt ] || commit item-$TEAMD_ITEM.txt work
        teamctl done
    }"""
    shop.team(behaviour, ann=bot(), bob=bot(), cy=bot(), tess=bot("tester"))
    for number in range(1, 13):
        shop.add(f"Item {number}", *(["--after", str(number - 3)] if number > 3 else []))
    shop.ok("round", "start", "--close")

    moments = random.Random(1)
    for _ in range(12):
        shop.ok("status")
        time.sleep(moments.uniform(0, 0.5))
        shop.kill_daemon()
    shop.await_round("approval")
    shop.ship()

    assert sorted(shop.subjects()) == sorted(
        ["Owner writes README", *(f"Write item-{n}.txt" for n in range(1, 13))]
    )
    assert len(shop.events("item.closed")) == len(shop.events("task.done")) == 12


def test_an_offer_times_out_across_a_restart(shop):
    shop.team("on_build() { mark offered; await never; }", {"ack-timeout": "1s", "max-attempts": 1})
    shop.add()
    shop.ok("round", "start")
    shop.await_mark("offered")
    shop.kill_daemon()
    assert shop.await_item(1, "parked")["attempts"] == 1


def test_halt_stops_turns_and_checks_at_once_and_resume_carries_on(shop):
    behaviour = f"""on_build() {{
        [ $TEAMD_ITEM = 1 ] && {{ build_item; return; }}
        teamctl ack --eta 5; echo line >> draft.txt; (setsid sleep 500 & echo $! > $SCRATCH/stray)
        {pausing("build")}; git add -A; git commit -qm Draft; teamctl done
    }}"""
    shop.team(behaviour, top={"checks": {"full": pausing("check")}})
    shop.add()
    shop.add()
    shop.ok("round", "start")
    pids = [int(shop.read_when_written(name)) for name in ("build", "check", "stray")]

    shop.ok("halt")
    assert not any(map(is_running, pids))
    shop.kill_daemon()
    assert {seat["state"] for seat in shop.ok("status")["seats"]} == {"held"}
    assert "halted" in shop.refused("round", "wait", exit=3)["message"]

    shop.mark("build-go")
    shop.mark("check-go")
    shop.ok("round", "start")
    shop.ok("round", "wait")
    assert shop.git("show", "teamd/r1/integration:draft.txt") == "line\nline"
    assert [item["attempts"] for item in shop.ok("item", "list")] == [0, 0]

    stray = int(shop.read_when_written("stray"))
    shop.ship()
    eventually(lambda: not is_running(stray))
