"""How names and values are written in a request: in its path, its query or form, and its JSON."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from math import isinf
from typing import Any
from urllib.parse import quote

import orjson

from cart_service.client.errors import InvalidInput


def path_of(*names: object) -> str:
    """Join names into a path. One that would change the path's shape could reach another call, and is refused."""
    for name in map(str, names):
        if "/" in name or not name.strip("."):
            raise InvalidInput(f"{name!r} is not a name. Use letters, digits, '.', '_' and '-'.")
    return "".join(f"/{quote(str(name), safe='', errors='replace')}" for name in names)


def to_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value, _plain, orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise InvalidInput(f"A value cannot be sent as JSON: {error}.") from None


def table_json(data: Mapping[str, Any] | Sequence[Any]) -> bytes:
    """A dict of columns, or a list of rows, as a request's body."""
    content = to_json({"columns": dict(data)} if isinstance(data, Mapping) else {"rows": data})
    if b"null" in content:  # which infinity becomes too, and would then pass for a gap
        _refuse_infinity(data, "")
    return content


def _refuse_infinity(value: Any, column: str) -> None:
    if isinstance(value, float):
        if isinf(value):
            raise InvalidInput(f"Column {column!r} holds {value}. Use a finite number, or a gap.")
    elif isinstance(value, list | tuple):
        for each in value:
            _refuse_infinity(each, column)
    elif hasattr(value, "tolist"):
        _refuse_infinity(value.tolist(), column)
    elif isinstance(value, Mapping):
        for name, each in value.items():
            _refuse_infinity(each, name)


def _plain(value: Any) -> Any:
    """What frames leave in rows and settings: arrays, times, bins and marks for a missing value. Also decimals."""
    if type(value).__module__ == "numpy" and value.dtype.kind in "mM":
        value = value.astype(f"{value.dtype.kind}8[us]")  # finer times would be listed as numbers
    if hasattr(value, "tolist"):
        return value.tolist()
    if (kind := type(value).__name__) in ("NAType", "NaTType"):
        return None
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value.days} days {(datetime.min + timedelta(0, value.seconds, value.microseconds)).time()}"
    if kind == "Period":
        return value.start_time.isoformat()
    if kind == "Interval":
        return str(value)
    if kind == "Decimal":
        return float(value)
    raise TypeError


def as_text(values: Mapping[str, Any]) -> dict[str, str]:
    """Spell the values of a form or a query: text as it is, and the rest as JSON."""

    def spell(value: Any) -> str:
        if isinstance(value, str):
            return value
        return value.isoformat() if isinstance(value, date) else to_json(value).decode()

    return {name: spell(value) for name, value in values.items() if value is not None}
