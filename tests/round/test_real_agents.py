"""Whole rounds with the real agent CLIs. Only the model is scripted."""

import re

import pytest

from tests.harnesses import offline
from tests.harnesses.model import ScriptedModel, Shell, Write

pytestmark = pytest.mark.harness


def agent(request):
    """Does what its prompt says, as a model would. It breaks the check on the item called Careless."""
    if match := re.search(r"^Item (\d+): (\w+)", request.prompt, re.MULTILINE):
        item, title = match.groups()
        plan = [
            Shell(f"teamctl ack {item} --eta 5"),
            Write("broken" if title == "Careless" else f"item-{item}.txt", title),
            Shell(f"git add -A && git commit -m 'Build item {item}'"),
            Shell(f"teamctl done {item} --summary - <<'EOF'\nBuilt `{title}`.\nEOF"),
        ]
    elif match := re.search(r"^Fix item (\d+)", request.prompt, re.MULTILINE):
        item = match[1]
        plan = [Shell(f"git mv broken item-{item}.txt && git commit -m Mend"), Shell(f"teamctl done {item}")]
    else:
        assert "Review round" in request.prompt
        plan = [Shell("teamctl review accept")]
    return (*plan, "Done.")[len(request.results)]


def use(shop, model, *clis):
    shop.env = offline.environment(shop.scratch / "home", model.url, *clis) | {"TEAMD_HOME": str(shop.home)}


def test_claude_code_takes_two_items_in_a_row_from_init_to_the_trunk(shop):
    shop.commit("Makefile", "test:\n\ttest ! -e broken")
    with ScriptedModel(agent) as model:
        use(shop, model, "claude")
        only_claude = shop.scratch / "bin"
        only_claude.mkdir()
        (only_claude / "claude").symlink_to(offline.BIN / "claude")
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
    assert {event["data"]["state"] for event in shop.events("seat.signal")} == {"working", "idle"}
    first = {request.prompt.split(":")[0]: request for request in model.requests if not request.results}
    assert "the builder in a team run by teamd" in first["Item 1"].system
    assert [prompt.split(":")[0] for prompt in first["Fix item 1"].earlier] == ["Item 1"]
    assert first["Item 2"].earlier == ()


def test_four_clis_each_build_an_item_and_review_each_other(shop):
    clis = ("claude", "codex", "gemini", "opencode")
    with ScriptedModel(agent) as model:
        use(shop, model, *clis)
        seats = {cli: {"role": "builder", "harness": cli} for cli in clis}
        seats["opencode"]["lab"] = "acme"
        shop.team(**seats, rae=None)
        shop.build(4)
        shop.ship()

    assert sorted(item["holder"] for item in shop.ok("item", "list")) == sorted(clis)
    assert shop.files() == {f"item-{number}.txt" for number in range(1, 5)}
    assert shop.events("request.refused", "task.lost") == []
