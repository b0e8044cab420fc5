"""Stored models: loading one, and its fingerprint."""

import tempfile
from contextlib import suppress

import sqlalchemy as sa

from cart_engine import ArtifactError, Model
from cart_service.errors import Damaged
from cart_service.limits import MB
from cart_service.logs import log
from cart_service.registry import blobs
from cart_service.registry.database import Database
from cart_service.registry.schema import fingerprints, versions

IN_MEMORY_BYTES = 64 * MB  # up to here, a model loads even when the disk is full


def load(connection: sa.Connection, digest: str, size: int) -> Model:
    """Pass a large artifact through a file, so that it is not in memory beside its model."""
    try:
        if size <= IN_MEMORY_BYTES:
            return Model.from_bytes(blobs.read(connection, "artifact", digest))
        with tempfile.NamedTemporaryFile(prefix="cart-") as file:
            blobs.copy(connection, "artifact", digest, file)
            return Model.load(file.name)
    except ArtifactError as error:  # the engine blames its caller, but nobody sent these bytes
        raise Damaged(f"The stored artifact {digest} does not load. {error}") from error


def record_fingerprint(connection: sa.Connection, digest: str, fingerprint: str) -> None:
    """Call it inside `Database.change`. Several versions may share one artifact."""
    connection.execute(fingerprints.delete().where(fingerprints.c.digest == digest))
    connection.execute(fingerprints.insert().values(digest=digest, fingerprint=fingerprint))


def fill_in_fingerprints(db: Database) -> None:
    """Give one to each artifact that an earlier release stored. One that does not load is left for verification."""
    lacking = versions.c.digest.not_in(sa.select(fingerprints.c.digest))
    query = (
        sa.select(versions.c.digest, versions.c.artifact_bytes)
        .where(lacking, versions.c.purged_at.is_(None))
        .distinct()
    )
    with db.read() as connection:
        found = connection.execute(query).all()
    if found:
        log("fingerprinting", artifacts=len(found))
    for digest, size in found:
        with suppress(Damaged):
            with db.read() as connection:
                fingerprint = load(connection, digest, size).fingerprint
            with db.change() as connection:
                record_fingerprint(connection, digest, fingerprint)
