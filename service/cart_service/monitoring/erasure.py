"""Erasing decisions, and finding the stored tables that still hold what was erased."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import pyarrow.compute as pc

from cart_engine import InputError
from cart_service.errors import Damaged, Gone, TooLarge
from cart_service.registry import datasets, jobs, policies, space
from cart_service.registry.decisions import rewriting
from cart_service.registry.decisions.reading import Window
from cart_service.registry.values import timestamp
from cart_service.runtime.process import Runtime
from cart_service.tables import ReadOptions, identifiers, read_options
from cart_service.training.preparing import stored_table


@dataclass(frozen=True)
class Erasure:
    """`datasets` are the model's stored tables that still hold the id, or decisions from before `until`.

    Those in `unchecked_datasets` could not be read, so they may hold the id too.
    """

    model: str
    erased: int
    datasets: list[str]
    unchecked_datasets: list[str]


def erase(
    runtime: Runtime, model: str, actor: str, reason: str, id: str | None = None, until: datetime | None = None
) -> Erasure:
    """Erase decisions, and return only once no copy of them is left in the log. It may be called again."""
    policies.get(runtime.db, model)  # refuses an unknown model
    if id is None and until is None:
        raise InputError("Say which decisions to erase, with `id` or `until`.", setting="id")
    with runtime.analysis():
        n_rows = rewriting.erase(runtime.db, Window(model, until=until, id=id, kind=None), actor, reason)
        space.finish_erasure(runtime.db.decision_log)
        runtime.db.decision_log.sync()
        holds = dict(_holding(runtime, model, id) if id else _decided_by(runtime, model, timestamp(until)))
    unchecked = [dataset for dataset in holds if holds[dataset] is None]
    return Erasure(model, n_rows, list(filter(holds.get, holds)), unchecked)


def _tables_of(runtime: Runtime, model: str) -> dict[str, ReadOptions]:
    """Return the tables that the model's jobs read, with their options. Those of a job that succeeded win."""
    found, every_job = {}, jobs.listing(runtime.db, limit=sys.maxsize, model=model).items
    for job in sorted(every_job, key=lambda job: job.version is not None):
        for dataset in filter(None, (job.settings.get("validation_dataset"), job.dataset)):
            found[dataset] = read_options(job.settings)
    return {name: options for name, options in found.items() if not datasets.get(runtime.db, name).erased_at}


def _holding(runtime: Runtime, model: str, id: str) -> Iterator[tuple[str, bool | None]]:
    names = policies.id_columns(runtime.db, model)
    for dataset, options in _tables_of(runtime, model).items():
        try:
            table = stored_table(runtime, dataset, options)
            yield dataset, any(pc.index(identifiers.texts_in(table, name), id).as_py() >= 0 for name in names)
        except (InputError, Damaged, Gone, TooLarge):
            yield dataset, None


def _decided_by(runtime: Runtime, model: str, until: str) -> Iterator[tuple[str, bool | None]]:
    for dataset in _tables_of(runtime, model):
        if decided := datasets.decided(runtime.db, dataset):
            yield dataset, decided[0] <= until
