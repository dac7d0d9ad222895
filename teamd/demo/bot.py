"""A scripted seat. It does what an agent would: run git and `teamctl` in its worktree."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from teamd.demo.story import ITEMS, RIVALS


def _teamctl(*args: str) -> Any:
    return json.loads(subprocess.check_output(["teamctl", *args, "--json"]))


def _commit(files: dict[str, str], message: str) -> None:
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")
    subprocess.check_call(["git", "add", "--all"])
    subprocess.check_call(["git", "commit", "--quiet", "--message", message])


def take_turn(turn: str, item: str) -> None:
    if turn == "build":
        _teamctl("ack", "--eta", "1")
        _commit(ITEMS[item].files, ITEMS[item].title)
        while item in RIVALS and not all(_teamctl("item", "show", rival)["branch"] for rival in RIVALS):
            time.sleep(0.05)
        _teamctl("done", "--summary", f"Wrote {' and '.join(ITEMS[item].files)}.")
    elif turn == "fix":
        subprocess.call(["git", "merge", "--no-edit", _teamctl("round", "show")["integration_branch"]])
        _commit(ITEMS[item].mended, f"Mend item {item}")
        _teamctl("done")
    elif subprocess.call([sys.executable, "-m", "unittest", "-q"]) == 0:
        _teamctl("review", "accept")
    else:
        _teamctl("review", "amend", "--reason", "The tests fail.")


if __name__ == "__main__":
    take_turn(os.environ["TEAMD_TURN"], os.environ.get("TEAMD_ITEM", ""))
