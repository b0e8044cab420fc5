"""Large values, stored once under their SHA-256 as rows of a few megabytes."""

import hashlib
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import IO

import sqlalchemy as sa

from cart_service.errors import Damaged, Refusal, Unavailable
from cart_service.registry.database import Database
from cart_service.registry.schema import chunks, datasets, timestamp, versions

CHUNK_BYTES = 8 * 2**20
Kind = str  # "dataset", "artifact", or that of one job's parts


def digest_of(pieces: Iterable[bytes]) -> str:
    running = hashlib.sha256()
    for piece in pieces:
        running.update(piece)
    return running.hexdigest()


@dataclass(frozen=True)
class Blob:
    """A seekable file on its way into the database."""

    kind: Kind
    file: IO[bytes]
    digest: str
    size: int

    @classmethod
    def of(cls, kind: Kind, file: IO[bytes]) -> "Blob":
        file.seek(0)
        # Not `hashlib.file_digest`, which makes a file in memory copy all its bytes.
        digest = digest_of(iter(lambda: file.read(CHUNK_BYTES), b""))
        return cls(kind, file, digest, file.tell())

    @property
    def positions(self) -> range:
        return range(-(-self.size // CHUNK_BYTES))


@contextmanager
def staged(db: Database, blob: Blob) -> Iterator[None]:
    """Write all but the last chunk, each in its own transaction, so that a large file holds up no other writer.

    If this or the block, which is to `complete` the blob, fails for good, the chunks are deleted again.
    """
    try:
        with db.read() as connection:
            missing = sorted(set(blob.positions) - _stored_positions(connection, blob))
        if missing:  # the journal holds a chunk or two as well
            db.require_room(min(blob.size, len(missing) * CHUNK_BYTES) + min(blob.size, 2 * CHUNK_BYTES))
        for position in missing[:-1]:
            with db.change() as connection:
                if position not in _stored_positions(connection, blob):
                    _write_chunk(connection, blob, position)
        yield
    except Unavailable:
        raise  # the next try goes on from here
    except Exception:
        with suppress(Refusal):
            discard(db, blob)
        raise


def complete(connection: sa.Connection, blob: Blob) -> None:
    """Write the chunks that are still missing, in the change that first refers to the blob."""
    for position in sorted(set(blob.positions) - _stored_positions(connection, blob)):
        _write_chunk(connection, blob, position)


def pieces(connection: sa.Connection, kind: Kind, digest: str) -> Iterator[bytes]:
    """Yield the chunks in order, with one in memory at a time."""
    query = sa.select(sa.cast(chunks.c.data, sa.LargeBinary)).where(*_of(kind, digest))
    position = 0
    while (data := connection.scalar(query.where(chunks.c.position == position))) is not None:
        yield data
        position += 1


def copy(connection: sa.Connection, kind: Kind, digest: str, file: IO[bytes]) -> None:
    """Write a blob into a file, and check it against its hash."""

    def written(piece: bytes) -> bytes:
        file.write(piece)
        return piece

    if digest_of(map(written, pieces(connection, kind, digest))) != digest:
        raise Damaged(f"The stored {kind} {digest} no longer matches its hash. Verify the audit log.")
    file.flush()


def read(connection: sa.Connection, kind: Kind, digest: str) -> bytes:
    whole = io.BytesIO()
    copy(connection, kind, digest, whole)
    return whole.getvalue()


def delete(connection: sa.Connection, kind: Kind, digest: str) -> None:
    connection.execute(chunks.delete().where(*_of(kind, digest)))


def delete_unused(db: Database, *conditions: sa.ColumnElement[bool]) -> None:
    """Delete chunks that no dataset or version refers to. Should one still be on its way, `complete` writes it anew."""
    in_use = sa.union(sa.select(datasets.c.id).where(datasets.c.erased_at.is_(None)), sa.select(versions.c.digest))
    unused = chunks.c.digest.not_in(in_use), *conditions
    keys = sa.select(chunks.c.kind, chunks.c.digest, chunks.c.position).where(*unused)
    with db.read() as connection:
        found = connection.execute(keys).all()
    for kind, digest, position in found:  # one at a time: SQLite's journal grows by all that a transaction deletes
        with db.change() as connection:
            connection.execute(chunks.delete().where(*unused, *_of(kind, digest), chunks.c.position == position))


def discard(db: Database, blob: Blob) -> None:
    """Delete what was staged in vain."""
    delete_unused(db, *_of(blob.kind, blob.digest))


def sweep(db: Database, older_than: timedelta = timedelta(days=1)) -> None:
    """Delete the chunks that a process staged and did not live to complete."""
    delete_unused(db, chunks.c.written_at < timestamp(datetime.now(UTC) - older_than))


def _of(kind: Kind, digest: str) -> tuple[sa.ColumnElement[bool], ...]:
    return chunks.c.kind == kind, chunks.c.digest == digest


def _stored_positions(connection: sa.Connection, blob: Blob) -> set[int]:
    return set(connection.scalars(sa.select(chunks.c.position).where(*_of(blob.kind, blob.digest))))


def _write_chunk(connection: sa.Connection, blob: Blob, position: int) -> None:
    blob.file.seek(position * CHUNK_BYTES)
    row = {"kind": blob.kind, "digest": blob.digest, "position": position, "written_at": timestamp()}
    connection.execute(chunks.insert(), {**row, "data": blob.file.read(CHUNK_BYTES)})
