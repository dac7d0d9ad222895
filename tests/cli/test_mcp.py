"""`teamctl mcp`, driven by the SDK's own client, as a seat of a real daemon."""

import subprocess
import sys
from contextlib import asynccontextmanager

import psutil
import pytest
import trio
from mcp import Client, MCPError, StdioServerParameters

from teamctl.client import Client as DaemonClient
from teamd.server import routing, wiring  # noqa: F401
from teamproto import places
from tests.support import TEAMCTL, eventually, manual

SERVER = ("teamctl", "mcp")


class Tools:
    def __init__(self, client):
        self.client = client

    async def ok(self, tool, **arguments):
        """The structured content, and the text."""
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content, result.content[0].text

    async def refused(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result.content
        error = result.structured_content["error"]
        assert all(
            error[part] and error[part] in result.content[0].text for part in ("code", "message", "fix")
        )
        return error


@asynccontextmanager
async def tools_of(shop, seat, server=SERVER, mode="legacy"):
    """`legacy` opens with the protocol's handshake, and `auto` uses its newest revision."""
    program, *args = *TEAMCTL, *shop.seat(seat).prefix, *server
    launch = StdioServerParameters(command=program, args=args, env=shop.env, cwd=shop.root)
    async with Client(launch, mode=mode) as client:
        yield Tools(client)


def start_round(shop, *titles):
    shop.team(joe=manual())
    for title in titles:
        shop.add(title)
    shop.ok("round", "start")


def daemon_is_up(shop):
    client = DaemonClient(str(shop.home))
    try:
        return client.connect()
    finally:
        client.close()


async def test_an_item_goes_from_next_to_done(shop):
    start_round(shop, "Add CSV export", "Add PDF export")
    async with tools_of(shop, "joe") as joe:
        offer, text = await joe.ok("next")
        assert offer["item"] == "1" and "Add CSV export" in text and text == offer["prompt"].rstrip()
        accepted, text = await joe.ok("ack", eta=5)
        assert accepted["branch"] in text
        assert (await joe.ok("item_show", id="1"))[0]["holder"] == "joe"
        listed, text = await joe.ok("item_list", states=["open"])
        assert [item["id"] for item in listed["result"]] == ["2"] and "Add PDF export" in text
        shop.seat("joe").commit("csv")
        finished, text = await joe.ok("done", summary="Wrote `csv`.")
        assert finished["commit"][:10] in text and finished["next"]["prompt"].rstrip() in text
        assert finished["next"]["item"] == "2"
    assert any("Wrote `csv`." in comment["text"] for comment in shop.await_item(1, "closed")["comments"])


async def test_only_a_seats_requests_are_offered_and_the_daemon_refuses_the_rest(shop):
    shop.team(joe=manual())
    routes = {routing.op_of(request).replace("-", "_"): request for request in routing.ROUTES}
    async with tools_of(shop, "joe") as joe:
        tools = {tool.name: tool for tool in (await joe.client.list_tools()).tools}
        assert {"next", "ack", "done", "block", "review", "send", "inbox", "status"} <= tools.keys()
        for name, tool in tools.items():
            assert {"anyone", "seat", "lead"} & set(routing.ROUTES[routes[name]].who), name
            assert tool.description == routes[name].__doc__
            assert tuple(tool.input_schema["properties"]) == routes[name].__struct_fields__
        assert tools["ack"].input_schema["required"] == ["eta"]
        with pytest.raises(MCPError, match="no tool named"):
            await joe.client.call_tool("gate_answer", {"id": "1", "approve": True})

        assert (await joe.refused("item_add", title="Mine"))["code"] == "not-allowed"
        assert await joe.refused("done") == shop.seat("joe").refused("done")
        for tool, arguments, named in [
            ("ack", {}, "eta"),
            ("ack", {"eta": 0}, "eta"),
            ("ack", {"eta": "soon"}, "eta"),
            ("review", {"verdict": "maybe"}, "maybe"),
            ("done", {"sumary": "A typo."}, "sumary"),
            ("status", {"op": "halt"}, "op"),
        ]:
            error = await joe.refused(tool, **arguments)
            assert error["code"] == "bad-request" and named in error["message"]


async def test_a_lead_manages_items_and_answers_messages(shop):
    shop.team(joe=manual(), lea=manual("lead"))
    asked = shop.ok("send", "lea", "Which first?", "--needs-response")["id"]
    async with tools_of(shop, "lea", mode="auto") as lea:
        id = (await lea.ok("item_add", title="Add CSV export"))[0]["id"]
        assert (await lea.ok("item_edit", id=id, priority=0))[0]["priority"] == 0
        assert (await lea.ok("item_cancel", id=id))[0]["state"] == "cancelled"
        assert (await lea.ok("item_reopen", id=id))[0]["state"] == "open"

        assert "Which first?" in (await lea.ok("inbox"))[1]
        assert (await lea.ok("message_ack", id=asked))[0]["receipt"] == "acknowledged"
        assert [message["id"] for message in (await lea.ok("message_list"))[0]["result"]] == [asked]
        await lea.ok("send", to="owner", text="Let me look.", reply_to=asked)
        assert len((await lea.ok("message_show", id=asked))[0]["result"]) == 2
        assert not (await lea.ok("message_close", id=asked, outcome="CSV."))[0]["open"]


async def test_a_report_is_spooled_and_the_server_outlives_the_daemon(shop):
    start_round(shop, "Add CSV export")
    async with tools_of(shop, "joe") as joe:
        await joe.ok("next")
        await joe.ok("ack", eta=5)
        shop.seat("joe").commit("csv")
        shop.kill_daemon()
        spooled, text = await joe.ok("done")
        assert spooled == {"spooled": True, "message": text}
        assert not daemon_is_up(shop)
        shop.await_item(1, "closed")
        assert (await joe.ok("item_show", id="1"))[0]["state"] == "closed"


async def test_a_stripped_environment_is_still_a_seat_and_starts_no_daemon(shop):
    start_round(shop, "Add CSV export")
    impatient = "from teamctl import client, main; client.SEAT_PATIENCE = 0; main.run()"
    stripped = ("env", "-i", f"TEAMD_HOME={shop.home}", sys.executable, "-c", impatient, "mcp")
    async with tools_of(shop, "joe", stripped) as joe:
        await joe.ok("next")
        await joe.ok("ack", eta=5)
        shop.kill_daemon()
        assert (await joe.refused("status"))["code"] == "daemon-down"
        assert (await joe.refused("block", reason="No spec."))["code"] == "daemon-down"
        assert not daemon_is_up(shop) and not list((shop.home / "spool").iterdir())
        shop.ok("status")
        assert (await joe.ok("block", reason="No spec."))[0]["item"] == "1"


async def test_a_wait_delays_no_other_call_and_takes_nothing_once_cancelled(shop):
    start_round(shop)
    daemon, path = psutil.Process(shop.daemon_pid()), places.socket_path(str(shop.home))

    async def until(look):
        await trio.to_thread.run_sync(eventually, look)

    def only_listens():
        return [each.laddr for each in daemon.net_connections("unix")].count(path) == 1

    async with tools_of(shop, "joe") as joe:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(joe.client.call_tool, "next", {"wait": True})
            await until(lambda: shop.events("seat.drained"))
            await joe.ok("status")
            assert not only_listens()
            nursery.cancel_scope.cancel()
        await until(only_listens)
        id = shop.add()
        assert shop.item(id)["state"] == "open"
        assert (await joe.ok("next", wait=True))[0]["item"] == id


def test_help_does_not_import_the_sdk():
    helped = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "teamctl", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in helped.stderr.splitlines()}
    assert "mcp" in helped.stdout and "click" in imported and imported.isdisjoint({"mcp", "trio"})
