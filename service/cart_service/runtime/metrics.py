"""Prometheus metrics. Requests are counted where they are served; jobs are read from the registry, at each scrape."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import get_args

import prometheus_client
from prometheus_client import CollectorRegistry, Counter, Histogram, values
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector

from cart_service.registry import jobs, workers
from cart_service.registry.database import Database
from cart_service.registry.decisions import tallies
from cart_service.registry.records import JobStatus, Version
from cart_service.registry.scopes import EVERYTHING, Scope
from cart_service.tables import RowWarning

CONTENT_TYPE = prometheus_client.CONTENT_TYPE_PLAIN_0_0_4
FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
REQUEST_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0)
JOB_BOUNDS = (0.1, 1.0, 10.0, 60.0, 300.0, 1800.0, 7200.0)
MONITOR_GAUGES = {
    "decisions": "Recorded decisions of the alias.",
    "without_outcome": "Those of them that have no outcome yet.",
    "unmatched_outcomes": "Outcomes posted for the model that found no decision.",
    "net_psi": "Recent drift, less what chance explains: watch from 0.1, drifted from 0.25.",
    "predicted": "The mean prediction or probability, over the decisions that have an outcome.",
    "observed": "The mean outcome, or the rate of the positive class.",
    "score": "The live score of the subtree that serves. Lower is better.",
    "best_step": "The step with the best live score.",
    "gain": "How much lower the best step's score is.",
    "gain_se": "The paired standard error of that gain.",
    "recommendation": "1 for the action that the monitor recommends.",
    "updated_seconds": "When these figures were worked out, in seconds since 1970.",
}


@contextmanager
def shared_between_processes() -> Iterator[None]:
    """Have the processes that are forked in the block count in files, which any of them can add up."""
    # In memory where possible: a write to a mapped file on a full disk kills the process.
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="cart-metrics-", dir=os.environ.get(FOLDER_VARIABLE, memory)) as folder:
        os.environ[FOLDER_VARIABLE] = folder
        values.ValueClass = values.get_value_class()  # the library chose when it was imported
        yield


class Metrics:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._own = own = CollectorRegistry()
        of_version = "model", "version"
        labels = "method", "route", "status", *of_version
        about = "Time to answer a request. Its _count counts the requests."
        seconds = Histogram("cart_request_seconds", about, labels, buckets=REQUEST_BOUNDS, registry=own)
        rows = Counter("cart_rows", "Rows predicted or explained.", of_version, registry=own)
        warned = Counter("cart_warnings", "Values that earned a warning.", (*of_version, "code"), registry=own)
        # Finding a series by its labels costs more than counting in it.
        self._seconds, self._rows, self._warned = cache(seconds.labels), cache(rows.labels), cache(warned.labels)

    def count_request(self, route: tuple[str, str], status: int, version: Version | None, seconds: float) -> None:
        of_version = (version.model, version.version) if version else ("", "")
        self._seconds(*route, status, *of_version).observe(seconds)

    def count_rows(self, version: Version, rows: int, warnings: Iterable[RowWarning]) -> None:
        self._rows(version.model, version.version).inc(rows)
        for warning in warnings:
            self._warned(version.model, version.version, warning.code).inc(warning.count)

    def as_text(self, scope: Scope = EVERYTHING) -> bytes:
        return prometheus_client.generate_latest(_Within(scope, self) if scope.is_limited else self)

    def collect(self) -> Iterator[Metric]:
        yield from (MultiProcessCollector(None) if FOLDER_VARIABLE in os.environ else self._own).collect()
        workload = jobs.workload(self._db, JOB_BOUNDS)
        counts = GaugeMetricFamily(
            "cart_jobs", "Jobs in the registry; `queued` is the queue's depth.", labels=["status"]
        )
        for status in get_args(JobStatus):
            counts.add_metric([status], workload.counts.get(status, 0))
        times = HistogramMetricFamily("cart_job_seconds", "Time from a job's last start to its end.", labels=["status"])
        for status, (total, within) in workload.seconds.items():
            times.add_metric([status], list(zip([*map(str, JOB_BOUNDS), "+Inf"], within, strict=True)), total)
        yield from (counts, times)
        yield GaugeMetricFamily("cart_queue_wait_seconds", "Age of the oldest queued job.", workload.longest_wait)
        yield GaugeMetricFamily("cart_workers", "Training workers that are alive.", len(workers.alive(self._db)))
        yield from self._monitor_gauges()

    def _monitor_gauges(self) -> Iterator[Metric]:
        families = {name: Metric(f"cart_monitor_{name}", about, "gauge") for name, about in MONITOR_GAUGES.items()}
        for (model, alias), series in tallies.all_headlines(self._db).items():
            for each in series:
                family = families[each["name"]]
                family.add_sample(family.name, {"model": model, "alias": alias, **each["labels"]}, each["value"])
        return (family for family in families.values() if family.samples)


@dataclass(frozen=True)
class _Within:
    """The series of a scope's models. Those that name no model count every team's work, and are left out."""

    scope: Scope
    metrics: Metrics

    def collect(self) -> Iterator[Metric]:
        for family in self.metrics.collect():
            family.samples = [each for each in family.samples if self.scope.covers(each.labels.get("model", ""))]
            if family.samples:
                yield family
