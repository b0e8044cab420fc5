"""Scoring a subtree on labelled rows, and showing the evaluations that were saved."""

from typing import Any

import numpy as np

from cart_engine import Column, InputError
from cart_engine.analysis.labelled import Labelled
from cart_engine.learn.holdout import Targets, validation_rows
from cart_service.errors import Forbidden
from cart_service.prediction.answering import enforce_cells
from cart_service.prediction.rows import Rows
from cart_service.registry import evaluations, models
from cart_service.registry.evaluations import FEWEST_PRIVATE_ROWS, Figures
from cart_service.registry.records import Page
from cart_service.registry.values import as_plain_json
from cart_service.runtime.choosing import Served
from cart_service.runtime.process import Runtime
from cart_service.tables import read_options


def evaluate(
    served: Served,
    rows: Rows,
    strict: bool = False,
    by: str | None = None,
    *,
    only_held_out: bool = False,
    every_step: bool = True,
) -> Figures:
    """Score every step, and the chosen one in detail: on all the rows, and on each segment of the column `by`.

    With `only_held_out`, the rows are the training table, and those count that `validation_fraction` held out.
    """
    reader, options, table = served.loaded.reader, read_options(rows.options), rows.table(served.loaded)
    batch = reader.read(table, options, strict=strict)
    enforce_cells(served, len(batch.matrix), rows.limits)
    segments = None if by is None else reader.segments(table, by, options)
    labels = rows.labels(served.loaded)
    if only_held_out:
        labels["weight"] = _held_out_weights(served, batch.matrix, **labels)
    evaluation = served.subtree.evaluate(batch.matrix, **labels, by=segments, threads=None, every_step=every_step)
    about = {**served.identity(), "classes": served.classes, "positive": served.positive, "by": by}
    about |= {"decided": rows.recorded.span} if rows.recorded else {}
    figures = as_plain_json(vars(evaluation) | about | {"warnings": batch.warnings})
    return _totals_only(figures) if rows.is_private else figures


def listing(runtime: Runtime, model: str, ref: str, may_read_rows: bool, **paging: int) -> Page[Figures]:
    version, fewest_rows = models.resolve(runtime.db, model, ref).version, 0 if may_read_rows else FEWEST_PRIVATE_ROWS
    found = evaluations.listing(runtime.db, model, version, fewest_rows, **paging)
    return found if may_read_rows else Page(found.total, list(map(_totals_only, found.items)))


def get(runtime: Runtime, model: str, ref: str, id: str, may_read_rows: bool) -> Figures:
    figures = evaluations.get(runtime.db, model, models.resolve(runtime.db, model, ref).version, id)
    return figures if may_read_rows else _totals_only(figures)


def check_totals(n_rows: int) -> None:
    """Refuse to show totals over so few private rows."""
    if n_rows < FEWEST_PRIVATE_ROWS:
        raise Forbidden(f"Totals over fewer than {FEWEST_PRIVATE_ROWS} stored rows need the role 'train'.")


def _held_out_weights(
    served: Served, matrix: np.ndarray, y: Column, weight: Any = None, exposure: Any = None
) -> np.ndarray:
    """Give the rows that were trained on the weight 0, so that they are not scored."""
    labelled, is_held = Labelled.read(served.loaded.model, matrix, y, weight, exposure), np.zeros(len(matrix))
    if len(labelled.places) != served.loaded.version.n_rows:
        raise InputError("The held-out rows cannot be told apart, as training left out rows of nearly no weight.")
    is_held[labelled.places] = validation_rows(Targets(labelled.targets, served.classes), served.loaded.model.settings)
    return is_held if weight is None else is_held * weight


def _totals_only(figures: Figures) -> Figures:
    check_totals(figures["rows"])
    warnings = [warning | {"rows": []} for warning in figures["warnings"]]
    return evaluations.without_small_groups(figures) | {"warnings": warnings}
