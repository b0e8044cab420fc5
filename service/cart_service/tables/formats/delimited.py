"""Read delimited text into columns of text. What the text means is decided later, a column at a time."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cart_service.contract.files import HEAD_ROWS, bad_file
from cart_service.limits import MB, Limits, enforce, enforce_shape
from cart_service.tables.cells import quote
from cart_service.tables.formats.footer import count_notes, notes_note
from cart_service.tables.formats.header import blank_rows, kind_of, name_columns
from cart_service.tables.formats.layout import survey
from cart_service.tables.formats.records import LONGEST_LINE, Record, enforce_lines, lines_of, regular, walk
from cart_service.tables.formats.spacing import with_tabs
from cart_service.tables.options import ReadOptions
from cart_service.tables.pieces import Layout, PieceState
from cart_service.tables.readings import Dialect, Expected
from cart_service.tables.table import Table

_TAIL_BYTES = 2**14  # within which notes are looked for
_NOT_ROWS = 1000  # lines that may turn out to be notes, or the header again


def read_delimited(
    data: bytes | bytearray, options: ReadOptions, limits: Limits, expected: Expected, piece: PieceState | None
) -> Table:
    more, lines_before, rows_before = (piece.more, piece.lines, piece.rows) if piece else (False, 0, 0)
    if piece and piece.layout:
        layout, dialect, first_line = piece.layout, Dialect(), 1
        enforce_shape(limits, 0, len(layout.header))
        if not len(layout.header) <= layout.width <= len(layout.header) + 2**14:
            raise bad_file("The line that opens this piece of a file is damaged: its width is not the header's.")
    else:
        layout, dialect, first_line = survey(data, options, limits, expected, more)
        if piece:
            piece.layout = layout
    start = sum(len(line.encode()) for line in islice(lines_of(data, 0), first_line - 1))
    if expected.to_score and len(data) - start > 2 * limits.max_prediction_rows:
        _enforce_rows(data, start, limits)
    if layout.spans is not None:
        enforce_lines(data, limits)
        data, start = "".join(with_tabs(lines_of(data, start), layout.spans, layout.in_order)).encode(), 0
    notes: list[str] = []
    if not more and not expected.every_line:
        data, notes = _without_notes(data, start, layout)
    columns = _read_if_regular(data, start, layout)
    if columns is None:
        enforce_lines(data, limits)
        check = None if expected.no_questions else _swallowing_check(layout)
        if not (rows := regular(data, start, layout.delimiter, first_line + lines_before, len(layout.header), check)):
            raise bad_file("The table has a header, but no rows.")
        try:
            columns = _read(pa.py_buffer(rows), layout, len(layout.header), rewritten=True)
        except pa.ArrowInvalid as error:
            raise bad_file(f"The text is not a table: {quote(str(error))}.") from None
    drop_repeats = layout.has_header and not expected.every_line
    table = name_columns(layout.header, columns, layout.form, (), drop_repeats, rows_before)
    return replace(table, notes=(*table.notes, *notes), dialect=dialect)


def _enforce_rows(data: bytes | bytearray, start: int, limits: Limits) -> None:
    """Refuse far too many rows before they are parsed. The count leaves out empty lines and those inside quotes."""
    line_end = b"\n" if b"\n" in data else b"\r"
    if data.count(line_end, start) <= limits.max_prediction_rows + _NOT_ROWS:
        return
    text, n_rows, quotes = np.frombuffer(data, np.uint8), 0, 0
    for at in range(start, len(text), MB):
        block = text[at : at + MB]
        ends, places = np.flatnonzero(block == ord(line_end)), np.flatnonzero(block == ord('"'))
        is_filled = np.diff(ends, prepend=-1) > 1 + (block[ends - 1] == ord("\r"))
        n_rows += int(np.count_nonzero(is_filled & ((quotes + np.searchsorted(places, ends)) % 2 == 0)))
        quotes += len(places)
        enforce(limits, "max_prediction_rows", n_rows - _NOT_ROWS, "The request has at least {} rows")


def _end_without(data: bytes | bytearray, start: int, trailing: bytes) -> int:
    end = len(data)
    while end > start and not (kept := len(data[(at := max(end - _TAIL_BYTES, start)) : end].rstrip(trailing))):
        end = at
    return at + kept if end > start else start


def _without_notes(data: bytes | bytearray, start: int, layout: Layout) -> tuple[bytes | bytearray, list[str]]:
    filled = _end_without(data, start, b"\r\n\x1a " + layout.delimiter.encode())
    line_end = re.compile(rb"[\r\n]").search(data, filled, filled + _TAIL_BYTES)
    end = line_end.start() if line_end else min(len(data), filled + _TAIL_BYTES)
    lines = bytes(data[max(end - _TAIL_BYTES, start) : end]).splitlines(keepends=True)[end - _TAIL_BYTES > start :]
    tail: list[list[str]] = []
    for line in reversed(lines[-HEAD_ROWS:]):
        if line.count(b'"') % 2:  # part of a quoted text
            tail.insert(0, ["0"])
            break
        cells = next(walk([line.decode(errors="replace")], layout.delimiter)).cells
        is_whole = len(layout.header) <= len(cells) <= layout.width
        cells = cells[: len(layout.header)] if is_whole else [" ".join(cells)] if layout.form == " " else cells
        tail.insert(0, cells)
        if is_whole and sum(map(bool, cells)) >= min(len(cells), 3):  # plainly a row
            break
    if len(tail) < 2 or not (count := count_notes(tail, len(layout.header), layout.first_values)):
        return data, []
    note = notes_note(sum(any(map(str.strip, cells)) for cells in tail[-count:]))
    return data[: end - sum(map(len, lines[-count:]))], [note]


def _swallowing_check(layout: Layout) -> Callable[[Record], None]:
    """Return the check for two stray quotes, such as ditto marks, which make one cell of the rows between them."""
    delimiter, width = layout.delimiter, len(layout.header)
    numeric = [place for place in layout.numeric_columns if place < width]

    def is_row(cells: list[str]) -> bool:
        is_whole = len(cells) >= width and not "".join(cells[width:]).strip()
        return is_whole and all(kind_of(cells[place].strip('"')) != "word" for place in numeric)

    def check(record: Record) -> None:
        lines = [line.split(delimiter) for line in re.split(r"[\r\n]+", record.text) if line.strip()]
        is_ditto = len(lines) > 1 and all('"' in map(str.strip, cells) for cells in (lines[0], lines[-1]))
        are_rows = sum(map(is_row, lines))
        is_telling = is_ditto or (width > 1 and (bool(numeric) or len(lines) > 2))
        if is_telling and len(lines) > 1 and are_rows >= 0.9 * len(lines):
            raise bad_file(
                f"Line {record.line} opens a quote that only closes on line {record.next_line - 1}, so the rows "
                "between would be one cell. Write a quote that is part of a value twice, inside quotes, and write out "
                "a ditto mark's value."
            )

    return check


def _read_if_regular(data: bytes | bytearray, start: int, layout: Layout) -> list[pa.ChunkedArray] | None:
    """Read the rows as they lie, unless one is ragged or oddly quoted."""
    end = _end_without(data, start, b"\r\n")
    has_quotes = data.find(b'"', start) >= 0
    if has_quotes and layout.spaced and data.find(f'{layout.delimiter} "'.encode(), start) >= 0:
        return None
    with suppress(pa.ArrowInvalid):
        rows = pa.py_buffer(data)[start:end]
        columns = _read(rows, layout, layout.width, rewritten=False)
        last_line = data[max(data.rfind(b"\n", 0, end) + 1, start) : end]
        # A quote left open swallows the lines after it, or the end of the last one.
        if has_quotes and (_count_lines(rows) != len(columns[0]) or last_line.count(b'"') % 2):
            return None
        if last_line.startswith(b"```") or (has_quotes and b"\r" in last_line):
            return None
        if not len(blank := blank_rows(columns)):
            return columns
        # Only the text can tell a blank row from a row of NA, or from one empty cell.
        if layout.width > 1 and not layout.na_columns:
            kept = pa.array(np.delete(np.arange(len(columns[0])), blank))
            return [values.take(kept) for values in columns]
    return None


def _count_lines(rows: pa.Buffer) -> int:
    text = np.frombuffer(rows, np.uint8)
    return 1 + sum(int(np.count_nonzero(text[start : start + MB] == 10)) for start in range(0, len(text), MB))


def _read(rows: pa.Buffer, layout: Layout, width: int, rewritten: bool) -> list[pa.ChunkedArray]:
    names, na_columns = list(map(str, range(width))), set(layout.na_columns)
    # Few pieces a column, yet work for all cores. A block must hold any one row.
    block = max(4 * LONGEST_LINE if rewritten else MB, min(len(rows) // 8, MB * (4 + width // 16)))
    columns: dict[str, pa.ChunkedArray] = {}
    for na_is_missing in {place in na_columns for place in range(width)}:
        wanted = [name for place, name in enumerate(names) if (place in na_columns) == na_is_missing]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(rows),
            pyarrow.csv.ReadOptions(column_names=names, block_size=block, use_threads=len(rows) > MB),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=rewritten),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                default_column_type=pa.string(),
                include_columns=wanted,
                null_values=["", "NA"] if na_is_missing else [""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=not na_is_missing,
            ),
        )
        columns.update(zip(wanted, table.columns, strict=True))
    return [columns[name] for name in names]
