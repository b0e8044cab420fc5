"""Unpack one sheet of a workbook: each cell as a CSV of the sheet would show it, and again as a number if it is one."""

import io
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from typing import Any
from xml.etree.ElementTree import iterparse

import pyarrow as pa
import python_calamine as calamine

from cart_engine.errors import InputError
from cart_engine.wording import spell, spell_duration
from cart_service.limits import Limits, enforce_shape
from cart_service.unpacking import CELL_BYTES, enforce_unpacked
from cart_service.unpacking.columnar import Unpacked

_DAY_ZERO = datetime(1899, 12, 31)
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_sheet(data: bytes, limits: Limits, sheet: str | None, is_ods: bool, times_as_dates: bool) -> Unpacked:
    """The table has each column's texts, and then each column's numbers. It is empty if there is no such sheet."""
    with _faults_named():
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    found: dict[str, Any] = {"sheets": book.sheet_names}
    if (index := _choose(book.sheets_metadata, sheet)) is None:
        return pa.table({}), found
    with _faults_named():
        cells = book.get_sheet_by_index(index, load_merged_cells=not is_ods)
    enforce_shape(limits, cells.height, cells.width, CELL_BYTES)
    top, left = cells.start or (0, 0)
    merged = _merged_in_ods(data, index) if is_ods else cells.merged_cell_ranges
    found |= {"top": top, "merged": [(r1 - top, c1 - left, r2 - top, c2 - left) for (r1, c1), (r2, c2) in merged]}
    columns = list(zip(*cells.to_python(preserve_errors=True, empty_as_none=True), strict=True))
    del cells, book
    spellings = _SPELLINGS | (_AS_DATES if times_as_dates else {})
    texts, numbers, size = [], [], 0
    while columns:
        values = columns.pop(0)
        texts.append(pa.array([spellings[type(value)](value) for value in values], pa.string()))
        numbers.append(pa.array([float(value) if type(value) in (int, float) else None for value in values], "float64"))
        enforce_unpacked(limits, size := size + texts[-1].nbytes)
    return pa.table([*texts, *numbers], names=[""] * (2 * len(texts))), found


@contextmanager
def _faults_named() -> Iterator[None]:
    try:
        yield
    except calamine.PasswordError:
        raise InputError("The workbook has a password. Save it without one.") from None
    except calamine.CalamineError as error:
        if "limit exceeded" in str(error):  # calamine's own, on the number of cells
            raise MemoryError from None
        raise


def _choose(sheets: Sequence[calamine.SheetMetadata], wanted: str | None) -> int | None:
    if wanted is None:
        usable = calamine.SheetVisibleEnum.Visible, calamine.SheetTypeEnum.WorkSheet
        return next((at for at, each in enumerate(sheets) if (each.visible, each.typ) == usable), None)
    names = [each.name.strip().casefold() for each in sheets] + [str(at + 1) for at in range(len(sheets))]
    return names.index(key) % len(sheets) if (key := wanted.strip().casefold()) in names else None


def _moment(value: datetime) -> str:
    return value.isoformat(" ", "milliseconds").removesuffix(".000").removesuffix(" 00:00:00")


_SPELLINGS: dict[type, Callable[[Any], str | None]] = {
    type(None): lambda value: None,
    str: lambda text: text.removesuffix(" 00:00:00") if len(text) == 19 and text[4] + text[7] == "--" else text,
    bool: spell,
    int: str,
    float: lambda number: f"{number:.9f}".rstrip("0").rstrip("."),  # as a level, 0.1 + 0.2 is 0.3
    date: date.isoformat,
    datetime: _moment,
    time: time.isoformat,
    timedelta: spell_duration,
    calamine.CellError: lambda error: error.value,  # a failed formula must not pass for an empty cell
}
_AS_DATES: dict[type, Callable[[Any], str | None]] = {
    time: lambda value: _moment(datetime.combine(_DAY_ZERO, value)),
    timedelta: lambda length: _moment(_DAY_ZERO + length),
}


def _merged_in_ods(data: bytes, index: int) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """calamine tells merged cells in every kind of workbook but this."""
    content = zipfile.ZipFile(io.BytesIO(data)).read("content.xml")
    if b"-spanned" not in content:
        return
    row = column = 0
    for _, element in iterparse(io.BytesIO(content)):
        tag = element.tag.removeprefix(_ODS)
        rows, columns, height, width = (
            int(element.get(f"{_ODS}number-{what}", 1))
            for what in ("rows-repeated", "columns-repeated", "rows-spanned", "columns-spanned")
        )
        if tag in ("table-cell", "covered-table-cell"):
            if index == 0 and height * width > 1:
                yield (row, column), (row + height - 1, column + width - 1)
            column += columns
        elif tag == "table-row":
            row, column = row + rows, 0
            element.clear()
        elif tag == "table":
            row, index = 0, index - 1
