"""Read the columns of a later table by their stored readings, for prediction, evaluation and validation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cart_engine import Column, InputError, Label
from cart_service.tables.cells import Cells, quote
from cart_service.tables.options import ReadOptions
from cart_service.tables.readings import Reading, Readings
from cart_service.tables.schema.evidence import Evidence
from cart_service.tables.table import Table
from cart_service.tables.values.dates import Dates
from cart_service.tables.values.levels import KnownLevels
from cart_service.tables.values.numbers import POINT_FORMS, Numbers
from cart_service.tables.values.times import in_unit_of

_ADVICE = "Correct it, or leave it empty."


class StoredReader:
    """`levels` gives those of the categorical features; a target's are in its reading."""

    def __init__(self, readings: Readings, levels: Mapping[str, Sequence[Label]]) -> None:
        self.readings = readings
        self.known = {
            name: KnownLevels(levels.get(name, reading.labels), reading)
            for name, reading in readings.columns.items()
            if reading.type == "categorical"
        }

    def cells(self, table: Table, name: str, role: str) -> Cells:
        return table.cells(table.require(name, role, taken=self.readings.columns))

    def read(self, table: Table, names: Sequence[str], role: str, options: ReadOptions) -> dict[str, Column]:
        given = tuple(map(str, options.missing or ()))
        columns = self.readings.columns

        def open_column(name: str) -> Cells | Numbers:
            cells = self.cells(table, name, role)
            if name != self.readings.target:
                table.require_in_every_row(cells.name, name, role, taken=columns)
            reading = columns[name]
            return Numbers(in_unit_of(reading, cells), reading.missing + given) if reading.type == "numeric" else cells

        opened = dict(zip(names, table.each(open_column, names), strict=True))
        evidence = Evidence(table, {name: each for name, each in opened.items() if isinstance(each, Numbers)})
        dates = {
            name: Dates(cells, columns[name].missing + given)
            for name, cells in opened.items()
            if isinstance(cells, Cells) and columns[name].type == "date"
        }
        orders = {
            name: options.date_order or columns[name].date_order or evidence.date_order(name, each)
            for name, each in dates.items()
        }
        if table.piece and table.piece.look_ahead:
            return {}
        evidence.refuse_contradicted_marks()

        def read_column(name: str) -> Column:
            column, reading = opened[name], columns[name]
            if isinstance(column, Numbers):
                return _read_numbers(name, column, reading, table.form, options.decimal, evidence)
            return dates[name].read(orders[name], _ADVICE) if name in dates else self.known[name].code(column, given)

        return dict(zip(names, table.each(read_column, names), strict=True))

    def labels(self, table: Table, options: ReadOptions, need_weights: bool) -> dict[str, Any]:
        """Return the target `y`, and the `weight` and the `exposure` if training had them."""
        target, weight = self.readings.target, self.readings.weight
        if target is None:
            raise InputError("This version does not record which column its target is.")
        if table.piece:
            raise InputError("Scores need the whole table, and this is a piece of one.")
        labels = {"y": self.read(table, [target], "the target", options)[target]}
        if weight is not None and table.find(weight) is not None:
            labels["weight"] = self.read(table, [weight], "the weights", options)[weight]
        elif weight is not None and need_weights:
            raise InputError(
                f"The table has no column {quote(weight)}, by which this version weighs its rows. Add it, or fill it "
                "with 1 for scores in which each row counts the same.",
                code="missing_column",
                column=weight,
            )
        if exposure := self.readings.exposure:
            labels["exposure"] = self.read(table, [exposure], "the exposure", options)[exposure]
        return labels


def _read_numbers(
    name: str, numbers: Numbers, reading: Reading, form: str, given: str | None, evidence: Evidence
) -> np.ndarray:
    """Read a column as training did. The table's other cells can get a value refused, but never change it."""

    def decimal_for(mark: str) -> str | None:
        if given:
            return given
        stored = _stored_decimal(mark, reading, form)
        return stored if stored and evidence.allows(name, mark, stored) else None

    return numbers.read(decimal_for, reading.unit, given, _ADVICE)


def _stored_decimal(mark: str, reading: Reading, form: str) -> str | None:
    """Return the decimal mark under which to read a value like 1.234 that holds `mark`, if training tells."""
    if reading.decimal and form == reading.form:
        return reading.decimal
    if form == "," and mark == ".":
        return "."
    if mark in reading.marks and not (form == "," and reading.decimal == ","):
        return reading.decimal or mark
    return "." if mark == "." and form in POINT_FORMS and reading.decimal != "," else None
