"""The schema, as numbered SQL files. A released file never changes: add the next one."""

from functools import partial
from pathlib import Path

from sqlite_utils import Database, Migrations

FILES = sorted(Path(__file__).parent.glob("[0-9]*.sql"))


def _run(file: Path, db: Database) -> None:
    db.executescript(file.read_text(encoding="utf-8"))
    db.execute(f"PRAGMA user_version = {FILES.index(file) + 1}")


def migrate(db: Database) -> None:
    """Apply what `db` lacks, each file in a transaction. Its `user_version` counts the files applied."""
    migrations = Migrations("teamd")
    for file in FILES:
        migrations(name=file.stem)(partial(_run, file))
    migrations.apply(db)
