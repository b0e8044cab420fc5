"""What the first lines of delimited text say about the whole file."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from cart_engine import InputError
from cart_service.contract.files import HEAD_ROWS
from cart_service.limits import MB, Limits, enforce_shape
from cart_service.tables.cells import tidy
from cart_service.tables.formats.delimiters import Separator, choose_delimiter, separator_for
from cart_service.tables.formats.header import choose_header, fits_version, kind_of
from cart_service.tables.formats.records import Record, lines_of, quoted_cells, walk
from cart_service.tables.options import ReadOptions
from cart_service.tables.pieces import Layout
from cart_service.tables.readings import Dialect, Expected
from cart_service.tables.table import ONE_COLUMN

_SEP_LINE = re.compile(rb'"?sep=([,;\t|])"?[,;\t ]*(\r\n|\r|\n)', re.IGNORECASE)
_SHEET_WIDTH = 16_384
_HEAD_LINES = 10_000  # within which the header must stand
_BARE_WORD = re.compile(r"\s*(?!(NA|NaN|-?Inf|TRUE|FALSE)\s*$)[^\W\d]")
_RULE = re.compile(r"(?=.*(---|===))[-=+:|,;\s]+")  # under a header, in Markdown and in a database's output
_FIRST_VALUES = 20


def survey(
    data: bytes | bytearray, options: ReadOptions, limits: Limits, expected: Expected, more: bool
) -> tuple[Layout, Dialect, int]:
    """Return the layout, what to remember of it, and the line at which the rows start."""
    told, first_line = options.delimiter, 1
    if sep := _SEP_LINE.match(data):
        told, first_line = told or sep[1].decode(), 2
    if isinstance(options.header, int):
        first_line = options.header
    separator, head = _choose_separator(data, first_line, told, limits, expected)
    found = choose_header([record.cells for record in head], [record.line for record in head], options, expected)
    has_header, rows = found.index >= 0, head[found.index + 1 :]
    top = head[max(found.index, 0)]
    body_line = top.next_line if has_header else top.line
    if has_header and rows and not expected.every_line and _RULE.fullmatch(rows[0].text[:_SHEET_WIDTH]):
        body_line = rows.pop(0).next_line
    header = list(found.names[: next(at for at in reversed(range(len(found.names))) if tidy(found.names[at])) + 1])
    if has_header and _has_row_names(top, rows):
        header = ["", *header]
    enforce_shape(limits, 0, len(header))
    # Every row may end in spare separators. Any other difference from the header is for `regular` to report.
    spare = rows and not any("".join(row.cells[len(header) :]) for row in rows)
    width = max(len(header), min(len(row.cells) for row in rows)) if spare else len(header)
    has_quotes = any('"' in record.text for record in (top, *rows))
    may_be_from_r = has_quotes and (more or _holds_na(data))
    layout = Layout(
        form=separator.form if width > 1 or options.delimiter else ONE_COLUMN,
        delimiter=separator.delimiter,
        header=header,
        width=width,
        na_columns=_where_na_is_missing(top, rows, separator.delimiter, width) if may_be_from_r else [],
        spaced=any(f"{separator.delimiter} " in record.text for record in (top, *rows)),
        has_header=has_header,
        first_values=[row.cells[0][:200] for row in rows[:_FIRST_VALUES]],
        numeric_columns=_numeric_columns(rows, len(header)) if more or b'"' in data else [],
        spans=separator.spans,
        in_order=separator.in_order,
    )
    return layout, replace(found.dialect, delimiter=separator.form if width > 1 else None), body_line


def _choose_separator(
    data: bytes | bytearray, first_line: int, told: str | None, limits: Limits, expected: Expected
) -> tuple[Separator, list[Record]]:
    """Use the delimiter that the file shows, or training's if only that gives the version's columns."""

    def lines() -> Iterator[str]:
        return islice(lines_of(data, 0), first_line - 1, _HEAD_LINES + max(first_line - 1, 0))

    def attempt(delimiter: str) -> tuple[Separator, list[Record]]:
        separator = Separator(delimiter) if expected.no_questions else separator_for(delimiter, sample)
        return separator, _head(walk(separator.rewritten(lines()), separator.delimiter, first_line), separator, limits)

    sample = list(islice(filter(str.strip, lines()), HEAD_ROWS))
    shown = told or choose_delimiter(sample, may_be_spaces=not expected.no_questions)
    if told or not expected.features or expected.no_questions:
        return attempt(shown)
    for delimiter in dict.fromkeys([shown, expected.dialect.delimiter or ",", *[","] * (shown == " ")]):
        with suppress(InputError):
            separator, head = attempt(delimiter)
            if fits_version([record.cells for record in head], expected):
                return separator, head
    return attempt(shown)


def _head(records: Iterator[Record], separator: Separator, limits: Limits) -> list[Record]:
    """Return the first records that are not blank."""
    head = []
    for record in records:
        if len(record.cells) > _SHEET_WIDTH:  # up to that, the cells may be the empty rest of a sheet
            enforce_shape(limits, 0, len(record.cells))
        if not record.is_blank:
            head.append(record)
        if len(head) == HEAD_ROWS:
            break
    if separator.form == " " and len(head) > 3:  # the words of a title are no cells
        usual = Counter(len(record.cells) for record in head).most_common(1)[0][0]
        for record in head[: next(at for at, record in enumerate(head) if len(record.cells) == usual)]:
            if len(record.cells) > usual and all(record.cells):
                record.cells = [" ".join(record.cells)]
    return head


def _holds_na(data: bytes | bytearray) -> bool:
    """Comparing pairs of bytes in numpy is ten times as fast as `in`."""
    blocks = (memoryview(data)[at : at + MB + 1] for at in range(0, len(data), MB))
    pairs = (np.frombuffer(block, "<u2", (len(block) - odd) // 2, odd) for block in blocks for odd in (0, 1))
    return any((each == int.from_bytes(b"NA", "little")).any() for each in pairs)


def _numeric_columns(rows: list[Record], width: int) -> list[int]:
    """Find the numeric columns among the three at each end of a row."""
    whole = [row.cells for row in rows[:5] if len(row.cells) >= width and row.next_line == row.line + 1]
    places = sorted({*range(width)[:3], *range(width)[-3:]})
    return [place for place in places if {kind_of(cells[place]) for cells in whole} - {"blank"} == {"number"}]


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


def _where_na_is_missing(top: Record, rows: list[Record], delimiter: str, width: int) -> list[int]:
    """Return the columns whose text is quoted, as R writes it, so that a bare NA is not text."""
    quoted = re.compile(quoted_cells(delimiter))

    def mask(cell: re.Match[str]) -> str:
        """Reduce a quoted cell to one quote, or to nothing if any program would have had to quote it."""
        return "" if delimiter in cell[1] or "\n" in cell[1] or cell[1].count('"') > 2 else '"'

    names, *masked = (quoted.sub(mask, record.text).rstrip("\r\n").split(delimiter) for record in (top, *rows))
    by_column = [{cells[place] for cells in masked if place < len(cells)} for place in range(width)]
    quotes_names = '"' in names and not any(map(_BARE_WORD.match, names))
    return [
        place
        for place, cells in enumerate(by_column)
        if (quotes_names or '"' in cells) and not any(map(_BARE_WORD.match, cells))
    ]
