"""Tables, stored once by the hash of their bytes.

Two teams may store the same bytes. So a limited scope is shown a dataset as it came to that scope, under the name that
it was given there, and learns nothing of who else has it.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any

import sqlalchemy as sa

from cart_service.errors import Gone, NotFound
from cart_service.registry import audit, blobs, evaluations, scopes, space
from cart_service.registry.database import Database, Reader
from cart_service.registry.queries import PAGE_SIZE, equal_to, first, page
from cart_service.registry.records import Dataset, Page, Time
from cart_service.registry.schema import audit_events, chunks, datasets, jobs
from cart_service.registry.scopes import EVERYTHING, Scope
from cart_service.registry.values import timestamp

ERASED_ERROR = "The job's table or settings were refused. The reason may have quoted a row, and was erased with them."

Span = tuple[Time, Time]  # of the first and the last of some decisions


@dataclass(frozen=True)
class Upload:
    blob: blobs.Blob
    name: str | None = None
    decided: Span | None = None  # if it holds recorded decisions


def store(db: Database, upload: Upload, actor: str) -> Dataset:
    with blobs.staged(db, upload.blob), db.change() as connection:
        add(connection, upload, actor)
        return get(connection, upload.blob.digest, scopes.of_actor(connection, actor))


def add(connection: sa.Connection, upload: Upload, actor: str) -> None:
    """Record a staged upload. Bytes that the actor already has make no event; erased ones come back."""
    blob, scope = upload.blob, scopes.of_actor(connection, actor)
    known = connection.execute(sa.select(datasets.c.erased_at).where(datasets.c.id == blob.digest)).first()
    blobs.complete(connection, blob)
    if known and known.erased_at is None and connection.execute(_select(scope, blob.digest)).first():
        return
    write = (
        datasets.update().where(datasets.c.id == blob.digest).values(erased_at=None)
        if known
        else datasets.insert().values(vars(Dataset(blob.digest, upload.name, blob.size, timestamp(), actor, None)))
    )
    facts = {"name": upload.name, "bytes": blob.size} | ({"decided": upload.decided} if upload.decided else {})
    audit.record(connection, actor, "dataset.stored", None, blob.digest, write, **facts)


def decided(db: Database, dataset: str) -> Span | None:
    """Return the times of the recorded decisions that a dataset was made from, if it was."""
    stored = audit_events.c.model.is_(None), *equal_to(audit_events, subject=dataset, action="dataset.stored")
    events = db.scalars(sa.select(audit_events.c.details).where(*stored)).all()
    return next((tuple(details["decided"]) for details in events if "decided" in details), None)


def get(db: Reader, dataset: str, scope: Scope = EVERYTHING) -> Dataset:
    if found := first(db, _select(scope, dataset), partial(_build, db, scope)):
        return found
    raise NotFound(f"There is no dataset {dataset!r}.")


def as_used(db: Database, dataset: str, model: str, actor: str) -> Dataset:
    """Show a table that an actor used for a model, so that all who may see the model may see it."""
    found = get(db, dataset)
    if scopes.of_actor(db, found.created_by).covers(model):
        return found
    return get(db, dataset, Scope(actor, [model]))


def usable(connection: sa.Connection, dataset: str, scope: Scope = EVERYTHING) -> Dataset:
    found = get(connection, dataset, scope)
    if found.erased_at:
        raise Gone(f"The rows of dataset {dataset} were erased at {found.erased_at}. Send the data again.")
    return found


def read(db: Database, dataset: str) -> bytes:
    with db.snapshot() as connection:
        return blobs.read(connection, "dataset", usable(connection, dataset).id)


def write_to(db: Database, dataset: str, file: IO[bytes]) -> None:
    with db.snapshot() as connection:
        blobs.copy(connection, "dataset", usable(connection, dataset).id, file)


def listing(db: Database, limit: int = PAGE_SIZE, offset: int = 0, scope: Scope = EVERYTHING) -> Page[Dataset]:
    with db.read() as connection:
        return page(connection, _select(scope), partial(_build, connection, scope), limit, offset)


def erase(db: Database, dataset: str, actor: str, reason: str | None = None) -> Dataset:
    """Delete the rows and keep the hash. This returns only once no copy is left, and may be called again."""
    with db.change() as connection:
        if get(connection, dataset).erased_at is None:
            write = datasets.update().where(datasets.c.id == dataset).values(erased_at=timestamp())
            audit.record(connection, actor, "dataset.erased", None, dataset, write, reason=reason)
            evaluations.redact(connection, dataset, actor)
        erase_messages(connection, datasets.c.id == dataset)
    blobs.delete_unused(db, chunks.c.kind == "dataset", chunks.c.digest == dataset)
    space.give_back(db)
    space.finish_erasure(db)
    return get(db, dataset)


def erase_messages(connection: sa.Connection, among: sa.ColumnElement[bool]) -> None:
    """Replace the message of each refused job that read an erased dataset, as its own or to validate on."""
    read_it = (jobs.c.dataset == datasets.c.id) | (jobs.c.validation_dataset == datasets.c.id)
    erased = sa.exists().where(datasets.c.erased_at.is_not(None), read_it, among)
    may_quote = jobs.c.error_status < 500, jobs.c.error_status != Gone.status, jobs.c.error != ERASED_ERROR
    nothing_more = {"error_code": "erased", "error_setting": None, "error_column": None, "error_row": None}
    connection.execute(jobs.update().where(*may_quote, erased).values(error=ERASED_ERROR, **nothing_more))


def _select(scope: Scope, only: str | None = None) -> sa.Select:
    """Select the scope's datasets, newest first."""
    query = sa.select(datasets).where(*equal_to(datasets, id=only))
    if not scope.is_limited:
        return query.order_by(datasets.c.created_at.desc())
    arrival = scope.arrivals().c
    firsts = sa.select(arrival.dataset, sa.func.min(arrival.at).label("at")).group_by(arrival.dataset).subquery()
    return query.join(firsts, firsts.c.dataset == datasets.c.id).order_by(firsts.c.at.desc())


def _build(db: Reader, scope: Scope, **row: Any) -> Dataset:
    dataset = Dataset(**row)
    if not scope.is_limited:
        return dataset
    arrival, event = scope.arrivals().c, audit_events.c
    earliest = sa.select(arrival.at, arrival.actor).where(arrival.dataset == dataset.id).order_by(arrival.at)
    at, actor = db.execute(earliest.limit(1)).one()
    storing = sa.select(event.details).filter_by(model=None, subject=dataset.id, actor=actor, action="dataset.stored")
    named = db.scalar(storing.order_by(event.id).limit(1)) or {}
    return replace(dataset, name=named.get("name"), created_at=at, created_by=actor)
