"""Tables, stored once by the hash of their bytes."""

from dataclasses import dataclass

import sqlalchemy as sa

from cart_service.errors import Gone, NotFound, Unavailable
from cart_service.registry import audit, blobs, evaluations
from cart_service.registry.database import Database
from cart_service.registry.queries import PAGE_SIZE, page
from cart_service.registry.records import Dataset, Page
from cart_service.registry.schema import chunks, datasets, jobs, timestamp

ERASURE_SECONDS = 5.0  # how long an erasure waits for open reads to end
ERASED_ERROR = "The job's table or settings were refused. The reason may have quoted a row, and was erased with them."


@dataclass(frozen=True)
class Upload:
    blob: blobs.Blob
    name: str | None = None


def store(db: Database, upload: Upload, actor: str) -> Dataset:
    with blobs.staged(db, upload.blob), db.change() as connection:
        add(connection, upload, actor)
        return _get(connection, upload.blob.digest)


def add(connection: sa.Connection, upload: Upload, actor: str) -> None:
    """Record a staged upload. Bytes that are already stored make no event; erased ones come back."""
    blob = upload.blob
    known = connection.execute(sa.select(datasets.c.erased_at).where(datasets.c.id == blob.digest)).first()
    blobs.complete(connection, blob)
    if known and known.erased_at is None:
        return
    write = (
        datasets.update().where(datasets.c.id == blob.digest).values(erased_at=None)
        if known
        else datasets.insert().values(vars(Dataset(blob.digest, upload.name, blob.size, timestamp(), actor, None)))
    )
    audit.record(connection, actor, "dataset.stored", None, blob.digest, write, name=upload.name, bytes=blob.size)


def get(db: Database, dataset: str) -> Dataset:
    with db.read() as connection:
        return _get(connection, dataset)


def usable(connection: sa.Connection, dataset: str) -> Dataset:
    found = _get(connection, dataset)
    if found.erased_at:
        raise Gone(f"The rows of dataset {dataset} were erased at {found.erased_at}. Send the data again.")
    return found


def read(db: Database, dataset: str) -> bytes:
    with db.snapshot() as connection:
        return blobs.read(connection, "dataset", usable(connection, dataset).id)


def listing(db: Database, limit: int = PAGE_SIZE, offset: int = 0) -> Page[Dataset]:
    with db.read() as connection:
        return page(connection, sa.select(datasets).order_by(datasets.c.created_at.desc()), Dataset, limit, offset)


def erase(db: Database, dataset: str, actor: str, reason: str | None = None) -> Dataset:
    """Delete the rows and keep the hash. This returns only once no copy is left, and may be called again."""
    with db.change() as connection:
        if _get(connection, dataset).erased_at is None:
            write = datasets.update().where(datasets.c.id == dataset).values(erased_at=timestamp())
            audit.record(connection, actor, "dataset.erased", None, dataset, write, reason=reason)
            evaluations.redact(connection, dataset, actor)
        erase_messages(connection, datasets.c.id == dataset)
    blobs.delete_unused(db, chunks.c.kind == "dataset", chunks.c.digest == dataset)
    if not db.flush_journal(ERASURE_SECONDS):
        raise Unavailable(
            "The rows can no longer be used, but a copy stays on disk until an open read of the database ends: "
            "a backup, a verification or another program. Send this request again until it succeeds."
        )
    return get(db, dataset)


def erase_messages(connection: sa.Connection, among: sa.ColumnElement[bool]) -> None:
    """Replace the message of each refused job that read an erased dataset, as its own or to validate on."""
    read_it = (jobs.c.dataset == datasets.c.id) | sa.cast(jobs.c.settings, sa.Text).contains(datasets.c.id)
    erased = sa.exists().where(datasets.c.erased_at.is_not(None), read_it, among)
    may_quote = jobs.c.error_status < 500, jobs.c.error_status != Gone.status, jobs.c.error != ERASED_ERROR
    nothing_more = {"error_code": "erased", "error_setting": None, "error_column": None, "error_row": None}
    connection.execute(jobs.update().where(*may_quote, erased).values(error=ERASED_ERROR, **nothing_more))


def _get(connection: sa.Connection, dataset: str) -> Dataset:
    if row := connection.execute(sa.select(datasets).where(datasets.c.id == dataset)).first():
        return Dataset(*row)
    raise NotFound(f"There is no dataset {dataset!r}.")
