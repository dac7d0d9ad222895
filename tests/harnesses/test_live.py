"""The contract of an interactive seat, for each real CLI in tmux."""

import os
import time
from contextlib import suppress

import psutil
import pytest

from tests.harnesses.live import CLIS, agent, follow, live_seat
from tests.harnesses.model import Shell

pytestmark = [pytest.mark.harness, pytest.mark.timeout(400), pytest.mark.parametrize("cli", CLIS)]


def test_status_follows_the_cli_through_each_state(shop, cli):
    """With -rP it prints how long after each cause `status` was right. That includes the CLI's own delay."""

    def after(cause, *states):
        cause()
        began = time.monotonic()
        seen = live.eventually(lambda: (seen := live.show())["state"] in states and seen)
        print(
            f"{cli}: {cause.__name__}: {seen['state']} ({seen['source']}) in {time.monotonic() - began:.1f}s"
        )
        return seen

    def asked(words):
        live.send(words)
        while not any(words in (follow(request)[0] or "") for request in live.model.requests):
            time.sleep(0.01)

    def working():
        asked("do hang")

    def interrupted():
        live.press(*live.recipe.INTERRUPT)

    def dialog():
        asked("do dialog")

    def idle():
        asked("do nothing")

    def killed():
        runner = psutil.Process(int(live.tmux("display", "-p", "-t", "=ann:", "#{pane_pid}")))
        for process in runner.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def rate_limited():
        asked("do limit")

    with live_seat(shop, cli) as live:
        live.warm_up()
        after(working, "working")
        after(interrupted, "idle", "held")  # Its prompt may be a draft now.
        live.released.set()
        live.eventually(lambda: live.show()["state"] == "idle" or live.press(*live.recipe.CLEAR_DRAFT))
        after(dialog, "blocked")
        live.press("Escape")
        after(idle, "idle")
        after(killed, "unreachable")
        after(rate_limited, "blocked", "held")
        assert live.await_state("held")["source"] == "limit"
        assert any("Hello" in prompt for prompt in live.model.requests[-1].earlier)


def test_a_seat_in_the_users_own_terminal_builds_an_item_and_halt_stops_it(shop, cli):
    with live_seat(shop, cli, host="terminal") as live:
        assert "teamctl seat exec ann" in live.show()["detail"]
        shop.ok("round", "start")
        process, keyboard = shop.open_terminal("seat", "exec", "ann", watched=False)
        shop.await_item(1, "closed")
        shop.ok("halt")
        process.wait()
        os.close(keyboard)


def test_a_message_waits_out_a_dialog_and_a_draft_and_the_dialog_is_denied(shop, cli):
    with live_seat(shop, cli, {"ask-timeout": "4s"}) as live:
        live.send("do dialog")
        live.await_state("blocked")
        live.await_read(live.send("During the dialog"))
        assert not (shop.scratch / "home/touched").exists()
        assert len(shop.events("dialog.denied")) == 1

        live.await_state("idle")
        live.press("half a sentence")
        assert live.await_state("held")["source"] == "person"
        waiting = live.send("During the draft")
        live.press(" and more")
        live.eventually(lambda: "half a sentence and more" in live.screen())
        assert live.receipt(waiting) == "waiting"
        live.press(*live.recipe.CLEAR_DRAFT)
        live.await_read(waiting)
        assert "half a sentence" not in str(live.model.requests)


def test_a_seat_builds_resumes_for_a_fix_starts_afresh_and_is_denied_the_trunk(shop, cli):
    denials = []

    def script(request):
        prompt, results = follow(request)
        if prompt and "Item 2: Second" in prompt and len(results) == 4:
            return Shell("git checkout main && git merge teamd/r1/item-2")
        if prompt and "Item 2: Second" in prompt and len(results) == 5:
            denials.append(results[-1])
        return agent(request)

    with live_seat(shop, cli) as live:
        live.model.script = script
        shop.git("checkout", "-qb", "feature")
        shop.ok("item", "edit", "1", "--title", "Careless")
        shop.add("Second", "--after", "1")
        shop.ok("round", "start")
        live.eventually(lambda: shop.item(2)["state"] == "closed" and denials)
        live.eventually(lambda: shop.ok("usage")["items"].get("1", {}).get("output_tokens"))

        assert "teamd merges" in denials[0] and shop.files() == set()
        fix = next(each for each in live.model.requests if "Fix item 1" in (follow(each)[0] or ""))
        second = next(each for each in live.model.requests if "Item 2: Second" in (follow(each)[0] or ""))
        assert fix.earlier and not second.earlier
        assert "the builder in a team run by teamd" in second.system
        assert shop.git("status", "--porcelain", cwd=live.show()["worktree"]) == ""
