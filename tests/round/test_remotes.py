"""The close with a plain git remote, and pr-per-change."""

import pytest

from tests.support import bot, eventually


@pytest.fixture
def origin(shop):
    path = shop.scratch / "origin.git"
    shop.git("clone", "-q", "--bare", ".", str(path))
    shop.git("remote", "add", "origin", str(path))
    return path


def colleague_commits(shop, origin, name):
    clone = shop.scratch / f"clone-{name}"
    shop.git("clone", "-q", str(origin), str(clone))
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
