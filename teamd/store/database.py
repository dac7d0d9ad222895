"""The database, and the one way to change it.

A change is a synchronous function, so no other task sees it half done. Changes that are ready together
share one transaction and one sync; each has a savepoint, so a refused one takes only itself back.
`write` returns once the change is on disk.
"""

import sqlite3
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import trio

import teamd_migrations
from teamd.store.clock import Clock
from teamproto.errors import Refusal

T = TypeVar("T")


class Bell:
    """Wakes everyone who waits. Take `next()` before looking, so that no ring is missed."""

    def __init__(self) -> None:
        self._rung: trio.Event | None = None

    def next(self) -> trio.Event:
        if self._rung is None:
            self._rung = trio.Event()
        return self._rung

    def ring(self) -> None:
        if self._rung is not None:
            self._rung.set()
            self._rung = None


@dataclass
class _Transaction:
    changes_before: int
    failure: sqlite3.Error | None = None


class Store:
    def __init__(self, path: Path, clock: Clock | None = None) -> None:
        self.path = path
        self.clock = clock or Clock()
        self.committed = Bell()
        self.effects_changed = Bell()
        self.timers_changed = Bell()
        self.agreements_changed = Bell()
        self._transaction: _Transaction | None = None
        self._deferred: dict[Hashable, Callable[[], None]] = {}
        try:
            self._db = _connect(path)
        except sqlite3.Error as error:
            raise self._fault(error) from error
        self.execute = self._db.execute

    def close(self) -> None:
        self.flush()
        self._db.close()

    def rows(self, sql: str, *values: object) -> list[Any]:
        return self.execute(sql, values).fetchall()

    def row(self, sql: str, *values: object) -> Any:
        return self.execute(sql, values).fetchone()

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.execute(sql, values)]

    def value(self, sql: str, *values: object) -> Any:
        row = self.execute(sql, values).fetchone()
        return row and row[0]

    def run(self, sql: str, *values: object) -> int:
        """Change rows. Returns the id of an inserted one."""
        assert self._transaction, "changes go through Store.write"
        return self.execute(sql, values).lastrowid or 0

    def update(self, table: str, columns: Mapping[str, object], **key: object) -> None:
        """The names are the code's own; only the values may come from outside."""
        assigned, found = (
            ", ".join(f"{name} = ?" for name in columns),
            " AND ".join(f"{name} = ?" for name in key),
        )
        self.run(f"UPDATE {table} SET {assigned} WHERE {found}", *columns.values(), *key.values())

    def defer(self, key: Hashable, work: Callable[[], None]) -> None:
        """Run `work` at the end of the current change and as part of it, once however often it is asked."""
        self._deferred[key] = work

    async def write(self, change: Callable[[], T]) -> T:
        try:
            result = self._apply(change)
        except sqlite3.OperationalError as error:
            raise self._fault(error) from error
        await self.durable()
        return result

    async def durable(self) -> None:
        """Wait until all that has been changed, and so all that could have been read, is on disk."""
        transaction = self._transaction
        if transaction is None:
            return
        await trio.lowlevel.cancel_shielded_checkpoint()  # Other ready tasks join the transaction here.
        if transaction is self._transaction:
            self.flush()
        if transaction.failure:
            raise self._fault(transaction.failure)

    async def until(self, look: Callable[[], object]) -> None:
        """Wait until `look` finds something. It is asked again after each commit."""
        while True:
            committed = self.committed.next()
            if look():
                return
            await committed.wait()

    def flush(self) -> None:
        """Commit now, so that what is read next is on disk."""
        if self._transaction is None:
            return
        try:
            self.execute("COMMIT")
        except sqlite3.Error as error:
            self._abandon(error)
        else:
            if self._db.total_changes != self._transaction.changes_before:
                self.committed.ring()
            self._transaction = None

    def _apply(self, change: Callable[[], T]) -> T:
        first = self._transaction is None
        self.execute("BEGIN IMMEDIATE" if first else "SAVEPOINT change")
        self._transaction = self._transaction or _Transaction(self._db.total_changes)
        try:
            result = change()
            while self._deferred:
                self._deferred.pop(next(iter(self._deferred)))()
        except BaseException as error:
            self._deferred.clear()
            if first or not self._db.in_transaction:  # On a full disk SQLite may drop it all by itself.
                self._abandon(sqlite3.Error(error))
            else:
                self.execute("ROLLBACK TO change")
                self.execute("RELEASE change")
            raise
        if not first:
            self.execute("RELEASE change")
        return result

    def _abandon(self, error: sqlite3.Error) -> None:
        assert self._transaction
        self._transaction.failure = error
        self._transaction = None
        self._db.rollback()

    def _fault(self, error: sqlite3.Error) -> Refusal:
        return Refusal(
            "store-failed",
            f"The database {self.path} cannot be used: {error}. Nothing was changed.",
            "Check the disk's free space and the file's permissions, then try again.",
        )


def _connect(path: Path) -> sqlite3.Connection:
    if not path.exists():
        path.touch(mode=0o600)
    db = sqlite3.connect(path, isolation_level=None, cached_statements=256)
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > teamd_migrations.LATEST:
        db.close()
        raise Refusal(
            "newer-database",
            f"{path} has format {version}; this teamd knows formats up to {teamd_migrations.LATEST}.",
            "Upgrade teamd. The database was not changed.",
        )
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = FULL")
    db.execute("PRAGMA temp_store = MEMORY")
    if version < teamd_migrations.LATEST:
        teamd_migrations.migrate(db)
    return db
