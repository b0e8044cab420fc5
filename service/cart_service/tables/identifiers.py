"""Columns that identify or describe a row and are no features: ids to echo or to record, and kept columns."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cart_engine.wording import spell
from cart_service.tables.arrays import spread
from cart_service.tables.cells import tidy
from cart_service.tables.table import Table, Typed
from cart_service.tables.values.levels import WHOLE_WITH_POINT, normalized


def echo(table: Table, name: str) -> pa.Array:
    """Return an id column as it was sent: text from a CSV or a sheet, and its own type from the other formats."""
    cells = table.cells(table.require(name, "the id to echo", setting="id"))
    values, sent = cells.values, table.columns[cells.name]
    if isinstance(sent, Typed) and pa.types.is_temporal(kind := sent.values.type):
        if not (pa.types.is_date(kind) or pa.types.is_timestamp(kind)):  # JSON has no durations
            return spread(cells.distinct.texts, cells.distinct.codes)
        values = sent.values
    return (values.cast(pa.string()) if pa.types.is_dictionary(values.type) else values).combine_chunks()


def as_text(value: Any) -> str | None:
    """Write an id so that 7, 7.0, "7.0" and " 7" are one, and "007" is another. An empty one is None."""
    return None if value is None else normalized(tidy(spell(value))) or None


def texts_in(table: Table, name: str, required_as: str | None = None) -> pa.Array:
    """Apply `as_text` to a column. One that is absent is all null, unless it has a role that it is `required_as`."""
    found = table.require(name, required_as) if required_as else table.find(name)
    if found is None:
        return pa.nulls(table.n_rows, pa.string())
    if required_as:
        table.require_in_every_row(found, name, required_as)
    distinct = table.cells(found).distinct
    texts = distinct.texts
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():  # an accent may be written in two ways
        texts = pa.array(map(as_text, distinct.listed), pa.string())
    elif pc.any(pc.match_substring(texts, ".0")).as_py():
        texts = pc.replace_substring_regex(texts, f"^{WHOLE_WITH_POINT.pattern}$", r"\1")
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    return spread(texts, distinct.codes)
