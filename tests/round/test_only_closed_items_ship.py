from tests.support import bot, manual

TESTER_OBJECTS_TO_1 = """on_test() {
    if [ $TEAMD_ITEM = 1 ] && first_time objected; then teamctl review block --reason No
    else teamctl review accept; fi
}"""


def park_1_then_build_2_on_it(shop, behaviour=""):
    shop.team(f"{TESTER_OBJECTS_TO_1}\n{behaviour}", ann=bot(), tess=bot("tester"))
    shop.add()
    shop.ok("round", "start")
    shop.await_item(1, "parked")
    shop.add()
    shop.await_item(2, "closed")
    assert "item-1.txt" in shop.files("teamd/r1/item-2")


def test_a_parked_items_commits_are_taken_out_and_can_ship_in_the_next_round(shop):
    park_1_then_build_2_on_it(shop)
    shop.ship()
    assert shop.files() == {"item-2.txt"}
    assert shop.subjects() == ["Write item-2.txt", "Owner writes README"]

    shop.behave("on_build() { teamctl ack --eta 5; teamctl done; }")
    shop.ok("item", "reopen", "1")
    shop.build(0)
    shop.ship()
    assert shop.files() == {"item-1.txt", "item-2.txt"}


def test_an_item_that_cannot_stand_without_a_cancelled_one_is_built_again(shop):
    park_1_then_build_2_on_it(
        shop,
        """on_build() {
            teamctl ack --eta 5; echo $TEAMD_ITEM >> item-1.txt; git add -A; git commit -qm Add; teamctl done
        }""",
    )
    shop.ok("item", "cancel", "1")
    shop.ship()

    assert shop.turns("build") == ["ann build 1", "ann build 2", "ann build 2"]
    assert shop.git("show", "main:item-1.txt") == "2"


def test_abort_reopens_items_and_a_cancelled_ones_commits_do_not_ride_in_with_another(shop):
    shop.team()
    shop.add()
    shop.add("Second", "--after", "1")
    shop.build(0)
    shop.close_to_gate()

    assert shop.ok("round", "abort")["state"] == "aborted"
    assert shop.ok("gate", "list") == []
    assert [item["state"] for item in shop.ok("item", "list")] == ["open", "open"]

    shop.ok("item", "cancel", "1")
    shop.ok("item", "edit", "2", "--after", "none")
    shop.behave("on_build() { teamctl ack --eta 5; teamctl done; }")
    shop.build(0)
    shop.ship()
    assert shop.files() == {"item-2.txt"}


def test_an_item_cannot_be_reopened_while_the_close_has_frozen_it(shop):
    shop.team()
    shop.build(2)
    shop.close_to_gate()
    assert shop.refused("item", "reopen", "1")["code"] == "shipping"

    shop.ok("round", "reopen")
    shop.ok("halt")
    shop.ok("item", "reopen", "1")
    shop.ok("item", "cancel", "1")
    shop.ok("resume")
    shop.ship()
    assert shop.files() == {"item-2.txt"}


def test_merging_an_old_branch_cannot_bring_a_cancelled_item_back(shop):
    shop.team(joe=manual())
    shop.add()
    shop.add("Second", "--after", "1")
    shop.ok("round", "start")
    joe = shop.seat("joe")
    joe.build("one.txt")
    joe.build("two.txt")
    shop.ok("round", "wait")
    shop.ok("round", "abort")
    shop.ok("item", "cancel", "1")
    shop.ok("item", "edit", "2", "--after", "none")
    shop.ok("round", "start")
    joe.take()

    joe.sh("git merge -q --no-edit teamd/r1/item-2")
    joe.ok("done")
    shop.ok("round", "wait")
    assert shop.files("teamd/r2/integration") == {"two.txt"}


def amended_once(shop):
    """Item 1 has landed with `one.txt`, and is back with joe."""
    behaviour = (
        "on_test() { if first_time tested; then teamctl review amend; else teamctl review accept; fi; }"
    )
    shop.team(behaviour, joe=manual(), tess=bot("tester"))
    shop.add()
    shop.ok("round", "start")
    joe = shop.seat("joe")
    joe.build("one.txt")
    assert joe.ok("next", "--wait")["turn"] == "fix"
    return joe


def test_work_that_landed_in_an_aborted_round_is_carried_over_whole(shop):
    joe = amended_once(shop)
    joe.sh("git merge -q teamd/r1/integration")
    joe.commit("two.txt")
    shop.ok("round", "abort")
    shop.ok("round", "start")
    joe.take()
    assert shop.files("teamd/r2/item-1") == {"one.txt", "two.txt"}


def test_giving_up_a_red_fix_keeps_what_had_landed(shop):
    joe = amended_once(shop)
    joe.commit("broken")
    joe.ok("done")
    joe.ok("next", "--wait")
    joe.sh("git reset -q --hard HEAD^")
    joe.ok("done", "--no-change")
    shop.ok("round", "wait")
    shop.ship()
    assert shop.files() == {"one.txt"}
    assert "tested by tess" in shop.ok("report")["text"]


def test_a_commit_that_the_owner_took_off_the_trunk_does_not_come_back(shop):
    shop.commit("secret", "oops")
    shop.team()
    shop.build(2)
    gate = shop.close_to_gate()
    shop.git("reset", "-q", "--hard", "HEAD^")

    shop.as_owner("gate", "approve", gate["id"])
    shop.ship()
    assert sorted(shop.subjects()) == ["Owner writes README", "Write item-1.txt", "Write item-2.txt"]


def test_a_commit_made_by_hand_after_the_freeze_is_reviewed_by_another_lab_and_shown(shop):
    shop.team(ann=bot(), same=bot("reviewer", lab="north"))
    shop.build()
    gate = shop.close_to_gate()
    shop.git("checkout", "-q", "teamd/r1/integration")
    shop.commit("typo.txt", "mended")
    shop.git("checkout", "-q", "main")

    shop.as_owner("gate", "approve", gate["id"])
    assert "Came by no item" in shop.close_to_gate()["evidence"]
    assert shop.turns("review") == ["rae review -"] * 2
