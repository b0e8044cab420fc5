"""Encode rows to score: the engine's matrix, with warnings for what the model has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cart_engine import Coded, Column, Feature, InputError
from cart_service.limits import Limits, enforce
from cart_service.tables.dates import seconds
from cart_service.tables.direct import DirectReader, trained_range
from cart_service.tables.documents import read_json
from cart_service.tables.formats import read_file
from cart_service.tables.leaks import refuse_totals
from cart_service.tables.options import ReadOptions
from cart_service.tables.readings import Reading, Readings
from cart_service.tables.rereading import Rereader
from cart_service.tables.table import Table

_NO_OPTIONS = ReadOptions()
_DIRECT_ROWS = 200  # past this, working by column is quicker
_LISTED_ROWS = 100


@dataclass(frozen=True, slots=True)
class RowWarning:
    code: str  # "unseen_level" or "out_of_range"
    column: str
    count: int
    rows: list[int]  # the first of them, from 0


@dataclass(slots=True)
class Batch:
    matrix: np.ndarray  # C-ordered float64, a row for each row and a column for each feature
    warnings: tuple[RowWarning, ...] = ()


class RowReader:
    """Reads rows for one model. It keeps nothing between calls, so threads may share it."""

    def __init__(
        self,
        features: Sequence[Feature],
        readings: dict[str, Any] | None,
        limits: Limits,
        knows_empty_rows: bool = False,
    ) -> None:
        self._knows_empty_rows = knows_empty_rows
        self._features, self._limits = tuple(features), limits
        stored = Readings.from_json(readings)
        columns = stored.columns | {
            each.name: replace(stored.columns.get(each.name, Reading(each.type)), type=each.type) for each in features
        }
        self._reader = Rereader(replace(stored, columns=columns), {each.name: each.levels for each in features})
        self._direct = DirectReader(self._features, columns, self._reader.known)
        self._direct_rows = min(_DIRECT_ROWS, limits.max_prediction_rows)
        self._ranges = list(map(trained_range, features))

    def open(self, data: bytes | bytearray, options: ReadOptions = _NO_OPTIONS) -> Table:
        """Read a file to score."""
        return read_file(data, options, self._limits)

    def read(self, table: Table, options: ReadOptions = _NO_OPTIONS, strict: bool = False) -> Batch:
        self._enforce_rows(table.n_rows)
        refuse_totals(table, unless_in=(each.name for each in self._features if each.levels))
        names = [feature.name for feature in self._features]
        columns = self._reader.read(table, names, "a feature of the model", options)
        by_feature, warnings = np.empty((len(names), table.n_rows)), []
        for place, (feature, values) in enumerate(zip(self._features, by_feature, strict=True)):
            _encode(columns.pop(feature.name), values)
            warnings += self._warn(place, values)
            if strict and warnings:
                cell = self._reader.cells(table, feature.name, "").at(warnings[0].rows[0])
                raise InputError(f"{cell} {_problem(feature)} ({warnings[0].code}). Without `strict` it is answered.")
        return Batch(np.ascontiguousarray(by_feature.T), tuple(warnings))

    def read_json(self, body: dict[str, Any], strict: bool = False) -> Batch:
        rows = body.get("rows")
        if type(rows) is list:
            if not 0 < len(rows) <= self._direct_rows:
                self._enforce_rows(len(rows))
            elif "columns" not in body and (found := self._direct.read(rows)):
                matrix, odd = found
                if not odd:
                    return Batch(matrix)
                if not strict:
                    return Batch(matrix, tuple(each for at in sorted(odd) for each in self._warn(at, matrix[:, at])))
        return self.read(read_json(body, self._limits), strict=strict)

    def labels(self, table: Table, options: ReadOptions = _NO_OPTIONS) -> tuple[Column, np.ndarray | None]:
        """The target and the weights of labelled rows."""
        self._enforce_rows(table.n_rows)
        return self._reader.labels(table, options)

    def _enforce_rows(self, n_rows: int) -> None:
        enforce(self._limits, "max_prediction_rows", n_rows, "The request has {} rows")

    def _warn(self, place: int, values: np.ndarray) -> list[RowWarning]:
        """The warning that one feature's values earn, if any. Unseen levels become gaps in place."""
        feature, (low, high) = self._features[place], self._ranges[place]
        rows = np.flatnonzero((values < low) | (values > high))
        if not len(rows):
            return []
        if feature.type == "categorical":
            values[rows] = np.nan
        code = "unseen_level" if feature.type == "categorical" else "out_of_range"
        return [RowWarning(code, feature.name, len(rows), rows[:_LISTED_ROWS].tolist())]


def _encode(column: Column, into: np.ndarray) -> None:
    if isinstance(column, Coded):
        into[:] = column.codes
        into[column.codes < 0] = np.nan
    else:
        into[:] = seconds(column) if column.dtype.kind == "M" else column


def _problem(feature: Feature) -> str:
    if feature.type == "categorical":
        return "is a level that training never saw"
    low, high = (np.datetime64(int(end), "s") if feature.type == "date" else end for end in trained_range(feature))
    return f"is outside the training range, {low} to {high}"
