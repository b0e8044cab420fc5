"""Asking for a training, a retraining or a reproduction, and waiting for it. A worker does the work."""

import hashlib
from dataclasses import replace
from typing import IO, Any

import orjson

from cart_engine import InputError
from cart_service.contract.names import check_idempotency_key, check_name
from cart_service.contract.settings import Given, without_nulls
from cart_service.limits import enforce
from cart_service.registry import jobs, versions
from cart_service.registry.blobs import Blob
from cart_service.registry.datasets import Upload
from cart_service.registry.decisions.reading import Window
from cart_service.registry.records import Job
from cart_service.runtime.process import Runtime
from cart_service.training import assembling, inheriting, structures

Data = Upload | str | Window  # a table to store, the id of a stored one, or recorded decisions
Retry = str | None  # an idempotency key


def upload(runtime: Runtime, file: IO[bytes], name: str | None = None) -> Upload:
    blob = Blob.of("dataset", file)
    enforce(runtime.limits, "max_upload_bytes", blob.size, "The file has {} bytes")
    if not blob.size:
        raise InputError("The file is empty: it has no header and no rows.")
    return Upload(blob, "".join(filter(str.isprintable, name or ""))[:255] or None)


def train(
    runtime: Runtime, model: str, data: Data, settings: Given, actor: str, key: Retry = None, parent: int | None = None
) -> Job:
    """Train with exactly these settings. A `parent` is recorded as such, and passes on none of its own."""
    check_name("a model", model)
    version = None if parent is None else versions.get(runtime.db, model, parent)
    if (settings := without_nulls(settings)).pop("append", False):
        raise InputError(
            "`append` adds rows to those of a parent version, so it is for a retraining.", setting="append"
        )
    with assembling.table_for(runtime, data, version, settings, settings) as (table, final):
        submission = jobs.Submission("train", model, table, final, actor, parent)
        return _submit(runtime, submission, key, [model, parent, _id_of(data), settings])


def retrain(runtime: Runtime, model: str, ref: str, data: Data | None, changes: Given, actor: str, key: Retry) -> Job:
    """Train a child of `ref`, on its data unless there is new. No alias moves."""
    parent = versions.find(runtime.db, model, ref)
    request, changes = [model, ref, _id_of(data), changes], dict(changes)
    if (append := bool(changes.pop("append", False))) and data is None:
        raise InputError("`append` needs new rows: a table, a `dataset` or `decisions`.", setting="append")
    settings = inheriting.inherit(parent, changes, new_data=_id_of(data) not in (None, parent.dataset))
    data = versions.dataset_of(parent) if data is None else data
    with assembling.table_for(runtime, data, parent, settings, changes, append) as (table, final):
        return _submit(runtime, jobs.Submission("train", model, table, final, actor, parent.version), key, request)


def reproduce(runtime: Runtime, model: str, ref: str, actor: str, key: Retry = None) -> Job:
    """Refit a version from what is stored. The job's `result` says whether the fingerprint is the same."""
    version = versions.find(runtime.db, model, ref)
    dataset = versions.dataset_of(version)
    lineage = version.parent, version.version
    submission = jobs.Submission("reproduce", model, dataset, version.requested_settings, actor, *lineage)
    return _submit(runtime, submission, key, [model, ref, None, None])


def wait(runtime: Runtime, job: Job, seconds: float) -> Job:
    """Return the job once it has ended or the time is up. If too many requests wait already, return it at once."""
    with runtime.spare_thread() as granted:
        if job.finished or not granted or not seconds:
            return job
        for _ in runtime.poller.changes(seconds):
            if (job := jobs.get(runtime.db, job.id)).finished:
                return job
    return jobs.get(runtime.db, job.id)  # for its progress


def _submit(runtime: Runtime, submission: jobs.Submission, key: Retry, request: list[Any]) -> Job:
    """A retry is known by its key and by the digest of `request`, which is what the caller sent."""
    check_idempotency_key(key)
    inheriting.check(submission.settings, runtime.limits)
    digest = hashlib.sha256(orjson.dumps(request, option=orjson.OPT_SORT_KEYS)).hexdigest()
    settings = structures.pinned(runtime, submission.model, submission.settings)
    submission = replace(submission, settings=settings, idempotency_key=key, request_digest=digest)
    return jobs.submit(runtime.db, submission, runtime.limits.max_queued_jobs)


def _id_of(data: Data | None) -> str | Window | None:
    return data.blob.digest if isinstance(data, Upload) else data
