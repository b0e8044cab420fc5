"""Read one sheet of an xlsx workbook."""

import io
import re
import zipfile
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cart_engine import InputError, did_you_mean
from cart_service.common.files import HEAD_ROWS
from cart_service.errors import Refusal
from cart_service.limits import MB, Limits, enforce, enforce_shape
from cart_service.tables.cells import matches, shown
from cart_service.tables.header import blank_rows, find_header, name_columns
from cart_service.tables.table import SHEET, Table, name_key

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]{0,200}?\br=["']([A-Za-z]+)(\d+)["'][^<>]{0,200}+(?<!/)>""")
_CELL_BYTES = 32  # the reader holds the whole rectangle of cells, empty ones too
_ERROR_CELLS = {"NA": "#N/A", "Div0": "#DIV/0!", "Name": "#NAME?", "Num": "#NUM!", "Ref": "#REF!"}


def read_workbook(data: bytes, sheet: str | int | None, limits: Limits) -> Table:
    try:
        _measure(data, limits)
        sheets, texts, numbers = _load(data, sheet)
    except (InputError, Refusal, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a damaged file fails in many ways, and a panic in Rust is no Exception
        raise InputError(f"The xlsx file is damaged or cut short: {shown(str(error))}.") from None
    rows = np.delete(np.arange(len(texts[0])), blank_rows(texts)) if texts else np.array([], int)
    if len(rows) < 2 and (len(sheets) > 1 or not len(rows)):
        raise InputError(f"The sheet is empty, or has only a title. Set `sheet` to one of {shown(sheets)}.")
    head = list(zip(*(values.take(rows[:HEAD_ROWS]).fill_null("").to_pylist() for values in texts), strict=True))
    header = find_header(head)
    rows = rows[header + 1 :]
    table = name_columns(head[header], [values.take(rows) for values in texts], SHEET, [each[rows] for each in numbers])
    others = f" Set `sheet` to read another of {shown(sheets)}." if len(sheets) > 1 else ""
    return replace(table, elsewhere=others)


def _measure(data: bytes, limits: Limits) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not any(name.lower().endswith("workbook.xml") for name in archive.namelist()):
            raise InputError("The file is a zip archive, but not an xlsx workbook. Send the table itself, or gzip it.")
        parts = archive.infolist()
        enforce(limits, "max_upload_bytes", sum(part.file_size for part in parts), "Unpacked, the file has {} bytes")
        for part in parts:
            n_rows = n_columns = 0
            with archive.open(part) as file:  # fails if the part is larger than it says
                tail = b""
                while piece := file.read(4 * MB):
                    if cells := _FILLED_CELL.findall(tail + piece):
                        letters, digits = map(set, zip(*cells, strict=True))
                        n_rows, n_columns = max(n_rows, *map(int, digits)), max(n_columns, *map(_place, letters))
                    tail = piece[-1024:]
            enforce_shape(limits, n_rows, n_columns, _CELL_BYTES)


def _place(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters[:8].upper())))


def _load(data: bytes, sheet: str | int | None) -> tuple[list[str], list[pa.ChunkedArray], list[np.ndarray]]:
    """The sheets' names; and every cell of one as text, and again as a number, since the text is rounded."""
    import fastexcel

    book = fastexcel.read_excel(data)

    def load(index: int, kind: Any) -> Any:
        return book.load_sheet(index, header_row=None, dtypes=kind)

    index = _choose_sheet(book.sheet_names, sheet)
    while (loaded := load(index, "string")).visible != "visible" and sheet is None:
        index += 1
    batch, errors = loaded.to_arrow_with_errors()
    texts = _with_error_cells(batch.columns, errors.errors if errors else [])
    numbers = [values.to_numpy(zero_copy_only=False) for values in load(index, "float").to_arrow().columns]
    # Booleans and text also convert to numbers. Text that could be read two ways is told apart by not converting
    # to a boolean.
    is_text = [matches(values, r"^(true|false|\s*[-+]?(0\d.*|[a-zA-Z]+))\s*$") for values in texts]
    if any(matches(values, r"^\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*$").any() for values in texts):
        for mask, values in zip(is_text, load(index, "boolean").to_arrow().columns, strict=True):
            mask |= values.is_null().to_numpy(zero_copy_only=False)
    dates_as_typed = [pc.replace_substring_regex(values, r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1") for values in texts]
    return (
        book.sheet_names,
        [pa.chunked_array([values]) for values in dates_as_typed],
        [np.where(mask, np.nan, values) for mask, values in zip(is_text, numbers, strict=True)],
    )


def _choose_sheet(names: list[str], sheet: str | int | None) -> int:
    if sheet is None:
        return 0
    keys = list(map(name_key, names))
    if (key := name_key(str(sheet))) in keys:
        return keys.index(key)
    if key in map(str, range(1, len(names) + 1)):
        return int(key) - 1
    raise InputError(
        f"The workbook has no `sheet` {shown(sheet)}; it has {', '.join(map(shown, names[:20]))}."
        + did_you_mean(sheet, names)
    )


def _with_error_cells(columns: list[pa.Array], errors: list[Any]) -> list[pa.Array]:
    """Show a failed formula as a CSV of the sheet would, lest it pass for an empty cell."""
    by_column: dict[int, dict[int, str]] = {}
    for error in errors:
        row, column = error.offset_position
        kind = error.detail.rpartition("(")[2].partition(")")[0]
        by_column.setdefault(column, {})[row] = _ERROR_CELLS.get(kind, "#VALUE!")
    for column, cells in by_column.items():
        mask = np.zeros(len(columns[column]), bool)
        mask[list(cells)] = True
        columns[column] = pc.replace_with_mask(columns[column], mask, pa.array([cells[row] for row in sorted(cells)]))
    return columns
