"""A tool call through `teamctl mcp`, against the same request over the socket."""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import count
from typing import Any

import msgspec

from benchmarks.timing import TEAMCTL, compare, medians
from teamctl.client import Client, new_id
from teamd.demo.scratch import Scratch
from teamproto import VERSION, replies, requests
from teamproto.frames import Envelope

SEAT = "b0"
_AS_SEAT = ("seat", "exec", SEAT, "--")
_CALLS: dict[str, tuple[requests.Request, type[Any]]] = {
    "status": (requests.Status(), replies.Status),
    "item_show": (requests.ItemShow("1"), replies.Item),
    "inbox": (requests.Inbox(), list[replies.Message]),  # A change, so it waits for the disk.
}


@contextmanager
def _server(scratch: Scratch) -> Iterator[Callable[[str, object], Any]]:
    """Spoken to in plain JSON-RPC, so that the figures hold none of a client library's time."""
    ids = count()
    with subprocess.Popen(
        [TEAMCTL, *_AS_SEAT, "teamctl", "mcp"],
        cwd=scratch.repository,
        env=scratch.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:

        def write(**message: object) -> None:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def ask(method: str, params: object) -> Any:
            write(id=next(ids), method=method, params=params)
            assert server.stdout
            result = json.loads(server.stdout.readline())["result"]
            assert not result.get("isError"), result
            return result

        client = {"name": "bench", "version": "1"}
        ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        write(method="notifications/initialized")
        yield ask


def _over_socket(client: Client, token: str, request: requests.Request, reply: type[Any]) -> object:
    body = msgspec.Raw(msgspec.msgpack.encode(request))
    return client.deliver(msgspec.msgpack.encode(Envelope(VERSION, body, new_id(), token=token)), reply)


def measure(states: dict[str, Scratch]) -> None:
    print("An MCP tool")
    for size, scratch in states.items():
        token = scratch.teamctl(*_AS_SEAT, "printenv", "TEAMD_TOKEN").strip()
        with _server(scratch) as ask, closing(Client(str(scratch.home))) as client:
            for name, (request, reply) in _CALLS.items():
                call = {"name": name, "arguments": msgspec.structs.asdict(request)}
                actions = {
                    f"floor: {name} over the socket": partial(_over_socket, client, token, request, reply),
                    f"{name} as a tool, {size} state": partial(ask, "tools/call", call),
                }
                compare(medians(actions, 20, 10), {})
