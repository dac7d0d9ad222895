"""A durable request, over the socket."""

import subprocess
import sys
from collections.abc import Callable

import msgspec

from benchmarks.timing import compare, medians
from teamctl.client import Client, new_id
from teamd.demo.scratch import Scratch
from teamproto import VERSION, replies, requests
from teamproto.frames import Envelope


def _adding(home: str, cwd: str) -> Callable[[], object]:
    client = Client(home)
    assert client.connect()
    request = msgspec.Raw(msgspec.msgpack.encode(requests.ItemAdd("Add CSV export")))
    return lambda: client.deliver(
        msgspec.msgpack.encode(Envelope(VERSION, request, new_id(), cwd)), replies.Added
    )


def measure(states: dict[str, Scratch]) -> None:
    print("A durable request")
    folder = next(iter(states.values())).folder / "floor"
    (folder / "run").mkdir(parents=True)
    with subprocess.Popen(
        [sys.executable, "-m", "benchmarks.floor_server", folder], stdout=subprocess.PIPE
    ) as floor:
        try:
            assert floor.stdout and floor.stdout.readline()
            ours = {
                f"item-add, {size} state": _adding(str(each.home), str(each.repository))
                for size, each in states.items()
            }
            seconds = medians(
                {"floor: trio, two inserts and a commit": _adding(str(folder), ""), **ours}, 40, 50
            )
        finally:
            floor.terminate()
    compare(seconds, dict.fromkeys(ours, 2))
