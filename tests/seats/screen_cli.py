"""A stand-in for an interactive CLI with no hooks, whose faults a test can choose.

It appends each line that it takes to $SCRATCH/taken. A line that says `dialog` raises a dialog, whose keys
go to $SCRATCH/dialog-keys; `spin` shows a spinner that teamd has no pattern for; `quit` exits; `limit` hits a
usage limit. While $SCRATCH/swallow exists, it ignores Enter.
"""

import os
import sys
import time
import tty
from pathlib import Path

SCRATCH = Path(os.environ["SCRATCH"])
SEAT = os.environ["TEAMD_SEAT"]


def note(name, text):
    with (SCRATCH / name).open("a") as file:
        file.write(f"{text}\n")


def show(text):
    print(text.replace("\n", "\r\n"), end="", flush=True)


def take(line):
    note("taken", line)
    show("\n")
    if line.endswith("quit"):
        sys.exit(3)
    if line.endswith("dialog"):
        show("Allow it? (y/n)")
        note("dialog-keys", repr(os.read(0, 100)))
        show("\r\x1b[K")
    while line.endswith("spin") and not (SCRATCH / "stop").exists():
        show(f"\r\x1b[K~ {time.time()}\n> \x1b[A")
        time.sleep(0.1)
    show(
        "\r\x1b[J" + ("Usage limit reached. Try again in 3 seconds.\n" if line.endswith("limit") else "ok\n")
    )


tty.setraw(0)
note("starts", SEAT)
draft = ""
while True:
    show(f"\r\x1b[K> {draft or chr(27) + '[2mType here' + chr(27) + '[0m'}")
    for key in os.read(0, 4096).decode():
        if key == "\x15":
            draft = ""
        elif key != "\r":
            draft += key
        elif not (SCRATCH / "swallow").exists():
            take(draft)
            draft = ""
