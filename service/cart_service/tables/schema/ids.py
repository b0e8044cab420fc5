"""The id column that an answer echoes."""

import pyarrow as pa

from cart_service.tables.table import Table, Typed


def echo(table: Table, name: str) -> pa.Array:
    """An id column as it was sent: text from a CSV or a sheet, and its own type from the other formats."""
    found = table.require(name, "the id to echo")
    values = table.cells(found).values
    sent = column.values if isinstance(column := table.columns[found], Typed) else column
    if isinstance(sent, pa.ChunkedArray) and pa.types.is_temporal(sent.type):
        values = sent if pa.types.is_date(sent.type) or pa.types.is_timestamp(sent.type) else _as_text(table, found)
    return (values.cast(pa.string()) if pa.types.is_dictionary(values.type) else values).combine_chunks()


def _as_text(table: Table, name: str) -> pa.ChunkedArray:
    """JSON has no durations."""
    distinct = table.cells(name).distinct
    return pa.chunked_array([distinct.texts.take(pa.array(distinct.codes, mask=distinct.codes < 0))])
