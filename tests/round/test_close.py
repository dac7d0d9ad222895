"""The close: its order, its gate, and its ways forward."""

from teamd.config.settings import STEPS
from tests.support import bot, eventually, manual

COUNTED_SUITE = {"checks": {"light": "true", "full": "echo ran >> $SCRATCH/suite; test ! -e broken"}}


def suite_runs(shop):
    return len(shop.read_when_written("suite").split())


def test_a_round_ends_with_one_merge_commit_after_the_owners_yes(shop):
    top = {"install": "cp item-1.txt $SCRATCH/installed"}
    shop.team(
        "on_docs() { mkdir docs; commit docs/new.md new; teamctl done; }", {"docs-paths": ["docs"]}, top
    )
    before = shop.git("rev-parse", "main")
    shop.build(2)
    record = shop.ok("round", "show")["record"]
    assert (record["development_mode"], record["items"], list(record["worktrees"])) == (
        "local-fast",
        ["1", "2"],
        ["ann", "rae"],
    )

    gate = shop.close_to_gate()
    assert gate["class"] == "one-way" and "after the review and the suite: docs/new.md" in gate["evidence"]
    assert shop.steps()["merge"] == "waiting"
    assert shop.git("rev-parse", "main") == before

    shop.as_owner("gate", "approve", gate["id"])
    closed = shop.ok("round", "close")
    assert closed["state"] == "closed"
    assert [(step["name"], step["outcome"]) for step in closed["steps"]] == [
        (name, "not-applicable" if name in ("push", "pr", "ci") else "done") for name in STEPS
    ]
    assert all(step["seconds"] > 0 for step in closed["steps"] if step["outcome"] == "done")
    assert [event["data"]["step"] for event in shop.events("step.done", "step.not-applicable")] == list(STEPS)
    assert shop.git("rev-parse", "main^1", "main^2").split() == [
        before,
        shop.git("rev-parse", closed["integration_branch"]),
    ]
    assert shop.files() == {"item-1.txt", "item-2.txt", "docs/new.md"}
    assert shop.git("status", "--porcelain", "--untracked-files=no") == ""
    assert shop.read_when_written("installed") == "by ann"
    assert "Reviewed by rae (south)" in shop.ok("report")["text"]

    shop.build()
    shop.behave("")
    assert shop.ship()["id"] == "2"
    assert "Item 2" in shop.ok("report", "1")["text"] and "item-3.txt" in shop.files()


def test_start_with_close_leaves_one_decision_and_carries_over_what_is_stuck(shop):
    shop.team(
        'on_build() { if [ $TEAMD_ITEM = 1 ]; then teamctl block --reason "no key"; else build_item; fi; }'
    )
    shop.add()
    shop.add("Waits", "--after", "1")
    shop.add()
    shop.ok("round", "start", "--close")

    (gate,) = shop.await_round("approval")["gates"]
    assert "Left out: item 1" in gate["evidence"]
    shop.as_owner("gate", "approve", gate["id"])
    assert shop.files() == {"item-3.txt"}
    assert "waits for item 1, which is parked" in shop.ok("report")["text"]


def test_the_close_is_refused_while_an_item_is_in_flight(shop):
    shop.team(joe=manual())
    shop.add()
    shop.ok("round", "start")
    shop.seat("joe").take()

    error = shop.refused("round", "close")
    assert (error["code"], error["guard"]) == ("items-in-flight", "in_flight == 0 && changes.awaited == 0")
    assert shop.refused("round", "start")["code"] == "round-open"


def test_a_round_that_changed_nothing_closes_without_a_gate(shop):
    shop.team()
    shop.ok("round", "start")
    assert shop.ok("round", "close")["state"] == "closed"
    assert shop.steps()["merge"] == "not-applicable"
    assert shop.turns() == []


def test_an_amendment_becomes_a_fix_item_and_the_close_restarts_by_itself(shop):
    shop.team("""on_review() {
        if first_time reviewed; then teamctl review amend --reason 'Add a header'
        else teamctl review accept; fi
    }""")
    shop.build()
    shop.ship()

    assert "Add a header" in shop.item(2)["body"]
    assert shop.turns() == ["ann build 1", "rae review -", "ann build 2", "rae review -"]
    assert shop.files() == {"item-1.txt", "item-2.txt"}


