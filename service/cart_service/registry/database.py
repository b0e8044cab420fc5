"""Connections and transactions, alike on SQLite and PostgreSQL."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from cart_service.errors import SetupError, Unavailable
from cart_service.registry.schema import audit_head

SQLITE_PRAGMAS = (
    "busy_timeout = 30000",
    "synchronous = FULL",  # an acknowledged write survives a power loss
    "foreign_keys = ON",
    "secure_delete = ON",  # an erased dataset leaves no bytes in free pages
)


class Database:
    """A pool of connections. It opens none until it is used."""

    def __init__(self, url: str) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = sa.create_engine(
            self.url, pool_size=8, max_overflow=8, pool_pre_ping=not self.is_sqlite, hide_parameters=True
        )
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _set_pragmas)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.OperationalError, sa.exc.TimeoutError) as error:
            raise Unavailable("The database cannot be used right now. Try again shortly.") from error

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Read several tables as they were at one moment."""
        with self.read() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction for writes that depend on no other row."""
        with self.read() as connection:
            if self.is_sqlite:  # the driver would begin only at the first write, after the reads that it rests on
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    @contextmanager
    def change(self) -> Iterator[sa.Connection]:
        """A transaction that runs alone among all changes, on every machine, so what it reads stays true."""
        with self.write() as connection:
            if not self.is_sqlite:
                connection.execute(sa.select(audit_head).with_for_update())
            yield connection

    def ping(self) -> None:
        with self.read() as connection:
            connection.execute(sa.select(audit_head.c.event))

    def flush_journal(self) -> None:
        """Drop the copies of deleted pages that SQLite's write-ahead log still holds."""
        if self.is_sqlite:
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def insert_many(connection: sa.Connection, table: sa.Table, rows: Iterable[tuple]) -> None:
    """Insert whole rows by the driver's fastest way. SQLAlchemy's own takes several times as long."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"INSERT INTO {table.name} VALUES ({', '.join('?' * len(table.c))})", list(rows))
        return
    cursor: Any = connection.connection.cursor()
    with cursor, cursor.copy(f"COPY {table.name} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def _parse(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise SetupError("The database must be a URL, such as sqlite:///registry.db or postgresql://host/db.") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise SetupError("The database must be PostgreSQL or a SQLite file, which several processes can share.")
    return url.set(database=str(Path(url.database or "").expanduser().resolve()))


def _set_pragmas(connection: Any, _record: object) -> None:
    for pragma in SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
