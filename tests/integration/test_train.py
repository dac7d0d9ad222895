"""The merge train, and the worktrees around it."""

import shutil
import sys

from tests.support import bot, eventually, is_running, manual

INTEGRATION = "teamd/r1/integration"


def test_a_failed_check_goes_back_with_its_output_ahead_of_new_offers(shop):
    check = "if [ -e broken ]; then echo 'it is broken'; exit 1; fi"
    shop.team(top={"checks": {"full": "true", "light": check}}, joe=manual())
    for _ in range(3):
        shop.add()
    shop.ok("round", "start")
    joe = shop.seat("joe")
    joe.build("broken")
    shop.await_item(1, "returned")
    assert shop.files(INTEGRATION) == set()

    joe.take()
    joe.commit("two.txt")
    fix = joe.ok("done")["next"]

    assert (fix["item"], fix["turn"]) == ("1", "fix")
    assert "it is broken" in fix["prompt"]
    assert joe.refused("done")["code"] == "no-commit"
    joe.sh("git mv broken one.txt; git commit -qm Mend")
    assert joe.ok("done")["next"]["item"] == "3"
    shop.await_item(1, "closed")
    assert shop.files(INTEGRATION) == {"one.txt", "two.txt"}


def test_a_conflict_goes_back_naming_its_files(shop):
    shop.team(joe=manual(), kim=manual())
    shop.add()
    shop.add()
    shop.ok("round", "start")
    joe, kim = shop.seat("joe"), shop.seat("kim")
    joe.take()
    kim.build("same.txt", "kim")
    joe.commit("same.txt", "joe")
    joe.ok("done")

    assert f"conflicts with {INTEGRATION} in same.txt" in joe.ok("next", "--wait")["prompt"]
    joe.sh(f"git merge {INTEGRATION} || true")
    joe.commit("same.txt", "both")
    joe.ok("done")
    shop.ok("round", "wait")
    assert shop.git("show", f"{INTEGRATION}:same.txt") == "both"


def test_of_two_branches_that_fail_only_together_the_first_lands(shop):
    shop.team(top={"checks": {"full": "! ls a b"}}, joe=manual(), kim=manual())
    shop.add()
    shop.add()
    shop.ok("round", "start")
    joe = shop.seat("joe")
    joe.take()
    joe.commit("a")
    shop.seat("kim").build("b")
    joe.ok("done")

    shop.await_item(1, "returned")
    assert shop.files(INTEGRATION) == {"b"}


def test_a_fix_whose_builder_is_away_is_offered_elsewhere_with_its_branch(shop):
    shop.team(settings={"ack-timeout": "1s"}, joe=manual(), kim=manual())
    shop.add()
    shop.ok("round", "start")
    shop.seat("joe").build("broken")

    offer = shop.seat("kim").ok("next", "--wait")
    assert offer["turn"] == "build" and "test ! -e broken` exited with 1" in offer["prompt"]
    shop.seat("kim").ok("ack", "--eta", "5")
    assert "broken" in shop.seat("kim").sh("ls")


def test_an_item_that_never_passes_is_parked(shop):
    behaviour = """
        on_build() { teamctl ack --eta 5; commit broken 0; teamctl done; }
        on_fix() { commit broken $$; teamctl done; }
    """
    shop.team(behaviour)
    shop.add()
    shop.ok("round", "start")

    shop.refused("round", "wait", exit=3)
    assert shop.turns() == ["ann build 1", "ann fix 1", "ann fix 1"]
    assert shop.item(1)["state"] == "parked"


def test_a_missing_check_command_blames_no_builder_and_a_new_agreement_retries(shop):
    shop.team(top={"checks": {"full": "no-such-program"}})
    shop.add()
    shop.ok("round", "start")

    assert "no-such-program" in shop.refused("round", "wait", exit=3)["message"]
    assert (shop.item(1)["state"], shop.item(1)["attempts"]) == ("stalled", 0)
    assert shop.files(INTEGRATION) == set()

    shop.team()
    shop.ok("round", "wait")
    assert shop.turns() == ["ann build 1"]


def test_a_red_tip_blames_no_branch_and_is_mended_first(shop):
    shop.commit("broken", "from the start")
    shop.team("""on_build() {
        [ $TEAMD_ITEM = 1 ] && { build_item; return; }
        teamctl ack --eta 5; git rm -q broken; git commit -qm Mend; teamctl done
    }""")
    shop.build()

    assert shop.turns() == ["ann build 1", "ann build 2"]
    assert [event["item"] for event in shop.events("item.integrated")] == ["2", "1"]


def test_a_check_that_hangs_is_killed_with_its_children(shop):
    check = "[ ! -e item-1.txt ] || { setsid sleep 500 & echo $! > $SCRATCH/pid; wait; }"
    shop.team(settings={"check-timeout": "2s"}, top={"checks": {"full": check}})
    shop.add()
    shop.ok("round", "start")

    shop.refused("round", "wait", exit=3)
    assert "check-timeout" in shop.prompt("fix", 1)
    assert not is_running(int(shop.read_when_written("pid")))


