"""Batching and bisection."""

import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from teamd.integration import bisection
from teamd.integration.merges import Conflict
from tests.support import eventually, manual

INTEGRATION = "teamd/r1/integration"


class Model:
    """A commit is a tuple of branches. A branch is a number, a kind, and the file that it writes."""

    def __init__(self):
        self.tip = ()
        self.passed = set()
        self.turned_away = []

    async def merge(self, onto, branch):
        if branch[2] and any(branch[2] == other[2] for other in onto):
            raise Conflict([branch[2]])
        return (*onto, branch)

    async def check(self, commit):
        kinds = [kind for _, kind, _ in commit]
        if "bad" in kinds or kinds.count("jealous") > 1:
            return "red"
        self.passed.add(commit)
        return None

    async def land(self, commit):
        assert commit in self.passed and commit[: len(self.tip)] == self.tip
        self.tip = commit

    async def flaky(self, commit, failure):
        raise AssertionError("nothing here is flaky")

    def conflicts(self, branch, conflict):
        assert any(branch[2] == other[2] for other in self.tip)
        self.turned_away.append(branch)

    async def blame(self, branch, commit, failure):
        assert commit == (*self.tip, branch)
        self.turned_away.append(branch)
        return True


@settings(deadline=None, derandomize=True, database=None, max_examples=300)
@given(
    st.lists(
        st.tuples(st.sampled_from(["good", "good", "bad", "jealous"]), st.sampled_from(["", "", "a", "b"])),
        max_size=40,
    )
)
def test_exactly_the_right_branches_land(kinds):
    """Two jealous branches pass alone and fail together, and two that write one file conflict."""
    batch = [(number, kind, file) for number, (kind, file) in enumerate(kinds)]
    model = Model()
    trio.run(bisection.run, model, batch)

    assert sorted([*model.tip, *model.turned_away]) == batch
    assert not [branch for branch in model.tip if branch[1] == "bad"]
    for _, kind, file in model.turned_away:
        rivals = [
            other for other in model.tip if (file and other[2] == file) or other[1] == kind == "jealous"
        ]
        assert kind == "bad" or rivals


def submit_while_the_train_is_busy(shop, files):
    """One more item holds the train, so that these all wait together. Returns how many checks they cost."""
    check = "echo ran >> $SCRATCH/checks; until [ -e $SCRATCH/go ]; do sleep 0.05; done"
    check += "; ! grep -r bad --include=*.txt ."
    shop.team(top={"checks": {"full": check}}, joe=manual())
    joe = shop.seat("joe")
    script = 'for text; do teamctl item add "$text" >/dev/null; done'
    shop.sh(script, "first", *files)
    shop.ok("round", "start")
    joe.build("first.txt")
    shop.await_mark("checks")
    joe.sh(f"n=1; for text in {' '.join(files)}; do n=$((n+1)); teamctl ack --eta 1; echo $text > $n.txt\n"
           "git add -A; git commit -qm $n; teamctl done; done")  # fmt: skip
    shop.mark("go")
    eventually(lambda: not shop.ok("item", "list", "--state", "submitted"))
    return len(shop.read_when_written("checks").split()) - 1


def test_32_good_branches_land_with_one_check(shop):
    assert submit_while_the_train_is_busy(shop, ["good"] * 32) == 1
    assert len(shop.files(INTEGRATION)) == 33


def test_one_bad_branch_among_32_goes_back_after_at_most_nine_checks(shop):
    assert submit_while_the_train_is_busy(shop, ["good"] * 20 + ["bad"] + ["good"] * 11) <= 9
    assert [item["id"] for item in shop.ok("item", "list") if item["state"] != "closed"] == ["22"]
    assert "22.txt:bad" in shop.seat("joe").ok("next")["prompt"]


def test_a_check_that_fails_and_then_passes_is_reported_as_flaky_and_nobody_is_blamed(shop):
    shop.team(top={"checks": {"full": "[ -e $SCRATCH/failed ] || { touch $SCRATCH/failed; false; }"}})
    shop.build()

    assert (shop.turns(), len(shop.events("check.flaky"))) == (["ann build 1"], 1)
    assert "1 check failed and then passed" in shop.close_to_gate()["evidence"]


def test_on_commit_merges_each_commit_as_it_is_made(shop):
    shop.team(settings={"integrate": "on-commit"}, joe=manual())
    shop.add()
    shop.ok("round", "start")
    joe = shop.seat("joe")
    joe.take()
    joe.commit("broken")
    assert "was not merged" in eventually(lambda: joe.ok("inbox"))[0]["text"]

    joe.sh("git mv broken one.txt; git commit -qm Mend")
    eventually(lambda: shop.files(INTEGRATION) == {"one.txt"})
    assert shop.item(1)["state"] == "assigned"
    joe.ok("done")
    shop.ok("round", "wait")


def test_two_branches_that_would_conflict_are_told_once_while_still_in_work(shop):
    shop.team(joe=manual(), kim=manual())
    shop.add()
    shop.add()
    shop.ok("round", "start")
    joe, kim = shop.seat("joe"), shop.seat("kim")
    for seat, text in ((joe, "one"), (kim, "other")):
        seat.take()
        seat.commit("same.txt", text)

    assert "kim's, teamd/r1/item-2, in same.txt" in eventually(lambda: joe.ok("inbox"))[0]["text"]
    assert "joe's" in kim.ok("inbox")[0]["text"]
    assert len(shop.events("items.overlap")) == 1
