"""The daemon as a process, and its socket."""

import os
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import msgspec
import pytest

from teamd.server import wiring  # noqa: F401
from teamd.server.routing import ROUTES
from teamproto import VERSION, frames, places
from teamproto.requests import Request
from tests.support import bot, eventually, is_running


@pytest.fixture
def connect(shop):
    shop.ok("status")
    opened = []

    def connect():
        opened.append(socket.socket(socket.AF_UNIX))
        opened[-1].connect(places.socket_path(str(shop.home)))
        return opened[-1]

    yield connect
    for each in opened:
        each.close()


def receive(connection):
    size = int.from_bytes(connection.recv(4, socket.MSG_WAITALL))
    return msgspec.msgpack.decode(connection.recv(size, socket.MSG_WAITALL))


def ask(connection, shop, request, **envelope):
    message = {"version": VERSION, "cwd": str(shop.root), "request": request, **envelope}
    connection.sendall(frames.frame(msgspec.msgpack.encode(message)))
    return receive(connection)


def test_every_request_has_a_route():
    assert set(ROUTES) == set(Request.__subclasses__())


def test_clients_that_start_at_once_share_one_daemon(shop):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: shop.daemon_pid(), range(4)))) == 1
    second = subprocess.run([sys.executable, "-m", "teamd"], env=shop.env, capture_output=True, text=True)
    assert second.returncode == 1 and "already running" in second.stderr


def test_sigterm_stops_it_cleanly(shop):
    daemon = subprocess.Popen(
        [sys.executable, "-m", "teamd"], env=shop.env, stderr=subprocess.PIPE, text=True
    )
    assert '"event": "ready"' in daemon.stderr.readline()
    shop.team()
    daemon.send_signal(signal.SIGTERM)

    assert '"event": "stopped"' in daemon.communicate()[1]
    assert daemon.returncode == 0
    assert not os.path.exists(places.socket_path(str(shop.home)))


def test_state_is_private_and_a_long_home_still_gets_a_socket(shop):
    shop.home = shop.scratch / ("long" * 40)
    shop.env["TEAMD_HOME"] = str(shop.home)
    shop.add()

    path = places.socket_path(str(shop.home))
    modes = [
        stat.S_IMODE(os.stat(each).st_mode) for each in (path, os.path.dirname(path), shop.home / "teamd.db")
    ]
    assert modes == [0o600, 0o700, 0o600]


def test_repeating_a_request_id_returns_the_first_result_even_after_a_restart(shop, connect):
    add = {"op": "item-add", "title": "Once"}
    assert ask(connect(), shop, add, id="a")["result"] == {"id": "1"}
    shop.kill_daemon()
    shop.ok("status")

    connection = connect()
    assert ask(connection, shop, add, id="a")["result"] == {"id": "1"}
    assert ask(connection, shop, {**add, "title": "Other"}, id="a")["error"]["code"] == "id-reused"
    assert ask(connection, shop, add)["error"]["code"] == "bad-request"
    assert len(shop.ok("item", "list")) == 1


def test_bad_frames_get_a_clear_error_and_the_daemon_carries_on(shop, connect):
    pid = shop.daemon_pid()
    torn, huge, garbled = connect(), connect(), connect()

    torn.sendall(frames.frame(b"0123456789")[:-3])
    torn.shutdown(socket.SHUT_WR)
    assert receive(torn)["error"]["code"] == "torn-frame"
    huge.sendall(b"\xff\xff\xff\xff")
    assert receive(huge)["error"]["code"] == "frame-too-large"
    for payload in (b"", b"\xc1", b"\x81\xa7request" + b"\x91" * 1_000_000):
        garbled.sendall(frames.frame(payload))
        assert receive(garbled)["error"]["code"] == "bad-request"
    assert "nope" in ask(garbled, shop, {"op": "nope"})["error"]["message"]
    assert ask(garbled, shop, {"op": "nope"}, version=99)["error"]["code"] == "wrong-version"
    assert ask(garbled, shop, {"op": "item-list"}, cwd="/a\0b")["error"]["code"] == "not-a-repository"

    assert ask(garbled, shop, {"op": "status"})["result"]["daemon"]["pid"] == pid


def test_a_subscriber_gets_the_events_after_its_cursor(shop, connect):
    shop.add("First")
    connection = connect()
    cursor = ask(connection, shop, {"op": "log"})["result"]["cursor"]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ask, connection, shop, {"op": "log", "after": cursor, "wait": True})
        shop.add("Second")
        assert [event["data"]["title"] for event in waiting.result()["result"]["events"]] == ["Second"]
    assert len(shop.run("log", "--last", "1").stdout.splitlines()) == 1


def test_a_database_from_a_newer_version_is_refused_untouched(shop):
    shop.add()
    shop.ok("daemon", "stop")
    with closing(sqlite3.connect(shop.home / "teamd.db")) as db:
        db.execute("PRAGMA user_version = 999")
    before = (shop.home / "teamd.db").read_bytes()

    assert shop.refused("status")["code"] == "newer-database"
    assert (shop.home / "teamd.db").read_bytes() == before


def test_a_seat_never_starts_the_daemon_and_its_commands_wait_for_it(shop):
    shop.team("on_build() { mark ready; await go; mark asking; build_item; }")
    shop.add()
    shop.ok("round", "start")
    shop.await_mark("ready")
    pid = shop.daemon_pid()
    shop.ok("daemon", "stop")
    eventually(lambda: not is_running(pid))
    shop.mark("go")
    shop.await_mark("asking")

    assert not os.path.exists(places.socket_path(str(shop.home)))
    shop.ok("round", "wait")
    assert shop.turns() == ["ann build 1"]


def test_projects_share_a_daemon_and_nothing_else(shop):
    other = shop.scratch / "other"
    shop.git("clone", "-q", str(shop.root), str(other))
    (shop.root / "deep").mkdir()
    shop.ok("item", "add", "Mine", cwd=shop.root / "deep")

    assert shop.ok("item", "list", cwd=other) == []
    assert [item["title"] for item in shop.ok("item", "list")] == ["Mine"]


def test_an_unfit_place_is_named(shop):
    assert shop.refused("item", "list", cwd=shop.scratch)["code"] == "not-a-repository"

    shop.team(top={"trunk": "master"})
    assert shop.refused("round", "start")["code"] == "no-trunk"

    old = shop.scratch / "old"
    old.mkdir()
    (old / "git").write_text("#!/bin/sh\necho git version 2.34.1\n")
    (old / "git").chmod(0o755)
    error = shop.refused("round", "start", env={"PATH": f"{old}:{shop.env['PATH']}"})
    assert error["code"] == "git-too-old" and "2.34.1" in error["message"]

    shop.git("update-ref", "-d", "refs/heads/main")
    assert shop.refused("round", "start")["code"] == "no-commits"


def test_seats_get_the_environment_of_round_start_and_only_its_path_is_stored(shop):
    shop.team("on_build() { echo $SECRET > $SCRATCH/seen; build_item; }", ann=bot())
    shop.add()
    shop.ok("round", "start", env={"SECRET": "hunter2"})
    shop.ok("round", "wait")

    assert shop.read_when_written("seen") == "hunter2"
    assert not [file for file in shop.home.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]
