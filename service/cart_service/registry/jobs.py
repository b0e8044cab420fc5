"""Jobs. A job's state is in its row, and DBOS decides only where and when it runs."""

import uuid
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from cart_engine import InputError
from cart_service.errors import Busy, Conflict, NotFound, Problem
from cart_service.registry import audit, blobs, datasets, queue, scopes
from cart_service.registry.database import Database, Reader
from cart_service.registry.queries import PAGE_SIZE, count_of, equal_to, page, select_fields
from cart_service.registry.records import Job, JobKind, Page, job_fields
from cart_service.registry.schema import jobs
from cart_service.registry.scopes import EVERYTHING, Scope
from cart_service.registry.values import timestamp

_JOBS = select_fields(jobs, Job)
_UNFINISHED = jobs.c.status.in_(("queued", "running"))


@dataclass(frozen=True)
class Submission:
    """A job to be queued. Two submissions with one `idempotency_key` must have one `request_digest`."""

    kind: JobKind
    model: str
    data: datasets.Upload | str
    settings: dict[str, Any]
    actor: str
    parent: int | None = None
    version: int | None = None
    idempotency_key: str | None = None
    request_digest: str | None = None


@dataclass(frozen=True)
class Workload:
    """All jobs in figures, by status. `seconds` has the sum of their times, and how many lie within each bound."""

    counts: dict[str, int]
    longest_wait: float
    seconds: dict[str, tuple[float, list[int]]]


def submit(db: Database, submission: Submission, max_queued: int) -> Job:
    """Store the data, record the job and queue it. The job exists only if all three do."""
    upload = submission.data if isinstance(submission.data, datasets.Upload) else None
    if upload and (earlier := _admit(db, submission, max_queued)):  # a retry or a refusal need not write the file
        return earlier
    with blobs.staged(db, upload.blob) if upload else nullcontext(), db.change() as connection:
        if earlier := _admit(connection, submission, max_queued):
            return earlier
        if upload:
            datasets.add(connection, upload, submission.actor)
        scope = scopes.of_actor(connection, submission.actor)
        dataset = datasets.usable(connection, upload.blob.digest if upload else str(submission.data), scope)
        size = dataset.bytes
        if (validation := submission.settings.get("validation_dataset")) is not None:
            size += datasets.usable(connection, validation, scope).bytes
        row = {name: value for name, value in vars(submission).items() if name in jobs.c}
        row |= {"id": uuid.uuid4().hex, "status": "queued", "progress": 0.0, "attempts": 0, "dataset": dataset.id}
        row |= {"validation_dataset": validation, "created_at": timestamp(), "created_by": submission.actor}
        connection.execute(jobs.insert(), row)
        queue.enqueue(connection, row["id"], queue.QUICK if size <= queue.QUICK_DATASET_BYTES else queue.LONG)
        return get(connection, row["id"])


def get(db: Reader, job: str, scope: Scope = EVERYTHING) -> Job:
    if row := db.execute(_JOBS.where(jobs.c.id == job, *scope.on(jobs.c.model))).first():
        return Job(*row)
    raise NotFound(f"There is no job {job!r}.")


def listing(
    db: Database, *, limit: int = PAGE_SIZE, offset: int = 0, scope: Scope = EVERYTHING, **filters: str | None
) -> Page[Job]:
    """List jobs, newest first. The filters are the values of columns."""
    query = _JOBS.where(*equal_to(jobs, **filters), *scope.on(jobs.c.model)).order_by(jobs.c.created_at.desc())
    return page(db, query, Job, limit, offset)


def any_unfinished(db: Database) -> bool:
    """An idle worker asks this many times a second, so the query is plain text and needs no compiling."""
    with db.read() as connection:
        query = "SELECT 1 FROM jobs WHERE status IN ('queued', 'running') LIMIT 1"
        return connection.exec_driver_sql(query).first() is not None


