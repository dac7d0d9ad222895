import shutil
import sys
from pathlib import Path

import pytest

from tests.support import bot
from tests.watching import Watched

PATTERNS = r"""
dialog: '^(?P<detail>Allow it\?) \(y/n\)\Z'
error: '^(?P<detail>Usage limit.*)\n>.*\Z'
limit-error: Usage limit
"""


def in_tmux(**more):
    return bot() | {
        "host": "tmux",
        "run": f"exec {sys.executable} -S {Path(__file__).with_name('screen_cli.py')}",
        **more,
    }


@pytest.fixture
def ann(shop):
    """An idle scripted seat in tmux, with screen patterns of the user's own."""
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    (shop.home / "screens").mkdir(parents=True)
    (shop.home / "screens/command.yaml").write_text(PATTERNS)
    shop.team(
        settings={"ask-timeout": "1h", "ack-timeout": "2s"},
        ann=in_tmux(account="ours"),
        bob=in_tmux(account="ours"),
    )
    shop.add()
    ann = Watched(shop)
    ann.await_receipt(ann.send("Hello"), "delivered")
    ann.await_state("idle")
    return ann
