"""How names and values are written in a request: in its path, its query or form, and its JSON."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from math import isinf
from typing import Any
from urllib.parse import quote

import orjson

from cart_engine.wording import plain_value, spell_duration
from cart_service.client.errors import InvalidInput


def path_of(*names: object) -> str:
    """Join names into a path. One that would change the path's shape could reach another call, and is refused."""
    for name in map(str, names):
        if "/" in name or not name.strip("."):
            raise InvalidInput(f"{name!r} is not a name. Use letters, digits, '.', '_' and '-'.")
    return "".join(f"/{quote(str(name), safe='', errors='replace')}" for name in names)


def to_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value, _for_json, orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise InvalidInput(f"A value cannot be sent as JSON: {error}.") from None


def table_json(data: Mapping[str, Any] | Sequence[Any]) -> bytes:
    """Write a dict of columns, or a list of rows, as a request's body."""
    content = to_json({"columns": dict(data)} if isinstance(data, Mapping) else {"rows": data})
    if b"null" in content:  # which infinity becomes too, and would then pass for a missing value
        _refuse_infinity(data, "")
    return content


def _refuse_infinity(value: Any, column: str) -> None:
    if isinstance(value, float):
        if isinf(value):
            raise InvalidInput(
                f"Column {column!r} holds {value}. Use a finite number, or None.",
                {"code": "bad_value", "column": column},
            )
    elif isinstance(value, list | tuple):
        for each in value:
            _refuse_infinity(each, column)
    elif hasattr(value, "tolist"):
        _refuse_infinity(value.tolist(), column)
    elif isinstance(value, Mapping):
        for name, each in value.items():
            _refuse_infinity(each, name)


def _for_json(value: Any) -> Any:
    """Convert what orjson cannot write by itself."""
    if (plain := plain_value(value)) is not value:
        return plain
    if isinstance(value, date | timedelta):
        return value.isoformat() if isinstance(value, date) else spell_duration(value)
    if type(value).__name__ == "Decimal":
        return float(value)
    raise TypeError


def as_text(values: Mapping[str, Any]) -> dict[str, str]:
    """Spell the values of a form or a query: text as it is, and the rest as JSON."""

    def text_of(value: Any) -> str:
        if isinstance(value, str):
            return value
        return value.isoformat() if isinstance(value, date) else to_json(value).decode()

    return {name: text_of(value) for name, value in values.items() if value is not None}
