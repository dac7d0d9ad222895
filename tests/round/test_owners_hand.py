"""Revising, dropping and adopting an item; added steps; forward-only installs."""

from teamd.config.settings import STEPS
from tests.support import manual


def test_revising_at_the_gate_sends_the_item_back_and_the_close_starts_again(shop):
    shop.team("on_fix() { commit renamed.txt x; teamctl done; }")
    shop.build()
    first = shop.close_to_gate()

    shop.ok("item", "revise", "1", "--reason", "Rename it")
    (second,) = shop.await_round("approval")["gates"]
    assert second["id"] != first["id"] and "Rename it" in shop.prompt("fix", 1)
    shop.ship()
    assert shop.files() == {"item-1.txt", "renamed.txt"}
    assert shop.refused("item", "revise", "1", "--reason", "Again")["code"] == "shipped"


def test_dropping_takes_an_item_out_at_once_with_its_dependents_and_nothing_brings_it_back(shop):
    shop.team(joe=manual())
    for after in ([], ["--after", "1"], [], ["--after", "2", "--priority", "low"]):
        shop.add("Item", *after)
    shop.ok("round", "start")
    joe = shop.seat("joe")
    joe.take()
    joe.commit("one.txt")
    shop.ok("seat", "hold", "joe")
    joe.ok("done")
    shop.await_item(1, "closed")
    shop.ok("seat", "release", "joe")
    joe.build("two.txt")
    shop.await_item(2, "closed")
    joe.take()

    assert [item["id"] for item in shop.ok("item", "drop", "1")] == ["1", "2"]
    assert shop.files("teamd/r1/integration") == set()
    joe.commit("three.txt")
    joe.ok("done")
    shop.refused("round", "wait", exit=3)
    shop.ship()
    assert shop.files() == {"three.txt"}
    assert shop.files("teamd/r1/item-2") == {"one.txt", "two.txt"}


def test_work_already_begun_is_adopted_and_its_branch_is_left_alone(shop):
    shop.git("checkout", "-qb", "begun")
    shop.commit("half.txt", "mine")
    before = shop.git("rev-parse", "begun")
    shop.team()
    assert shop.refused("item", "add", "Finish", "--branch=--all")["code"] == "no-branch"
    shop.add("Finish", "--branch", "begun")
    shop.build(0)
    shop.ship()
    assert (shop.files(), shop.git("rev-parse", "begun")) == ({"half.txt", "item-1.txt"}, before)


def test_added_steps_run_in_their_places_and_a_red_one_gets_a_fix_item(shop):
    sequence = list(STEPS)
    sequence.insert(3, {"name": "size", "run": "test -e item-2.txt"})
    sequence.insert(-1, {"name": "announce", "run": "git log -1 --format=%s > $SCRATCH/announced"})
    shop.team(settings={"round-close-sequence": sequence})
    shop.build()
    closed = shop.ship()

    assert [step["name"] for step in closed["steps"]] == [
        each if each in STEPS else each["name"] for each in sequence
    ]
    assert shop.item(2)["title"] == "Make the size step pass"
    assert shop.read_when_written("announced") == "Merge round 1"


def install_over(shop, running, install="cp VERSION $SCRATCH/running"):
    shop.commit("VERSION", "2.0.0rc1")
    (shop.scratch / "running").write_text(f"shop {running}")
    version = {"built": "cat VERSION", "running": "cat $SCRATCH/running"}
    shop.team(settings={"max-attempts": 1}, top={"install": install, "version": version})
    shop.build()
    shop.as_owner("gate", "approve", shop.close_to_gate()["id"])


def test_a_downgrade_is_refused_until_the_owner_declares_a_rollback(shop):
    install_over(shop, "2.0.0")
    shop.await_round("unfinished")
    assert "2.0.0rc1 is older than 2.0.0" in shop.inbox()
    assert shop.read_when_written("running") == "shop 2.0.0"
    shop.refused("round", "rollback", "--reason", "It crashes", exit=3)

    shop.as_owner("round", "rollback", "--reason", "It crashes")
    shop.await_round("closed")
    assert shop.read_when_written("running") == "2.0.0rc1"
    (event,) = shop.events("install.rollback")
    assert [event["data"][key] for key in ("running", "built", "reason")] == [
        "2.0.0",
        "2.0.0rc1",
        "It crashes",
    ]


def test_an_install_after_which_the_old_version_still_runs_has_failed(shop):
    install_over(shop, "1.9", install="true")
    assert "but 1.9 is what runs" in shop.await_round("unfinished")["summary"]


def test_an_item_that_was_revised_at_the_gate_can_be_reopened_in_a_later_round(shop):
    shop.team("on_fix() { commit revised.txt x; teamctl done; }")
    shop.build()
    shop.close_to_gate()
    assert "item revise 1" in shop.refused("item", "reopen", "1")["fix"]
    shop.ok("item", "revise", "1", "--reason", "more")
    shop.await_item(1, "closed")
    shop.ship()

    shop.behave("on_build() { teamctl ack --eta 1; commit again.txt x; teamctl done; }")
    shop.ok("item", "reopen", "1")
    shop.ok("round", "start")
    shop.await_item(1, "closed")
    assert "again.txt" in shop.files("teamd/r2/integration")


def test_a_fix_item_that_was_cancelled_earlier_does_not_stop_a_revision(shop):
    shop.team(
        """on_review() { if first_time r; then teamctl review amend --reason nit
            else teamctl review accept; fi; }
        on_fix() { commit revised.txt x; teamctl done; }
        on_build() { if [ $TEAMD_ITEM = 1 ]; then build_item
            else teamctl ack --eta 1; teamctl block --reason no; fi; }"""
    )
    shop.build()
    shop.run("round", "close")
    shop.await_item(2, "parked")
    shop.ok("item", "cancel", "2")
    shop.close_to_gate()
    shop.ok("item", "revise", "1", "--reason", "more")
    shop.await_item(1, "closed")
    shop.await_round("approval")
    assert "revised.txt" in shop.files("teamd/r1/integration")


def test_a_program_that_is_down_is_not_downgraded(shop):
    install_over(shop, "1.9")
    shop.await_round("closed")
    (shop.scratch / "running").unlink()
    shop.commit("VERSION", "1.5")
    shop.build()
    shop.as_owner("gate", "approve", shop.close_to_gate()["id"])
    assert "1.5 is older than 2.0.0rc1" in shop.await_round("unfinished")["summary"]
