"""Offers, acknowledgements and what goes wrong between them."""

import json
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.support import bot, eventually, is_running, manual


def test_an_item_is_in_progress_then_offered_and_assigned_only_on_ack(shop):
    shop.team(joe=manual(), tess=manual("tester"))
    shop.add("Export")
    shop.ok("round", "start")
    joe = shop.seat("joe")

    assert joe.ok("next")["item"] == "1"
    assert (shop.item(1)["state"], shop.item(1)["holder"]) == ("offered", None)
    assert joe.sh("git branch --show-current") == ""

    joe.ok("ack", "--eta", "12")
    item = shop.item(1)
    assert (item["state"], item["holder"]) == ("assigned", "joe")
    assert joe.sh("git branch --show-current") == item["branch"] == "teamd/r1/item-1"
    assert [comment["kind"] for comment in item["comments"]] == ["started", "holder"]
    assert item["comments"][1]["text"] == "joe holds it; tess tests it. ETA 12 min."
    moves = [event["kind"] for event in shop.events() if event["kind"].startswith("item.")]
    assert moves == ["item.added", "item.in-progress", "item.offered", "item.assigned"]


def test_eight_seats_claim_one_item_and_exactly_one_wins(shop):
    names = [f"seat{number}" for number in range(8)]
    shop.team(**{name: manual() for name in names})
    shop.add()
    shop.ok("round", "start")

    def claim(name):
        script = "teamctl next >/dev/null; teamctl ack 1 --eta 5"
        return shop.run("seat", "exec", name, "--", "sh", "-c", script).returncode

    with ThreadPoolExecutor(8) as pool:
        codes = list(pool.map(claim, names))
    assert sorted(codes) == [0] + [1] * 7
    assert shop.item(1)["holder"] == names[codes.index(0)]


def test_late_seat_does_not_disturb_the_holder_and_its_commits_are_kept(shop):
    behaviour = """on_build() {
        await go; teamctl ack --eta 5; echo $? > $SCRATCH/ack
        commit late.txt late; teamctl done --json > $SCRATCH/reply; mark finished
    }"""
    shop.team(behaviour, {"ack-timeout": "1s"}, slow=bot(), lee=manual("lead"), joe=manual())
    shop.add()
    shop.ok("round", "start")
    joe = shop.seat("joe")
    joe.take()
    joe.commit("mine.txt")

    shop.mark("go")
    shop.await_mark("finished")

    assert shop.read_when_written("ack") == "1"
    assert json.loads(shop.read_when_written("reply"))["error"]["code"] == "not-holder"
    assert (shop.item(1)["state"], shop.item(1)["holder"]) == ("assigned", "joe")
    assert shop.kept_files() == {"late.txt"}
    assert "slow reported item 1" in shop.seat("lee").ok("inbox")[0]["text"]
    joe.ok("done")
    shop.ok("round", "wait")
    assert shop.files("teamd/r1/integration") == {"mine.txt"}


def test_done_while_the_daemon_is_down_applies_exactly_once(shop):
    shop.team("""on_build() {
        teamctl ack --eta 5; commit a.txt a; mark ready; await go
        teamctl done --summary once > $SCRATCH/reply; mark finished
    }""")
    shop.add()
    shop.ok("round", "start")
    shop.await_mark("ready")
    shop.kill_daemon()
    shop.mark("go")
    shop.await_mark("finished")
    assert "spooled" in shop.read_when_written("reply")
    (spooled,) = (shop.home / "spool").iterdir()
    report = spooled.read_bytes()

    shop.ok("round", "wait")
    shop.kill_daemon()
    spooled.write_bytes(report)  # As if the daemon had died between applying it and removing it.

    assert shop.item(1)["state"] == "closed"
    assert len(shop.events("task.done")) == 1
    assert shop.events("request.refused") == []
    assert shop.turns() == ["ann build 1"]
    assert not spooled.exists()


def test_removing_a_seat_reopens_its_item_with_its_branch(shop):
    shop.team(joe=manual(), kim=manual())
    shop.add()
    shop.ok("round", "start")
    joe, kim = shop.seat("joe"), shop.seat("kim")
    joe.take()
    joe.commit("half.txt")
    joe.sh("echo draft > draft.txt")

    shop.team(kim=manual())

    item = shop.item(1)
    assert (item["state"], item["holder"], item["branch"]) == ("open", None, "teamd/r1/item-1")
    assert "draft.txt" in eventually(shop.kept_files)
    kim.build("rest.txt")
    shop.ok("round", "wait")
    assert shop.files("teamd/r1/integration") == {"half.txt", "rest.txt"}


