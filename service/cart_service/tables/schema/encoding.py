"""Encode rows to score: the engine's matrix, with warnings for what the model has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cart_engine import Coded, Column, Feature
from cart_engine.data.casting import as_numbers
from cart_engine.data.novelty import Novelty, RowWarning
from cart_service.limits import Limits, enforce, enforce_rows
from cart_service.tables.formats.documents import read_json
from cart_service.tables.formats.files import read_file
from cart_service.tables.options import ReadOptions
from cart_service.tables.readings import Reading, Readings, expected_by
from cart_service.tables.schema.applying import StoredReader
from cart_service.tables.schema.direct import DirectReader
from cart_service.tables.schema.drafting import draft
from cart_service.tables.schema.finishing import Finisher
from cart_service.tables.schema.leaks import refuse_totals
from cart_service.tables.table import Table

_NO_OPTIONS = ReadOptions()
_DIRECT_ROWS = 200  # past this, working by column is quicker


@dataclass(slots=True)
class Batch:
    matrix: np.ndarray  # C-ordered float64, a row for each row and a column for each feature
    warnings: tuple[RowWarning, ...] = ()
    # The columns that hold levels never seen, which the matrix has as missing. `read_json` may leave them out.
    unseen: dict[str, Coded] = field(default_factory=dict)


class RowReader:
    """Reads rows for one model. It keeps nothing between calls, so threads may share it."""

    def __init__(
        self,
        features: Sequence[Feature],
        readings: dict[str, Any] | None,
        limits: Limits,
        knows_empty_rows: bool = False,
    ) -> None:
        self._features, self._limits = tuple(features), limits
        stored = Readings.from_json(readings)
        columns = stored.columns | {
            each.name: replace(
                stored.columns.get(each.name, Reading(each.type, edition=stored.edition)), type=each.type
            )
            for each in features
        }
        self._reader = StoredReader(replace(stored, columns=columns), {each.name: each.levels for each in features})
        self._direct_rows = min(_DIRECT_ROWS, limits.max_prediction_rows)
        self._novelty = Novelty(self._features, knows_empty_rows)
        self._direct = DirectReader(self._features, self._reader, self._novelty)
        self._expected = expected_by((each.name for each in features), readings, to_score=True)

    def open(self, data: bytes | bytearray, options: ReadOptions = _NO_OPTIONS) -> Table:
        """Read a file to score, with what training knew of its own."""
        return read_file(data, options, self._limits, self._expected)

    def read(self, table: Table, options: ReadOptions = _NO_OPTIONS, strict: bool = False) -> Batch:
        enforce_rows(self._limits, table.n_rows)
        refuse_totals(table, unless_in=(each.name for each in self._features if each.levels))
        names = [feature.name for feature in self._features]
        columns = self._reader.read(table, names, "a feature of the model", options)
        if table.piece and table.piece.look_ahead:
            return Batch(np.empty((0, len(names))))
        unseen = {
            each.name: column
            for each in self._features
            if isinstance(column := columns[each.name], Coded) and len(column.levels) > len(each.levels)
        }
        by_feature = np.empty((len(names), table.n_rows))
        for name, values in zip(names, by_feature, strict=True):
            column = columns.pop(name)
            values[:] = column.encoded() if isinstance(column, Coded) else as_numbers(name, column)
        absent, n_rows = self._novelty.absent(by_feature), table.rows_before + table.n_rows
        if piece := table.piece:  # only the last piece can show that a column is missing from all of a file
            piece.absent = absent if piece.absent is None else sorted(set(absent) & set(piece.absent))
            piece.rows, absent = n_rows, [] if piece.more else piece.absent
        warnings = self._novelty.warnings(by_feature, absent, n_rows)
        if strict and warnings:
            raise self._novelty.refusal(
                warnings[0], lambda name, row: self._reader.cells(table, name, "").quoted(row), table.rows_before
            )
        return Batch(np.ascontiguousarray(by_feature.T), warnings, unseen)

    def read_json(self, body: dict[str, Any], strict: bool = False) -> Batch:
        rows = body.get("rows")
        if type(rows) is list:
            if not 0 < len(rows) <= self._direct_rows:
                enforce_rows(self._limits, len(rows))
            elif "columns" not in body and (found := self._direct.read(rows)):
                matrix, warnings = found
                if not (warnings and strict):
                    return Batch(matrix, warnings)
        return self.read(read_json(body, self._limits), strict=strict)

    def labels(self, table: Table, options: ReadOptions = _NO_OPTIONS) -> dict[str, Any]:
        enforce_rows(self._limits, table.n_rows)
        return self._reader.labels(table, options, need_weights=True)

    def outcomes(self, table: Table, options: ReadOptions = _NO_OPTIONS) -> dict[str, Column]:
        """Read the target, and after it the weight and the exposure if the table has them."""
        enforce_rows(self._limits, table.n_rows)
        readings = self._reader.readings
        amounts = [name for name in (readings.weight, readings.exposure) if name and table.find(name)]
        return self._reader.read(table, [str(readings.target), *amounts], "the outcome", options)

    def segments(self, table: Table, name: str, options: ReadOptions = _NO_OPTIONS) -> Column:
        """Read any column to group rows by. One that training had is read as it was there."""
        found = table.named_in("by", name)
        for known in self._reader.readings.columns:
            if table.find(known, self._reader.readings.columns) == found:
                return self._reader.read(table, [known], "in `by`", options)[known]
        drafted = draft(table.cells(found), None, options, None)
        if drafted.parsed is None:
            enforce(self._limits, "max_levels", len(drafted.cells.distinct.texts), "The column in `by` has {} levels")
        return Finisher([drafted], table.form, options).finish(drafted)[0]
