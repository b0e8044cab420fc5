"""What a training would make of its table, before any job is queued."""

from dataclasses import dataclass

import numpy as np

from cart_engine import Coded, Column, InputError, Label, Training
from cart_engine.data.casting import as_numbers, in_sorted_order, missing_in, take, type_of
from cart_engine.data.columns import Feature
from cart_engine.trees.conditions import decoded
from cart_engine.wording import spell
from cart_service import tables
from cart_service.contract.settings import Given, part_for
from cart_service.registry.records import Version
from cart_service.runtime.process import Runtime
from cart_service.tables import read_options
from cart_service.tables.schema.previewing import FIRST_CELLS
from cart_service.training import inheriting, preparing, structures


@dataclass(frozen=True)
class Summary:
    """A column's values, as a model would see them."""

    feature: Feature
    first_values: list[Label | None]
    ends: list[Label | None]  # the least and the greatest, of numbers or dates


@dataclass(frozen=True)
class Preview:
    n_rows: int
    notes: tuple[str, ...]  # about the file as a whole
    columns: dict[str, tables.ColumnPreview]
    summaries: dict[str, Summary]  # of the columns that were read
    class_shares: dict[str, float]  # empty for a regression, and until the target is settled


def preview(runtime: Runtime, dataset: str, parent: Version | None, settings: Given) -> Preview:
    """Read the table with these settings. Those that name a column which it lacks are passed over."""
    with runtime.preparation():
        table = preparing.stored_table(runtime, dataset, read_options(settings), preparing.expected_of_child(parent))
        columns = tables.preview_columns(table, settings, parent.readings if parent else None)
        summaries = {name: _summary(name, each.values) for name, each in columns.items() if each.values is not None}
        shares: dict[str, float] = {}
        if (target := columns.get(table.find(settings.get("target", "")) or "")) and target.values is not None:
            try:
                shares = _class_shares(target.values, settings)
            except InputError as error:
                target.fault = error
    return Preview(table.n_rows, table.notes, columns, summaries, shares)


def rehearse(runtime: Runtime, model: str, dataset: str, parent: int | None, settings: Given) -> None:
    """Raise what the job would fail with before it fits, so that a question about the table leaves no failed job."""
    inheriting.check(settings, runtime.limits)
    with runtime.preparation():
        preparing.prepare(runtime, model, dataset, parent, structures.pinned(runtime, model, settings))


def _summary(name: str, column: Column) -> Summary:
    missing = missing_in(column)
    if isinstance(column, Coded):
        first = [column.levels[code] if code >= 0 else None for code in column.codes[:FIRST_CELLS].tolist()]
        return Summary(Feature(name, "categorical", column.levels, missing_share=missing.mean()), first, [])
    feature = Feature(name, type_of(column), missing_share=missing.mean())
    numbers = as_numbers(name, column, feature.type)
    ends = [] if missing.all() else [np.nanmin(numbers), np.nanmax(numbers)]
    first = [decoded(float(number), feature) for number in numbers[:FIRST_CELLS]]
    return Summary(feature, first, [decoded(float(end), feature) for end in ends])


def _class_shares(target: Column, settings: Given) -> dict[str, float]:
    """Let the engine say whether the target holds classes, by setting up a training on it alone."""
    deciding = part_for(("algorithm", "task", "criterion"), settings)
    constant = {"constant": Coded(np.zeros(len(target), np.int32), ("",))}
    if not (classes := Training(constant, target, cv_folds=0, **deciding).classes):
        return {}
    labelled = in_sorted_order(take(target, np.flatnonzero(~missing_in(target))))
    return dict(zip(map(spell, classes), (np.bincount(labelled.codes) / len(labelled)).tolist(), strict=True))