def test_done_needs_a_commit_and_a_clean_worktree_or_an_explicit_no_change(shop):
    shop.team(joe=manual())
    shop.add()
    shop.add()
    shop.ok("round", "start")
    joe = shop.seat("joe")
    joe.take()

    assert joe.refused("done")["code"] == "no-commit"
    joe.sh("echo x > 'loose file.txt'")
    error = joe.refused("done", "--no-change")
    assert error["code"] == "uncommitted-files" and "loose file.txt" in error["message"]
    joe.sh("rm loose*")
    assert joe.ok("done", "--no-change")["next"]["item"] == "2"
    assert "no change needed" in shop.await_item(1, "closed")["comments"][-1]["text"]

    joe.take()
    joe.commit("a.txt")
    assert joe.refused("done", "--no-change")["code"] == "has-commits"
    joe.sh("git checkout -qb elsewhere")
    assert joe.refused("done")["code"] == "wrong-branch"


def test_an_offer_is_resent_once_and_then_goes_elsewhere(shop):
    shop.team("on_build() { :; }", {"ack-timeout": "1500ms"}, mute=bot(), joe=manual())
    shop.add()
    shop.ok("round", "start")

    assert shop.seat("joe").take() == "1"
    noted = [
        (event["kind"], event["seat"]) for event in shop.events("item.offered", "task.resent", "task.expired")
    ]
    assert noted[:4] == [
        ("item.offered", "mute"),
        ("task.resent", "mute"),
        ("task.expired", "mute"),
        ("item.offered", "joe"),
    ]
    assert set(shop.turns()) == {"mute build 1"}


def test_an_item_is_parked_after_max_attempts_and_its_dependents_say_why(shop):
    shop.team("on_build() { echo 'not logged in' >&2; exit 7; }", {"ack-timeout": "500ms", "max-attempts": 2})
    shop.add()
    shop.add("Second", "--after", "1")
    shop.ok("round", "start")

    assert (
        "item 2 is open, and waits for item 1, which is parked"
        in shop.refused("round", "wait", exit=3)["message"]
    )
    assert len(shop.events("task.expired")) == 2
    assert "is parked: ann did not acknowledge the offer" in shop.inbox()

    shop.team()
    shop.ok("item", "reopen", "1")
    shop.ok("round", "wait")


def test_a_slow_seat_may_still_ack_an_item_that_nobody_else_took(shop):
    shop.team(settings={"ack-timeout": "200ms"}, joe=manual())
    shop.add()
    shop.ok("round", "start")
    shop.seat("joe").ok("next")
    shop.await_item(1, "open")

    shop.seat("joe").ok("ack", "--eta", "5")
    assert shop.item(1)["holder"] == "joe"


def test_a_missed_eta_is_reported_each_time_and_the_seat_keeps_the_item(shop):
    shop.team(joe=manual())
    shop.add()
    shop.ok("round", "start")
    joe = shop.seat("joe")
    joe.ok("next")
    for missed in (1, 2):
        joe.ok("ack", "--eta", "0.005")
        eventually(lambda missed=missed: shop.inbox().count("missed its ETA") == missed)
    assert (shop.item(1)["state"], shop.item(1)["holder"]) == ("assigned", "joe")


def test_items_go_by_priority_dependency_and_role_and_never_to_a_lead(shop):
    shop.team(ann=bot(), lee=manual("lead"), res=bot("researcher"))
    shop.add("Low", "--priority", "low")
    shop.add("Blocked", "--priority", "urgent", "--after", "1")
    shop.add("High", "--priority", "HIGH")
    shop.add("Study", "--role", "researcher")
    shop.ok("round", "start")

    assert shop.seat("lee").ok("next")["item"] is None
    shop.ok("round", "wait")
    assert [turn for turn in shop.turns() if turn.startswith("ann")] == [
        "ann build 3",
        "ann build 1",
        "ann build 2",
    ]
    assert shop.item(4)["holder"] == "res"
    assert "- 1 (Low): Built 1" in shop.prompt("build", 2)
    assert "item-1.txt" in shop.files("teamd/r1/item-2")


