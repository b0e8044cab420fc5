"""Brings a database to this release's schema, or says why it cannot be used."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from dbos import DBOS
from dbos import error as dbos_error

from cart_service.errors import Refusal, SetupError
from cart_service.registry import artifacts
from cart_service.registry.database import Database

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the scripts inside the package; a checkout has them at its top.
SCRIPTS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parents[1] / "migrations"
ADVISORY_LOCK = int.from_bytes(b"cart")


def migrate(db: Database) -> None:
    """Apply the missing migrations, ours and those of DBOS. Several processes may call this at once."""
    try:
        with _alone_on_sqlite(db) if db.is_sqlite else _alone_on_postgres(db):
            with db.write() as connection:
                if not _is_current(connection):
                    config = Config(attributes={"connection": connection})
                    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
                    command.upgrade(config, "head")
            with db.setting_up_other_pools():
                DBOS.migrate(db.url.render_as_string(hide_password=False))
        artifacts.fill_in_fingerprints(db)
    except (Refusal, OSError, sa.exc.DatabaseError, dbos_error.DBOSException) as error:
        raise _cannot_open(db, error) from error


def require_current(db: Database) -> None:
    try:
        with db.read() as connection:
            current = _is_current(connection)
    except (Refusal, sa.exc.DatabaseError) as error:
        raise _cannot_open(db, error) from error
    if not current:
        raise SetupError(f"The database {db} is empty or too old for this release. Run `cart migrate`.")


def _is_current(connection: sa.Connection) -> bool:
    revision = MigrationContext.configure(connection).get_current_revision()
    known = [script.revision for script in ScriptDirectory(SCRIPTS).walk_revisions()]
    if revision is not None and revision not in known:
        raise SetupError(f"The database is too new for this release: its schema is {revision}. Upgrade cart-service.")
    return revision == known[0]


@contextmanager
def _alone_on_sqlite(db: Database) -> Iterator[None]:
    path = Path(str(db.url.database))
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # it will hold the training data
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # of two that switch the journal at once, SQLite fails one without waiting
        with db.read() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        yield
    finally:
        os.close(folder)


@contextmanager
def _alone_on_postgres(db: Database) -> Iterator[None]:
    """Hold a transaction's lock, since PgBouncer does not keep a session's lock, which is what DBOS takes."""
    with db.read() as connection:
        # DBOS builds indexes concurrently, which would wait for a statement that waits for the lock.
        while not connection.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({ADVISORY_LOCK})").scalar():
            connection.rollback()
            time.sleep(0.1)
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '1h'")
        yield


def _cannot_open(db: Database, error: BaseException) -> SetupError:
    while error.__cause__:
        error = error.__cause__
    return SetupError(f"Cannot open the database {db}: {error}")
