"""Whole rounds with the real agent CLIs. Only the model is scripted."""

import pytest

from tests.harnesses import offline
from tests.harnesses.live import CLIS, agent, seat, use
from tests.harnesses.model import ScriptedModel

pytestmark = [pytest.mark.harness, pytest.mark.timeout(400)]


@pytest.mark.parametrize("set_up", [True, False], ids=["in tmux", "never opened, so headless"])
def test_claude_code_takes_two_items_in_a_row_from_init_to_the_trunk(shop, set_up):
    shop.commit("Makefile", "test:\n\ttest ! -e broken")
    with ScriptedModel(agent) as model:
        use(shop, model, "claude")
        only_claude = shop.scratch / "bin"
        only_claude.mkdir()
        # Claude Code exits at its first-run screen where it cannot reach its maker. This stands for that.
        refuse = "" if set_up else '[ -t 0 ] && { echo "Cannot start"; exit 1; }'
        (only_claude / "claude").write_text(f'#!/bin/sh\n{refuse}\nexec {offline.BIN}/claude "$@"\n')
        (only_claude / "claude").chmod(0o755)
        shop.env["PATH"] = shop.env["PATH"].replace(str(offline.BIN), str(only_claude))
        shop.ok("init")
        shop.add("Careless")
        shop.add("Second", "--after", "1")
        shop.as_owner("round", "start", "--close")
        shop.ok("round", "wait")
        shop.ship()

    assert shop.files() == {"Makefile", "item-1.txt", "item-2.txt"}
    assert shop.item(2)["comments"][-1]["text"].endswith("Built `Second`.")
    assert shop.events("request.refused", "task.lost", "task.resent") == []
    assert shop.ok("seat", "show", "builder-1")["host"] == ("tmux" if set_up else "headless")
    assert "signal" in {event["data"]["source"] for event in shop.events("seat.state")}

    def first_with(words):
        return next(request for request in model.requests if words in request.prompt)

    assert "the builder in a team run by teamd" in first_with("Item 1:").system
    assert "Item 1: Careless" in first_with("Fix item 1").earlier[0]
    assert first_with("Item 2:").earlier == ()
    assert shop.ok("usage")["items"]["1"]["output_tokens"] > 0


@pytest.mark.parametrize("host", ["tmux", "headless"])
def test_four_clis_each_build_an_item_and_review_each_other(shop, host):
    with ScriptedModel(agent) as model:
        use(shop, model, *CLIS)
        shop.team(**{cli: seat(cli, host=host) for cli in CLIS}, rae=None)
        shop.build(4)
        shop.ship()

    assert sorted(item["holder"] for item in shop.ok("item", "list")) == sorted(CLIS)
    assert shop.files() == {f"item-{number}.txt" for number in range(1, 5)}
    assert shop.events("request.refused", "task.lost") == []
