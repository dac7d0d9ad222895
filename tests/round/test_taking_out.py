"""Branches that were cut from a tip which has since been rebuilt."""

import pytest

from tests.support import eventually, manual


@pytest.fixture
def seats(shop):
    shop.commit("shared.txt", "base")
    shop.team(ann=manual(), bob=manual())
    for title in "ABC":
        shop.add(title)
    shop.ok("round", "start")
    ann, bob = shop.seat("ann"), shop.seat("bob")
    ann.build("dropped.txt")
    shop.await_item(1, "closed")
    return ann, bob


def test_two_dropped_items_do_not_ride_in_with_a_branch_that_holds_both(shop, seats):
    ann, bob = seats
    ann.take()
    ann.commit("kept.txt")
    shop.ok("item", "drop", "1")
    bob.build("dropped-too.txt")
    shop.await_item(3, "closed")
    ann.sh("git merge --no-edit teamd/r1/integration")
    shop.ok("item", "drop", "3")
    ann.ok("done")

    shop.await_item(2, "closed")
    assert shop.files("teamd/r1/integration") == {"shared.txt", "kept.txt"}


def test_a_conflict_after_a_drop_can_be_resolved(shop, seats):
    ann, bob = seats
    ann.take()
    ann.commit("shared.txt", "ann")
    shop.ok("item", "drop", "1")
    bob.build("shared.txt", "bob")
    shop.await_item(3, "closed")
    ann.ok("done")
    shop.await_item(2, "returned")

    ann.ok("next")
    ann.sh("git merge teamd/r1/integration; echo both > shared.txt; git add -A; git commit -qm Resolve")
    ann.ok("done")
    shop.await_item(2, "closed")
    assert shop.files("teamd/r1/integration") == {"shared.txt"}
    assert shop.git("show", "teamd/r1/integration:shared.txt") == "both"


def test_an_item_that_landed_as_a_copy_can_be_revised_again_and_again(shop, seats):
    ann, _ = seats
    shop.ok("item", "cancel", "3")
    ann.take()
    ann.commit("kept.txt", "v1")
    shop.ok("item", "drop", "1")
    ann.ok("done")
    for version in ("v2", "v3"):
        shop.await_item(2, "closed")
        shop.ok("item", "revise", "2", "--reason", "again")
        ann.ok("next")
        ann.commit("kept.txt", version)
        ann.ok("done")

    shop.await_item(2, "closed")
    assert shop.git("show", "teamd/r1/integration:kept.txt") == "v3"
    assert not shop.events("item.rejected")


def test_what_a_drop_leaves_is_checked(shop, seats):
    ann, _ = seats
    ann.build("kept.txt")
    shop.await_item(2, "closed")
    shop.ok("item", "drop", "1")

    (passed,) = eventually(lambda: shop.events("hourly.passed"))
    assert passed["data"]["commit"] == shop.git("rev-parse", "teamd/r1/integration")
