"""The event log: what happened in a project, in order. An event's id is a cursor."""

from typing import Any

import msgspec

from teamd.store.database import Store
from teamproto.replies import Event


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def cursor(store: Store, project: int) -> int:
    return store.value("SELECT max(id) FROM events WHERE project = ?", project) or 0


def cursor_before_last(store: Store, project: int, count: int, item: int | None) -> int:
    query = """SELECT id FROM events WHERE project = ?1 AND (?2 IS NULL OR item = ?2)
               ORDER BY id DESC LIMIT 1 OFFSET ?3"""
    return store.value(query, project, item, count) or 0


def append(
    store: Store, project: int, kind: str, item: int | None, seat: str | None, data: dict[str, Any]
) -> None:
    store.run(
        """INSERT INTO events VALUES
           (?1, coalesce((SELECT max(id) FROM events WHERE project = ?1), 0) + 1, ?2, ?3, ?4, ?5, ?6)""",
        *(project, store.clock.now(), kind, item, seat, to_json(data)),
    )


def read(
    store: Store,
    project: int,
    after: int,
    limit: int = -1,
    item: int | None = None,
    kinds: list[str] | None = None,
) -> list[Event]:
    """Up to `limit` events after the cursor, oldest first."""
    rows = store.rows(
        """SELECT id, at, kind, item, seat, data FROM events WHERE project = ?1 AND id > ?2
            AND (?3 IS NULL OR item = ?3) AND (?4 IS NULL OR kind IN (SELECT value FROM json_each(?4)))
            ORDER BY id LIMIT ?5""",
        *(project, after, item, kinds and to_json(kinds), limit),
    )
    return [
        Event(id, at, kind, item and str(item), seat, msgspec.json.decode(data))
        for id, at, kind, item, seat, data in rows
    ]
