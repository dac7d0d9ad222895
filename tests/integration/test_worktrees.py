"""What each worktree is given, and `teamctl check`."""

import sys

from tests.support import bot, eventually, manual


def test_each_worktree_has_its_own_slot_ports_and_copied_files_and_is_torn_down(shop):
    shop.commit(".gitignore", ".env")
    (shop.root / ".env").write_text("KEY=1")
    top = {
        "env": {"DB": "shop_$TEAMD_SLOT:${TEAMD_PORT_1}"},
        "copy": [".env"],
        "setup": "test -e .env && echo $DB >> $SCRATCH/up",
        "teardown": "echo $DB >> $SCRATCH/down",
    }
    shop.team("on_build() { echo $DB > $SCRATCH/mine; build_item; }", top=top)
    shop.build()
    shop.ship()

    up = shop.read_when_written("up").split()
    assert (
        len({each.split(":")[0] for each in up}) == len({each.split(":")[1] for each in up}) == len(up) == 3
    )
    assert shop.read_when_written("mine") == shop.seat("ann").sh("echo $DB") in up
    assert sorted(shop.read_when_written("down").split()) == sorted(up)
    assert ".env" not in shop.files()


def test_prove_gives_its_worktree_the_same(shop):
    shop.commit(".gitignore", ".env")
    (shop.root / ".env").write_text("KEY=1")
    checks = {"full": 'test -e .env && test "$DB" = shop_0'}
    shop.write_team(
        {"ann": bot()},
        checks=checks,
        env={"DB": "shop_$TEAMD_SLOT"},
        copy=[".env"],
        teardown="touch $SCRATCH/down",
    )
    shop.ok("prove")
    assert (shop.scratch / "down").exists()


def test_a_file_that_git_does_not_ignore_is_not_copied(shop):
    (shop.root / ".env").write_text("KEY=1")
    shop.team(top={"copy": [".env"]})
    assert "does not ignore" in shop.refused("round", "start")["message"]


def test_setup_runs_again_when_its_inputs_change_and_a_branch_that_breaks_it_is_blamed(shop):
    shop.commit(".gitignore", "installed")
    shop.commit("requirements.txt", "a")
    behaviour = """
        on_build() { teamctl ack --eta 1; commit requirements.txt missing; teamctl done; }
        on_fix() { commit requirements.txt b; teamctl done; }
    """
    top = {
        "setup": "grep -v missing requirements.txt > installed",
        "checks": {"full": "cmp requirements.txt installed"},
    }
    shop.team(behaviour, top=top)
    shop.build()
    assert "set-up failed" in shop.prompt("fix", 1)


def test_a_project_installed_as_editable_from_the_owners_checkout_is_still_checked_as_merged(shop):
    shop.commit("src/shop/__init__.py", "PRICE = 1")
    shop.sh(f"{sys.executable} -m venv --without-pip $SCRATCH/venv")
    (next(shop.scratch.glob("venv/lib/*/site-packages")) / "shop.pth").write_text(f"{shop.root}/src\n")
    shop.env["PATH"] = f"{shop.scratch}/venv/bin:{shop.env['PATH']}"
    behaviour = "on_build() { teamctl ack --eta 1; commit src/shop/__init__.py 'PRICE = 22'; teamctl done; }"
    shop.team(behaviour, top={"checks": {"full": "python -B -c 'import shop; assert shop.PRICE == 1'"}})
    shop.add()
    shop.ok("round", "start")

    shop.refused("round", "wait", exit=3)
    assert "AssertionError" in shop.prompt("fix", 1)


def test_a_checks_log_is_bounded_and_keeps_its_end(shop):
    shop.team(top={"checks": {"full": "yes | head -c 30000000; echo the end"}})
    shop.build()
    (log,) = shop.home.glob("projects/*/jobs/check-*/output")
    assert log.stat().st_size < 5_000_000 and log.read_text().endswith("the end\n")


def test_check_covers_uncommitted_files_and_reuses_a_pass_for_an_identical_tree(shop):
    shop.team(top={"checks": {"full": "echo ran >> $SCRATCH/checks; test ! -e broken"}}, joe=manual())
    shop.add()
    shop.ok("round", "start")
    joe = shop.seat("joe")
    joe.take()
    joe.sh("touch broken")
    assert joe.refused("check")["code"] == "check-failed"

    joe.sh("mv broken fine")
    assert joe.ok("check")["reused"] is False
    joe.sh("git add -A; git commit -qm Fine")
    assert joe.ok("check")["reused"] is True
    assert len(shop.read_when_written("checks").split()) == 2


def test_a_branch_whose_own_suite_is_red_blocks_only_itself(shop):
    shop.team(top={"checks": {"light": "true", "full": "test ! -e broken"}}, joe=manual(), kim=manual())
    shop.add()
    shop.add()
    shop.ok("round", "start")
    joe = shop.seat("joe")
    joe.take()
    joe.commit("broken")
    shop.seat("kim").build("fine")
    joe.refused("check", "--full")
    joe.ok("done")

    shop.await_item(1, "returned")
    shop.await_item(2, "closed")


def test_full_suites_wait_for_a_heavy_slot(shop):
    suite = "mkdir $SCRATCH/busy || touch $SCRATCH/overlap; sleep 0.5; rmdir $SCRATCH/busy"
    behaviour = (
        "on_build() { teamctl ack --eta 1; commit $TEAMD_ITEM x; teamctl check --full && teamctl done; }"
    )
    shop.team(behaviour, top={"checks": {"light": "true", "full": suite}}, ann=bot(), bob=bot(), cy=bot())
    shop.build(3)
    eventually(lambda: len(shop.events("command.ran")) >= 4)
    assert not (shop.scratch / "overlap").exists()
