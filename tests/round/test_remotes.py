"""The close with a plain git remote, and pr-per-change."""

import pytest

from tests.support import bot, eventually


@pytest.fixture
def origin(shop):
    path = shop.scratch / "origin.git"
    shop.git("clone", "-q", "--bare", ".", str(path))
    shop.git("remote", "add", "origin", str(path))
    return path


def colleague_commits(shop, origin, name, branch="main"):
    clone = shop.scratch / f"clone-{name}"
    shop.git("clone", "-q", "-b", branch, str(origin), str(clone))
    (clone / name).write_text("theirs")
    for command in (["add", name], ["commit", "-qm", "Colleague"], ["push", "-q"]):
        shop.git(*command, cwd=clone)


def files_on(shop, origin):
    return set(shop.git("ls-tree", "--name-only", "main", cwd=origin).split()) - {"README"}


def test_a_round_is_pushed_once_and_merged_on_the_remote_and_the_checkout_is_untouched(shop, origin):
    hook = shop.root / ".git/hooks/pre-push"
    hook.write_text("#!/bin/sh\ncut -d' ' -f3 >> $SCRATCH/pushes\n")
    hook.chmod(0o755)
    before = shop.git("rev-parse", "main")
    colleague_commits(shop, origin, "early")
    shop.team()
    shop.build()
    shop.close_to_gate()
    assert files_on(shop, origin) == {"early"}
    assert [shop.steps()[step] for step in ("push", "pr", "ci")] == [
        "done",
        "not-applicable",
        "not-applicable",
    ]

    shop.ship()
    assert files_on(shop, origin) == {"early", "item-1.txt"}
    assert shop.read_when_written("pushes").split() == ["refs/heads/teamd/r1/integration", "refs/heads/main"]
    assert shop.git("rev-parse", "main") == before


def test_a_trunk_that_moves_on_the_remote_is_merged_in_and_a_squash_is_one_commit(shop, origin):
    shop.team(settings={"merge": "squash"})
    shop.build(2)
    gate = shop.close_to_gate()
    colleague_commits(shop, origin, "late")
    shop.as_owner("gate", "approve", gate["id"])
    shop.await_round("closed")

    assert files_on(shop, origin) == {"late", "item-1.txt", "item-2.txt"}
    assert shop.git("log", "--format=%s", cwd=origin).splitlines() == [
        "Merge round 1",
        "Colleague",
        "Owner writes README",
    ]


def test_init_says_in_the_team_file_that_the_close_will_push(shop, origin):
    shop.ok("init")
    assert "\nforge: git\n" in (shop.root / ".teamd/team.yaml").read_text()


def test_unpushed_commits_are_warned_of_and_shown_at_the_gate(shop, origin):
    shop.commit("local.txt", "not pushed")
    shop.team()
    shop.add()
    assert "1 commit that origin lacks" in shop.run("round", "start").stdout
    shop.ok("round", "wait")
    assert "Owner writes local.txt" in shop.close_to_gate()["evidence"]


def test_a_rejected_push_stops_the_close_with_the_cause_and_it_resumes_by_itself(shop, origin):
    hook = origin / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\n[ -e $SCRATCH/allowed ] || { echo 'quota exceeded'; exit 1; }\n")
    hook.chmod(0o755)
    shop.team(settings={"forge-poll": "100ms"})
    shop.build()

    message = shop.refused("round", "close")["message"]
    assert "stopped at push" in message and "quota exceeded" in message
    shop.mark("allowed")
    shop.await_round("approval")
    assert len(shop.turns("review")) == 1


@pytest.mark.parametrize("method", ["merge-commit", "squash"])
def test_under_pr_per_change_each_item_is_reviewed_and_merged_alone_and_a_dependent_stacks(
    shop, origin, method
):
    behaviour = """on_build() { teamctl ack --eta 1; echo $TEAMD_ITEM >> list.txt
            commit $TEAMD_ITEM.txt x; teamctl done; }
        on_review() { ls *.txt | xargs >> $SCRATCH/reviewed; teamctl review accept; }"""
    top = {"install": "ls *.txt | xargs >> $SCRATCH/installed"}
    shop.team(behaviour, {"development-mode": "pr-per-change", "merge": method}, top, ann=bot())
    shop.add("First")
    shop.add("Second", "--after", "1")
    shop.build(0)

    (first,) = eventually(lambda: shop.ok("gate", "list"))
    assert "Item 1 (First)" in first["evidence"] and "Item 2" not in first["evidence"]
    assert shop.run("round", "close").returncode == 3
    shop.as_owner("gate", "approve", first["id"])
    assert files_on(shop, origin) == {"1.txt", "list.txt"}

    (second,) = eventually(lambda: shop.ok("gate", "list"))
    shop.as_owner("gate", "approve", second["id"])
    closed = shop.await_round("closed")
    assert shop.git("show", "main:list.txt", cwd=origin) == "1\n2"
    assert shop.read_when_written("reviewed").splitlines() == ["1.txt list.txt", "1.txt 2.txt list.txt"]
    assert shop.read_when_written("installed") == "1.txt 2.txt list.txt"
    assert (closed["id"], shop.steps()["suite"]) == ("1", "done")


