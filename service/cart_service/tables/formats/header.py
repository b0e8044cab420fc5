"""Find the header among the first rows of a text file or a sheet, and name the columns by it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cart_engine import InputError
from cart_service.contract.files import bad_file
from cart_service.tables.cells import PADDING, USUAL_MISSING, Cells, flags, question, quote
from cart_service.tables.options import NO_HEADER, ReadOptions
from cart_service.tables.readings import Dialect, Expected
from cart_service.tables.table import Table, name_key, tidy_names

Rows = Sequence[Sequence[str]]

_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d\s*")
_KINDS = re.compile(
    r"(?P<date>\d{1,4}[-/]\d\d?([-/]\d{1,4})?([T ][\d:.]++Z?)?|\d\d?\.\d\d?\.\d{4})"
    r"|(?P<number>[-+(]?[$€£]?[.,]?\d[\d.,]*+([eE][-+]?\d++)?\)? ?[%€]?)"
)


@dataclass(frozen=True)
class Header:
    index: int  # among the rows that were looked at; -1 if there is none
    names: Sequence[str]
    dialect: Dialect


def kind_of(cell: str) -> str:
    """Class a cell roughly as "blank", "number", "date" or "word"."""
    cell = cell.strip(PADDING)
    found = _KINDS.fullmatch(cell)
    return str(found.lastgroup) if found else "blank" if cell.lower() in USUAL_MISSING else "word"


def choose_header(rows: Rows, lines: Sequence[int], options: ReadOptions, expected: Expected) -> Header:
    """`rows` are the first that are not blank, and `lines` their numbers. A `header` that is a line is their first."""
    if isinstance(options.header, int) and options.header not in lines[:1]:
        raise InputError(
            f"`header` is {options.header}, but that line is blank or past the end of the table.", setting="header"
        )
    if not rows:
        raise bad_file("The table is empty: it has no header and no rows.")
    index: int | None = 0
    if options.header is None and expected.no_questions:
        index = _find_header(rows)
    elif options.header is None and (index := _row_naming(rows, expected.features)) is None:
        index = -1 if _is_unnamed_as_in_training(rows, expected) else _find_header(rows)
        if index >= 0:
            _ask_if_doubtful(rows[index], rows[index + 1 :], lines[index:], options)
    if options.header == NO_HEADER or index is None or index < 0:
        return Header(-1, _made_up_names(width := _width(rows), expected), Dialect(header=NO_HEADER, width=width))
    return Header(index, rows[index], Dialect(header=lines[index]))


def fits_version(rows: Rows, expected: Expected) -> bool:
    return bool(rows) and (
        _row_naming(rows, expected.features) is not None or _is_unnamed_as_in_training(rows, expected)
    )


def _row_naming(rows: Rows, features: Sequence[str]) -> int | None:
    """Find the row that has every feature's name. If several do, take the one most like a header."""
    if not features:
        return None
    if set(features).issubset(rows[0]) and len(rows[0]) >= max(map(len, rows)) and all(rows[0]):
        return 0
    wanted = set(map(name_key, features))
    found = [index for index, row in enumerate(rows) if wanted.issubset(map(name_key, row))]
    return likeliest if len(found) > 1 and (likeliest := _find_header(rows)) in found else next(iter(found), None)


def _width(rows: Rows) -> int:
    return 1 + max(place for row in rows for place, cell in enumerate(row) if cell.strip(PADDING))


def _is_unnamed_as_in_training(rows: Rows, expected: Expected) -> bool:
    if (trained := expected.dialect.width) is None or _has_word_over_numbers(rows[0], rows[1:]):
        return False
    return trained in map(len, rows) or _width(rows) == trained or _width(rows) == trained - 1 == len(expected.features)


def _made_up_names(width: int, expected: Expected) -> list[str]:
    """Rows to score may lack the target. Their other columns then keep the names that they had beside it."""
    if expected.to_score and expected.dialect.width == width + 1 and len(expected.features) == width:
        return [name for place in range(width + 1) if (name := f"x{place}") != expected.target][:width]
    return [f"x{place}" for place in range(width)]


def _find_header(rows: Rows) -> int:
    """Return the first row that names the columns in use below it."""
    if len(rows[0]) >= max(map(len, rows)) and len(rows[0]) > 2 and all(map(str.strip, rows[0])):
        return 0
    filled = [{place for place, cell in enumerate(row) if cell.strip(PADDING)} for row in rows]
    header = next((index for index in range(len(rows)) if not _is_title(rows[index], filled, index)), 0)
    if _has_number(rows[header]):
        # Rows with too many cells make the true header look like a title. Take it, so that they are reported.
        for index in reversed(range(header)):
            if not _has_number(rows[index]) and 2 * len(filled[index]) >= len(filled[header]):
                return index
    return header


def _is_title(row: Sequence[str], filled: list[set[int]], index: int) -> bool:
    own, below = filled[index], filled[index + 1 :]
    if len(own) <= 2 and row[min(own)].rstrip().endswith(":") and not row[max(own)].endswith(":"):
        return True  # such as "Exported:,today"
    wider = sum(not other - {0} <= own for other in below)  # the first column may hold unnamed row numbers
    return wider > 0 and (len(own) == 1 or 2 * wider >= len(below))


