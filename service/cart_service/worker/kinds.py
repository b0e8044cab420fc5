"""The kinds of job. Each says what is to be fitted, and what becomes of the model."""

from collections.abc import Callable
from dataclasses import dataclass

from cart_engine import Model
from cart_service.registry import blobs, versions
from cart_service.registry.records import Job, JobKind, Version
from cart_service.runtime.process import Runtime
from cart_service.training import preparing, storing
from cart_service.training.preparing import Prepared
from cart_service.worker.outages import patiently


@dataclass(frozen=True)
class Handler:
    """`finish` gets a function that fits, and not the model, so that it can free the model's memory early."""

    prepare: Callable[[Runtime, Job], Prepared]
    finish: Callable[[Runtime, Job, Prepared, Callable[[], Model]], None]


def _prepare_training(runtime: Runtime, job: Job) -> Prepared:
    return preparing.prepare(runtime, job.model, job.dataset, job.parent, job.settings)


def _store_version(runtime: Runtime, job: Job, prepared: Prepared, fit: Callable[[], Model]) -> None:
    described = storing.describe(runtime, prepared, fit())
    if patiently(versions.add, runtime.db, job, described) is None:
        patiently(blobs.discard, runtime.db, described.artifact)


def _prepare_refit(runtime: Runtime, job: Job) -> Prepared:
    return preparing.prepare_again(runtime, _original(runtime, job))


def _compare_refit(runtime: Runtime, job: Job, prepared: Prepared, fit: Callable[[], Model]) -> None:
    found = patiently(storing.compare_refit, runtime, patiently(_original, runtime, job), fit())
    patiently(versions.add_reproduction, runtime.db, job, vars(found))


def _original(runtime: Runtime, job: Job) -> Version:
    assert job.version, "a reproduction names its version"
    return versions.get(runtime.db, job.model, job.version)


HANDLERS: dict[JobKind, Handler] = {
    "train": Handler(_prepare_training, _store_version),
    "reproduce": Handler(_prepare_refit, _compare_refit),
}
