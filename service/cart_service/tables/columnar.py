"""Read Parquet and Arrow, after learning from their metadata what they would unpack to."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from cart_engine import InputError
from cart_service.limits import Limits, enforce, enforce_shape
from cart_service.tables.cells import shown
from cart_service.tables.table import TYPED, Table, tidy_names

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_UNPACKED = "Unpacked, the file has at least {} bytes"


def read_parquet(data: bytes | bytearray, limits: Limits) -> Table:
    import pyarrow.parquet

    with _reading("Parquet"):
        about = pyarrow.parquet.read_metadata(pa.BufferReader(data))
        groups = [about.row_group(index) for index in range(about.num_row_groups)]
        enforce_shape(limits, max(about.num_rows, sum(group.num_rows for group in groups)), about.num_columns)
        enforce(limits, "max_upload_bytes", sum(group.total_byte_size for group in groups), _UNPACKED)
        # Text stays in its dictionary, so that one long value in many rows is held once. Delta-coded text cannot,
        # and is measured as it unpacks.
        texts = [at for at in range(about.num_columns) if about.schema.column(at).physical_type == "BYTE_ARRAY"]
        deltas = any("DELTA" in "".join(group.column(at).encodings) for at in texts for group in groups)
        file = pyarrow.parquet.ParquetFile(
            pa.BufferReader(data), metadata=about, read_dictionary=[] if deltas else texts
        )
        if not deltas:
            return _table(file.read(use_threads=about.num_rows > 20_000), limits)
        batches, size = [], 0
        for batch in file.iter_batches(4096):
            batches.append(batch)
            size += batch.nbytes
            enforce(limits, "max_upload_bytes", size, _UNPACKED)
        return _table(pa.Table.from_batches(batches, file.schema_arrow), limits)


def read_arrow(data: bytes | bytearray, limits: Limits) -> Table:
    with _reading("Arrow"):
        buffer, is_file = pa.py_buffer(data), data.startswith(b"ARROW1")
        size = 0
        # In a file the stream follows the magic word. Some writers put a bare schema first, which holds no cells.
        for message in pa.ipc.MessageReader.open_stream(buffer[data.index(b"\xff\xff\xff\xff") :]):
            size += _unpacked_size(message)
            enforce(limits, "max_upload_bytes", size, _UNPACKED)
        return _table((pa.ipc.open_file if is_file else pa.ipc.open_stream)(buffer).read_all(), limits)


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, struct.error) as error:
        raise InputError(f"The {kind} file is damaged or cut short: {shown(str(error))}.") from None


def _table(table: pa.Table, limits: Limits) -> Table:
    enforce_shape(limits, table.num_rows, max(table.num_columns, 1))
    table.validate(full=True)  # Arrow's kernels trust offsets and indexes
    columns = zip(tidy_names(table.column_names), table.columns, strict=True)
    return Table(
        {name: values for name, values in columns if name and not _PANDAS_INDEX.fullmatch(name)}, table.num_rows, TYPED
    )


def _unpacked_size(message: pa.ipc.Message) -> int:
    """Sum the sizes that a message's compressed buffers declare. pyarrow tells them only by unpacking."""
    if message.type not in ("record batch", "dictionary") or message.body is None:
        return 0
    about, body = memoryview(message.metadata), memoryview(message.body)

    def follow(table: int, field: int) -> int | None:
        """Where a field of a FlatBuffers table points. The numbers are those of Arrow's Message.fbs."""
        slots = table - struct.unpack_from("<i", about, table)[0]
        slot = 4 + 2 * field
        has_slot = slot < struct.unpack_from("<H", about, slots)[0]
        offset = struct.unpack_from("<H", about, slots + slot)[0] if has_slot else 0
        return table + offset + struct.unpack_from("<I", about, table + offset)[0] if offset else None

    batch = follow(struct.unpack_from("<I", about)[0], 2)
    if batch and message.type == "dictionary":
        batch = follow(batch, 1)
    if not batch or not follow(batch, 3) or not (buffers := follow(batch, 2)):  # not compressed
        return len(body)
    count = struct.unpack_from("<I", about, buffers)[0]
    places = struct.iter_unpack("<qq", about[buffers + 4 : buffers + 4 + 16 * count])
    return sum(max(length, struct.unpack_from("<q", body, start)[0]) for start, length in places if length)
