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
from cart_service.limits import MB, Limits
from cart_service.tables.bounds import enforce_shape
from cart_service.tables.cells import tidy
from cart_service.tables.header import HEAD_ROWS, blank_rows, find_header, name_columns
from cart_service.tables.records import Record, quoted_cells, regular, walk
from cart_service.tables.table import ONE_COLUMN, Table

_DELIMITERS = "\t;|,"  # a tie goes to the one that is least likely inside a value
_SEP_LINE = re.compile(rb'"?sep=([,;\t|])"?[,;\t ]*(\r\n|\r|\n)', re.IGNORECASE)
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]++")
_BARE_WORD = re.compile(r"\s*(?!(NA|NaN|-?Inf|TRUE|FALSE)\s*$)[^\W\d]")


@dataclass(frozen=True)
class _Layout:
    """What the first rows say about the file."""

    delimiter: str
    header: list[str]  # with a blank for each unnamed column, up to the last named one
    width: int
    body: int  # the byte at which the rows start
    first_line: int
    na_is_gap: list[bool]  # by column: text is quoted, as R writes it, so that a bare NA is not text
    spaced: bool


def read_delimited(data: bytes | bytearray, delimiter: str | None, limits: Limits) -> Table:
    layout = _survey(data, delimiter, limits)
    columns = _read_if_regular(data, layout)
    if columns is None:
        text = data[layout.body :].decode()
        rows = regular(text, layout.delimiter, layout.first_line, len(layout.header), layout.width)
        if not rows:
            raise InputError("The table has a header, but no rows.")
        try:
            columns = _read(pa.py_buffer(rows), layout, multiline=True)
        except pa.ArrowInvalid as error:
            raise InputError(f"The text is not a table: {str(error)[:200]!r}.") from None
    return name_columns(layout.header, columns, layout.delimiter if layout.width > 1 or delimiter else ONE_COLUMN)


def _survey(data: bytes | bytearray, delimiter: str | None, limits: Limits) -> _Layout:
    start = 0
    if sep := _SEP_LINE.match(data):
        start, delimiter = sep.end(), delimiter or sep[1].decode()
    delimiter = delimiter or _choose_delimiter(data, start)
    head = _head(data, start, delimiter)
    index = find_header([record.cells for record, _ in head])
    (top, body), rows = head[index], [record for record, _ in head[index + 1 :]]
    header = top.cells[: max(place for place, name in enumerate(top.cells) if tidy(name) or not place) + 1]
    if _has_row_names(top, rows):
        header = ["", *header]
    enforce_shape(limits, 0, len(header))
    # Every row may end in spare separators. Any other difference from the header is for `regular` to report.
    spare = rows and not any("".join(row.cells[len(header) :]) for row in rows)
    width = max(len(header), min(len(row.cells) for row in rows)) if spare else len(header)
    width = width if width <= limits.max_columns else len(header)
    return _Layout(
        delimiter,
        header,
        width,
        body,
        top.line + len(_LINE.findall(top.text.encode())),
        _na_is_gap(top, rows, delimiter, width),
        any(f"{delimiter} " in record.text for record in (top, *rows)),
    )


def _head(data: bytes | bytearray, start: int, delimiter: str) -> list[tuple[Record, int]]:
    """The first records that are not blank, each with the byte at which it ends."""
    lines = (match[0].decode() for match in _LINE.finditer(data, start))
    head, end = [], start
    for record in walk(lines, delimiter, first_line=2 if start else 1):
        end += len(record.text.encode())
        if not record.is_blank:
            head.append((record, end))
        if len(head) == HEAD_ROWS:
            break
    return head


def _choose_delimiter(data: bytes | bytearray, start: int) -> str:
    """The delimiter that cuts the most of the first lines into one number of cells."""
    lines = islice(filter(bytes.strip, (bytes(match[0]) for match in _LINE.finditer(data, start))), HEAD_ROWS)
    unquoted = re.sub(rb'(?<![^,;\t|\r\n ])"(?:[^"]++|"")*+"', b"x", b"".join(lines)).splitlines()

    def agreement(delimiter: str) -> int:
        cuts = Counter(line.count(delimiter.encode()) for line in unquoted)
        return max((rows for count, rows in cuts.items() if count), default=0)

    best = max(_DELIMITERS, key=agreement)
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


def _na_is_gap(top: Record, rows: list[Record], delimiter: str, width: int) -> list[bool]:
    if not any('"' in record.text for record in (top, *rows)):
        return [False] * width
    quoted = quoted_cells(delimiter)

    def mask(cell: re.Match[str]) -> str:
        """Quotes that a value needs say nothing about the writer."""
        return "" if any(mark in cell[1][1:-1] for mark in (delimiter, '"', "\n")) else '"'

    names, *masked = (quoted.sub(mask, record.text).rstrip("\r\n").split(delimiter) for record in (top, *rows))
    by_column = [{cells[place] for cells in masked if place < len(cells)} for place in range(width)]
    quotes_names = '"' in names and not any(map(_BARE_WORD.match, names))
    return [(quotes_names or '"' in cells) and not any(map(_BARE_WORD.match, cells)) for cells in by_column]


def _read_if_regular(data: bytes | bytearray, layout: _Layout) -> list[pa.ChunkedArray] | None:
    """Read the rows as they lie, unless one is blank, ragged or oddly quoted."""
    end = len(data)
    while end > layout.body and data[end - 1] in b"\r\n":
        end -= 1
    has_quotes = data.find(b'"', layout.body) >= 0
    if has_quotes and layout.spaced and data.find(f'{layout.delimiter} "'.encode(), layout.body) >= 0:
        return None
    with suppress(pa.ArrowInvalid):
        rows = pa.py_buffer(data)[layout.body : end]
        columns = _read(rows, layout, multiline=False)
        # A quote left open swallows the lines after it, or the end of the last one.
        if has_quotes and (_count_lines(rows) != len(columns[0]) or data.count(b'"', _last_line(data, end)) % 2):
            return None
        if not len(blank_rows(columns)) and not data.startswith(b"```", _last_line(data, end)):
            return columns
    return None


def _last_line(data: bytes | bytearray, end: int) -> int:
    return data.rfind(b"\n", 0, end) + 1


def _count_lines(rows: pa.Buffer) -> int:
    text = np.frombuffer(rows, np.uint8)
    return 1 + sum(int(np.count_nonzero(text[start : start + MB] == 10)) for start in range(0, len(text), MB))


def _read(rows: pa.Buffer, layout: _Layout, multiline: bool) -> list[pa.ChunkedArray]:
    names = list(map(str, range(layout.width)))
    block = max(MB, min(len(rows) // 8, MB * (4 + layout.width // 16)))  # few pieces a column, yet work for all cores
    columns: dict[str, pa.ChunkedArray] = {}
    for na_is_gap in set(layout.na_is_gap):
        wanted = [name for name, flag in zip(names, layout.na_is_gap, strict=True) if flag == na_is_gap]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(rows),
            pyarrow.csv.ReadOptions(column_names=names, block_size=block, use_threads=len(rows) > MB),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=multiline),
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
