"""Read one sheet of an xlsx, xls or ods workbook."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from cart_engine import InputError, did_you_mean
from cart_service.contract.files import HEAD_ROWS, bad_file
from cart_service.limits import Limits
from cart_service.tables.cells import quote
from cart_service.tables.formats.footer import count_notes, notes_note
from cart_service.tables.formats.header import blank_rows, choose_header, name_columns
from cart_service.tables.formats.isolation import most_bytes_of, unpack
from cart_service.tables.options import ReadOptions
from cart_service.tables.readings import Expected
from cart_service.tables.table import SHEET, Table
from cart_service.unpacking import enforce_unpacked

Range = tuple[int, int, int, int]  # the top, left, bottom and right of merged cells


def read_workbook(
    data: bytes | bytearray, kind: str, options: ReadOptions, limits: Limits, expected: Expected
) -> Table:
    sheet = None if options.sheet is None else str(options.sheet)
    how = {"sheet": sheet, "is_ods": kind == "ods", "times_as_dates": expected.edition == 1}
    cells, found = unpack("sheets.read_sheet", kind, data, limits, most_bytes_of(data), **how)
    sheets = found["sheets"][:20]
    if "top" not in found and sheet is not None:
        hint = did_you_mean(sheet[:200], (name[:200] for name in sheets))
        raise InputError(
            f"The workbook has no `sheet` {quote(sheet)}; it has {', '.join(map(quote, sheets))}.{hint}",
            setting="sheet",
        )
    texts, numbers = cells.columns[: cells.num_columns // 2], cells.columns[cells.num_columns // 2 :]
    rows = np.delete(np.arange(len(cells)), blank_rows(texts)) if texts else np.array([], int)
    if len(rows) < 2 and (len(sheets) > 1 or not len(rows)):
        raise InputError(
            f"The sheet is empty, or has only a title. Set `sheet` to one of {quote(sheets)}.", setting="sheet"
        )

    # Cells that are merged downwards may hold a name. Those merged across a title or a note must stay one cell.
    merged = [] if expected.every_line else _within(found["merged"], len(cells), len(texts))
    texts, numbers = _filled(texts, numbers, [(top, left, bottom, left) for top, left, bottom, _ in merged], limits)
    first_line = found["top"] + 1
    if isinstance(options.header, int):
        rows = rows[rows + first_line >= options.header]
    head = rows[:HEAD_ROWS]
    header = choose_header(_listed(texts, head), (head + first_line).tolist(), options, expected)
    rows, notes = rows[header.index + 1 :], []
    if len(rows) and not expected.every_line:
        tail = np.arange(max(rows[0], rows[-1] - HEAD_ROWS), rows[-1] + 1)
        first_values = [row[0] for row in _listed(texts[:1], rows[:HEAD_ROWS])]
        if count := count_notes(_listed(texts, tail), len(texts), first_values):
            notes.append(notes_note(int(np.count_nonzero(rows >= tail[-count]))))
            rows = rows[rows < tail[-count]]
    if len(rows):
        texts, numbers = _filled(texts, numbers, [each for each in merged if each[0] >= rows[0]], limits)
    columns, typed = [values.take(rows) for values in texts], [values.to_numpy()[rows] for values in numbers]
    table = name_columns(header.names, columns, SHEET, typed, header.index >= 0 and not expected.every_line)
    others = f" Set `sheet` to read another of {quote(sheets)}." if len(sheets) > 1 else ""
    return replace(table, notes=(*table.notes, *notes), elsewhere=others, dialect=header.dialect)


def _listed(texts: list[pa.ChunkedArray], rows: np.ndarray) -> list[tuple[str, ...]]:
    return list(zip(*(values.take(rows).fill_null("").to_pylist() for values in texts), strict=True))


def _within(merged: list[Range], height: int, width: int) -> list[Range]:
    inside = [
        (top, left, min(bottom, height - 1), min(right, width - 1))
        for top, left, bottom, right in merged
        if 0 <= top <= bottom and top < height and 0 <= left <= right and left < width
    ]
    if sum((bottom - top + 1) * (right - left + 1) for top, left, bottom, right in inside) > height * width:
        raise bad_file("The workbook is damaged: its merged cells overlap.")
    return inside


def _filled(
    texts: list[pa.ChunkedArray], numbers: list[pa.ChunkedArray], merged: list[Range], limits: Limits
) -> tuple[list[pa.ChunkedArray], list[pa.ChunkedArray]]:
    """Give each of the merged cells the value of the first, which is the only one that a file holds."""
    if not (merged := [each for each in merged if each[:2] != each[2:]]):
        return texts, numbers
    height = len(texts[0])
    sources: dict[int, np.ndarray] = {}  # for a column, the place of each cell's value, counting down the columns
    for top, left, bottom, right in merged:
        for column in range(left, right + 1):
            if column not in sources:
                sources[column] = column * height + np.arange(height)
            sources[column][top : bottom + 1] = left * height + top
    all_texts, all_numbers = (
        pa.chunked_array([chunk for each in side for chunk in each.chunks]).cast(kind).combine_chunks()
        for side, kind in ((texts, pa.large_string()), (numbers, pa.float64()))
    )
    lengths = np.diff(np.frombuffer(all_texts.buffers()[1], np.int64, len(all_texts) + 1))
    enforce_unpacked(limits, sum(int(lengths[places].sum()) for places in sources.values()))
    texts, numbers = list(texts), list(numbers)
    for column, places in sources.items():
        texts[column] = pa.chunked_array([all_texts.take(places).cast(pa.string())])
        numbers[column] = pa.chunked_array([all_numbers.take(places)])
    return texts, numbers
