"""The merge train on a repository of 2,000 files, against bare git."""

import json
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.timing import compare
from teamctl.client import Client, new_id
from teamd.demo.scratch import Scratch, scratch_project
from teamproto import VERSION, requests
from teamproto.frames import Envelope

BRANCHES = 32
SAMPLES = 15
_FILES = {
    f"pkg{folder}/file{file}.txt": f"{folder} {file}\n" * 20 for folder in range(50) for file in range(40)
}


class _Builder:
    def __init__(self, scratch: Scratch, name: str) -> None:
        self.scratch = scratch
        self.token = scratch.teamctl("seat", "exec", name, "--", "printenv", "TEAMD_TOKEN").strip()
        self.worktree = Path(json.loads(scratch.teamctl("seat", "show", name, "--json"))["worktree"])

    def ask(self, request: requests.Request) -> Any:
        body = msgspec.Raw(msgspec.msgpack.encode(request))
        with closing(Client(str(self.scratch.home))) as client:
            return client.deliver(
                msgspec.msgpack.encode(Envelope(VERSION, body, new_id(), token=self.token)), object
            )

    def build(self) -> str:
        """Take an item and commit for it. Returns its branch."""
        item = self.ask(requests.Next())["item"]
        branch: str = self.ask(requests.Ack(5))["branch"]
        (self.worktree / f"pkg{item}/file0.txt").write_text(f"Item {item}\n")
        self.scratch.run("git", "-C", str(self.worktree), "commit", "-qam", f"Item {item}")
        return branch


@contextmanager
def _round(seats: int, items: int, check: str) -> Iterator[tuple[Scratch, list[_Builder]]]:
    team = "".join(f"  b{n}: {{role: builder, harness: manual, lab: l{n}}}\n" for n in range(seats))
    with scratch_project(f"checks: {{full: {json.dumps(check)}}}\nseats:\n{team}", _FILES) as scratch:
        for _ in range(items):
            scratch.teamctl("item", "add", "Item")
        scratch.teamctl("round", "start")
        scratch.run("git", "checkout", "-qb", "by-hand")
        time.sleep(1)  # Until a checkout is a second old, git reads every file in it again.
        yield scratch, [_Builder(scratch, f"b{n}") for n in range(seats)]


def _merge(scratch: Scratch, branch: str) -> float:
    began = time.perf_counter()
    scratch.run("git", "merge", "-q", "--no-ff", "-m", "Merge", branch)
    return time.perf_counter() - began


def measure() -> None:
    print("From `done` until the check starts")
    with _round(2, SAMPLES, 'touch "$TEAMD_WORKTREE.started"') as (scratch, (builder, _)):
        started = builder.worktree.parents[1] / "train.started"
        bare, ours = [], []
        for _ in range(SAMPLES):
            bare.append(_merge(scratch, builder.build()))
            started.unlink(missing_ok=True)
            began = time.perf_counter()
            item = builder.ask(requests.Done())["item"]
            while not started.exists():
                time.sleep(0.001)
            ours.append(time.perf_counter() - began)
            while builder.ask(requests.ItemShow(item))["state"] != "closed":
                time.sleep(0.05)
    compare(
        {"floor: git merge": statistics.median(bare), "teamd, done to check": statistics.median(ours)},
        {"teamd, done to check": 5},
    )

    print(f"{BRANCHES} finished branches, with a check of one second")
    with _round(BRANCHES, BRANCHES, "sleep 1") as (scratch, builders):
        branches = [builder.build() for builder in builders]
        began = time.perf_counter()
        for branch in branches:
            _merge(scratch, branch)
            scratch.run("sleep", "1")
        one_at_a_time = time.perf_counter() - began
        began = time.perf_counter()
        with ThreadPoolExecutor(BRANCHES) as pool:
            list(pool.map(lambda builder: builder.ask(requests.Done()), builders))
        builders[0].ask(requests.RoundWait())
        batched = time.perf_counter() - began
    compare(
        {"peer: merge, then check, one at a time": one_at_a_time, "teamd, batched": batched},
        {"teamd, batched": 1 / 8},
    )
