"""Read delimited text into columns of text. What the text means is decided later, a column at a time."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cart_engine import InputError
from cart_service.common.files import HEAD_ROWS
from cart_service.limits import MB, Limits, enforce_shape
from cart_service.tables.cells import shown, tidy
from cart_service.tables.header import blank_rows, find_header, name_columns
from cart_service.tables.records import LONGEST_LINE, Record, lines_of, quoted_cells, regular, walk
from cart_service.tables.table import ONE_COLUMN, Table

_DELIMITERS = "\t;|,"  # a tie goes to the one that is least likely inside a value
_SEP_LINE = re.compile(rb'"?sep=([,;\t|])"?[,;\t ]*(\r\n|\r|\n)', re.IGNORECASE)
_NA = re.compile(b"NA")
_SHEET_WIDTH = 16_384
_HEAD_LINES = 10_000  # within which the header must stand
_BARE_WORD = re.compile(r"\s*(?!(NA|NaN|-?Inf|TRUE|FALSE)\s*$)[^\W\d]")


@dataclass(frozen=True)
class _Layout:
    """What the first rows say about the file."""

    delimiter: str
    header: list[str]  # with a blank for each unnamed column, up to the last named one
    width: int
    body: int  # the byte at which the rows start
    first_line: int
    gap_columns: frozenset[int]  # where a bare NA is a gap
    spaced: bool  # a space may follow the delimiter


def read_delimited(data: bytes | bytearray, delimiter: str | None, limits: Limits) -> Table:
    layout = _survey(data, delimiter, limits)
    columns = _read_if_regular(data, layout)
    if columns is None:
        rows = regular(data, layout.body, layout.delimiter, layout.first_line, len(layout.header))
        if not rows:
            raise InputError("The table has a header, but no rows.")
        try:
            columns = _read(pa.py_buffer(rows), layout, len(layout.header), rewritten=True)
        except pa.ArrowInvalid as error:
            raise InputError(f"The text is not a table: {shown(str(error))}.") from None
    return name_columns(layout.header, columns, layout.delimiter if layout.width > 1 or delimiter else ONE_COLUMN)


def _survey(data: bytes | bytearray, delimiter: str | None, limits: Limits) -> _Layout:
    start = 0
    if sep := _SEP_LINE.match(data):
        start, delimiter = sep.end(), delimiter or sep[1].decode()
    delimiter = delimiter or _choose_delimiter(data, start)
    head = _head(data, start, delimiter, limits)
    index = find_header([record.cells for record, _ in head])
    (top, body), rows = head[index], [record for record, _ in head[index + 1 :]]
    header = top.cells[: max(place for place, name in enumerate(top.cells) if tidy(name)) + 1]
    if _has_row_names(top, rows):
        header = ["", *header]
    enforce_shape(limits, 0, len(header))
    # Every row may end in spare separators. Any other difference from the header is for `regular` to report.
    spare = rows and not any("".join(row.cells[len(header) :]) for row in rows)
    width = max(len(header), min(len(row.cells) for row in rows)) if spare else len(header)
    may_be_from_r = any('"' in record.text for record in (top, *rows)) and _NA.search(data, body)
    gap_columns = _where_na_is_a_gap(top, rows, delimiter, width) if may_be_from_r else frozenset()
    spaced = any(f"{delimiter} " in record.text for record in (top, *rows))
    return _Layout(delimiter, header, width, body, top.next_line, gap_columns, spaced)


def _head(data: bytes | bytearray, start: int, delimiter: str, limits: Limits) -> list[tuple[Record, int]]:
    """The first records that are not blank, each with the byte at which it ends."""
    head, end = [], start
    for record in walk(islice(lines_of(data, start), _HEAD_LINES), delimiter, first_line=2 if start else 1):
        end += len(record.text.encode())
        if len(record.cells) > _SHEET_WIDTH:  # up to that, the cells may be the empty rest of a sheet
            enforce_shape(limits, 0, len(record.cells))
        if not record.is_blank:
            head.append((record, end))
        if len(head) == HEAD_ROWS:
            break
    return head


def _choose_delimiter(data: bytes | bytearray, start: int) -> str:
    """The delimiter that cuts the most of the first lines into one number of cells."""
    text = "".join(islice(filter(str.strip, islice(lines_of(data, start), _HEAD_LINES)), HEAD_ROWS))
    present = [delimiter for delimiter in _DELIMITERS if delimiter in text]
    if present in ([], [","]):
        return ","
    lines = re.split(r"[\r\n]+", re.sub(r'(?<![^,;\t|\r\n ])"(?:[^"]++|"")*+"', "x", text).strip("\r\n"))

    def agreement(delimiter: str) -> int:
        cuts = Counter(line.count(delimiter) for line in lines)
        rows = max((rows for count, rows in cuts.items() if count), default=0)
        return rows if rows > 1 or len(lines) == 1 or delimiter in lines[0] else 0

    best = max(present, key=agreement)
    return best if agreement(best) else ","


def _has_row_names(top: Record, rows: list[Record]) -> bool:
    """R's write.table gives each row a quoted name, and the header no cell for it."""
    return (
        bool(rows)
        and all(len(row.cells) == len(top.cells) + 1 and row.text.startswith('"') for row in rows)
        and top.text.startswith('"')
        and all(row.cells[0].isdecimal() for row in rows)
        and len({row.cells[0] for row in rows}) == len(rows)
        and any(row.cells[-1] for row in rows)
    )


