from tests.support import bot, eventually, manual


def receipt(shop, id):
    return next(each["receipt"] for each in shop.ok("message", "show", id) if each["id"] == id)


def test_a_seat_can_neither_read_nor_receipt_anothers_mail(shop):
    shop.team(joe=manual(), kim=manual())
    id = shop.ok("send", "joe", "Private", "--needs-response")["id"]
    kim = shop.seat("kim")

    assert kim.ok("inbox", "--all") == kim.ok("message", "list") == []
    for command in (["show", id], ["ack", id], ["close", id, "--outcome", "x"]):
        assert kim.refused("message", *command)["code"] == "unknown-message"
    assert kim.refused("send", "joe", "x", "--reply-to", id)["code"] == "unknown-message"
    assert kim.refused("peek", "joe")["code"] == "not-allowed"
    assert shop.refused("message", "ack", id)["code"] == "not-recipient"
    assert "Private" not in kim.sh("teamctl log")
    assert receipt(shop, id) == "waiting"


def test_one_that_needs_a_response_stays_open_until_it_is_closed_with_an_outcome(shop):
    shop.team(joe=manual())
    joe = shop.seat("joe")
    id = shop.ok("send", "joe", "Which port?", "--needs-response")["id"]

    assert [each["text"] for each in joe.ok("inbox")] == ["Which port?"]
    assert receipt(shop, id) == "read"
    joe.ok("send", "owner", "Looking", "--reply-to", id)
    assert (receipt(shop, id), len(joe.ok("inbox"))) == ("acknowledged", 1)

    joe.ok("message", "close", id, "--outcome", "8080")
    assert joe.ok("inbox") == []
    assert joe.refused("message", "close", id, "--outcome", "again")["code"] == "not-open"
    thread = shop.ok("message", "show", id)
    assert [each["text"] for each in thread] == ["Which port?", "Looking", "Closed message 1: 8080"]
    assert (thread[0]["open"], thread[0]["outcome"]) == (False, "8080")


def test_a_command_seat_gets_a_turn_and_that_is_delivered_but_not_read(shop):
    shop.team()
    id = shop.ok("send", "rae", "Wake up")["id"]
    assert "Wake up" in shop.read_when_written("prompt-message-none")
    eventually(lambda: shop.events("turn.ended"))
    assert (receipt(shop, id), shop.turns()) == ("delivered", ["rae message -"])
    assert shop.refused("send", "ray", "Hello")["fix"] == "Did you mean 'rae'?"


def test_what_a_failing_lead_was_told_goes_to_the_owner(shop):
    shop.team(
        "on_build() { teamctl block --reason Stuck; }; on_message() { exit 1; }", ann=bot(), lee=bot("lead")
    )
    shop.add()
    shop.ok("round", "start")
    eventually(lambda: "ann is blocked: Stuck" in shop.inbox())


def test_two_seats_cannot_thank_each_other_all_night(shop):
    shop.team("on_message() { teamctl send $([ $TEAMD_SEAT = ann ] && echo rae || echo ann) Thanks; :; }")
    shop.ok("send", "ann", "Hello")
    eventually(lambda: shop.events("request.refused"))
    assert len(shop.turns("message")) == 51 and "finished nothing" in shop.inbox()


def test_the_sender_is_told_of_mail_to_a_seat_that_is_removed(shop):
    shop.team(joe=manual(), kim=manual())
    shop.seat("kim").ok("send", "joe", "Which port?", "--needs-response")
    shop.team(kim=manual())
    assert "that seat was removed" in shop.seat("kim").ok("inbox")[0]["text"]