def test_wip_limit_holds_back_offers(shop):
    shop.team(settings={"wip-limit": 1}, joe=manual(), kim=manual())
    shop.add()
    shop.add()
    shop.ok("round", "start")
    assert shop.seat("joe").ok("next")["item"] == "1"
    assert shop.seat("kim").ok("next")["item"] is None


def test_exiting_completes_nothing_and_reminders_are_bounded(shop):
    behaviour = 'on_build() { teamctl ack --eta 5; commit "$$.txt" work; }'
    shop.team(behaviour, {"max-attempts": 1})
    shop.add()
    shop.ok("round", "start")

    shop.refused("round", "wait", exit=3)
    assert shop.item(1)["state"] == "parked"
    assert shop.turns() == ["ann build 1"] * 3
    assert "ended before this task did" in shop.prompt("build", 1)
    assert len(shop.files("teamd/r1/item-1")) == 3


def test_a_blocked_item_is_parked_for_the_lead_who_can_reopen_it_only_so_often(shop):
    behaviour = """
        on_build() { teamctl ack --eta 5; teamctl block --reason 'needs a `key`'; }
        on_message() { teamctl item reopen 1; }
    """
    shop.team(behaviour, {"max-attempts": 2}, ann=bot(), lee=bot("lead"))
    shop.add()
    shop.ok("round", "start")

    shop.refused("round", "wait", exit=3)
    assert "ann is blocked: needs a `key`" in shop.prompt("message")
    assert shop.turns("build") == ["ann build 1"] * 3
    assert shop.events("request.refused")[0]["data"]["guard"].endswith("reopens < settings.max_attempts")


def test_cancelling_an_item_stops_its_turn_and_keeps_its_work(shop):
    shop.team("""on_build() {
        [ $TEAMD_ITEM = 2 ] && { build_item; return; }
        teamctl ack --eta 5; commit a.txt a; echo b > b.txt; echo $$ > $SCRATCH/pid; await never
    }""", {"ack-timeout": "5s"})  # fmt: skip
    shop.add()
    shop.add()
    shop.ok("round", "start")
    pid = int(shop.read_when_written("pid"))

    shop.ok("item", "cancel", "1")
    shop.ok("round", "wait")

    assert not is_running(pid)
    assert shop.files("teamd/r1/item-1") == {"a.txt"}
    assert shop.kept_files() == {"a.txt", "b.txt"}
    assert shop.files("teamd/r1/integration") == {"item-2.txt"}


def test_a_forbidden_move_is_refused_and_recorded_with_its_state_transition_and_guard(shop):
    shop.team(joe=manual(), kim=manual())
    shop.add()
    shop.ok("round", "start")
    shop.seat("joe").ok("next")

    shop.seat("joe").refused("done")
    shop.seat("kim").refused("ack", "1", "--eta", "5")
    shop.refused("item", "reopen", "1")

    noted = [
        (e["seat"], e["item"], *map(e["data"].get, ("state", "transition", "guard")))
        for e in shop.events("request.refused")
    ]
    assert noted == [
        ("joe", "1", "offered", "done", None),
        ("kim", "1", "offered", "ack", "actor == seat"),
        (None, "1", "offered", "reopen", None),
    ]


def test_round_wait_times_out_while_a_manual_seat_could_still_take_an_item(shop):
    shop.team(joe=manual())
    shop.add()
    shop.ok("round", "start")
    assert shop.refused("round", "wait", "--timeout", "200ms", exit=4)["code"] == "timed-out"


def test_a_turn_that_hangs_with_no_task_is_stopped_so_that_its_seat_goes_on(shop):
    shop.team(
        "on_build() { first_time hung && await never; build_item; }",
        {"ack-timeout": "1s", "unknown-threshold": "1s"},
    )
    shop.build()
    assert shop.item(1)["attempts"] >= 1


def test_a_turn_whose_runner_is_killed_gets_no_twin(shop):
    shop.team(
        "on_build() { teamctl ack --eta 5; first_time a && { echo $$ > $SCRATCH/pid; await never; }\n"
        "build_item; }"
    )
    shop.add()
    shop.ok("round", "start")
    turn = psutil.Process(int(shop.read_when_written("pid")))
    next(parent for parent in turn.parents() if "job" in parent.cmdline()).kill()

    shop.ok("round", "wait")
    assert not is_running(turn.pid)
