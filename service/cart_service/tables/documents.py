"""Read JSON: a body with "rows" or "columns", a list of rows, or one row a line."""

import codecs
from contextlib import suppress
from itertools import chain
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np
import orjson

from cart_engine import InputError, did_you_mean
from cart_service.limits import MB, Limits
from cart_service.tables.bounds import enforce, enforce_shape
from cart_service.tables.cells import shown
from cart_service.tables.table import TYPED, Table, name_key, tidy_names


def parse_json(data: bytes | bytearray, limits: Limits) -> dict[str, Any]:
    """Parse a request's body, which must be an object."""
    _measure(data, limits)
    body = _loads(data[3:] if data.startswith(codecs.BOM_UTF8) else data, "The body")
    if not isinstance(body, dict):
        raise InputError('The body must be a JSON object, such as {"rows": [{"age": 31}]}.')
    return body


def read_json(body: dict[str, Any], limits: Limits) -> Table:
    rows, columns = body.get("rows"), body.get("columns")
    if (rows is None) == (columns is None):
        hint = did_you_mean(next(iter(body)), ("rows", "columns")) if body and rows is None else ""
        raise InputError(f'Send the table as either "rows" or "columns".{hint}')
    return _from_columns(columns, limits) if rows is None else _from_rows(rows, limits)


def read_json_file(data: bytes | bytearray, limits: Limits) -> Table:
    _measure(data, limits)
    try:
        body = _loads(data, "The file")
    except InputError:
        lines = bytes(data).splitlines()
        first = next(filter(None, (line.strip() for line in lines)))
        if not (first.startswith(b"{") and first.endswith(b"}")):
            raise
        return _from_rows([_loads(line, f"Line {at}") for at, line in enumerate(lines, 1) if line.strip()], limits)
    if isinstance(body, list):
        return _from_rows(body, limits)
    if isinstance(body.get("rows", body.get("columns")), list | dict):
        return read_json(body, limits)
    return _from_rows([body], limits)


def _loads(data: bytes | bytearray, what: str) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError as error:
        near = error.doc[max(error.pos - 20, 0) : error.pos + 20]
        hint = " Write null for a gap; JSON has no NaN or infinity." if "NaN" in near or "Infinity" in near else ""
        place = f"line {error.lineno}, character {error.colno}" if error.lineno > 1 else f"character {error.colno}"
        raise InputError(f"{what} is not valid JSON at {place}, near {shown(near)}: {error.msg}.{hint}") from None


def _measure(data: bytes | bytearray, limits: Limits) -> None:
    enforce(limits, "max_json_bytes", len(data), "The JSON has {} bytes")
    if len(data) < 4096 and data.count(b"[") + data.count(b"{") <= limits.max_json_depth:
        return
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    depth = in_string = 0
    for start in range(0, len(data), MB):
        text = np.frombuffer(data, np.uint8, min(MB, len(data) - start), start)
        folded = text | 32  # a square bracket becomes its brace
        brackets = np.flatnonzero((folded == ord("{")) | (folded == ord("}")))
        quotes = np.flatnonzero(text == ord('"'))
        brackets = brackets[np.searchsorted(quotes, brackets) % 2 == in_string]
        in_string ^= len(quotes) % 2
        if len(brackets):
            depths = depth + np.cumsum(np.where(folded[brackets] == ord("{"), 1, -1))
            enforce(limits, "max_json_depth", int(depths.max()), "The JSON is nested at least {} deep")
            depth = int(depths[-1])


def _from_columns(columns: Any, limits: Limits) -> Table:
    if not isinstance(columns, dict) or not all(isinstance(values, list) for values in columns.values()):
        raise InputError('"columns" must give each name a list of values, such as {"age": [31, 45]}.')
    enforce_shape(limits, 0, len(columns))
    n_rows = len(next(iter(columns.values()), ()))
    for name, values in columns.items():
        if len(values) != n_rows:
            first = next(iter(columns))
            raise InputError(f"Column {shown(name)} has {len(values)} values, but {shown(first)} has {n_rows}.")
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
    spellings: dict[str, list[str]] = {}
    keys = dict.fromkeys(chain.from_iterable(rows))
    enforce_shape(limits, len(rows), len(keys))
    for key in keys:
        spellings.setdefault(name_key(key), []).append(key)
    columns, lacking = {}, {}
    for group in spellings.values():
        present = np.array([list(map(methodcaller("__contains__", key), rows)) for key in group])
        clash = present.sum(axis=0).max() > 1
        for members in [[at] for at in range(len(group))] if clash else [list(range(len(group)))]:
            name, has = group[members[0]], present[members].any(axis=0)
            sent_as = np.array(group, object)[members][present[members].argmax(axis=0)]
            columns[name] = list(map(dict.get, rows, sent_as))
            if not has.all():
                lacking[name] = (int(has.argmin()), list(rows[has.argmin()]))
    names = dict(zip(columns, tidy_names(columns), strict=True))
    return Table(
        {names[key]: values for key, values in columns.items()},
        len(rows),
        TYPED,
        lacking={names[key]: place for key, place in lacking.items()},
    )
