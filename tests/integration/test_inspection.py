import subprocess

from tests.support import TEAMCTL, bot, manual


def changed(shop, item):
    done = shop.run("item", "diff", item, "--", "--name-only")
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_diff_holds_one_items_change_from_its_first_commit_until_after_it_has_shipped(shop):
    shop.team(ann=manual(), bob=manual())
    ann, bob = shop.seat("ann"), shop.seat("bob")
    first, second = shop.add(), shop.add()
    assert shop.refused("item", "diff", first)["code"] == "no-commit"
    shop.ok("round", "start")
    assert ann.take() == first
    ann.commit("ours", "\x1b]0;title\x07")
    assert bob.build("theirs") == second
    shop.await_item(second, "closed")
    shop.commit("owners", "text")
    ann.sh("git merge -q --no-edit teamd/r1/integration; git merge -q --no-edit main")
    assert (changed(shop, first), changed(shop, second)) == (["ours"], ["theirs"])

    code, screen = shop.at_terminal("item", "diff", first)
    assert code == 0 and "+\\x1b]0;title\\x07" in screen and "\x07" not in screen
    assert "+\x1b]0;title\x07" in shop.run("item", "diff", first).stdout
    assert shop.run("item", "diff", first, "--", "--no-such-option").returncode == 1

    ann.ok("done")
    shop.await_item(first, "closed")
    assert changed(shop, first) == ["ours"]
    shop.ship()
    shop.ok("clean")
    shop.ok("round", "start")
    assert (changed(shop, first), changed(shop, second)) == (["ours"], ["theirs"])


def test_a_try_runs_set_up_in_its_own_worktree_with_no_more_rights_than_a_check(shop):
    shop.team(ann=bot(), top={"setup": "touch prepared", "env": {"FLAVOUR": "mint"}})
    shop.build(2)
    script = "basename $PWD; ls item-1.txt prepared; echo $FLAVOUR; touch notes; teamctl clean || exit 7"
    done = shop.run("item", "try", "1", "--", "sh", "-c", script)
    assert (done.returncode, done.stdout.split()) == (7, ["try", "item-1.txt", "prepared", "mint"])
    assert "not-allowed" in done.stderr

    argv = [*TEAMCTL, "item", "try", "2", "--", "sh", "-c", "ls item-2.txt; cat"]
    with subprocess.Popen(
        argv, cwd=shop.root, env=shop.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as running:
        assert running.stdout.readline() == b"item-2.txt\n"
        assert "try-in-use" in shop.run("item", "try", "1", "--", "true").stderr
        assert shop.run("item", "try", "2", "--", "true").returncode == 0
    assert "notes" in shop.kept_files()
    assert (
        "not-allowed" in shop.run("seat", "exec", "ann", "--", "teamctl", "item", "try", "1", "true").stderr
    )


def test_a_change_that_is_stacked_on_another_shows_only_its_own(shop):
    shop.team(settings={"development-mode": "pr-per-change"})
    first = shop.add()
    second = shop.add("Later", "--after", first)
    shop.ok("round", "start")
    shop.await_item(second, "closed")
    assert (changed(shop, first), changed(shop, second)) == (["item-1.txt"], ["item-2.txt"])


def test_an_item_that_landed_twice_shows_both_parts_even_once_its_round_is_aborted(shop):
    shop.team(
        """on_test() { if first_time amended; then teamctl review amend --reason More; else mark twice; fi; }
        on_fix() { commit mend text && teamctl done; }""",
        ann=bot(),
        tes=bot("tester"),
    )
    item = shop.add()
    shop.ok("round", "start")
    shop.await_mark("twice")
    assert changed(shop, item) == ["item-1.txt", "mend"]
    shop.ok("round", "abort", "--reason", "Enough")
    shop.await_round("aborted")
    shop.ok("clean")
    assert changed(shop, item) == ["item-1.txt", "mend"]
