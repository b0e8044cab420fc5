"""Unpack Parquet and Arrow, and count what their columns come to."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cart_service.limits import Limits, enforce_rows, enforce_shape
from cart_service.unpacking import enforce_unpacked

_EXTENSION = (b"ARROW:extension:name", b"ARROW:extension:metadata")
_CHUNK_BYTES = 1000  # what each further batch of a column costs, however few its rows
_SHARED_DICTIONARIES = 4  # how many times the limit they may come to

Unpacked = tuple[pa.Table, dict[str, Any]]


def read_parquet(data: bytes, limits: Limits, to_score: bool, nanoseconds: bool) -> Unpacked:
    """`nanoseconds` reads Spark's timestamps in that unit, in which those after the year 2262 wrap round."""
    import pyarrow.parquet

    about = pyarrow.parquet.read_metadata(pa.BufferReader(data))
    groups = [about.row_group(index) for index in range(about.num_row_groups)]
    n_rows = max(about.num_rows, sum(group.num_rows for group in groups))
    enforce_rows(limits, n_rows if to_score else 0)
    enforce_shape(limits, n_rows, about.num_columns)
    schema, leaves = about.schema.to_arrow_schema(), [about.schema.column(at) for at in range(about.num_columns)]
    # Text stays in its dictionary, so that one long value in many rows is held once. Delta-coded text cannot.
    texts = [at for at, leaf in enumerate(leaves) if leaf.physical_type == "BYTE_ARRAY"]
    deltas = any("DELTA" in "".join(group.column(at).encodings) for at in texts for group in groups)
    file = pyarrow.parquet.ParquetFile(
        pa.BufferReader(data),
        metadata=about,
        read_dictionary=[] if deltas else texts,
        coerce_int96_timestamp_unit="ns" if nanoseconds else "us",
    )
    # A list can be no feature, and one cell of it may hold any amount, so only its name is kept.
    lists = {field.name: str(field.type) for field in schema if _holds_lists(field.type)}
    wanted = [name for name in schema.names if name not in lists] if lists else None
    table = file.read(wanted, use_threads=n_rows > 20_000)
    if lists:
        table = table if wanted else pa.table({})
        fields = [pa.field(name, pa.null()) if name in lists else table.field(name) for name in schema.names]
        columns = [pa.nulls(n_rows) if name in lists else table[name] for name in schema.names]
        table = pa.Table.from_arrays(columns, schema=pa.schema(fields))
    return _described(_checked(table, limits), _categories(schema), lists)


def read_arrow(data: bytes | bytearray, limits: Limits, to_score: bool) -> Unpacked:
    table = (pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream)(pa.py_buffer(data)).read_all()
    enforce_rows(limits, table.num_rows if to_score else 0)
    return _described(_checked(table, limits), _categories(table.schema), {})


def _described(table: pa.Table, categories: dict[str, bool], unread: dict[str, str]) -> Unpacked:
    """Pass the names of pandas' types beside the table, since pandas would try to rebuild them and fail."""
    extensions = {
        field.name: {key.decode(): value.decode() for key, value in field.metadata.items() if key in _EXTENSION}
        for field in table.schema
        if field.metadata and field.metadata.get(_EXTENSION[0], b"").startswith(b"pandas.")
    }
    bare = pa.Table.from_arrays(table.columns, table.column_names)
    return bare, {"categories": categories, "unread": unread, "extensions": extensions}


def _holds_lists(kind: pa.DataType) -> bool:
    kind = getattr(kind, "storage_type", kind)
    return any(_holds_lists(field.type) for field in kind) if pa.types.is_struct(kind) else pa.types.is_nested(kind)


def _categories(schema: pa.Schema) -> dict[str, bool]:
    """Say of each category whether it is ordered. Parquet keeps a category of numbers only in pandas' own notes."""
    found = {field.name: field.type.ordered for field in schema if pa.types.is_dictionary(field.type)}
    with suppress(LookupError, TypeError, ValueError):
        columns = [column for column in schema.pandas_metadata["columns"] if column["pandas_type"] == "categorical"]
        found |= {str(column["field_name"]): column["metadata"]["ordered"] is True for column in columns}
    return found


def _checked(table: pa.Table, limits: Limits) -> pa.Table:
    enforce_shape(limits, table.num_rows, max(table.num_columns, 1))
    enforce_unpacked(limits, _CHUNK_BYTES * sum(column.num_chunks - 1 for column in table))
    table.validate()
    # Batches may share a dictionary, which is checked again for each.
    coded = (chunk for column in table if pa.types.is_dictionary(column.type) for chunk in column.chunks)
    enforce_unpacked(limits, sum(chunk.dictionary.get_total_buffer_size() for chunk in coded) // _SHARED_DICTIONARIES)
    table.validate(full=True)  # Arrow's kernels trust offsets and indexes
    enforce_unpacked(limits, sum(_size(chunk) for column in table for chunk in column.chunks))
    return table


def _size(values: pa.Array) -> int:
    """Count text in each row that holds it, though a dictionary or a view stores it once."""
    values = values.storage if isinstance(values, pa.ExtensionArray) else values
    if pa.types.is_dictionary(values.type):
        lengths = _lengths(values.dictionary)
        return 8 * len(values) + (0 if lengths is None else int(lengths[values.indices.drop_null().to_numpy()].sum()))
    is_view = values.type in (pa.string_view(), pa.binary_view())
    return (
        int(lengths.sum()) if is_view and (lengths := _lengths(values)) is not None else values.get_total_buffer_size()
    )


def _lengths(values: pa.Array) -> np.ndarray | None:
    values = values.storage if isinstance(values, pa.ExtensionArray) else values
    if values.type in (pa.string_view(), pa.binary_view()) and len(values):  # a view opens with its length
        views = np.frombuffer(values.buffers()[1], np.int32, 4 * len(values), 16 * values.offset)
        return np.where(values.is_valid().to_numpy(zero_copy_only=False), views[::4], 0).astype(np.int64)
    with suppress(pa.ArrowNotImplementedError):
        return pc.binary_length(values).fill_null(0).to_numpy().astype(np.int64)
    return None