def workload(db: Database, bounds: Sequence[float]) -> Workload:
    queued = sa.select(sa.func.min(jobs.c.created_at)).where(jobs.c.status == "queued")
    within = [sa.func.count().filter(jobs.c.seconds <= bound) for bound in bounds]
    times = sa.select(jobs.c.status, sa.func.sum(jobs.c.seconds), *within, sa.func.count(jobs.c.seconds))
    with db.snapshot() as connection:
        counts = connection.execute(sa.select(jobs.c.status, sa.func.count()).group_by(jobs.c.status)).all()
        oldest = connection.scalar(queued)
        timed = connection.execute(times.where(jobs.c.seconds.is_not(None)).group_by(jobs.c.status)).all()
    waited = (datetime.now(UTC) - datetime.fromisoformat(oldest)).total_seconds() if oldest else 0.0
    seconds = {status: (total, rest) for status, total, *rest in timed}
    return Workload({row.status: row[1] for row in counts}, waited, seconds)


def start(db: Database, job: str) -> Job | None:
    """Mark a queued job as running, which counts as an attempt. Return None if the job has ended."""
    with db.write() as connection:
        values = {"status": "running", "attempts": jobs.c.attempts + 1, "started_at": timestamp()}
        _update(connection, job, jobs.c.status == "queued", **values)
        found = get(connection, job)
    return None if found.finished else found


def report_progress(db: Database, job: str, progress: float) -> None:
    """A late report, from a worker that has handed the job back, changes nothing."""
    with db.write() as connection:
        _update(connection, job, jobs.c.status == "running", progress=progress)


def put_back(db: Database, job: str, onto: str | None = None, *, blame: bool = False) -> None:
    """Mark a job as queued again, optionally on another queue. The attempt counts only with `blame`."""
    with db.write() as connection:
        attempts = jobs.c.attempts if blame else jobs.c.attempts - 1
        values = {"status": "queued", "progress": 0.0, "attempts": attempts, "started_at": None}
        _update(connection, job, jobs.c.status == "running", **values)
        if onto:
            queue.enqueue(connection, job, onto)


def succeed(connection: sa.Connection, job: Job, result: dict[str, Any] | None = None) -> bool:
    return _end(connection, job, status="succeeded", progress=1.0, result=result)


def fail(db: Database, job: Job, problem: Problem) -> None:
    # PostgreSQL's text cannot hold a NUL.
    fields = {name: v.replace("\0", "\\0") if isinstance(v, str) else v for name, v in job_fields(problem).items()}
    with db.change() as connection:
        if _end(connection, job, status="failed", **fields):
            datasets.erase_messages(connection, jobs.c.id == job.id)  # its rows may have been erased while it ran
            # The message may quote a cell, and nothing can be erased from the audit log.
            audit.record(connection, job.created_by, "job.failed", job.model, job.id, status=problem.status)


def cancel(db: Database, job: str, actor: str) -> Job:
    """End the job at once. Its worker notices, and can no longer store a version."""
    with db.change() as connection:
        found = get(connection, job)
        if _end(connection, found, status="cancelled"):
            audit.record(connection, actor, "job.cancelled", found.model, job)
        elif found.status != "cancelled":
            raise Conflict(f"Job {job} has already {found.status}.")
        return get(connection, job)


def _admit(db: Reader, submission: Submission, max_queued: int) -> Job | None:
    """Return the job that this submission repeats. Otherwise check that there is room for one more."""
    if submission.idempotency_key is not None:
        same_key = equal_to(jobs, created_by=submission.actor, idempotency_key=submission.idempotency_key)
        if earlier := db.execute(sa.select(jobs.c.id, jobs.c.request_digest).where(*same_key)).first():
            if earlier.request_digest != submission.request_digest:
                raise InputError(
                    f"This Idempotency-Key was used for a different request, job {earlier.id}.",
                    setting="Idempotency-Key",
                )
            return get(db, earlier.id)
    if count_of(db, _JOBS.where(jobs.c.status == "queued")) >= max_queued:
        raise Busy(f"The queue is at its limit of {max_queued:,} jobs (CART_MAX_QUEUED_JOBS). Try again later.")
    return None


def _end(connection: sa.Connection, job: Job, **values: Any) -> bool:
    now = datetime.now(UTC)
    seconds = max((now - datetime.fromisoformat(job.started_at)).total_seconds(), 0.0) if job.started_at else None
    return _update(connection, job.id, **values, finished_at=timestamp(now), seconds=seconds)


def _update(connection: sa.Connection, job: str, *conditions: sa.ColumnElement[bool], **values: Any) -> bool:
    """Change a job unless it has ended, and say whether it was changed."""
    update = jobs.update().where(jobs.c.id == job, _UNFINISHED, *conditions).values(values)
    return connection.execute(update).rowcount > 0
