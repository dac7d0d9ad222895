"""The schema, as numbered SQL files. A released file never changes: add the next one."""

import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database

_FILES = sorted(Path(__file__).parent.glob("[0-9]*.sql"))
LATEST = len(_FILES)
"""A database's `user_version` counts the files applied to it."""


def _run(file: Path, db: "Database") -> None:
    db.executescript(file.read_text(encoding="utf-8"))
    db.execute(f"PRAGMA user_version = {_FILES.index(file) + 1}")


def migrate(connection: sqlite3.Connection) -> None:
    """Apply the files that the database lacks, each in a transaction."""
    from sqlite_utils import Database, Migrations  # Most starts have nothing to apply.

    migrations = Migrations("teamd")
    for file in _FILES:
        migrations(name=file.stem)(lambda db, file=file: _run(file, db))
    migrations.apply(Database(connection, execute_plugins=False))
