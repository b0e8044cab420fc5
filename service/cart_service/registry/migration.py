"""Brings a database to this release's schema, or says why it cannot be used."""

import sqlite3
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from dbos import DBOS
from dbos import error as dbos_error

from cart_service.errors import Refusal, SetupError
from cart_service.registry import artifacts, space
from cart_service.registry.database import Database
from cart_service.registry.decisions import file as decisions_file

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the scripts inside the package; a checkout has them at its top.
SCRIPTS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parents[1] / "migrations"


def migrate(db: Database) -> None:
    """Apply the missing migrations, ours and those of DBOS. Several processes may call this at once."""
    try:
        if db.is_sqlite:
            db.path.parent.mkdir(parents=True, exist_ok=True)
        with db.alone():  # of two that switch SQLite's journal at once, one fails without waiting
            if db.is_sqlite:
                db.create_file()
            with db.write() as connection:
                if not _is_current(connection):
                    config = Config(attributes={"connection": connection})
                    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
                    command.upgrade(config, "head")
            with db.setting_up_other_pools():
                DBOS.migrate(db.url.render_as_string(hide_password=False))
            if db.is_sqlite:
                decisions_file.prepare(db)
                space.rewrite_old_file(db)
        artifacts.fill_in_fingerprints(db)
    except (Refusal, OSError, sqlite3.Error, sa.exc.DatabaseError, dbos_error.DBOSException) as error:
        raise _cannot_open(db, error) from error


def require_current(db: Database) -> None:
    try:
        with db.read() as connection:
            current = _is_current(connection) and (not db.is_sqlite or decisions_file.is_prepared(db, connection))
    except (Refusal, sa.exc.DatabaseError) as error:
        raise _cannot_open(db, error) from error
    if not current:
        raise SetupError(f"The database {db} is empty, just restored, or too old for this release. Run `cart migrate`.")


def _is_current(connection: sa.Connection) -> bool:
    revision = MigrationContext.configure(connection).get_current_revision()
    known = [script.revision for script in ScriptDirectory(SCRIPTS).walk_revisions()]
    if revision is not None and revision not in known:
        raise SetupError(f"The database is too new for this release: its schema is {revision}. Upgrade cart-service.")
    return revision == known[0]


def _cannot_open(db: Database, error: BaseException) -> SetupError:
    while error.__cause__:
        error = error.__cause__
    return SetupError(f"Cannot open the database {db}: {error}")
