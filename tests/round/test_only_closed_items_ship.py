from tests.support import bot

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
    assert shop.refused("item", "reopen", "1")["guard"] == "!shipping"

    shop.ok("round", "reopen")
    shop.ok("halt")
    shop.ok("item", "reopen", "1")
    shop.ok("item", "cancel", "1")
    shop.ok("resume")
    shop.ship()
    assert shop.files() == {"item-2.txt"}
