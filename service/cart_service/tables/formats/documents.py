"""Read JSON: a body with "rows" or "columns", a list of rows, or one row a line."""

import codecs
from collections import Counter
from contextlib import suppress
from itertools import chain, compress
from operator import itemgetter
from typing import Any

import numpy as np
import orjson

from cart_engine import InputError, did_you_mean
from cart_service.contract.files import bad_file, is_json_line
from cart_service.limits import MB, Limits, enforce, enforce_rows, enforce_shape
from cart_service.tables.cells import quote
from cart_service.tables.table import TYPED, Scattered, Table, name_key, tidy_names

_PARSER_DEPTH = 1024  # where orjson itself gives up
_NESTED = "The JSON is nested at least {} deep"


def parse_json(data: bytes | bytearray, limits: Limits) -> dict[str, Any]:
    """Parse a request's body, which must be an object."""
    body = _loads(data[3:] if data.startswith(codecs.BOM_UTF8) else data, "The body", limits)
    if not isinstance(body, dict):
        raise InputError('The body must be a JSON object, such as {"rows": [{"age": 31}]}.')
    return body


def read_json(body: dict[str, Any], limits: Limits) -> Table:
    rows, columns = body.get("rows"), body.get("columns")
    if (rows is None) == (columns is None):
        hint = did_you_mean(next(iter(body)), ("rows", "columns")) if body and rows is None else ""
        raise InputError(f'Send the table as either "rows" or "columns".{hint}')
    return _from_columns(columns, limits) if rows is None else _from_rows(rows, limits)


def read_json_file(data: bytes | bytearray, limits: Limits, to_score: bool, lines_before: int) -> Table:
    try:
        body = _loads(data, "The file", limits)
    except InputError:
        enforce_shape(limits, data.count(b"\n") + data.count(b"\r"), 1)  # even a blank line takes a place
        lines = {number: line for number, line in enumerate(bytes(data).splitlines(), lines_before + 1) if line.strip()}
        if not is_json_line(next(iter(lines.values()))):
            raise
        if to_score:
            enforce_rows(limits, len(lines))
        return _from_rows([_loads(line, f"Line {number}", limits) for number, line in lines.items()], limits)
    if isinstance(body, list):
        return _from_rows(body, limits)
    if isinstance(body.get("rows", body.get("columns")), list | dict):
        return read_json(body, limits)
    return _from_rows([body], limits)


def _loads(data: bytes | bytearray, what: str, limits: Limits) -> Any:
    enforce(limits, "max_json_bytes", len(data), "The JSON has {} bytes")
    try:
        parsed = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg:
            enforce(limits, "max_json_depth", _PARSER_DEPTH, _NESTED)
        near = error.doc[max(error.pos - 20, 0) : error.pos + 20]
        hint = (
            " Write null for a missing value; JSON has no NaN or infinity."
            if "NaN" in near or "Infinity" in near
            else ""
        )
        place = f"line {error.lineno}, character {error.colno}" if error.lineno > 1 else f"character {error.colno}"
        raise bad_file(f"{what} is not valid JSON at {place}, near {quote(near)}: {error.msg}.{hint}") from None
    _enforce_depth(parsed, _count_openings(data), limits)
    return parsed


def _count_openings(data: bytes | bytearray) -> int:
    if len(data) < 4096:
        return data.count(b"[") + data.count(b"{")
    text = np.frombuffer(data, np.uint8)  # bit 32 is all that tells a square bracket from its brace
    return sum(int(np.count_nonzero(text[at : at + MB] | 32 == ord("{"))) for at in range(0, len(text), MB))


def _enforce_depth(parsed: Any, openings: int, limits: Limits) -> None:
    """Go down a level at a time, until too few brackets are left to pass the limit. That spares a look at each cell."""
    depth, level = 0, [parsed]
    while level and depth + openings > limits.max_json_depth:
        if depth:
            level = list(chain.from_iterable(each.values() if type(each) is dict else each for each in level))
        level = list(compress(level, map({list, dict}.__contains__, map(type, level))))
        depth, openings = depth + bool(level), openings - len(level)
        enforce(limits, "max_json_depth", depth, _NESTED)


def _from_columns(columns: Any, limits: Limits) -> Table:
    if not isinstance(columns, dict) or not all(isinstance(values, list) for values in columns.values()):
        raise InputError('"columns" must give each name a list of values, such as {"age": [31, 45]}.')
    enforce_shape(limits, 0, len(columns))
    n_rows = len(next(iter(columns.values()), ()))
    for name, values in columns.items():
        if len(values) != n_rows:
            first = next(iter(columns))
            raise InputError(
                f"Column {quote(name)} has {len(values)} values, but {quote(first)} has {n_rows}.", column=name
            )
    return Table(dict(zip(tidy_names(columns), columns.values(), strict=True)), n_rows, TYPED)


def _from_rows(rows: Any, limits: Limits) -> Table:
    if not isinstance(rows, list) or set(map(type, rows)) - {dict}:
        raise InputError('"rows" must be a list of objects that name their values, such as [{"age": 31}].')
    if len(set(map(len, rows))) == 1 and (width := len(rows[0])) > 1:
        enforce_shape(limits, 0, width)
        with suppress(KeyError):
            cells = list(chain.from_iterable(map(itemgetter(*rows[0]), rows)))
            return Table({name: cells[at::width] for at, name in enumerate(tidy_names(rows[0]))}, len(rows), TYPED)
    return _from_uneven_rows(rows, limits)


def _from_uneven_rows(rows: list[dict[str, Any]], limits: Limits) -> Table:
    """Rows whose keys differ. Spellings of a name are one column, unless some row has two of them."""
    keys = dict.fromkeys(chain.from_iterable(rows))
    enforce_shape(limits, len(rows), len(keys))
    folded = {key: name_key(key) for key in keys}
    clashing = set()
    for shape in set(map(tuple, rows)) if len(set(folded.values())) < len(folded) else ():
        clashing |= {name for name, count in Counter(map(folded.get, shape)).items() if count > 1}
    groups: dict[str, list[str]] = {}
    for key, name in folded.items():
        groups.setdefault(key if name in clashing else name, []).append(key)
    names = tidy_names(group[0] for group in groups.values())
    columns = zip(names, groups.values(), strict=True)
    return Table({name: Scattered(rows, group) for name, group in columns}, len(rows), TYPED)
