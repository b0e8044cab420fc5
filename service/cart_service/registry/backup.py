"""A consistent copy of a SQLite registry that is in use."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from cart_service.errors import SetupError
from cart_service.registry.database import Database


def back_up(db: Database, destination: Path) -> None:
    """Write the copy under another name, so that `destination` is either whole or absent."""
    if not db.is_sqlite:
        raise SetupError("`cart backup` copies SQLite. Back up PostgreSQL with `pg_dump --format=custom`.")
    source = Path(str(db.url.database))
    if not source.is_file():
        raise SetupError(f"There is no registry at {source}. Name it with --database.")
    if destination.exists():
        raise SetupError(f"{destination} exists. Choose another name, or remove it first.")
    try:
        with tempfile.TemporaryDirectory(dir=destination.parent, prefix=f".{destination.name}-") as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)  # it holds the training data
            with closing(sqlite3.connect(source, timeout=30)) as connection:
                connection.execute("VACUUM INTO ?", [str(draft)])
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.rename(destination)
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"Cannot copy {source} to {destination}: {getattr(error, 'strerror', error)}.") from None
