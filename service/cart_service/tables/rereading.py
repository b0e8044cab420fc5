"""Read the columns of a later table by their stored readings, for prediction, evaluation and validation."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np

from cart_engine import Column, InputError, Label, did_you_mean
from cart_service.tables.cells import Cells, shown
from cart_service.tables.dates import Dates
from cart_service.tables.levels import KnownLevels
from cart_service.tables.number_text import other_mark
from cart_service.tables.numbers import POINT_FORMS, Numbers
from cart_service.tables.options import ReadOptions
from cart_service.tables.readings import Reading, Readings
from cart_service.tables.table import TYPED, Scattered, Table

_ADVICE = "Correct it, or leave it empty."


class Rereader:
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
                self._refuse_absent(table.columns[cells.name], name, role)
            return Numbers(cells, columns[name].missing + given) if columns[name].type == "numeric" else cells

        opened = dict(zip(names, table.each(open_column, names), strict=True))
        numbers = [column for column in opened.values() if isinstance(column, Numbers)]
        file_proves = cache(lambda decimal: any(column.proves(decimal) for column in numbers))

        def read_column(name: str) -> Column:
            column, reading = opened[name], columns[name]
            if isinstance(column, Numbers):
                return _read_numbers(column, reading, table.form, options.decimal, file_proves)
            if reading.type == "date":
                dates = Dates(column, reading.missing + given)
                order = options.date_order or reading.date_order or (None if table.form == TYPED else dates.order())
                return dates.read(order, _ADVICE)
            return self.known[name].code(column, given)

        return dict(zip(names, table.each(read_column, names), strict=True))

    def _refuse_absent(self, column: object, name: str, role: str) -> None:
        """A JSON row must name each feature, lest a misspelt key pass for a gap."""
        if isinstance(column, Scattered) and (row := column.first_absent()) is not None:
            hint = did_you_mean(name, (key[:200] for key in column.rows[row] if key not in self.readings.columns))
            raise InputError(f"Row {row + 1} has no {shown(name)} ({role}). Send null for a gap.{hint}")

    def labels(self, table: Table, options: ReadOptions) -> tuple[Column, np.ndarray | None]:
        """The target, and the weights if training had them and this table does too."""
        target, weight = self.readings.target, self.readings.weight
        if target is None:
            raise InputError("This version does not record which column its target is.")
        y = self.read(table, [target], "the target", options)[target]
        if weight is None or table.find(weight) is None:
            return y, None
        return y, np.asarray(self.read(table, [weight], "the weights", options)[weight])


def _read_numbers(
    numbers: Numbers, reading: Reading, form: str, given: str | None, file_proves: Callable[[str], bool]
) -> np.ndarray:
    """Read a column as training did. The table's other cells can get a value refused, but never change it."""

    def is_contradicted(decimal: str) -> bool:
        """One file is written one way, but the rows of a JSON body may come from anywhere."""
        other = other_mark(decimal)
        return form != TYPED and file_proves(other) and (numbers.proves(other) or not numbers.proves(decimal))

    def decimal_for(mark: str) -> str | None:
        if given:
            return given
        stored = _stored_decimal(mark, reading, form)
        return None if stored and is_contradicted(stored) else stored

    return numbers.read(decimal_for, reading.unit, given, _ADVICE)


def _stored_decimal(mark: str, reading: Reading, form: str) -> str | None:
    """The decimal mark under which to read a value like 1.234 that holds `mark`, if training tells."""
    if reading.decimal and form == reading.form:
        return reading.decimal
    if form == "," and mark == ".":
        return "."
    if mark in reading.marks and not (form == "," and reading.decimal == ","):
        return reading.decimal or mark
    return "." if mark == "." and form in POINT_FORMS and reading.decimal != "," else None
