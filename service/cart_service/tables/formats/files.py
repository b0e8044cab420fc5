"""Know a file by its content, take it out of its gzip or zip, and hand it to its reader."""

import io
import zipfile
from dataclasses import replace

from cart_engine import InputError
from cart_service.contract import files
from cart_service.limits import MB, Limits, enforce
from cart_service.tables.cells import damaged
from cart_service.tables.formats.arff import read_arff
from cart_service.tables.formats.columnar import read_arrow, read_parquet, read_statistics
from cart_service.tables.formats.decoding import as_utf8
from cart_service.tables.formats.delimited import read_delimited
from cart_service.tables.formats.documents import read_json_file
from cart_service.tables.formats.workbook import read_workbook
from cart_service.tables.options import ReadOptions
from cart_service.tables.pieces import PieceState, split_off
from cart_service.tables.readings import NOTHING_EXPECTED, Expected
from cart_service.tables.table import Table
from cart_service.unpacking import enforce_unpacked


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
        raise files.bad_file(f"The file is {kind}. {files.FORMATS}")
    # What training was told is remembered even if this file did not need it, since its validation table may.
    encoding, delimiter = table.dialect.encoding or options.encoding, table.dialect.delimiter or options.delimiter
    dialect = replace(table.dialect, encoding=encoding, delimiter=delimiter)
    return replace(table, piece=piece, rows_before=piece.rows if piece else 0, dialect=dialect)


def _read_text(
    data: bytes | bytearray, options: ReadOptions, limits: Limits, expected: Expected, piece: PieceState | None
) -> Table:
    text, encoding, notes = as_utf8(data, options.encoding, expected, piece.encoding if piece else None)
    if files.JSON.match(text) and not (piece and piece.layout):
        table = read_json_file(text, limits, expected.to_score, piece.lines if piece else 0)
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
            if kind in files.PACKED and (workbook := files.workbook_in(file := io.BytesIO(data), kind)):
                enforce_unpacked(limits, sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
                return workbook, data
            if kind not in files.PACKED or is_inside:
                break
            data = _inflate(file, kind, limits)
        except InputError:
            raise
        except files.DAMAGE as error:
            raise damaged("xlsx" if kind == "zip" and b"xl/" in data[:MB] else str(kind), error) from None
    return "packed twice" if kind in files.PACKED else kind, data


def _inflate(packed: io.BytesIO, kind: str, limits: Limits) -> bytearray:
    """Measure before keeping anything, so that a refusal costs no memory."""
    size = 0
    with files.open_packed(packed, kind) as file:
        while block := file.read(MB):
            enforce_unpacked(limits, size := size + len(block))
    unpacked = bytearray(size)
    with files.open_packed(packed, kind) as file:
        for start in range(0, size, MB):
            unpacked[start : start + MB] = file.read(MB)
    return unpacked
