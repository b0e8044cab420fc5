"""The log's own file beside a SQLite registry. In one file, storing a large model would hold up all recording.

A backup is still one file. It carries the log's tables, and they move out when it is first opened.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from cart_service.errors import SetupError
from cart_service.registry import policies, space
from cart_service.registry.database import Database
from cart_service.registry.decisions.schema import blocks, metadata

FLUSH_SECONDS = 5.0


def prepare(db: Database) -> None:
    """Create the file, or fill it from a restored backup. Refuse one that does not belong to this registry."""
    log = db.decision_log
    with db.read() as connection:
        is_backup, has_recorded = sa.inspect(connection).has_table(blocks.name), policies.ever_recorded(connection)
    if has_recorded and not is_backup and not log.path.exists():
        raise SetupError(
            f"The registry's decisions are in {log.path}, which is missing. Put it back, or restore a `cart backup`. "
            "To go on without them, create an empty file of that name."
        )
    log.create_file()
    with log.write() as connection:
        metadata.create_all(connection)
        is_empty = connection.scalar(sa.select(blocks.c.id).limit(1)) is None
    if not is_empty and (is_backup or not has_recorded):
        raise SetupError(
            f"{log.path} holds the decisions of the registry that {db.path.name} has replaced. "
            "Move it away, with its -wal and -shm files, and start again."
        )
    if is_backup:
        with closing(sqlite3.connect(db.path, isolation_level=None)) as backup:
            copy_tables(backup, log.path)
        with db.write() as connection:
            metadata.drop_all(connection)
        space.flush_journal(db, FLUSH_SECONDS)  # an erasure clears only the log's file


def is_prepared(db: Database, connection: sa.Connection) -> bool:
    return db.decision_log.path.exists() and not sa.inspect(connection).has_table(blocks.name)


def copy_tables(source: sqlite3.Connection, destination: Path) -> None:
    """Copy the log's tables into another file, in place of any that it has. This ends `source`'s transaction."""
    source.execute("PRAGMA wal_autocheckpoint = 0")
    source.execute("ATTACH ? AS copy", [str(destination)])
    if not source.in_transaction:
        source.execute("BEGIN")
    for table in metadata.tables:
        definitions = source.execute("SELECT type, sql FROM sqlite_master WHERE tbl_name = ? AND sql NOT NULL", [table])
        statements = [sql.replace(f" {kind.upper()} ", f" {kind.upper()} copy.", 1) for kind, sql in definitions]
        for statement in (f"DROP TABLE IF EXISTS copy.{table}", *statements):
            source.execute(statement)
        source.execute(f"INSERT INTO copy.{table} SELECT * FROM main.{table}")
    source.execute("COMMIT")
