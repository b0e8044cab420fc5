"""Answering for rows with a chosen subtree: predictions, explanations and scores."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from cart_engine import Evaluation, Explanation, Subtree
from cart_service import tables
from cart_service.errors import Gone
from cart_service.limits import Limits, enforce
from cart_service.loading import Loaded, Selector
from cart_service.logs import log
from cart_service.names import LATEST
from cart_service.registry import models
from cart_service.registry.records import Choice
from cart_service.runtime import Runtime
from cart_service.settings import Given, read_options


@dataclass(slots=True)
class Served:
    """The version and the subtree that answer a request."""

    loaded: Loaded
    subtree: Subtree
    choice: Choice
    alias: str | None

    def identity(self) -> dict[str, Any]:
        version = self.loaded.version
        return {
            "model": version.model,
            "version": version.version,
            "alias": self.alias,
            "digest": version.digest,
            "subtree": self.choice,
        }


@dataclass
class Rows:
    """A table that a caller sent: a parsed JSON body with `rows` or `columns`, a file's bytes, or one already read."""

    content: dict[str, Any] | bytes | tables.Table
    limits: Limits
    options: Given = field(default_factory=dict)  # reading options, such as `decimal`

    @cached_property
    def table(self) -> tables.Table:
        if isinstance(self.content, tables.Table):
            return self.content
        if isinstance(self.content, dict):
            return tables.read_json(self.content, self.limits)
        return tables.read_file(self.content, read_options(self.options), self.limits)

    def encode(self, loaded: Loaded, strict: bool = False) -> tables.Batch:
        if isinstance(self.content, dict) and not self.options:
            return loaded.reader.read_json(self.content, strict=strict)
        return loaded.reader.read(self.table, read_options(self.options), strict=strict)


Warnings = tuple[tables.RowWarning, ...]


def choose(runtime: Runtime, model: str, ref: str, selector: Selector, *, to_predict: bool = False) -> Served:
    """Find the subtree: the selector's, else the alias's, else the version's default."""
    # `latest` is not leased, so that a training need not wait before it answers.
    found = models.resolve(runtime.db, model, ref) if ref == LATEST else runtime.leases.read(models.resolve, model, ref)
    if found.archived and to_predict:
        raise Gone(f"Version {found.version} of {model!r} is archived, and no longer predicts.")
    loaded = runtime.cache.get(model, found.version)
    subtree, choice = loaded.pick("alias", step=found.step) if found.alias and not selector else loaded.pick(**selector)
    return Served(loaded, subtree, choice, found.alias)


def predict(served: Served, rows: Rows, strict: bool = False) -> tuple[np.ndarray, Warnings]:
    """Return each row's probabilities, or its number. The subtree's `decide` and `answers` take them from there."""
    batch = rows.encode(served.loaded, strict)
    cells = len(batch.matrix) * len(served.loaded.model.classes or [0])
    enforce(rows.limits, "max_answer_cells", cells, "The answer would hold {} numbers")
    return served.subtree.values(batch.matrix, threads=None), batch.warnings


def explain(
    served: Served, rows: Rows, strict: bool = False, tree: int | None = None
) -> tuple[list[Explanation], Warnings]:
    batch = rows.encode(served.loaded, strict)
    enforce(rows.limits, "max_explained_rows", len(batch.matrix), "The request has {} rows to explain")
    return served.subtree.explain(batch.matrix, tree), batch.warnings


def evaluate(served: Served, rows: Rows, strict: bool = False) -> tuple[Evaluation, Warnings]:
    reader, options = served.loaded.reader, read_options(rows.options)
    batch = reader.read(rows.table, options, strict=strict)
    y, weight = reader.labels(rows.table, options)
    return served.subtree.evaluate(batch.matrix, y, weight, threads=None), batch.warnings


def note_answer(
    runtime: Runtime, event: str, request_id: str, key: str, served: Served, rows: int, warnings: Warnings
) -> None:
    """Record which subtree answered whom. The inputs never go into the log."""
    version = served.loaded.version
    runtime.metrics.count_rows(version, rows, warnings)
    log(
        event,
        request_id=request_id,
        key=key,
        model=version.model,
        alias=served.alias,
        version=version.version,
        step=served.choice.step,
        rows=rows,
    )
