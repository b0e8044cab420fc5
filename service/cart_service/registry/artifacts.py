"""Stored models: loading one, and its fingerprint."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import sqlalchemy as sa

from cart_engine import ArtifactError, Model
from cart_service.errors import Damaged
from cart_service.logs import log
from cart_service.registry import blobs
from cart_service.registry.database import Database, Reader
from cart_service.registry.schema import fingerprints, versions


def load(db: Reader, digest: str) -> Model:
    """Read and check the whole artifact."""
    with _blaming_the_store(digest):
        return Model.from_bytes(blobs.read(db, "artifact", digest))


def load_on_demand(db: Database, digest: str, on_load: Callable[[], None]) -> Model:
    """Read and check a forest only as far as it is used."""
    with _blaming_the_store(digest):
        return Model.on_demand(partial(blobs.read, db, "artifact", digest), on_load)


@contextmanager
def _blaming_the_store(digest: str) -> Iterator[None]:
    try:
        yield
    except ArtifactError as error:  # it would become a 422, but the caller did not send these bytes
        raise Damaged(f"The stored artifact {digest} does not load. {error}") from error


def record_fingerprint(connection: sa.Connection, digest: str, fingerprint: str) -> None:
    """Call it inside `Database.change`. Several versions may share one artifact."""
    connection.execute(fingerprints.delete().where(fingerprints.c.digest == digest))
    connection.execute(fingerprints.insert().values(digest=digest, fingerprint=fingerprint))


def fill_in_fingerprints(db: Database) -> None:
    """Fingerprint the artifacts that an earlier release stored. One that does not load is left for verification."""
    lacking = versions.c.digest.not_in(sa.select(fingerprints.c.digest))
    query = sa.select(versions.c.digest).where(lacking, versions.c.purged_at.is_(None)).distinct()
    found = db.scalars(query).all()
    if found:
        log("fingerprinting", artifacts=len(found))
    for digest in found:
        with suppress(Damaged):
            fingerprint = load(db, digest).fingerprint
            with db.change() as connection:
                record_fingerprint(connection, digest, fingerprint)
