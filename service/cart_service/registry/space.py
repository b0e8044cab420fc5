"""Getting deleted rows off the disk: giving their space back, and leaving no copy."""

import time
from contextlib import suppress

import sqlalchemy as sa

from cart_service.errors import Refusal, Unavailable
from cart_service.logs import log
from cart_service.registry import blobs
from cart_service.registry.database import Database
from cart_service.registry.schema import chunks

ERASURE_SECONDS = 5.0  # how long an erasure waits for open reads to end
INCREMENTAL = 2  # SQLite's number for that mode of `auto_vacuum`
JOURNAL_HEADER_BYTES = 32  # these change whenever the journal starts over
PAGES_AT_A_TIME = 2000  # so that other writers wait for a moment only


def rewrite_old_file(db: Database) -> None:
    """Rewrite, once, a SQLite file of release 0.1, so that it can shrink and its datasets can be erased without trace.

    One that lacks the room for that goes on as it is.
    """
    try:
        had_unpadded_rows = blobs.pad_old_datasets(db)  # the rewriting then clears any stray copies of them
        with db.read() as connection:
            if _pragma(connection, "auto_vacuum") == INCREMENTAL and not had_unpadded_rows:
                return
            db.require_room(2 * _pragma(connection, "page_count") * _pragma(connection, "page_size"))
            connection.exec_driver_sql(f"PRAGMA auto_vacuum = {INCREMENTAL}")
            connection.exec_driver_sql("VACUUM")
        flush_journal(db, seconds=0.0)
    except Refusal as error:
        log("cannot_shrink", cause=str(error.__cause__ or error))


def give_back(db: Database) -> None:
    """SQLite's file shrinks by all its free pages. PostgreSQL cuts off those at the end, and reuses the others."""
    if not db.is_sqlite:
        with db.read() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(f"VACUUM {chunks.name}")
        return
    while True:
        with db.write() as connection:
            free = _pragma(connection, "freelist_count") if _pragma(connection, "auto_vacuum") == INCREMENTAL else 0
            driver = connection.connection.cursor()
            for _ in range(min(free, PAGES_AT_A_TIME)):  # the driver steps a statement with no columns only once
                driver.execute("PRAGMA incremental_vacuum(1)")
            driver.close()
        if free <= PAGES_AT_A_TIME:
            return


def finish_erasure(db: Database) -> None:
    """Return only once SQLite's journal holds no copy of what was deleted."""
    if not flush_journal(db, ERASURE_SECONDS):
        raise Unavailable(
            "The rows can no longer be used, but a copy stays on disk until an open read of the database ends: "
            "a backup, a verification, a monitoring or another program. Send this request again until it succeeds."
        )


def flush_journal(db: Database, seconds: float) -> bool:
    """Rid SQLite's files of all deleted pages, and say whether that worked in time. Other writes go on meanwhile.

    The journal starts over at the first write after a whole checkpoint, and an open read can hold up both.
    """
    if not db.is_sqlite:
        return True
    deadline, first_header, pause = time.monotonic() + seconds, _journal_header(db), 0.001
    while True:
        db.checkpoint()
        with db.write() as connection:
            connection.exec_driver_sql("PRAGMA user_version = 0")  # the smallest write there is
            if _journal_header(db) != first_header:
                return True
        if time.monotonic() > deadline:
            return False
        time.sleep(pause := min(2 * pause, 0.25))


def _journal_header(db: Database) -> bytes:
    with suppress(FileNotFoundError), db.journal.open("rb") as file:
        return file.read(JOURNAL_HEADER_BYTES)
    return b""


def _pragma(connection: sa.Connection, name: str) -> int:
    return connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
