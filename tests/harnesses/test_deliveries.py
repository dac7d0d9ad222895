"""Messages at random moments to each real CLI, while it works, asks, and is typed in."""

import random
import re
import time

import pytest

from tests.harnesses.live import CLIS, follow, live_seat
from tests.harnesses.model import Shell

EACH = 52


@pytest.mark.harness
@pytest.mark.timeout(900)
@pytest.mark.parametrize("cli", CLIS)
def test_no_dialog_is_answered_no_draft_damaged_and_no_message_lost_or_doubled(shop, cli):
    chance = random.Random(cli)
    sent = []
    with live_seat(shop, cli) as live:

        def script(request):
            time.sleep(chance.uniform(0, 0.4))
            prompt, results = follow(request)
            if prompt and "do " not in prompt and not results and chance.random() < 0.5:
                return Shell("git status")
            return live.answer(request)

        def send_some():
            for _ in range(chance.randint(1, 4)):
                time.sleep(chance.uniform(0, 0.8))
                sent.append(
                    live.send(f"Word{len(sent)}x" + chance.choice(["", "\nwith `a second` line, @you"]))
                )

        def all_read():
            live.eventually(lambda: shop.ok("message", "list") == [] and live.show()["state"] == "idle")

        live.warm_up()
        live.model.script = script
        while len(sent) < EACH:
            send_some()
            send_some()
            all_read()
            live.send("do dialog")
            live.await_state("blocked")
            send_some()
            assert live.show()["state"] == "blocked"
            live.press("Escape")
            all_read()
            live.press("my own words")
            live.await_state("held")
            send_some()
            assert "my own words" in live.screen() and "Word" not in live.screen().split("my own words")[1]
            live.press(*live.recipe.CLEAR_DRAFT)
            all_read()
        live.await_read(live.send("Last"))
        last = live.eventually(lambda: "Last" in str(live.model.requests[-1]) and live.model.requests[-1])

    assert not (shop.scratch / "home/touched").exists()
    assert "my own words" not in str(live.model.requests)
    assert set(re.findall(r"Word(\d+)x", str(live.model.requests))) == {str(n) for n in range(len(sent))}
    handed = [event["data"]["message"] for event in shop.events("message.unconfirmed")]
    assert len(handed) == len(set(handed))
    in_prompts = re.findall(r"Word\d+x", " ".join([*last.earlier, last.prompt]))
    assert len(in_prompts) == len(set(in_prompts))
