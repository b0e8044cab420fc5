"""Show how training would read each column. A column's fault does not keep the others from being shown."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from cart_engine import Column, InputError
from cart_engine.data import keys
from cart_service.contract.settings import Given
from cart_service.tables.identifiers import echo
from cart_service.tables.options import read_options
from cart_service.tables.readings import Reading
from cart_service.tables.schema.drafting import Draft
from cart_service.tables.schema.finishing import Finisher
from cart_service.tables.schema.inferring import drafter
from cart_service.tables.schema.roles import roles_in
from cart_service.tables.table import Table

FIRST_CELLS = 4


@dataclass
class ColumnPreview:
    """A column that training would not use is not read, and has neither `values` nor a `reading`."""

    name: str
    first_cells: list[str | None] = field(default_factory=list)  # as the file has them
    values: Column | None = None
    reading: Reading | None = None
    notes: list[str] = field(default_factory=list)
    why_left_out: str | None = None
    fault: InputError | None = None


def preview_columns(table: Table, settings: Given, inherited: dict[str, Any] | None) -> dict[str, ColumnPreview]:
    """Settings that name a column which the table lacks are passed over."""
    roles, columns = roles_in(table, settings, lenient=True), {name: ColumnPreview(name) for name in table.names}
    draft_one, used = drafter(table, roles, settings, inherited), set(roles.used)
    drafts: dict[str, Draft] = {}

    def draft(column: ColumnPreview) -> None:
        with _keeping_fault(column if column.name in used else ColumnPreview(column.name)):
            cells = echo(table, column.name)[:FIRST_CELLS].to_pylist()
            column.first_cells = [None if cell is None else str(cell) for cell in cells]
            if column.name in used:
                drafts[column.name] = found = draft_one(column.name)
                column.why_left_out = found.why_left_out

    def finish(column: ColumnPreview) -> None:
        with _keeping_fault(column):
            column.values, column.reading = finisher.finish(drafts[column.name])
            column.notes = drafts[column.name].notes

    table.each(draft, columns.values())
    for name, reason in keys.spare_the_last({name: columns[name].why_left_out for name in roles.candidates}).items():
        columns[name].why_left_out = reason
    kept = [column for column in columns.values() if column.name in drafts and not column.why_left_out]
    finisher = Finisher([drafts[column.name] for column in kept], table.form, read_options(settings), roles.target)
    table.each(finish, kept)
    return columns


@contextmanager
def _keeping_fault(column: ColumnPreview) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        column.fault = error
