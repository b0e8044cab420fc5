"""Large values, stored once under their SHA-256 as rows of a few megabytes."""

import hashlib
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import IO, Literal

import sqlalchemy as sa

from cart_service.errors import Damaged
from cart_service.registry.database import Database
from cart_service.registry.schema import chunks, datasets, timestamp, versions

CHUNK_BYTES = 8 * 2**20
Kind = Literal["dataset", "artifact"]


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


def stage(db: Database, blob: Blob) -> None:
    """Write all but the last chunk, each in its own transaction, so that a large file holds up no other writer."""
    for position in blob.positions[:-1]:
        with db.change() as connection:
            if position not in _stored_positions(connection, blob):
                _write_chunk(connection, blob, position)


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


def read(connection: sa.Connection, kind: Kind, digest: str) -> bytes:
    whole = io.BytesIO()
    whole.writelines(pieces(connection, kind, digest))
    data = whole.getvalue()
    if hashlib.sha256(data).hexdigest() != digest:
        raise Damaged(f"The stored {kind} {digest} no longer matches its hash. Verify the audit log.")
    return data


def delete(connection: sa.Connection, kind: Kind, digest: str) -> None:
    connection.execute(chunks.delete().where(*_of(kind, digest)))


def sweep(db: Database, older_than: timedelta = timedelta(days=1)) -> None:
    """Delete the chunks that a process staged and did not live to complete."""
    in_use = sa.union(sa.select(datasets.c.id).where(datasets.c.erased_at.is_(None)), sa.select(versions.c.digest))
    stale = chunks.c.written_at < timestamp(datetime.now(UTC) - older_than)
    with db.change() as connection:
        connection.execute(chunks.delete().where(chunks.c.digest.not_in(in_use), stale))


def _of(kind: Kind, digest: str) -> tuple[sa.ColumnElement[bool], ...]:
    return chunks.c.kind == kind, chunks.c.digest == digest


def _stored_positions(connection: sa.Connection, blob: Blob) -> set[int]:
    return set(connection.scalars(sa.select(chunks.c.position).where(*_of(blob.kind, blob.digest))))


def _write_chunk(connection: sa.Connection, blob: Blob, position: int) -> None:
    blob.file.seek(position * CHUNK_BYTES)
    row = {"kind": blob.kind, "digest": blob.digest, "position": position, "written_at": timestamp()}
    connection.execute(chunks.insert(), {**row, "data": blob.file.read(CHUNK_BYTES)})
