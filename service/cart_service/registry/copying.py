"""Copying a whole registry into an empty one, on SQLite or PostgreSQL. The tables' metadata says what there is."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from cart_service.errors import Refusal, SetupError
from cart_service.limits import MB
from cart_service.registry import audit, migration, schema, verification
from cart_service.registry.database import Database, insert_many
from cart_service.registry.decisions import schema as log_schema
from cart_service.registry.queries import count_of, in_batches
from cart_service.registry.records import Verification

BATCH_BYTES = 4 * MB
BYTES_PER_VALUE = 50  # what Python holds for one, beside its text


@dataclass(frozen=True)
class Copied:
    n_rows: int
    verdict: Verification  # on the copy, whose rows are the source's
    source_changed: bool  # while it was being copied


def copy(source: Database, target: Database, progress: Callable[[str, int], None] = lambda *_: None) -> Copied:
    """Nothing is committed until every table has been read back and found equal, so a failure leaves no rows."""
    if source.url == target.url:
        raise SetupError("The source and the target are the same database.")
    if source.is_sqlite and not source.path.is_file():
        raise SetupError(f"There is no registry at {source.path}.")
    migration.require_current(source)
    _require_unused(target)
    migration.migrate(target)
    with source.alone(), ExitStack() as stack:  # the registry is entered first, so it commits last
        parts = [
            (stack.enter_context(origin.snapshot()), stack.enter_context(destination.write()), tables)
            for (origin, tables), (destination, _) in zip(_parts(source), _parts(target), strict=True)
        ]
        for reading, writing, tables in reversed(parts):  # the log goes first, so every version it names is copied
            count_of(reading, tables[0].select())  # a snapshot begins with its first read
            _lift_timeouts(reading)
            _lift_timeouts(writing)
            _claim(writing, tables, target)
        _require_no_unfinished_jobs(parts[0][0])
        copied = {}
        for reading, writing, tables in parts:
            for table in tables:
                copied[table.name] = n_rows = _copy_table(reading, writing, table)
                progress(table.name, n_rows)
    sizes = {table.name: count_of(store, table.select()) for store, tables in _parts(source) for table in tables}
    return Copied(sum(copied.values()), verification.verify(target), sizes != copied)


def _parts(db: Database) -> list[tuple[Database, list[sa.Table]]]:
    """Return each store with its tables, those that others refer to first. The live workers are not copied."""
    own = [table for table in schema.metadata.sorted_tables if table is not schema.workers]
    return [(db, own), (db.decision_log, log_schema.metadata.sorted_tables)]


def _require_unused(target: Database) -> None:
    """Look before migrating, so that naming the wrong registry does not even upgrade it."""
    if target.is_sqlite and not target.path.exists():
        return
    with suppress(Refusal, sa.exc.DatabaseError):  # the migration names these causes
        if count_of(target, schema.audit_events.select()):
            raise _not_empty(target, schema.audit_events)


def _not_empty(target: Database, table: sa.Table) -> SetupError:
    return SetupError(f"The target {target} is not empty: it has rows in `{table.name}`. Name a new database.")


def _require_no_unfinished_jobs(connection: sa.Connection) -> None:
    if unfinished := count_of(connection, schema.jobs.select().filter_by(finished_at=None)):
        raise SetupError(f"The source has unfinished jobs ({unfinished:,}). Let them end, or cancel them.")


def _lift_timeouts(connection: sa.Connection) -> None:
    """Each side is idle while the other works, which may take longer than PostgreSQL's usual timeouts allow."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0")


def _claim(connection: sa.Connection, tables: list[sa.Table], target: Database) -> None:
    """Keep other writers out, as SQLite's transaction does by itself, and check that there is nothing to lose."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql(f"LOCK TABLE {', '.join(table.name for table in tables)} IN EXCLUSIVE MODE")
    for table in tables:
        if table is schema.audit_head:
            connection.execute(table.delete())
        elif connection.execute(sa.select(1).select_from(table).limit(1)).first():
            raise _not_empty(target, table)


def _copy_table(reading: sa.Connection, writing: sa.Connection, table: sa.Table) -> int:
    """Databases return rows in their own order, so the two sides are compared by the sum of their rows' hashes."""
    n_rows, checksum = 0, 0
    try:
        with closing(_rows(reading, table)) as rows:
            for batch in in_batches(rows, _bytes_of, BATCH_BYTES):
                insert_many(writing, table, batch)
                n_rows, checksum = n_rows + len(batch), checksum + sum(map(hash, batch))
    except (sa.exc.StatementError, reading.dialect.loaded_dbapi.Error, writing.dialect.loaded_dbapi.Error) as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        raise SetupError(f"The table `{table.name}` cannot be copied, so nothing was. {cause}") from error
    if sum(map(hash, _rows(writing, table))) != checksum:
        raise SetupError(f"The table `{table.name}` does not read back as it was written, so nothing was copied.")
    if writing.dialect.name != "sqlite" and (counter := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, counter.name)
        writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(counter))))
    return n_rows


def _rows(connection: sa.Connection, table: sa.Table) -> Generator[tuple, None, None]:
    """Yield the rows as stored, which is what the seals hash, with one in memory at a time."""
    query = str(audit.as_stored(table).compile(connection))
    cursor: Any = connection.connection.cursor()
    with closing(cursor):
        yield from cursor.execute(query) if connection.dialect.name == "sqlite" else cursor.stream(query, binary=True)


def _bytes_of(row: tuple) -> int:
    return BYTES_PER_VALUE * len(row) + sum(len(value) for value in row if isinstance(value, str | bytes))