def _where_na_is_a_gap(top: Record, rows: list[Record], delimiter: str, width: int) -> frozenset[int]:
    """The columns whose text is quoted, as R writes it, so that a bare NA is not text."""
    quoted = re.compile(quoted_cells(delimiter))

    def mask(cell: re.Match[str]) -> str:
        """Quotes that a value needs say nothing about the writer."""
        return "" if delimiter in cell[1] or "\n" in cell[1] or cell[1].count('"') > 2 else '"'

    names, *masked = (quoted.sub(mask, record.text).rstrip("\r\n").split(delimiter) for record in (top, *rows))
    by_column = [{cells[place] for cells in masked if place < len(cells)} for place in range(width)]
    quotes_names = '"' in names and not any(map(_BARE_WORD.match, names))
    return frozenset(
        place
        for place, cells in enumerate(by_column)
        if (quotes_names or '"' in cells) and not any(map(_BARE_WORD.match, cells))
    )


def _read_if_regular(data: bytes | bytearray, layout: _Layout) -> list[pa.ChunkedArray] | None:
    """Read the rows as they lie, unless one is ragged or oddly quoted."""
    end = len(data)
    while end > layout.body and data[end - 1] in b"\r\n":
        end -= 1
    has_quotes = data.find(b'"', layout.body) >= 0
    if has_quotes and layout.spaced and data.find(f'{layout.delimiter} "'.encode(), layout.body) >= 0:
        return None
    with suppress(pa.ArrowInvalid):
        rows = pa.py_buffer(data)[layout.body : end]
        columns = _read(rows, layout, layout.width, rewritten=False)
        last_line = data[max(data.rfind(b"\n", 0, end) + 1, layout.body) : end]
        # A quote left open swallows the lines after it, or the end of the last one.
        if has_quotes and (_count_lines(rows) != len(columns[0]) or last_line.count(b'"') % 2):
            return None
        if last_line.startswith(b"```"):
            return None
        if not len(blank := blank_rows(columns)):
            return columns
        # Only the text can tell a blank row from a row of NA, or from one empty cell.
        if layout.width > 1 and not layout.gap_columns:
            kept = pa.array(np.delete(np.arange(len(columns[0])), blank))
            return [values.take(kept) for values in columns]
    return None


def _count_lines(rows: pa.Buffer) -> int:
    text = np.frombuffer(rows, np.uint8)
    return 1 + sum(int(np.count_nonzero(text[start : start + MB] == 10)) for start in range(0, len(text), MB))


def _read(rows: pa.Buffer, layout: _Layout, width: int, rewritten: bool) -> list[pa.ChunkedArray]:
    names = list(map(str, range(width)))
    # Few pieces a column, yet work for all cores. A block must hold any one row.
    block = max(4 * LONGEST_LINE if rewritten else MB, min(len(rows) // 8, MB * (4 + width // 16)))
    columns: dict[str, pa.ChunkedArray] = {}
    for na_is_gap in {place in layout.gap_columns for place in range(width)}:
        wanted = [name for place, name in enumerate(names) if (place in layout.gap_columns) == na_is_gap]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(rows),
            pyarrow.csv.ReadOptions(column_names=names, block_size=block, use_threads=len(rows) > MB),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=rewritten),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                default_column_type=pa.string(),
                include_columns=wanted,
                null_values=["", "NA"] if na_is_gap else [""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=not na_is_gap,
            ),
        )
        columns.update(zip(wanted, table.columns, strict=True))
    return [columns[name] for name in names]
