"""Encode rows to score: the engine's matrix, with warnings for what the model has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from math import inf, nan
from typing import Any

import numpy as np

from cart_engine import Coded, Column, Feature, InputError
from cart_service.limits import Limits
from cart_service.tables.bounds import enforce
from cart_service.tables.dates import seconds
from cart_service.tables.documents import read_json
from cart_service.tables.numbers import numeric_gaps
from cart_service.tables.options import ReadOptions
from cart_service.tables.readings import Reading, Readings
from cart_service.tables.rereading import Rereader
from cart_service.tables.table import Table

_NO_OPTIONS = ReadOptions()
_DIRECT_ROWS = 200  # past this, working by column is quicker
_LISTED_ROWS = 100
_EPOCH = date(1970, 1, 1).toordinal()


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

    def __init__(self, features: Sequence[Feature], readings: dict[str, Any] | None, limits: Limits) -> None:
        self._features, self._limits = tuple(features), limits
        stored = Readings.from_json(readings)
        columns = stored.columns | {
            each.name: replace(stored.columns.get(each.name, Reading(each.type)), type=each.type) for each in features
        }
        self._reader = Rereader(replace(stored, columns=columns), {each.name: each.levels for each in features})
        self._direct_rows = min(_DIRECT_ROWS, limits.max_prediction_rows)
        self._plan = [self._direct_plan(each, columns[each.name]) for each in features]

    def read(self, table: Table, options: ReadOptions | None = None, strict: bool = False) -> Batch:
        self._enforce_rows(table.n_rows)
        names = [feature.name for feature in self._features]
        columns = self._reader.read(table, names, "a feature of the model", options or _NO_OPTIONS)
        by_feature, warnings = np.empty((len(names), table.n_rows)), []
        for feature, values in zip(self._features, by_feature, strict=True):
            code, flagged = _encode(feature, columns.pop(feature.name), values)
            if flagged is not None and len(rows := np.flatnonzero(flagged)):
                if strict:
                    cell = self._reader.cells(table, feature.name, "").at(int(rows[0]))
                    raise InputError(f"{cell} {_problem(feature)} ({code}). Without `strict` it is answered.")
                warnings.append(RowWarning(code, feature.name, len(rows), rows[:_LISTED_ROWS].tolist()))
        return Batch(np.ascontiguousarray(by_feature.T), tuple(warnings))

    def read_json(self, body: dict[str, Any], strict: bool = False, options: ReadOptions | None = None) -> Batch:
        rows = body.get("rows")
        if type(rows) is list:
            if 0 < len(rows) <= self._direct_rows and "columns" not in body and not (options and options.missing):
                if (values := self._read_directly(rows)) is not None:
                    return Batch(np.array(values, np.float64).reshape(len(rows), -1))
            else:
                self._enforce_rows(len(rows))
        return self.read(read_json(body, self._limits), options, strict)

    def labels(self, table: Table, options: ReadOptions | None = None) -> tuple[Column, np.ndarray | None]:
        """The target and the weights of labelled rows."""
        self._enforce_rows(table.n_rows)
        return self._reader.labels(table, options or _NO_OPTIONS)

    def _enforce_rows(self, n_rows: int) -> None:
        enforce(self._limits, "max_prediction_rows", n_rows, "The request has {} rows")

    def _direct_plan(self, feature: Feature, reading: Reading) -> tuple[str, Any, float, float, Any]:
        """A name, its levels or None, its range, and the values in that range that are gaps; None for a date."""
        if feature.type == "categorical":
            return feature.name, self._reader.known[feature.name].exact, nan, nan, ()
        low, high = _range(feature)
        if feature.type == "date":
            return (feature.name, None, nan, nan, None) if reading.missing else (feature.name, None, low, high, None)
        return feature.name, None, max(low, -1e308), min(high, 1e308), tuple(numeric_gaps(reading.missing))

    def _read_directly(self, rows: list[Any]) -> list[float] | None:
        """Encode rows in which each value is plainly clean and known to the model. None leaves them to `read`."""
        values: list[float] = []
        add = values.append
        try:
            for row in rows:
                for name, levels, low, high, gaps in self._plan:
                    value = row[name]
                    kind = type(value)
                    if value is None:
                        add(nan)
                    elif levels is not None:
                        add(levels[value if kind is str else str(value).lower() if kind in (int, bool) else None])
                    elif gaps is None:
                        if len(value) != 10 or value[4] + value[7] != "--":
                            return None
                        add(value := (date.fromisoformat(value).toordinal() - _EPOCH) * 86400)
                        if not low <= value <= high:
                            return None
                    elif (kind is float or kind is int) and low <= value <= high and value not in gaps:
                        add(value)
                    else:
                        return None
        except (KeyError, TypeError, ValueError):
            return None
        return values


def _range(feature: Feature) -> tuple[float, float]:
    return -inf if feature.minimum is None else feature.minimum, inf if feature.maximum is None else feature.maximum


def _encode(feature: Feature, column: Column, into: np.ndarray) -> tuple[str, np.ndarray | None]:
    """Fill one feature's values. Returns the warning that could apply, and the rows that earn it."""
    if isinstance(column, Coded):
        known = len(feature.levels)
        places = np.full(len(column.levels) + 1, nan)
        places[:known] = np.arange(known)
        places.take(column.codes, out=into, mode="wrap")
        return "unseen_level", column.codes >= known if len(column.levels) > known else None
    into[:] = seconds(column) if feature.type == "date" else column
    low, high = _range(feature)
    return "out_of_range", (into < low) | (into > high)


def _problem(feature: Feature) -> str:
    if feature.type == "categorical":
        return "is a level that training never saw"
    low, high = (np.datetime64(int(end), "s") if feature.type == "date" else end for end in _range(feature))
    return f"is outside the training range, {low} to {high}"
