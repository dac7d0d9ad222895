"""The least that a durable request can cost: trio, msgspec, two inserts and a commit."""

import sqlite3
import sys

import msgspec
import trio

from teamproto import frames


async def main(folder: str) -> None:
    db = sqlite3.connect(f"{folder}/floor.db", isolation_level=None)
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE a (v); CREATE TABLE b (v);"
    )

    async def serve(stream: trio.SocketStream) -> None:
        buffer = bytearray()
        async for data in stream:
            buffer += data
            while (payload := frames.take_frame(buffer)) is not None:
                request = msgspec.msgpack.decode(payload)
                db.execute("BEGIN IMMEDIATE")
                db.execute("INSERT INTO a VALUES (?)", [request["id"]])
                db.execute("INSERT INTO b VALUES (?)", [request["request"]["title"]])
                db.execute("COMMIT")
                await stream.send_all(frames.frame(msgspec.msgpack.encode({"result": {"id": "1"}})))

    listener = trio.socket.socket(trio.socket.AF_UNIX)
    await listener.bind(f"{folder}/run/teamd.sock")
    listener.listen()
    print("ready", flush=True)
    await trio.serve_listeners(serve, [trio.SocketListener(listener)])


if __name__ == "__main__":
    trio.run(main, sys.argv[1])
