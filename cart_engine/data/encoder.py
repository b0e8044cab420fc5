"""Turn a table to predict into the matrix that trees read: numbers, seconds since 1970, level indexes, and NaN."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cart_engine.data.casting import as_numbers, level_indexes, missing_in, type_of
from cart_engine.data.checks import check_lengths, quoted, refuse_rows
from cart_engine.data.columns import Coded, Column, Feature, Measured
from cart_engine.data.frames import as_column, as_labels, is_named, named_columns
from cart_engine.data.novelty import Novelty, RowWarning
from cart_engine.errors import InputError, did_you_mean
from cart_engine.parallel import each, thread_count
from cart_engine.wording import spell

_CELLS_FOR_THREADS = 100_000  # fewer than this are done before a new thread would wake


class Encoder:
    """Encodes tables for one model. It keeps nothing between calls, so threads may share it."""

    def __init__(self, features: Sequence[Feature], knows_empty_rows: bool = False) -> None:
        self._features, self._novelty = features, Novelty(features, knows_empty_rows)
        self._has_levels = any(feature.levels for feature in features)
        self._indexes: dict[str, dict[str | None, float]] = {
            feature.name: {None: np.nan, **{spell(level): index for index, level in enumerate(feature.levels)}}
            for feature in features
        }

    def encode(self, table: Any, strict: bool = False, threads: int | None = None) -> np.ndarray:
        """Bind columns by name, or an array's by place. `strict` refuses whatever training never saw.

        A frame's matrix is laid out by column, which prediction reads in place.
        """
        if not strict:
            is_ready = self._is_matrix(table) and not self._has_levels
            return table if is_ready else self._by_feature(table, threads, mark_unseen=False).T
        matrix, warnings = self.encode_with_warnings(table, threads)
        for warning in warnings[:1]:
            raise self._novelty.refusal(
                warning, lambda name, row: quoted(as_column(name, self._bind(table)[name]), row)
            )
        return matrix

    def encode_with_warnings(self, table: Any, threads: int | None) -> tuple[np.ndarray, tuple[RowWarning, ...]]:
        by_feature = self._by_feature(table, threads, mark_unseen=True)
        return by_feature.T, self._novelty.warnings(by_feature, self._novelty.absent(by_feature), by_feature.shape[1])

    def _is_matrix(self, table: Any) -> bool:
        return type(table) is np.ndarray and table.dtype.kind in "iuf" and table.shape[1:] == (len(self._features),)

    def _by_feature(self, table: Any, threads: int | None, mark_unseen: bool) -> np.ndarray:
        features = self._features
        if self._is_matrix(table):  # an array of numbers has no other way to hold a date than as seconds
            features = [replace(one, type="numeric") if one.type == "date" else one for one in features]
        columns = self._bind(table)
        by_feature = np.empty((len(features), check_lengths(columns)))
        refusals: dict[int, InputError] = {}

        def fill(place: int) -> None:
            try:
                self._fill(by_feature[place], columns[features[place].name], features[place], mark_unseen)
            except InputError as refusal:
                refusals[place] = refusal

        each(fill, range(len(features)), thread_count(threads) if by_feature.size > _CELLS_FOR_THREADS else 1)
        if refusals:
            raise refusals[min(refusals)]  # the same one on any number of threads
        return by_feature

    def _bind(self, table: Any) -> dict[str, Any]:
        names = self._indexes.keys()
        columns = named_columns(table, only=names)
        if not is_named(table) and len(columns) == len(names):
            columns = dict(zip(names, columns.values(), strict=True))
        for name in (name for name in names if name not in columns):
            hint = did_you_mean(name, named_columns(table)) if is_named(table) else f" Give {len(names)} columns."
            raise InputError(f"The feature {name!r} is missing.{hint}", code="missing_column", column=name)
        return {name: columns[name] if _has_rows(columns[name]) else as_column(name, columns[name]) for name in names}

    def _fill(self, out: np.ndarray, values: Any, feature: Feature, mark_unseen: bool) -> None:
        if feature.type != "categorical":
            column = as_column(feature.name, values)
            column = _in_unit_of(feature, column) if feature.type == "numeric" else column
            out[:] = as_numbers(feature.name, column, feature.type)
            return
        unseen = len(feature.levels) if mark_unseen else np.nan
        if (found := as_labels(values)) is None:
            out[:] = level_indexes(as_column(feature.name, values), feature.levels, unseen)
            return
        (labels, codes), indexes = found, self._indexes[feature.name]
        if others := tuple({label for label in labels if label not in indexes and label is not None}):
            # These are new, or are levels written in another form.
            sought = level_indexes(Coded(np.arange(len(others)), others), feature.levels, unseen)
            indexes = indexes | dict(zip(others, sought, strict=True))
        np.array([*map(indexes.__getitem__, labels), np.nan]).take(codes, out=out, mode="wrap")


def _has_rows(values: Any) -> bool:
    """Say whether `len` gives a column's number of rows. Anything else goes to `as_column`, which may refuse it."""
    return isinstance(values, list | tuple) or getattr(values, "ndim", 0) == 1 or hasattr(values, "null_count")


def _in_unit_of(feature: Feature, column: Column) -> Column:
    """Give durations in the feature's unit. Refuse them, and dates, for a feature that held plain numbers."""
    if isinstance(column, Measured) and feature.unit:
        return column.in_unit(feature.unit)
    if isinstance(column, Measured) or type_of(column) == "date":
        what = "a duration or a time" if isinstance(column, Measured) else "a date"
        refuse_rows(~missing_in(column), f"held numbers in training, but row {{}} holds {what}.", feature.name)
    return column