def test_a_remote_without_the_trunk_is_refused_before_the_round_starts(shop, origin):
    shop.git("update-ref", "-d", "refs/heads/main", cwd=origin)
    shop.team()
    assert "git push origin main" in shop.refused("round", "start")["fix"]


def test_unpushed_commits_that_a_squash_has_shipped_do_not_come_back(shop, origin):
    shop.commit("local.txt", "not pushed")
    shop.team(
        "on_build() { teamctl ack --eta 1; git rm -q local.txt; commit item-1.txt x; teamctl done; }",
        settings={"merge": "squash"},
    )
    shop.build()
    shop.ship()
    shop.commit("later.txt", "not pushed either")
    shop.ok("round", "start")
    assert shop.files("teamd/r2/integration") == {"item-1.txt", "later.txt"}


def test_a_round_that_was_merged_by_hand_counts_as_merged_and_is_installed(shop, origin):
    shop.team(top={"install": "echo ran > $SCRATCH/installs"})
    shop.build()
    shop.close_to_gate()
    shop.git("push", "-q", "origin", "teamd/r1/integration:main")
    shop.ok("round", "reopen")
    assert "merged into origin/main" in shop.ok("round", "close")["summary"]
    assert shop.read_when_written("installs") == "ran"


@pytest.mark.parametrize("drop", [False, True])
def test_what_a_colleague_pushes_to_the_rounds_branch_is_taken_in_and_reviewed(shop, origin, drop):
    shop.team()
    shop.build(2)
    shop.close_to_gate()
    colleague_commits(shop, origin, "suggested", "teamd/r1/integration")
    shop.ok("round", "reopen")
    if drop:
        shop.ok("item", "drop", "1")
    assert "Colleague" in shop.close_to_gate()["evidence"]
    shop.ship()

    assert files_on(shop, origin) == {"suggested", "item-2.txt", *([] if drop else ["item-1.txt"])}
    assert len(shop.turns("review")) == 2


def test_a_drop_keeps_the_earlier_round_that_was_merged_meanwhile(shop, origin):
    shop.team(settings={"merge": "external", "forge-poll": "100ms"})
    shop.add()
    shop.ok("round", "start", "--close")
    shop.await_round("awaiting-merge")
    shop.build()
    shop.git("push", "-q", "origin", "teamd/r1/integration:main")
    eventually(lambda: shop.ok("round", "show", "1")["state"] == "closed")
    shop.ok("item", "drop", "2")
    assert shop.files("teamd/r2/integration") == {"item-1.txt"}


PER_CHANGE = {"development-mode": "pr-per-change"}
BLOCK = "teamctl ack --eta 1; teamctl block --reason no"


def test_an_outage_costs_a_change_no_attempt(shop, origin):
    shop.team(settings=PER_CHANGE)
    shop.ok("round", "start")
    origin.rename(origin.with_name("away"))
    shop.add()
    shop.await_item(1, "closed")
    assert len(shop.turns("build")) == 1


def test_a_change_waits_for_the_item_that_mends_a_red_trunk(shop):
    shop.commit("broken", "x")
    shop.team(
        """on_build() { if [ $TEAMD_ITEM = 1 ]; then build_item; sleep 1
            else teamctl ack --eta 1; git rm -q broken; git commit -qm Mend; teamctl done; fi; }""",
        PER_CHANGE,
    )
    shop.add()
    shop.ok("round", "start")
    eventually(lambda: shop.ok("gate", "list"))
    assert shop.files("teamd/r2/integration") == {"item-1.txt"}


def test_dropping_a_fix_item_leaves_its_change_alone(shop):
    shop.team(
        f"""on_review() {{ teamctl review amend --reason nit; }}
        on_build() {{ if [ $TEAMD_ITEM = 2 ]; then {BLOCK}; else build_item; fi; }}""",
        PER_CHANGE,
    )
    shop.add()
    shop.ok("round", "start")
    shop.await_item_exists(2)
    shop.await_item(2, "parked")
    shop.ok("item", "drop", "2")
    assert shop.item(1)["state"] == "closed"
    assert not shop.events("round.aborting")


def test_a_change_that_is_built_on_an_aborted_one_is_aborted_too(shop, origin):
    shop.team(settings=PER_CHANGE)
    shop.add("First")
    shop.add("Second", "--after", "1")
    shop.build(0)
    eventually(lambda: shop.ok("gate", "list"))
    shop.behave(f"on_build() {{ {BLOCK}; }}")
    shop.ok("round", "abort", "2")
    eventually(lambda: shop.ok("round", "show", "3")["state"] == "aborted")
    assert shop.item(2)["state"] == "open"
