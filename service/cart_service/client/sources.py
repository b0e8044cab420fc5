"""Turns whatever holds a table into a file to send, and an answer back into a frame."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from cart_service.client.connection import Progress, Upload
from cart_service.client.spelling import table_json
from cart_service.contract.files import write_arrow

if TYPE_CHECKING:
    import pyarrow as pa

# A path; a binary file or its bytes; a list of rows; a dict of columns; a pandas, polars or Arrow frame.
Data = Any

_FRAMES = ("DataFrame", "LazyFrame", "Table", "RecordBatch")
_IN_MEMORY_BYTES = 2**24


@contextmanager
def opened(data: Data, progress: Progress | None = None) -> Iterator[Upload]:
    with ExitStack() as stack:
        if isinstance(data, str | os.PathLike):
            data = stack.enter_context(Path(data).expanduser().open("rb"))
        if isinstance(data, bytes | bytearray):
            yield Upload(io.BytesIO(data), progress=progress)
        elif isinstance(data, list | tuple | Mapping):
            yield Upload(io.BytesIO(table_json(data)), media_type="application/json", progress=progress)
        elif library_of(data):
            write_arrow(to_table(data), copy := stack.enter_context(scratch()))
            yield Upload(copy, progress=progress)
        elif hasattr(data, "read") and not isinstance(data, io.TextIOBase):
            name = Path(os.fsencode(str(getattr(data, "name", "table"))).decode(errors="replace")).name
            if not data.seekable() or data.tell():  # a retry must be able to start again
                shutil.copyfileobj(data, copy := stack.enter_context(scratch()))
                data = copy
            yield Upload(data, name, progress=progress)
        else:
            kinds = "a path, a binary file, a list of rows, a dict of columns or a data frame"
            raise TypeError(f"A table is {kinds}, not {type(data).__name__}.")


def scratch() -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)


def library_of(data: Data) -> str | None:
    """Name the library of a frame, without importing any."""
    for kind in type(data).__mro__:
        library = kind.__module__.partition(".")[0]
        if library in ("pandas", "polars", "pyarrow") and kind.__name__ in _FRAMES:
            return library
    return None


def to_table(frame: Data) -> "pa.Table":
    """A pandas index is no column, and stays behind."""
    import pyarrow as pa

    def column(values: Any) -> pa.Array:
        values = values.sparse.to_dense() if hasattr(values, "sparse") else values
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # mixed objects: the server reads them as it would a CSV's cells
            return pa.array(values.astype("string"))

    match library_of(frame):
        case "pandas":
            return pa.table([column(values) for _, values in frame.items()], names=list(map(str, frame.columns)))
        case "polars":
            return frame.lazy().collect().to_arrow()
    return pa.table(frame)


def frame_like(frame: Data, table: "pa.Table") -> Data:
    """Give a table the library, and in pandas the index, of `frame`."""
    match library_of(frame):
        case "pandas":
            return table.to_pandas().set_axis(frame.index)
        case "polars":
            import polars

            return polars.from_arrow(table)
    return table
