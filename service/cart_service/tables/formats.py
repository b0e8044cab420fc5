"""Know a file by its content, unpack and decode it, and hand it to its reader."""

import codecs
import gzip
import io
import zlib
from contextlib import suppress

import numpy as np
import pyarrow as pa

from cart_engine import InputError
from cart_service.common import files
from cart_service.limits import MB, Limits, enforce
from cart_service.tables.columnar import read_arrow, read_parquet
from cart_service.tables.delimited import read_delimited
from cart_service.tables.documents import read_json_file
from cart_service.tables.options import ReadOptions
from cart_service.tables.table import Table
from cart_service.tables.workbook import read_workbook

_FORMATS = "Send CSV, xlsx, Parquet, Arrow or JSON, plain or gzipped."


def read_file(data: bytes | bytearray, options: ReadOptions, limits: Limits) -> Table:
    enforce(limits, "max_upload_bytes", len(data), "The file has {} bytes")
    if data.startswith(files.GZIP):
        data = _gunzip(data, limits)
    if data.startswith(files.ZIP):
        return read_workbook(bytes(data), options.sheet, limits)
    if data.startswith(files.PARQUET) and (data.endswith(files.PARQUET) or data.startswith(b"PAR1\x15")):
        return read_parquet(data, limits)
    if data.startswith((files.ARROW_FILE, files.ARROW_STREAM)):
        return read_arrow(data, limits)
    for opening, kind in files.NOT_READ.items():
        if data.startswith(opening):
            raise InputError(f"The file is {kind}. {_FORMATS}")
    text = _as_utf8(data, options.encoding)
    if files.JSON.match(text):
        return read_json_file(text, limits)
    return read_delimited(text, options.delimiter, limits)


def _gunzip(data: bytes | bytearray, limits: Limits) -> bytearray:
    try:
        # Measure before keeping anything, so that a refusal costs no memory.
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            size = 0
            while piece := file.read(MB):
                size += len(piece)
                enforce(limits, "max_upload_bytes", size, "Unpacked, the file has at least {} bytes")
            file.rewind()
            unpacked = bytearray(size)
            for start in range(0, size, MB):
                unpacked[start : start + MB] = file.read(MB)
            return unpacked
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file is damaged or cut short: {error}.") from None


def _as_utf8(data: bytes | bytearray, encoding: str | None) -> bytes | bytearray:
    if encoding is not None:
        try:
            data = data.decode(encoding).encode()
        except UnicodeError as error:
            raise InputError(f"The file is not in the `encoding` {encoding!r}: {error}.") from None
    elif not _is_utf8(data):
        if (detected := files.detect_encoding(data)) is None:
            raise InputError(f"The file is not text in a usual encoding. Set `encoding`, if it is text. {_FORMATS}")
        data = data.decode(detected).encode()
    return data[3:] if data.startswith(codecs.BOM_UTF8) else data


def _is_utf8(data: bytes | bytearray) -> bool:
    """UTF-8 is parsed where it lies, with no decoding."""
    with suppress(pa.ArrowInvalid):
        ends = pa.py_buffer(np.array([0, len(data)], np.int64))
        pa.Array.from_buffers(pa.large_string(), 1, [None, ends, pa.py_buffer(data)]).validate(full=True)
        return 0 not in data[:2]  # UTF-16 with no byte-order mark can be valid UTF-8 too
    return False
