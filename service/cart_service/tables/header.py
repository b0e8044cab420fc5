"""Find the header among the first rows of a text file or a sheet, and name the columns by it."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cart_engine import InputError
from cart_service.tables.cells import PADDING, Cells, flags, shown, tidy
from cart_service.tables.table import Table, tidy_names

_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d\s*")


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The index of the header among rows that are not blank: the first that names the columns in use below it."""
    if not rows:
        raise InputError("The table is empty: it has no header and no rows.")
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


def is_blank(values: pa.ChunkedArray) -> np.ndarray:
    return ~flags(pc.not_equal(pc.utf8_trim(values, PADDING), ""))


def blank_rows(columns: Sequence[pa.ChunkedArray]) -> np.ndarray:
    """The indexes of the rows with nothing in them."""
    rows = np.flatnonzero(is_blank(columns[0]))
    for values in columns[1:]:
        if not len(rows):
            break
        rows = rows[is_blank(values.take(rows))]
    return rows


def name_columns(
    header: Sequence[str], columns: Sequence[pa.ChunkedArray], form: str, numbers: Sequence[np.ndarray | None] = ()
) -> Table:
    """Make the table, without its empty unnamed columns and its row numbers."""
    named: list[int] = []
    notes: list[str] = []
    for place, values in enumerate(columns):
        if place < len(header) and tidy(header[place]):
            named.append(place)
        elif not (blank := is_blank(values)).all():
            if named or notes:
                row = int(blank.argmin())
                raise InputError(
                    f"Column {place + 1} has no name in the header, but row {row + 1} has "
                    f"{shown(values[row].as_py())} there. Name the column, or remove the extra cell."
                )
            notes.append("The first column has no name, and was left out as row numbers.")
    names = tidy_names(header[place] for place in named)
    return Table(
        {
            name: Cells(name, columns[place], numbers[place] if numbers else None)
            for name, place in zip(names, named, strict=True)
        },
        len(columns[0]),
        form,
        tuple(notes),
    )
