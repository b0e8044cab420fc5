"""Connections and transactions, alike on SQLite and PostgreSQL."""

import fcntl
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from operator import methodcaller
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from cart_service.errors import Refusal, SetupError, StorageFull, Unavailable
from cart_service.registry.schema import audit_head

SQLITE_PRAGMAS = (
    "busy_timeout = 30000",
    "synchronous = FULL",  # an acknowledged write survives a power loss
    "foreign_keys = ON",
    "secure_delete = ON",  # an erased dataset leaves no bytes in free pages
    "wal_autocheckpoint = 0",  # see `Database.checkpoint`
    "journal_size_limit = 0",  # a journal that starts over is cut off, and its old pages with it
)
# SQLite keeps the start of a value in a page that it shares, and may leave a copy there when it moves the value.
# So what must be erasable starts with this.
PADDING = bytes(4096)
JOURNAL_BYTES = 4 * 2**20  # past this, a write is followed by a checkpoint
# A machine that vanishes must not hang those that talk to it. The URL's own options win.
POSTGRES_OPTIONS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
    "client_encoding": "utf8",
}
# A machine that vanishes must not keep its locks either.
POSTGRES_TIMEOUTS = "SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL lock_timeout = '60s'"
ADVISORY_LOCK = int.from_bytes(b"cart")
POSTGRES_READ_ONLY = "25006"  # a standby, during a failover
DISK_FULL = ("53100", "SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
NO_ROOM = "The database's disk is full, and nothing was stored. Free some space, and try again."


class Database:
    """A pool of connections. It opens none until it is used."""

    def __init__(self, url: str) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        pool: dict[str, Any] = {"max_overflow": 8} if self.is_sqlite else {"max_overflow": 0, "pool_pre_ping": True}
        self.engine = sa.create_engine(self.url, pool_size=8, hide_parameters=True, **pool)
        self._set_up = _set_pragmas if self.is_sqlite else _prepare_no_statements
        sa.event.listen(self.engine, "connect", self._set_up)
        self.path = Path(str(self.url.database))  # of SQLite's file
        self.journal = Path(f"{self.path}-wal")
        self._checkpointing, self._alone = threading.Lock(), threading.Lock()

    def __str__(self) -> str:
        """Return the address, with no password and no options."""
        return str(self.url.set(drivername=self.url.get_backend_name(), query={}))

    def close(self) -> None:
        self.engine.dispose()
        if "decision_log" in vars(self):
            self.decision_log.close()

    @cached_property
    def decision_log(self) -> "Database":
        """Where decisions are kept: a file beside SQLite's, or the same PostgreSQL through a pool of its own."""
        url = self.url.set(database=f"{self.path}-decisions") if self.is_sqlite else self.url
        return (BusyFile if self.is_sqlite else Database)(url.render_as_string(hide_password=False))

    def create_file(self) -> None:
        """Create SQLite's file if it is missing, for its owner alone, since it will hold users' rows."""
        if not self.path.exists():
            self.path.touch(mode=0o600)
        with self.read() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Run upkeep of many transactions alone among all such work, on every machine. Other writes go on."""
        with self._alone, self._folder_locked() if self.is_sqlite else self._advisory_lock():
            yield

    @contextmanager
    def _folder_locked(self) -> Iterator[None]:
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)

    @contextmanager
    def _advisory_lock(self) -> Iterator[None]:
        """Hold a transaction's lock, since PgBouncer does not keep a session's lock, which is what DBOS takes."""
        with self.read() as connection:
            # DBOS builds indexes concurrently, which would wait for a statement that waits for the lock.
            while not connection.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({ADVISORY_LOCK})").scalar():
                connection.rollback()
                time.sleep(0.1)
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '1h'")
            yield

    @contextmanager
    def setting_up_other_pools(self) -> Iterator[None]:
        """DBOS opens connections of its own. Those that it opens during the block are set up as ours are."""
        sa.event.listen(sa.Pool, "connect", self._set_up)
        try:
            yield
        finally:
            sa.event.remove(sa.Pool, "connect", self._set_up)

    @contextmanager
    def outages(self) -> Iterator[None]:
        """Turn what is wrong with the database, rather than with a statement, into a refusal."""
        driver = self.engine.dialect.loaded_dbapi
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, driver.Error) as error:
            cause = getattr(error, "orig", error)
            code = getattr(cause, "sqlite_errorname" if self.is_sqlite else "sqlstate", None)
            if code in DISK_FULL:
                raise StorageFull(NO_ROOM) from error
            lost = getattr(error, "connection_invalidated", False) or code == POSTGRES_READ_ONLY
            if lost or isinstance(cause, (driver.OperationalError, sa.exc.TimeoutError)):
                raise Unavailable("The database cannot be used right now. Try again shortly.") from error
            raise

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self.outages(), self.engine.connect() as connection:
            yield connection

    def execute(self, query: sa.Select | sa.CompoundSelect, parameters: dict[str, Any] | None = None) -> sa.Result:
        """Run one query as a connection would, and fetch all its rows."""
        with self.read() as connection:
            return connection.execute(query, parameters).freeze()()

    def scalar(self, query: sa.Select) -> Any:
        return self.execute(query).scalar()

    def scalars(self, query: sa.Select) -> sa.ScalarResult:
        return self.execute(query).scalars()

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
        """Open a transaction for writes that depend on no other row."""
        with self.read() as connection:
            if self.is_sqlite:  # the driver would begin only at the first write, after the reads that it rests on
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql(POSTGRES_TIMEOUTS)
            yield connection
            connection.commit()
        self._keep_journal_short()

    def insert(self, table: sa.Table, rows: list[dict[str, Any]]) -> None:
        """Write rows of plain values in a transaction of their own."""
        with self.write() as connection:
            connection.execute(table.insert(), rows)

    def _keep_journal_short(self) -> None:
        with suppress(Refusal, OSError):  # the write is safe in the journal, whatever happens here
            if self.is_sqlite and self.journal.stat().st_size > JOURNAL_BYTES:
                self.checkpoint()

    def sync(self) -> None:
        """Return once all that was committed would survive a power loss. Only a `BusyFile` has to wait for that."""

    @contextmanager
    def change(self) -> Iterator[sa.Connection]:
        """Open a transaction that runs alone among all changes, on every machine, so that what it reads stays true."""
        with self.write() as connection:
            if not self.is_sqlite:
                connection.execute(sa.select(audit_head).with_for_update())
            yield connection

    def ping(self) -> None:
        self.execute(sa.select(audit_head.c.event))

    def require_room(self, size: int) -> None:
        """Refuse what would fill SQLite's disk. On a full one, even deleting it again would fail."""
        if self.is_sqlite and shutil.disk_usage(self.path).free < size:
            raise StorageFull(NO_ROOM)

    def checkpoint(self) -> None:
        """Copy SQLite's journal into the database file, as far as open reads allow.

        Up to 3.51.2, SQLite can lose pages if a commit restarts the journal just as a checkpoint begins (the
        "WAL-reset bug" of sqlite.org/wal.html). So no connection checkpoints by itself, and this holds the write lock
        on a second one. The modes that take that lock themselves go ahead without it when it is busy.
        """
        if not self.is_sqlite or not self._checkpointing.acquire(blocking=False):
            return
        try:
            with self.read() as locking, self.read() as copying:
                locking.exec_driver_sql("BEGIN IMMEDIATE")
                copying.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()
        finally:
            self._checkpointing.release()


Reader = Database | sa.Connection  # what a function that only reads takes, so it also works in a transaction


class BusyFile(Database):
    """A SQLite file whose writers wait for the disk together, in `sync`, and not one by one under the write lock.

    A commit that is not followed by `sync` survives a kill. A power loss may undo it whole.
    """

    def __init__(self, url: str) -> None:
        super().__init__(url)
        sa.event.listen(self.engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = NORMAL"))

    def insert(self, table: sa.Table, rows: list[dict[str, Any]]) -> None:
        """Go straight to the driver: SQLAlchemy would take longer than the prediction that is being recorded."""
        statement = f"INSERT INTO {table.name} ({', '.join(rows[0])}) VALUES (:{', :'.join(rows[0])})"
        with self.outages(), closing(self.engine.raw_connection()) as connection:
            connection.cursor().executemany(statement, rows)
            connection.commit()
        self._keep_journal_short()

    def sync(self) -> None:
        """A commit is in the journal, or else in the database file, which SQLite syncs at each checkpoint."""
        try:
            with self.journal.open("rb", buffering=0) as journal:
                os.fsync(journal.fileno())
        except OSError as error:
            raise Unavailable("The database's disk did not take the write. Try again shortly.") from error


@contextmanager
def tolerating_bad_text(connection: sa.Connection) -> Iterator[None]:
    """Read text that is not UTF-8 with replacements. SQLite stores such text, and its driver would refuse it."""
    if not isinstance(driver := connection.connection.driver_connection, sqlite3.Connection):
        yield
        return
    driver.text_factory = methodcaller("decode", "utf-8", "replace")
    try:
        yield
    finally:
        driver.text_factory = str


def insert_many(connection: sa.Connection, table: sa.Table, rows: Iterable[tuple]) -> None:
    """Insert whole rows by the driver's fastest way. SQLAlchemy's own takes several times as long."""
    into = f"{table.name} ({', '.join(map(connection.dialect.identifier_preparer.quote, table.c.keys()))})"
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"INSERT INTO {into} VALUES ({', '.join('?' * len(table.c))})", list(rows))
        return
    cursor: Any = connection.connection.cursor()
    with cursor, cursor.copy(f"COPY {into} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def _parse(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise SetupError("The database must be a URL, such as sqlite:///registry.db or postgresql://host/db.") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg", query={**POSTGRES_OPTIONS, **url.query})
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise SetupError("The database must be PostgreSQL or a SQLite file, which several processes can share.")
    return url.set(database=str(Path(url.database or "").expanduser().resolve()))


def _set_pragmas(connection: Any, _record: object) -> None:
    for pragma in SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _prepare_no_statements(connection: Any, _record: object) -> None:
    """Behind PgBouncer each transaction may get another session, which knows nothing of what was prepared."""
    connection.prepare_threshold = None
