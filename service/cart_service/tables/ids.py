"""The id column that an answer echoes."""

import pyarrow as pa

from cart_service.tables.table import Table


def echo(table: Table, name: str) -> pa.Array:
    """An id column as it was sent: text from a CSV or a sheet, and its own type from the other formats."""
    found = table.require(name, "the id to echo")
    values = table.cells(found).values
    if isinstance(sent := table.columns[found], pa.ChunkedArray) and pa.types.is_temporal(sent.type):
        values = sent
    return (values.cast(pa.string()) if pa.types.is_dictionary(values.type) else values).combine_chunks()
