"""A consistent copy of a SQLite registry that is in use, with its decisions, in one file."""

import os
import sqlite3
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from cart_service.errors import SetupError
from cart_service.registry.database import Database
from cart_service.registry.decisions.file import copy_tables


def back_up(db: Database, destination: Path) -> None:
    """Write the copy under another name, so that `destination` is either whole or absent."""
    if not db.is_sqlite:
        raise SetupError("`cart backup` copies SQLite. Back up PostgreSQL with `pg_dump --format=custom`.")
    source = db.path
    if not source.is_file():
        raise SetupError(f"There is no registry at {source}. Name it with --database.")
    if destination.exists():
        raise SetupError(f"{destination} exists. Choose another name, or remove it first.")
    try:
        with tempfile.TemporaryDirectory(dir=destination.parent, prefix=f".{destination.name}-") as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)  # it holds the training data
            _copy(db, draft)
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.rename(destination)
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"Cannot copy {source} to {destination}: {getattr(error, 'strerror', error)}.") from None


def _copy(db: Database, draft: Path) -> None:
    """The decisions' snapshot is taken first, so that the copy has every version that they name."""
    with ExitStack() as stack:
        registry, log = stack.enter_context(closing(sqlite3.connect(db.path, timeout=30))), None
        if db.decision_log.path.exists():  # a registry of the first release has none
            log = stack.enter_context(closing(sqlite3.connect(db.decision_log.path, timeout=30, isolation_level=None)))
            log.execute("BEGIN").execute("SELECT count(*) FROM sqlite_master").fetchall()
        registry.execute("VACUUM INTO ?", [str(draft)])
        if log:
            copy_tables(log, draft)
