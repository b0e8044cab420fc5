"""Large values, stored once under their SHA-256 as rows of a few megabytes."""

import hashlib
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import inf
from typing import IO

import sqlalchemy as sa

from cart_service.errors import Damaged, Refusal, Unavailable
from cart_service.logs import log
from cart_service.registry.database import PADDING, Database, Reader
from cart_service.registry.queries import equal_to
from cart_service.registry.schema import chunks, datasets, versions
from cart_service.registry.values import timestamp

CHUNK_BYTES = 8 * 2**20
Kind = str  # "dataset", "artifact", or that of one job's parts
REPAIRS = {
    "dataset": "Send the same file again to repair it.",
    "artifact": "Reproduce the version with the release that trained it to repair it, or restore a backup.",
}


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
    checksums: tuple[str | None, ...]  # by chunk

    @classmethod
    def of(cls, kind: Kind, file: IO[bytes]) -> "Blob":
        file.seek(0)
        running, so_far = hashlib.sha256(), []
        while piece := file.read(CHUNK_BYTES):
            running.update(piece)
            so_far.append(running.hexdigest())
        digest = running.hexdigest()
        return cls(kind, file, digest, file.tell(), (*(_checksum(digest, each) for each in so_far[:-1]), None))

    @property
    def positions(self) -> range:
        return range(-(-self.size // CHUNK_BYTES))

    def chunk(self, position: int) -> bytes:
        self.file.seek(position * CHUNK_BYTES)
        return self.file.read(CHUNK_BYTES)


def store(db: Database, blob: Blob) -> None:
    with staged(db, blob), db.change() as connection:
        complete(connection, blob)


@contextmanager
def staged(db: Database, blob: Blob) -> Iterator[None]:
    """Write all but the last chunk, each in its own transaction, so that a large file holds up no other writer.

    If this or the block, which is to `complete` the blob, fails for good, the chunks are deleted again.
    """
    try:
        _repair(db, blob)
        missing = sorted(set(blob.positions) - _stored_positions(db, blob))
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


def pieces(db: Reader, kind: Kind, digest: str) -> Iterator[bytes]:
    """Yield the chunks in order, with one in memory at a time."""
    position = 0
    while (data := _read_chunk(db, kind, digest, position)) is not None:
        yield data
        position += 1


def copy(db: Reader, kind: Kind, digest: str, file: IO[bytes], enough: float = inf) -> None:
    """Write a blob into a file, and check it against its hash. Past `enough` bytes, stop where a checksum agrees."""
    running, size = hashlib.sha256(), 0
    for position, piece in enumerate(pieces(db, kind, digest)):
        running.update(piece)
        size += file.write(piece)
        stored = sa.select(chunks.c.checksum).where(*_of(kind, digest, position))
        if size >= enough and db.scalar(stored) == _checksum(digest, running.hexdigest()):
            break
    else:
        if running.hexdigest() != digest:
            raise Damaged(f"The stored {kind} {digest} no longer matches its hash. {REPAIRS.get(kind, '')}")
    file.flush()


def read(db: Reader, kind: Kind, digest: str, enough: float = inf) -> bytes:
    """Return a blob, or at least `enough` bytes of its start."""
    start = io.BytesIO()
    copy(db, kind, digest, start, enough)
    return start.getvalue()


def delete_unused(db: Database, *conditions: sa.ColumnElement[bool]) -> None:
    """Delete chunks that no dataset or version refers to. If one is still being stored, `complete` rewrites it."""
    live_datasets = sa.select(datasets.c.id).where(datasets.c.erased_at.is_(None))
    of_dataset = (chunks.c.kind == "dataset") & chunks.c.digest.in_(live_datasets)
    kept_artifacts = sa.select(versions.c.digest).where(versions.c.purged_at.is_(None))
    of_version = (chunks.c.kind == "artifact") & chunks.c.digest.in_(kept_artifacts)
    unused = ~of_dataset, ~of_version, *conditions
    keys = sa.select(chunks.c.kind, chunks.c.digest, chunks.c.position).where(*unused)
    found = db.execute(keys).all()
    for kind, digest, position in found:  # one at a time: SQLite's journal grows by all that a transaction deletes
        with db.change() as connection:
            connection.execute(chunks.delete().where(*unused, *_of(kind, digest, position)))


def discard(db: Database, blob: Blob) -> None:
    """Delete the chunks of a staged blob that will not be used."""
    delete_unused(db, *_of(blob.kind, blob.digest))


def sweep(db: Database, older_than: timedelta = timedelta(days=1)) -> None:
    """Delete the chunks that a process left behind when it died while storing or erasing."""
    erased = sa.exists().where(datasets.c.id == chunks.c.digest, datasets.c.erased_at > chunks.c.written_at)
    delete_unused(db, erased | (chunks.c.written_at < timestamp(datetime.now(UTC) - older_than)))


def pad_old_datasets(db: Database) -> bool:
    """Put `PADDING` before the chunks of datasets that release 0.1 stored, and say whether there were any."""
    unpadded = chunks.c.kind == "dataset", chunks.c.is_padded.is_(None)
    found = db.execute(sa.select(chunks.c.digest, chunks.c.position).where(*unpadded)).all()
    for digest, position in found:
        with db.change() as connection:
            data = PADDING + (_read_chunk(connection, "dataset", digest, position) or b"")
            write = chunks.update().where(*unpadded).filter_by(digest=digest, position=position)
            connection.execute(write.values(data=data, is_padded=True))
    return bool(found)


def _repair(db: Database, blob: Blob) -> None:
    """Replace the stored chunks that differ from the blob's own, whose hash has just been taken."""
    for position in sorted(_stored_positions(db, blob)):
        found = _read_chunk(db, blob.kind, blob.digest, position)
        if found is None or (position in blob.positions and found == blob.chunk(position)):
            continue
        with db.change() as connection:
            connection.execute(chunks.delete().where(*_of(blob.kind, blob.digest, position)))
            if position in blob.positions:
                _write_chunk(connection, blob, position)
        log("repair", kind=blob.kind, digest=blob.digest, position=position)


def _checksum(digest: str, digest_so_far: str) -> str:
    """Hash the start of a blob together with its whole digest, so that the chunks of another blob do not pass."""
    return digest_of([digest.encode(), digest_so_far.encode()])


def _of(kind: Kind, digest: str, position: int | None = None) -> list[sa.ColumnElement[bool]]:
    return equal_to(chunks, kind=kind, digest=digest, position=position)


def _stored_positions(db: Reader, blob: Blob) -> set[int]:
    return set(db.scalars(sa.select(chunks.c.position).where(*_of(blob.kind, blob.digest))))


def _read_chunk(db: Reader, kind: Kind, digest: str, position: int) -> bytes | None:
    query = sa.select(sa.cast(chunks.c.data, sa.LargeBinary), chunks.c.is_padded)
    if (row := db.execute(query.where(*_of(kind, digest, position))).first()) is None:
        return None
    return row[0].removeprefix(PADDING) if row.is_padded else row[0]


def _write_chunk(connection: sa.Connection, blob: Blob, position: int) -> None:
    row = {"kind": blob.kind, "digest": blob.digest, "position": position, "written_at": timestamp()}
    padding = PADDING if blob.kind == "dataset" else b""
    row |= {"checksum": blob.checksums[position], "is_padded": bool(padding)}
    connection.execute(chunks.insert(), {**row, "data": padding + blob.chunk(position)})