def test_a_suite_that_stays_red_stops_the_close_after_max_attempts(shop):
    shop.team(settings={"max-attempts": 2}, top={"checks": {"light": "true", "full": "echo 3 failed; false"}})
    shop.build()

    message = shop.refused("round", "close")["message"]
    assert "stopped at suite" in message and "3 failed" in message
    assert [item["title"] for item in shop.ok("item", "list")[1:]] == ["Make the full suite pass"] * 2
    assert (shop.steps()["suite"], shop.steps()["merge"]) == ("failed", "pending")
    assert shop.ok("gate", "list") == []
    assert "stopped at suite" in shop.inbox()
    assert shop.ok("round", "reopen")["state"] == "open"


def test_a_block_goes_to_the_owner_who_may_overrule_it_or_reopen_the_round(shop):
    shop.team("on_review() { teamctl review block --reason 'Unsafe'; }")
    shop.build()

    gate = shop.close_to_gate()
    assert "Unsafe" in gate["evidence"] and shop.steps()["review"] == "waiting"
    shop.as_owner("gate", "reject", gate["id"])
    assert shop.ok("round", "show")["state"] == "open"

    shop.as_owner("gate", "approve", shop.close_to_gate()["id"])
    assert "overruled" in shop.close_to_gate()["evidence"]
    assert shop.files() == set()


def test_a_rejected_merge_reopens_the_round_and_new_work_is_reviewed_again(shop):
    shop.team()
    shop.add()
    shop.ok("round", "start", "--close")
    shop.await_round("approval")
    shop.as_owner("gate", "reject", "1", "--reason", "Not yet")
    assert shop.refused("gate", "approve", "1")["code"] == "gate-closed"

    shop.add()
    shop.ok("round", "wait")
    assert shop.ok("round", "show")["state"] == "open"
    shop.ship()
    assert len(shop.turns("review")) == 2 and shop.files() == {"item-1.txt", "item-2.txt"}


def test_a_trunk_that_moves_cleanly_reruns_only_the_suite(shop):
    shop.commit("long.txt", "\n".join(map(str, range(30))))
    behaviour = """
        on_build() { teamctl ack --eta 5; echo last >> long.txt; git commit -qam Append; teamctl done; }
        on_docs() { commit NEWS.md news; teamctl done; }
    """
    shop.team(behaviour, {"docs-paths": ["*.md"]}, COUNTED_SUITE)
    shop.build()
    gate = shop.close_to_gate()
    shop.commit("long.txt", "first\n" + "\n".join(map(str, range(30))))

    shop.as_owner("gate", "approve", gate["id"])
    shop.ok("round", "close")

    assert shop.turns() == ["ann build 1", "rae review -", "ann docs -"]
    assert suite_runs(shop) == 2
    assert (shop.root / "long.txt").read_text().split()[::31] == ["first", "last"]


def test_a_trunk_that_turns_the_round_red_is_not_merged_on_the_old_approval(shop):
    behaviour = """on_build() {
        [ $TEAMD_ITEM = 1 ] && { build_item; return; }
        teamctl ack --eta 5; git rm -q broken; git commit -qm Mend; teamctl done
    }"""
    shop.team(behaviour, top=COUNTED_SUITE)
    shop.build()
    gate = shop.close_to_gate()
    shop.commit("broken", "by a colleague")

    shop.as_owner("gate", "approve", gate["id"])
    assert shop.close_to_gate()["id"] != gate["id"]
    assert shop.files() == {"broken"}
    assert len(shop.turns("review")) == 2


def test_a_conflict_with_the_trunk_becomes_a_fix_item(shop):
    shop.team("""on_build() {
        [ $TEAMD_ITEM = 1 ] && { build_item; return; }
        teamctl ack --eta 5; git merge main; commit item-1.txt both; teamctl done
    }""")
    shop.build()
    shop.commit("item-1.txt", "the owner's")
    shop.ship()

    assert "item-1.txt" in shop.item(2)["body"]
    assert shop.git("show", "main:item-1.txt") == "both"


def test_local_changes_stop_the_merge_only_if_it_would_overwrite_them(shop):
    shop.git("config", "merge.autoStash", "true")
    shop.team()
    shop.build()
    (shop.root / "README").write_text("An edit in progress.")
    (shop.root / "item-1.txt").write_text("Mine.")

    assert "stopped at merge" in shop.as_owner("gate", "approve", shop.close_to_gate()["id"])
    assert "item-1.txt" in shop.refused("round", "close")["message"]
    assert (shop.root / "item-1.txt").read_text() == "Mine."

    (shop.root / "item-1.txt").unlink()
    assert shop.ok("round", "close")["state"] == "closed"
    assert (shop.root / "README").read_text() == "An edit in progress."
    assert len(shop.events("gate.opened")) == 1


