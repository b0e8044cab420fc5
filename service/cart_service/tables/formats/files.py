"""Know a file by its content, take it out of its gzip or zip, and hand it to its reader."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import IO

from cart_engine import InputError
from cart_service.contract import files
from cart_service.limits import MB, Limits, enforce
from cart_service.tables.cells import shown
from cart_service.tables.formats.arff import read_arff
from cart_service.tables.formats.columnar import read_arrow, read_parquet, read_statistics
from cart_service.tables.formats.decoding import as_utf8
from cart_service.tables.formats.delimited import read_delimited
from cart_service.tables.formats.documents import read_json_file
from cart_service.tables.formats.workbook import read_workbook
from cart_service.tables.options import FORMATS, ReadOptions
from cart_service.tables.readings import NOTHING_EXPECTED, Expected
from cart_service.tables.schema.pieces import Piece, split_off
from cart_service.tables.table import Table
from cart_service.unpacking import enforce_unpacked

_DAMAGE = (OSError, EOFError, ValueError, NotImplementedError, OverflowError, zlib.error, zipfile.BadZipFile)


def read_file(
    data: bytes | bytearray, options: ReadOptions, limits: Limits, expected: Expected = NOTHING_EXPECTED
) -> Table:
    enforce(limits, "max_upload_bytes", len(data), "The file has {} bytes")
    piece, data = split_off(data)
    kind, data = (None, data) if piece and piece.layout else _take_out(data, limits)
    if kind is None:
        table = _read_text(data, options, limits, expected, piece)
    elif kind in ("xlsx", "xls", "ods"):
        table = read_workbook(data, kind, options, limits, expected)
    elif kind in ("Parquet", "Arrow"):
        table = (read_parquet if kind == "Parquet" else read_arrow)(data, limits, expected)
    elif kind in files.READ:
        table = read_statistics(data, kind, options.encoding, limits)
    else:
        raise InputError(f"The file is {kind}. {FORMATS}")
    # What training was told is remembered even if this file did not need it, since its validation table may.
    encoding, delimiter = table.dialect.encoding or options.encoding, table.dialect.delimiter or options.delimiter
    return replace(table, piece=piece, dialect=replace(table.dialect, encoding=encoding, delimiter=delimiter))


def _read_text(
    data: bytes | bytearray, options: ReadOptions, limits: Limits, expected: Expected, piece: Piece | None
) -> Table:
    text, encoding, notes = as_utf8(data, options.encoding, expected, piece.encoding if piece else None)
    if files.JSON.match(text) and not (piece and piece.layout):
        table = read_json_file(text, limits, expected.to_score)
    elif files.ARFF.match(text, 0, MB):
        table = read_arff(text, limits)
    else:
        table = read_delimited(text, options, limits, expected, piece)
    return replace(table, notes=(*notes, *table.notes), dialect=replace(table.dialect, encoding=encoding))


def _take_out(data: bytes | bytearray, limits: Limits) -> tuple[str | None, bytes | bytearray]:
    """Return the format and the bytes of the table itself, which may be packed once."""
    for is_inside in (False, True):
        kind = files.binary_format(data[: files.OPENING_BYTES])
        try:
            if kind == "zip":
                archive = zipfile.ZipFile(io.BytesIO(data))
                if workbook := files.workbook_format(archive):
                    enforce_unpacked(limits, sum(part.file_size for part in archive.infolist()))
                    return workbook, data
            if kind not in ("zip", "gzip") or is_inside:
                break
            opened = partial(archive.open, _only_table(archive)) if kind == "zip" else partial(_open_gzip, data)
            data = _inflate(opened, limits)
        except InputError:
            raise
        except _DAMAGE as error:
            what = "xlsx" if kind == "zip" and b"xl/" in data[:MB] else kind
            raise InputError(f"The {what} file is damaged or cut short: {shown(str(error))}.") from None
    return "packed twice" if kind in ("zip", "gzip") else kind, data


def _open_gzip(data: bytes | bytearray) -> gzip.GzipFile:
    return gzip.GzipFile(fileobj=io.BytesIO(data))


def _only_table(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    if "[Content_Types].xml" in archive.namelist():
        raise InputError(f"The file is an Office document, but not a workbook. {FORMATS}")
    if len(parts := files.tables_in(archive)) != 1:
        names = ", ".join(shown(part.filename) for part in parts[:5])
        raise InputError(f"The zip archive must hold one table, but has {len(parts)} files. {names}".strip())
    if parts[0].flag_bits & 1:
        raise InputError("The zip archive has a password. Send the table itself.")
    if parts[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack all at once
        raise InputError("The zip archive is not packed the usual way, with deflate. Send the table itself.")
    return parts[0]


def _inflate(opened: Callable[[], IO[bytes] | gzip.GzipFile], limits: Limits) -> bytearray:
    """Measure before keeping anything, so that a refusal costs no memory."""
    size = 0
    with opened() as file:
        while block := file.read(MB):
            enforce_unpacked(limits, size := size + len(block))
    unpacked = bytearray(size)
    with opened() as file:
        for start in range(0, size, MB):
            unpacked[start : start + MB] = file.read(MB)
    return unpacked
