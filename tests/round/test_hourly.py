from tests.support import bot, eventually, manual

SUITE = {"checks": {"light": "true", "full": "echo ran >> $SCRATCH/suite; test ! -e broken"}}


def red_tip_with_an_item_waiting(shop, **lead):
    shop.team(settings={"hourly-suite": "300ms"}, top=SUITE, joe=manual(), kim=manual(), **lead)
    shop.add()
    shop.add()
    shop.ok("round", "start")
    joe, kim = shop.seat("joe"), shop.seat("kim")
    joe.take()
    kim.build("broken")
    eventually(lambda: shop.events("hourly.failed"))
    joe.commit("waiting.txt")
    joe.ok("done")
    shop.await_item(1, "stalled")

    assert joe.take() == "3"
    joe.sh("git rm -q broken; git commit -qm Mend")
    joe.ok("done")
    shop.await_item(3, "closed")


def test_with_no_lead_a_green_suite_on_the_mend_lets_merges_go_on(shop):
    red_tip_with_an_item_waiting(shop)
    shop.ok("round", "wait")
    assert shop.files("teamd/r1/integration") == {"waiting.txt"}
    assert shop.events("round.cleared")[0]["data"]["by"] == "teamd"


def test_a_red_tip_stops_merges_until_the_lead_clears_it_with_a_reason(shop):
    red_tip_with_an_item_waiting(shop, lee=manual("lead"))
    shop.refused("round", "wait", exit=3)
    lee = shop.seat("lee")
    assert "teamctl round clear" in lee.ok("inbox")[-1]["text"]
    assert shop.seat("kim").refused("round", "clear", "--reason", "x")["code"] == "not-allowed"

    lee.ok("round", "clear", "--reason", "A stray file")
    shop.ok("round", "wait")


def test_a_tip_is_run_once_and_a_green_pass_costs_the_lead_no_turn(shop):
    shop.team(settings={"hourly-suite": "100ms"}, top=SUITE, ann=bot(), lee=bot("lead"))
    shop.ok("round", "start")
    eventually(lambda: shop.events("hourly.passed"))
    shop.add()
    shop.ok("round", "wait")
    eventually(lambda: len(shop.events("hourly.passed")) == 2)

    assert len(shop.read_when_written("suite").split()) == 2
    assert len(shop.seat("lee").ok("inbox")) == 2 and shop.turns("message") == []


def test_a_pass_that_is_killed_or_cannot_start_is_an_error_and_neither_red_nor_green(shop):
    shop.team(settings={"hourly-suite": "300ms"}, top={"checks": {"light": "true", "full": "kill -9 $$"}})
    shop.ok("round", "start")
    eventually(lambda: shop.events("hourly.error"))
    shop.add()
    shop.ok("round", "wait")
    assert shop.events("hourly.passed", "hourly.failed") == []
