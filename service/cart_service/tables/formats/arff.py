"""Read Weka's ARFF: a list of attributes with their types, and then rows, in which a bare ? is a missing value."""

import re
from collections.abc import Iterator

import pyarrow as pa

from cart_service.contract.files import bad_file
from cart_service.limits import Limits, enforce_shape
from cart_service.tables.cells import Cells, quote
from cart_service.tables.formats.records import enforce_lines, lines_of
from cart_service.tables.table import Table, tidy_names
from cart_service.unpacking import CELL_BYTES

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.+)", re.IGNORECASE)
_VALUE = re.compile(rf"\s*+({_QUOTED}|[^,'\"%][^,%]*+|)\s*+(,|%|$)")
_SPARSE_VALUE = re.compile(rf"\s*+(\d{{1,9}})\s++({_QUOTED}|[^,\s]++)\s*+(?:,|$)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def read_arff(data: bytes | bytearray, limits: Limits) -> Table:
    enforce_lines(data, limits)
    stripped = enumerate(map(str.strip, lines_of(data, 0)), 1)
    lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
    names, kinds = _attributes(lines, limits)
    # What a sparse row leaves unsaid is 0, or the first level.
    zeros = [_values(kind[1:].rpartition("}")[0], 0)[0] if kind.startswith("{") else "0" for kind in kinds]
    rows = []
    for number, line in lines:
        rows.append(row := _sparse(line, zeros, number) if line.startswith("{") else _values(line, number))
        if len(row) != len(names):
            raise bad_file(f"Line {number} has {len(row)} values, but the file declares {len(names)} attributes.")
        enforce_shape(limits, len(rows), len(names), CELL_BYTES + max(map(len, filter(None, zeros)), default=0))
    columns = (pa.chunked_array([values], pa.string()) for values in zip(*rows, strict=True))
    declared = zip(names, columns, kinds, strict=False)
    cells = {name: Cells(name, values, is_category=kind.startswith("{")) for name, values, kind in declared}
    return Table(cells, len(rows), ",")


def _attributes(lines: Iterator[tuple[int, str]], limits: Limits) -> tuple[list[str], list[str]]:
    names, kinds = [], []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if found := _ATTRIBUTE.fullmatch(line):
            if found[2].lower().startswith("relational"):
                raise bad_file(f"Line {number} declares a relational attribute, which is not one value a row.")
            names.append(_unquoted(found[1]) or "?")
            kinds.append(found[2])
            enforce_shape(limits, 0, len(names))
        elif not line.lower().startswith("@relation"):
            raise bad_file(f"Line {number} of the ARFF file is no @attribute, and not @data: {quote(line)}.")
    return tidy_names(names), kinds


def _values(line: str, number: int) -> list[str | None]:
    values: list[str | None] = []
    end = 0
    while found := _VALUE.match(line, end):
        values.append(_unquoted(found[1].strip()))
        if found[2] != ",":
            return values
        end = found.end()
    where = f"Line {number}" if number else "A list of levels"
    raise bad_file(f"{where} has a quote that is not closed: {quote(line)}.")


def _sparse(line: str, zeros: list[str | None], number: int) -> list[str | None]:
    values, inner, end = list(zeros), line[1:].removesuffix("}").strip(), 0
    while end < len(inner):
        if not (found := _SPARSE_VALUE.match(inner, end)) or int(found[1]) >= len(values):
            raise bad_file(f"Line {number} is not a sparse row of this file, such as {{0 5, 3 yes}}: {quote(line)}.")
        values[int(found[1])], end = _unquoted(found[2]), found.end()
    return values


def _unquoted(text: str) -> str | None:
    if len(text) > 1 and text[0] == text[-1] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])
    return None if text == "?" else text