def _has_number(row: Sequence[str]) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def _ask_if_doubtful(top: Sequence[str], below: Rows, lines: Sequence[int], options: ReadOptions) -> None:
    if _could_be_data(top, below):
        raise question(
            "header",
            f"Line {lines[0]} could be the header or a row of data: {quote(list(top[:12]))}. Set `header` to "
            f"{lines[0]} if it names the columns, or to 'none', which names them x0, x1 and so on.",
        )
    if (
        len(below) > 2
        and not options.missing
        and list(below[0]) != list(top)
        and "number" not in map(kind_of, below[0])
    ):
        over_numbers = [cell for place, cell in enumerate(below[0]) if _kind_below(below[1:], place) == "number"]
        if len(set(over_numbers)) > 1 and all(kind_of(cell) == "word" for cell in over_numbers):
            raise question(
                "header",
                f"Line {lines[1]} looks like a second row of the header: {quote(list(below[0][:12]))}. Set `header` "
                f"to {lines[1]} if it names the columns, or else delete it.",
            )


def _kind_below(rows: Rows, place: int) -> str:
    """Say what most of a column's first cells are."""
    kinds = [kind for row in rows[:10] if place < len(row) and (kind := kind_of(row[place])) != "blank"]
    return max(sorted(set(kinds), reverse=True), key=kinds.count, default="blank")


def _has_word_over_numbers(top: Sequence[str], below: Rows) -> bool:
    """Say whether a top cell differs in kind from the numbers or dates below it, as only a name does."""
    for place, cell in enumerate(top):
        kind = _kind_below(below, place)
        if kind in ("number", "date") and kind_of(cell) not in (kind, "blank"):
            return True
    return False


def _could_be_data(top: Sequence[str], below: Rows) -> bool:
    if not below or _has_word_over_numbers(top, below):
        return False
    others = [row for row in below if list(row) != list(top)]
    recurring = sum(any(row[at : at + 1] == top[at : at + 1] for row in others) for at, cell in enumerate(top) if cell)
    if len(below) - len(others) > 2 or 2 * recurring > len(top):
        return True
    alike = [at for at, cell in enumerate(top) if kind_of(cell) == _kind_below(below, at) in ("number", "date")]
    return bool(alike) and not _are_numbered_names([top[at] for at in alike], [below[0][at : at + 1] for at in alike])


def _are_numbered_names(names: list[str], first_row: Rows) -> bool:
    """Columns may be named by years, or by numbers that rise in even steps, as pandas numbers them."""
    if not all(name.strip().isdecimal() and len(name) < 10 for name in names):
        return False
    numbers = list(map(int, names))
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if all(1900 <= number <= 2100 for number in numbers):
        return not any(re.fullmatch(r"(19|20)\d\d", "".join(cell).strip()) for cell in first_row)
    return len(steps) == 1 and min(steps) > 0 and (len(numbers) > 3 or numbers[:2] == [0, 1])


def is_blank(values: pa.ChunkedArray) -> np.ndarray:
    return ~flags(pc.not_equal(pc.utf8_trim(values, PADDING), ""))


def blank_rows(columns: Sequence[pa.ChunkedArray]) -> np.ndarray:
    """Return the indexes of the rows with nothing in them."""
    rows = np.flatnonzero(is_blank(columns[0]))
    for values in columns[1:]:
        if not len(rows):
            break
        rows = rows[is_blank(values.take(rows))]
    return rows


def _repeats_of(header: Sequence[str], columns: Sequence[pa.ChunkedArray]) -> np.ndarray:
    """Find the rows that repeat the header, as happens where exports were joined."""
    named = [(values, name) for values, name in zip(columns, header, strict=False) if name.strip(PADDING)]
    if len(named) < 2:
        return np.array([], int)
    rows = np.flatnonzero(flags(pc.ends_with(*named[-1])))
    for values, name in named:
        if not len(rows):
            break
        trimmed = pc.utf8_trim(values.take(rows), f'{PADDING}"')  # after a byte-order mark, quotes stay on
        rows = rows[flags(pc.equal(trimmed, name.strip(f'{PADDING}"')))]
    return rows


def name_columns(
    header: Sequence[str],
    columns: Sequence[pa.ChunkedArray],
    form: str,
    numbers: Sequence[np.ndarray],
    drop_repeats: bool,
    rows_before: int = 0,
) -> Table:
    """Make the table, without its empty unnamed columns, its row numbers and repeats of its header."""
    named: list[int] = []
    notes: list[str] = []
    repeats = _repeats_of(header, columns) if drop_repeats and len(columns[0]) else np.array([], int)
    if len(repeats):
        kept = np.delete(np.arange(len(columns[0])), repeats)
        columns, numbers = [values.take(kept) for values in columns], [values[kept] for values in numbers]
    for place, values in enumerate(columns):
        if place < len(header) and header[place].strip(PADDING):
            named.append(place)
        elif not (blank := is_blank(values)).all():
            if named or notes:
                row = int(blank.argmin())
                raise InputError(
                    f"Column {place + 1} has no name in the header, but row {rows_before + row + 1} has "
                    f"{quote(values[row].as_py())} there. Name the column, or remove the extra cell.",
                    row=rows_before + row + 1,
                )
            notes.append("The first column has no name, and was left out as row numbers.")
    if len(repeats):
        notes.append(f"Rows that repeat the header were left out: {len(repeats)}.")
    places = zip(tidy_names(header[place] for place in named), named, strict=True)
    cells = (Cells(name, columns[place], numbers[place] if numbers else None) for name, place in places)
    return Table({each.name: each for each in cells}, len(columns[0]), form, tuple(notes))
