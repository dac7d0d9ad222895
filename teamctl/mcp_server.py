"""A seat's commands as MCP tools. A tool is a request type, and the daemon decides who may use it."""

import math
import os
import signal
import socket
from contextlib import closing, suppress
from importlib.metadata import version
from typing import Any

import msgspec
import trio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from teamctl import spool
from teamctl.client import Client
from teamproto import replies, requests
from teamproto.errors import EXIT_USAGE, Problem, Refusal
from teamproto.requests import Request
from teamproto.text import printable, table

_REPLIES: dict[type[Request], type[Any]] = {
    requests.Next: replies.Offer,
    requests.Ack: replies.Accepted,
    requests.Check: replies.Checked,
    requests.Done: replies.Finished,
    requests.Block: replies.Finished,
    requests.Review: replies.Finished,
    requests.Send: replies.Added,
    requests.Inbox: list[replies.Message],
    requests.MessageShow: list[replies.Message],
    requests.MessageList: list[replies.Message],
    requests.MessageAck: replies.Message,
    requests.MessageClose: replies.Message,
    requests.ItemShow: replies.Item,
    requests.ItemList: list[replies.Item],
    requests.ItemAdd: replies.Added,
    requests.ItemEdit: replies.Item,
    requests.ItemCancel: replies.Item,
    requests.ItemReopen: replies.Item,
    requests.Status: replies.Status,
}
"""The tools, each with its reply. One that is answered with `Finished` is a report, and can be spooled."""
_REQUESTS = {str(request.__struct_config__.tag).replace("-", "_"): request for request in _REPLIES}

_INSTRUCTIONS = (
    "These tools are a seat's `teamctl` commands: where a prompt says `teamctl item show`, call `item_show`. "
    "Call `next` for your task, `ack` to accept an offer, commit, then call `done`."
)

_THREADS = trio.CapacityLimiter(math.inf)
"""The SDK's reads and writes draw on the default limiter, which waiting calls could use up."""


class _Connection(Client):
    """One call's own, so that a wait delays no other call, and another thread can hang it up."""

    _hung_up = False

    def connect(self) -> bool:
        is_up = super().connect()
        if self._hung_up:  # A client takes a broken connection for a restart, and would ask again.
            raise ConnectionAbortedError
        return is_up

    def hang_up(self) -> None:
        self._hung_up = True
        if connection := self._socket:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)  # Closing would not wake the thread that reads it.


async def _ask(request: Request) -> object:
    """The daemon's reply, or None where a report was spooled."""
    reply = _REPLIES[type(request)]
    if reply is replies.Finished:  # Seen through even if cancelled, so that exiting cannot lose it.
        return await trio.to_thread.run_sync(spool.report, request, limiter=_THREADS)
    connection = _Connection()

    def call() -> object:
        with closing(connection):
            return connection.call(request, reply)

    try:
        return await trio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=_THREADS)
    finally:
        connection.hang_up()


def _tool(name: str, request: type[Request]) -> types.Tool:
    _, definitions = msgspec.json.schema_components([request])
    schema = definitions.pop(request.__name__)
    tag = request.__struct_config__.tag_field  # The tool's name stands for it.
    del schema["title"], schema["properties"][tag]
    schema["required"].remove(tag)
    if definitions:
        schema["$defs"] = definitions
    return types.Tool(name=name, description=schema.pop("description"), input_schema=schema)


def _request(name: str, arguments: dict[str, Any]) -> Request:
    if name not in _REQUESTS:
        raise MCPError(types.INVALID_PARAMS, f"There is no tool named {name!r}.")
    try:
        return msgspec.convert(arguments, _REQUESTS[name])
    except msgspec.ValidationError as error:
        fix = f"Call {name} again, with arguments that fit its input schema."
        raise Refusal("bad-request", f"The arguments are not valid: {error}.", fix, EXIT_USAGE) from None


def _text(reply: Any) -> str:
    """Some clients show a model only the text, so a reply with no shorter form is given whole."""
    match reply:
        case replies.Offer() | replies.Finished():
            return reply.text()
        case [replies.Item(), *_]:
            return table([(item.id, item.state, item.holder or "", item.title) for item in reply])
        case []:
            return "There are none."
    return msgspec.json.encode(reply).decode()


def _result(content: object, text: str, is_error: bool = False) -> types.CallToolResult:
    plain = msgspec.to_builtins(content)
    return types.CallToolResult(
        content=[types.TextContent(text=printable(text))],
        # Before its 2026 revision, the protocol allows only an object here.
        structured_content=plain if isinstance(plain, dict) else {"result": plain},
        is_error=is_error,
    )


def _refused(problem: Problem) -> types.CallToolResult:
    return _result(problem.shown(), f"{problem.message} [{problem.code}]\n{problem.fix}", is_error=True)


async def _list_tools(_context: object, _params: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[_tool(name, request) for name, request in _REQUESTS.items()])


async def _call_tool(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
    try:
        reply = await _ask(_request(params.name, params.arguments or {}))
    except Refusal as refusal:
        return _refused(refusal.problem)
    if reply is None:
        return _result(spool.SPOOLED, spool.NOTE)
    return _result(reply, _text(reply))


async def _serve() -> None:
    server = Server(
        "teamd",
        version=version("teamd"),
        instructions=_INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def serve() -> None:
    """Until standard input ends."""
    # A CLI may strip our environment, and with the daemon down nothing else shows that this is a seat.
    # So the server always waits for the daemon as a check does, and never starts it. An empty token
    # would do that too, but would spool reports that the daemon cannot attribute.
    os.environ["TEAMD_CHECK"] = "1"
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The SDK's read of standard input cannot be cancelled.
    trio.run(_serve)
