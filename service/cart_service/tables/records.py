"""Walk delimited text record by record: its first rows always, and all of it when it is irregular."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cart_engine import InputError
from cart_service.tables.cells import PADDING, shown

_FILLER = PADDING + "\x1a"  # DOS ends a file with it


@dataclass(slots=True)
class Record:
    line: int  # where it starts, from 1
    text: str  # as written, with its line end
    cells: list[str]

    @property
    def is_blank(self) -> bool:
        """Nothing but separators, or the code fence that came with a table from a chat."""
        return not "".join(self.cells).strip(_FILLER) or self.text.startswith("```")


def lines_of(text: str) -> Iterable[str]:
    return io.StringIO(text, newline="")


def walk(lines: Iterable[str], delimiter: str, first_line: int = 1, strict: bool = False) -> Iterator[Record]:
    taken: list[str] = []

    def take() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    line = first_line
    try:
        for cells in csv.reader(take(), delimiter=delimiter, skipinitialspace=delimiter != " ", strict=strict):
            yield Record(line, "".join(taken), cells)
            line += len(taken)
            taken.clear()
    except csv.Error:
        raise InputError(
            f"Line {line} has a quote that is not closed, or a cell of over {csv.field_size_limit():,} characters: "
            f"{shown(taken[0].rstrip())}. Inside quotes, write a quote twice."
        ) from None


def quoted_cells(delimiter: str) -> re.Pattern[str]:
    """Matches a quoted cell with any spaces around it. Group 1 is the cell."""
    edge = f"[^{re.escape(delimiter)}\\r\\n]"
    spaces = "" if delimiter == " " else " *+"
    return re.compile(f'(?<!{edge}){spaces}("(?:[^"]++|"")*+"){spaces}(?!{edge})')


def regular(text: str, delimiter: str, first_line: int, n_named: int, width: int) -> bytes:
    """Rewrite rows with `width` cells each and no blank ones, or name the line that is at fault."""
    if '" ' in text or ' "' in text:
        text = quoted_cells(delimiter).sub(r"\1", text)
    kept = []
    for record in walk(lines_of(text), delimiter, first_line, strict=True):
        line, cells = record.text.rstrip("\r\n"), record.cells
        if record.is_blank and not (width == 1 and line == '""'):  # that is how a lone empty cell is written
            continue
        if len(cells) < n_named or "".join(cells[width:]).strip(PADDING):
            advice = "Quote a value that holds the delimiter" if len(cells) > n_named else "Write its empty cells too"
            raise InputError(
                f"Line {record.line} has {len(cells)} cells, but the header has {n_named}: {shown(line)}. "
                f"{advice}, or set `delimiter` if it is not {delimiter!r}."
            )
        if len(cells) > width:
            line = line.rsplit(delimiter, len(cells) - width)[0]
        kept.append(line + delimiter * (width - len(cells)))
    return "\n".join([*kept, ""]).encode()