def test_light_checks_run_in_their_folder_and_only_for_their_paths(shop):
    shop.commit("web/page", "page")
    light = [
        {"run": "basename $PWD >> $SCRATCH/ran", "dir": "web", "paths": ["**/*.txt"]},
        {"run": "false", "paths": ["api"]},
    ]
    shop.team(top={"checks": {"full": "true", "light": light}})
    shop.build()
    assert shop.read_when_written("ran") == "web"


def test_a_check_never_sees_bytecode_of_the_commit_before(shop):
    shop.commit(".gitignore", "__pycache__")
    shop.commit("value.py", "x = 0")
    behaviour = """
        on_build() { teamctl ack --eta 5; commit value.py 'x = 1'; teamctl done; }
        on_fix() { commit value.py 'x = 2'; teamctl done; }
    """
    check = f"{sys.executable} -S -c 'from value import x; print(x); assert x != 1' >> $SCRATCH/seen"
    shop.team(behaviour, top={"checks": {"full": check}})
    shop.build()
    assert shop.read_when_written("seen").split() == ["1", "1", "0", "2"]


def test_setup_prepares_every_worktree_and_its_files_are_not_dirt(shop):
    behaviour = """on_build() {
        teamctl ack --eta 5; cp 'dep [1]' $TEAMD_ITEM.txt
        git add $TEAMD_ITEM.txt; git commit -qm Use; teamctl done
    }"""
    shop.team(
        behaviour, top={"setup": "echo x >> 'dep [1]'", "checks": {"full": "touch litter; test -e 'dep [1]'"}}
    )
    shop.build(2)
    assert shop.files(INTEGRATION) == {"1.txt", "2.txt"}
    assert shop.git("show", f"{INTEGRATION}:2.txt") == "x"


def test_a_failing_setup_stops_the_start_before_any_turn(shop):
    shop.team(top={"setup": "echo no such package; exit 3"})
    shop.add()

    assert "no such package" in shop.refused("round", "start")["message"]
    assert shop.turns() == []
    shop.team()
    shop.build(0)


def test_a_deleted_worktree_is_made_again(shop):
    shop.team()
    shop.build()
    eventually(lambda: shop.ok("seat", "show", "ann")["state"] == "done")
    worktree = shop.ok("seat", "show", "ann")["worktree"]
    shutil.rmtree(worktree)

    shop.add()
    shop.ok("round", "wait")
    assert shop.files(INTEGRATION) == {"item-1.txt", "item-2.txt"}


def test_a_checkout_of_the_integration_branch_stays_consistent(shop):
    shop.team(ann=bot())
    shop.ok("round", "start")
    shop.git("checkout", "-q", INTEGRATION)
    shop.add()
    shop.ok("round", "wait")

    assert (shop.root / "item-1.txt").exists()
    assert shop.git("status", "--porcelain", "--untracked-files=no") == ""


def test_git_needs_no_identity_and_the_repositorys_hooks_do_not_run_for_teamd(shop):
    (shop.scratch / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    hook = shop.root / ".git/hooks/post-checkout"
    hook.write_text("#!/bin/sh\ntouch $SCRATCH/hooked\n")
    hook.chmod(0o755)
    shop.team()
    shop.build()
    assert shop.files(INTEGRATION) == {"item-1.txt"}
    assert not (shop.scratch / "hooked").exists()


def test_a_file_that_only_the_last_branch_ignored_is_set_aside_not_committed(shop):
    shop.team(top={"checks": {"full": "until [ -e $SCRATCH/go ]; do sleep 0.05; done"}}, joe=manual())
    shop.add()
    shop.add()
    shop.ok("round", "start")
    joe = shop.seat("joe")
    joe.take()
    joe.sh("echo secret > .env")
    joe.commit(".gitignore", ".env")
    joe.ok("done")
    joe.build("two.txt")

    assert shop.files("teamd/r1/item-2") == {"two.txt"}
    assert [file.read_text() for file in shop.home.glob("projects/*/set-aside/*/.env")] == ["secret\n"]


def test_a_worktree_that_git_cannot_record_is_set_aside_and_the_seat_goes_on(shop):
    shop.team(joe=manual())
    shop.add()
    shop.ok("round", "start")
    shop.seat("joe").sh("git init -q inner; echo mine > inner/file")
    shop.seat("joe").build("one.txt")

    shop.ok("round", "wait")
    assert len(list(shop.home.glob("projects/*/set-aside/*/inner/file"))) == 1


def test_a_round_follows_its_repository_to_a_new_folder(shop):
    shop.team()
    shop.build()
    shop.root = shop.root.rename(shop.scratch / "renamed")

    shop.add()
    shop.ok("round", "wait")
    shop.ship()
    assert shop.files() == {"item-1.txt", "item-2.txt"}
