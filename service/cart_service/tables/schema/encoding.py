"""Encode rows to score: the engine's matrix, with warnings for what the model has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cart_engine import Coded, Column, Feature, InputError
from cart_engine.data import missing
from cart_service.limits import Limits, enforce
from cart_service.tables.formats.documents import read_json
from cart_service.tables.formats.files import read_file
from cart_service.tables.options import ReadOptions
from cart_service.tables.readings import Reading, Readings, expected_by
from cart_service.tables.schema.applying import Rereader
from cart_service.tables.schema.direct import DirectReader, trained_range
from cart_service.tables.schema.leaks import refuse_totals
from cart_service.tables.schema.pieces import Piece
from cart_service.tables.table import Table
from cart_service.tables.values.dates import seconds

_NO_OPTIONS = ReadOptions()
_DIRECT_ROWS = 200  # past this, working by column is quicker
_LISTED_ROWS = 100


@dataclass(frozen=True, slots=True)
class RowWarning:
    code: str  # "unseen_level", "out_of_range", "unexpected_missing" or "empty_row"
    column: str | None  # None for an empty row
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
            each.name: replace(
                stored.columns.get(each.name, Reading(each.type, edition=stored.edition)), type=each.type
            )
            for each in features
        }
        self._reader = Rereader(replace(stored, columns=columns), {each.name: each.levels for each in features})
        self._direct = DirectReader(self._features, columns, self._reader.known)
        self._direct_rows = min(_DIRECT_ROWS, limits.max_prediction_rows)
        self._lows, self._highs = np.array(list(map(trained_range, features)), np.float64).T[:, :, None]
        self._expected = expected_by((each.name for each in features), readings, to_score=True)

    def open(self, data: bytes | bytearray, options: ReadOptions = _NO_OPTIONS) -> Table:
        """Read a file to score, with what training knew of its own."""
        return read_file(data, options, self._limits, self._expected)

    def read(self, table: Table, options: ReadOptions = _NO_OPTIONS, strict: bool = False) -> Batch:
        self._enforce_rows(table.n_rows)
        refuse_totals(table, unless_in=(each.name for each in self._features if each.levels))
        names = [feature.name for feature in self._features]
        columns = self._reader.read(table, names, "a feature of the model", options)
        if table.piece and table.piece.look_ahead:
            return Batch(np.empty((0, len(names))))
        by_feature = np.empty((len(names), table.n_rows))
        for name, values in zip(names, by_feature, strict=True):
            _encode(columns.pop(name), values)
        lacks = self._warn_of_missing(by_feature, table.piece)
        warnings = (*self._warn_of_new(by_feature), *lacks)
        if strict and warnings:
            raise self._refusal(table, warnings[0])
        return Batch(np.ascontiguousarray(by_feature.T), warnings)

    def read_json(self, body: dict[str, Any], strict: bool = False) -> Batch:
        rows = body.get("rows")
        if type(rows) is list:
            if not 0 < len(rows) <= self._direct_rows:
                self._enforce_rows(len(rows))
            elif "columns" not in body and (found := self._direct.read(rows)):
                matrix, is_odd, may_be_empty = found
                if not (is_odd or may_be_empty):
                    return Batch(matrix)
                lacks = self._warn_of_missing(matrix.T, None) if may_be_empty else []
                if not ((warnings := (*self._warn_of_new(matrix.T), *lacks)) and strict):
                    return Batch(matrix, warnings)
        return self.read(read_json(body, self._limits), strict=strict)

    def labels(self, table: Table, options: ReadOptions = _NO_OPTIONS) -> tuple[Column, np.ndarray | None]:
        """The target and the weights of labelled rows."""
        self._enforce_rows(table.n_rows)
        return self._reader.labels(table, options, need_weights=True)

    def _enforce_rows(self, n_rows: int) -> None:
        enforce(self._limits, "max_prediction_rows", n_rows, "The request has {} rows")

    def _warn_of_new(self, by_feature: np.ndarray) -> list[RowWarning]:
        """Unseen levels become missing values in place, so this comes after the look for those."""
        warnings = []
        outside = (by_feature < self._lows) | (by_feature > self._highs)
        for place in outside.any(axis=1).nonzero()[0].tolist():
            feature, rows = self._features[place], outside[place].nonzero()[0]
            if feature.type == "categorical":
                by_feature[place, rows] = np.nan
            code = "unseen_level" if feature.type == "categorical" else "out_of_range"
            warnings.append(RowWarning(code, feature.name, len(rows), rows[:_LISTED_ROWS].tolist()))
        return warnings

    def _warn_of_missing(self, by_feature: np.ndarray, piece: Piece | None) -> list[RowWarning]:
        absent = self._absent(by_feature, piece)
        if self._knows_empty_rows or not len(rows := missing.empty_rows(by_feature)):
            return absent
        return [RowWarning("empty_row", None, len(rows), rows[:_LISTED_ROWS].tolist()), *absent]

    def _absent(self, by_feature: np.ndarray, piece: Piece | None) -> list[RowWarning]:
        """Only its last piece can show that a column is missing from all of a file."""
        n_rows = by_feature.shape[1]
        if n_rows < missing.FEWEST_ROWS and not piece:
            return []
        places = missing.absent_features(by_feature, self._features)
        if piece:
            places = piece.absent = places if piece.absent is None else sorted(set(places) & set(piece.absent))
            n_rows = piece.rows = piece.rows + n_rows
            if piece.more or n_rows < missing.FEWEST_ROWS:
                return []
        rows = list(range(min(n_rows, _LISTED_ROWS)))
        return [RowWarning("unexpected_missing", self._features[place].name, n_rows, rows) for place in places]

    def _refusal(self, table: Table, warning: RowWarning) -> InputError:
        if warning.column is None:
            return missing.empty_row_error(warning.rows[0])
        if warning.code == "unexpected_missing":
            return missing.absent_feature_error(warning.column)
        feature = next(each for each in self._features if each.name == warning.column)
        cell = self._reader.cells(table, feature.name, "").at(warning.rows[0])
        return InputError(f"{cell} {_problem(feature)} ({warning.code}). Without `strict` it is answered.")


def _encode(column: Column, into: np.ndarray) -> None:
    if isinstance(column, Coded):
        into[:] = column.codes
        into[column.codes < 0] = np.nan
    else:
        into[:] = seconds(values) if (values := np.asarray(column)).dtype.kind == "M" else values


def _problem(feature: Feature) -> str:
    if feature.type == "categorical":
        return "is a level that training never saw"
    low, high = (np.datetime64(int(end), "s") if feature.type == "date" else end for end in trained_range(feature))
    return f"is outside the training range, {low} to {high}"