def test_a_trunk_that_is_not_checked_out_moves_without_touching_the_checkout(shop):
    shop.git("checkout", "-qb", "feature")
    shop.team()
    shop.build()
    shop.ship()
    assert shop.files() == {"item-1.txt"}
    assert not (shop.root / "item-1.txt").exists()


def test_the_docs_step_may_change_only_docs_paths(shop):
    shop.team(settings={"docs-paths": ["docs/", "**/*.md"]}, joe=manual())
    shop.add()
    shop.ok("round", "start")
    joe = shop.seat("joe")
    joe.build("code.py")
    shop.ok("round", "wait")
    assert "waits for joe" in shop.run("round", "close").stdout

    assert joe.ok("next")["turn"] == "docs"
    joe.commit("TOP.md")
    joe.commit("code.py", "sneaky")
    error = joe.refused("done")
    assert error["code"] == "outside-docs-paths" and error["message"].endswith("changed code.py.")
    joe.sh("git reset -q --hard HEAD^")
    joe.ok("done")
    shop.ship()
    assert shop.files() == {"code.py", "TOP.md"}


def test_a_failing_install_is_retried_and_then_waits_to_be_tried_again(shop):
    shop.team(
        settings={"max-attempts": 2}, top={"install": "echo try >> $SCRATCH/tries; test -e $SCRATCH/mended"}
    )
    shop.build()
    shop.as_owner("gate", "approve", shop.close_to_gate()["id"])
    shop.await_round("unfinished")
    assert shop.read_when_written("tries").split() == ["try"] * 2

    shop.mark("mended")
    assert shop.ok("round", "close")["state"] == "closed"
    assert shop.git("log", "--first-parent", "--merges", "--format=%s") == "Merge round 1"


def test_labs_cover_each_others_commits_where_no_reviewer_is_neutral(shop):
    shop.team(ann=bot(), bob=bot(lab="south"), rae=None)
    shop.build(2)
    shop.close_to_gate()
    assert sorted(shop.turns("review")) == ["ann review -", "bob review -"]


def test_a_reviewer_that_never_answers_is_replaced(shop):
    behaviour = "on_review() { [ $TEAMD_SEAT = mute ] || teamctl review accept; }"
    shop.team(behaviour, {"ack-timeout": "2s"}, ann=bot(), mute=bot("reviewer"))
    shop.build()
    assert "Reviewed by rae" in shop.close_to_gate()["evidence"]
    assert shop.turns("review") == ["mute review -"] * 3 + ["rae review -"]


def test_start_refuses_a_team_that_could_never_close(shop):
    shop.team(ann=bot(), rae=bot("reviewer", lab="north"))
    assert shop.refused("round", "start")["code"] == "no-reviewer"

    shop.team(settings={"review-labs": 0}, ann=bot(), rae=bot("reviewer", lab="north"))
    shop.build()
    shop.ship()
    assert "review-labs is 0" in shop.ok("report")["text"]


def test_a_check_that_is_agreed_at_the_gate_runs_before_the_merge(shop):
    shop.team(settings={"max-attempts": 1})
    shop.build()
    gate = shop.close_to_gate()
    shop.team(settings={"max-attempts": 1}, top={"checks": {"light": "true", "full": "test ! -e item-1.txt"}})

    shop.as_owner("gate", "approve", gate["id"])
    shop.await_round("stopped")
    assert shop.files() == set()


def test_a_lead_cannot_bury_an_objection_and_a_later_acceptance_does_not_erase_it(shop):
    behaviour = """on_review() {
        if first_time blocked; then teamctl review block --reason 'Drops data'; else teamctl review accept; fi
    }"""
    shop.team(behaviour, ann=bot(), lee=manual("lead"))
    shop.build()
    gate = shop.close_to_gate()
    assert shop.seat("lee").refused("round", "reopen")["guard"] == "by operator"

    shop.as_owner("gate", "reject", gate["id"])
    assert "rae said block: Drops data" in shop.close_to_gate()["evidence"]
    assert "Drops data" in shop.prompt("review")


def test_a_lead_retries_a_stopped_close_only_so_often(shop):
    behaviour = "on_review() { teamctl block --reason Cannot; }; on_message() { teamctl round close; :; }"
    shop.team(behaviour, {"max-attempts": 2}, ann=bot(), lee=bot("lead"))
    shop.add()
    shop.ok("round", "start", "--close")

    eventually(lambda: shop.events("request.refused"))
    assert len(shop.turns("review")) == 3
