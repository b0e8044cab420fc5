"""Walk delimited text record by record: its first rows always, and all of it when it is irregular."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from cart_service.contract.files import bad_file
from cart_service.limits import Limits, enforce_shape
from cart_service.tables.cells import PADDING, quote
from cart_service.unpacking import CELL_BYTES

LONGEST_LINE = 2**22


@dataclass(slots=True)
class Record:
    line: int  # where it starts, from 1
    next_line: int
    text: str  # as written, with its line end
    cells: list[str]

    @property
    def is_blank(self) -> bool:
        """Nothing but separators, or the code fence that came with a table from a chat."""
        return not "".join(self.cells).strip(PADDING) or self.text.startswith("```")


def enforce_lines(data: bytes | bytearray, limits: Limits) -> None:
    """Text that is walked line by line costs time for each, even for a short one or a comment."""
    enforce_shape(limits, max(data.count(b"\n"), data.count(b"\r")), 1, CELL_BYTES)


def lines_of(data: bytes | bytearray, start: int) -> Iterator[str]:
    """Decode lines as they are needed, whatever their ends."""
    text = io.TextIOWrapper(pa.BufferReader(pa.py_buffer(data)[start:]), "utf-8", newline="")
    while line := text.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            raise bad_file(f"A line has over {LONGEST_LINE:,} characters, which is no row of a table.")
        yield line


def walk(lines: Iterable[str], delimiter: str, first_line: int = 1, strict: bool = False) -> Iterator[Record]:
    taken: list[str] = []

    def take() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    line = first_line
    try:
        for cells in csv.reader(take(), delimiter=delimiter, skipinitialspace=delimiter != " ", strict=strict):
            yield Record(line, line + len(taken), "".join(taken), cells)
            line += len(taken)
            taken.clear()
    except csv.Error:
        raise bad_file(
            f"Line {line} has a quote that is not closed, or a cell of over {csv.field_size_limit():,} characters: "
            f"{quote(taken[0].rstrip())}. Inside quotes, write a quote twice."
        ) from None


def quoted_cells(delimiter: str) -> str:
    """Return the pattern of a quoted cell with any spaces around it. Group 1 is the cell."""
    edge = f"[^{re.escape(delimiter)}\\r\\n]"
    spaces = "" if delimiter == " " else " *+"
    return f'(?<!{edge}){spaces}("(?:[^"]++|"")*+"){spaces}(?!{edge})'


def regular(
    data: bytes | bytearray,
    start: int,
    delimiter: str,
    first_line: int,
    width: int,
    check: Callable[[Record], None] | None,
) -> bytearray:
    """Rewrite the rows from `start` on with `width` cells each and no blank ones, or name the line at fault.

    `check` is shown each record of several lines.
    """
    if data.find(b'" ', start) >= 0 or data.find(b' "', start) >= 0:
        data, start = re.sub(quoted_cells(delimiter).encode(), rb"\1", data[start:]), 0
    rows = bytearray()
    for record in walk(lines_of(data, start), delimiter, first_line, strict=True):
        line, cells = record.text.rstrip("\r\n"), record.cells
        if record.is_blank and not (width == 1 and line == '""'):  # that is how a lone empty cell is written
            continue
        if check and record.next_line > record.line + 1:
            check(record)
        if len(cells) != width:
            if len(cells) < width or "".join(cells[width:]).strip(PADDING):
                advice = "Write its empty cells too" if len(cells) < width else "Quote a value that holds the delimiter"
                raise bad_file(
                    f"Line {record.line} has {len(cells)} cells, but the header has {width}: {quote(line)}. "
                    f"{advice}, or set `delimiter` if it is not {delimiter!r}.",
                    "delimiter",
                )
            line = line.rsplit(delimiter, len(cells) - width)[0] or '""'
        rows += f"{line}\n".encode()
    return rows
