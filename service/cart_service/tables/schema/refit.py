"""Read a version's own table again, by what the version stored. Nothing is inferred anew, so rules may change."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cart_engine import Column
from cart_service.contract.settings import ROLE_COLUMNS, Given, part_for
from cart_service.tables.options import ReadOptions
from cart_service.tables.readings import Readings
from cart_service.tables.schema.inferring import TrainingTable
from cart_service.tables.schema.roles import roles_in
from cart_service.tables.schema.target import with_typed_labels
from cart_service.tables.table import Table
from cart_service.tables.values.dates import Dates
from cart_service.tables.values.levels import learn_levels
from cart_service.tables.values.numbers import Numbers
from cart_service.tables.values.times import in_unit_of, with_unit


def as_read_before(options: ReadOptions, stored: dict[str, Any]) -> ReadOptions:
    """Add what training found to what it was told."""
    dialect = Readings.from_json(stored).dialect
    found: dict[str, Any] = {"encoding": dialect.encoding, "delimiter": dialect.delimiter, "header": dialect.header}
    return replace(options, **{name: value for name, value in found.items() if getattr(options, name) is None})


def for_refit(table: Table, settings: Given, features: Sequence[str], stored: dict[str, Any]) -> TrainingTable:
    readings, roles = Readings.from_json(stored), roles_in(table, part_for(ROLE_COLUMNS, settings))

    def read(name: str) -> Column:
        cells, reading = table.cells(table.require(name, "a column of the version")), readings.columns[name]
        if reading.type == "date":
            return Dates(cells, reading.missing).read(reading.date_order, "")
        if reading.type == "numeric":
            numbers = Numbers(in_unit_of(reading, cells), reading.missing)
            return with_unit(reading, numbers.read(lambda mark: reading.decimal, reading.unit, None, ""))
        cells = cells.labelled(reading.missing) if reading.codes else cells
        levels, _ = learn_levels(cells, replace(reading, letter_case=reading.letter_case or "fold"))
        return with_typed_labels(levels, reading, cells, table.form)[0] if name == roles.target else levels

    names = list(dict.fromkeys([*features, *roles.others.values()]))
    y, *columns = table.each(read, [roles.target, *names])
    X = dict(zip(names, columns, strict=True))
    return TrainingTable(X, y, (), {"features": list(features), **roles.others}, stored)
