"""The pieces of a forest, on their way from the workers that grew them to the one that joins them."""

import io

from cart_service.errors import Damaged
from cart_service.registry import blobs
from cart_service.registry.database import Database
from cart_service.registry.schema import chunks


def store(db: Database, job: str, part: bytes) -> str:
    blobs.store(db, blob := blobs.Blob.of(_kind(job), io.BytesIO(part)))
    return blob.digest


def read(db: Database, job: str, digest: str) -> bytes | None:
    """Return None for a part that is gone, which can be grown again."""
    try:
        return blobs.read(db, _kind(job), digest)
    except Damaged:
        return None


def discard(db: Database, job: str) -> None:
    blobs.delete_unused(db, chunks.c.kind == _kind(job))


def _kind(job: str) -> blobs.Kind:
    return f"part of {job}"
