"""Take arrays, sparse matrices, dicts of columns, and pandas, polars or Arrow frames as the engine's columns."""

import re
from collections.abc import Container, Mapping
from contextlib import suppress
from datetime import date
from numbers import Real
from typing import Any

import numpy as np

from cart_engine.data.casting import ordered_by
from cart_engine.data.columns import Coded, Column, Measured
from cart_engine.data.distinct import factorize, library_of
from cart_engine.data.levels import sorted_levels
from cart_engine.errors import InputError
from cart_engine.wording import plain_value

_FEW_ROWS = 64  # looking these up one by one takes less time than a call to their library
_TEXT_OR_CATEGORY = re.compile(r"categor|enum|str$|(dictionary<values=)?(large_)?string")


def is_named(table: Any) -> bool:
    is_record_array = isinstance(table, np.ndarray) and table.dtype.names is not None
    return isinstance(table, Mapping) or is_record_array or hasattr(type(table), "columns")


def named_columns(table: Any, only: Container[str] | None = None) -> dict[str, Any]:
    """Return a table's columns by name, as they are, or `only` some. An array's are named x0, x1, and so on."""
    if is_named(table):
        table = table.collect() if type(table).__name__ == "LazyFrame" else table
        keys = _keys_of(table)
        names = [str(key) for key in keys]
        if len(set(names)) < len(names):
            raise InputError(f"Two columns are named {next(name for name in names if names.count(name) > 1)!r}.")
        return {name: table[key] for name, key in zip(names, keys, strict=True) if only is None or name in only}
    if hasattr(table, "toarray"):  # a sparse matrix, whose absent cells are zeros
        table = table.toarray()
    array = table if isinstance(table, np.ndarray) else np.array(table, dtype=object)
    if array.ndim != 2:
        raise InputError(f"A table has rows and columns, but this one has {array.ndim} dimensions.")
    return {f"x{i}": column for i, column in enumerate((array.A if isinstance(array, np.matrix) else array).T)}


def _keys_of(table: Any) -> list[Any]:
    if isinstance(table, Mapping):
        return list(table)
    if isinstance(table, np.ndarray):
        return list(table.dtype.names or ())
    return list(table.column_names if library_of(table) == "pyarrow" else table.columns)


def is_category(values: Any) -> bool:
    """Say whether the column's own type says that its values are levels."""
    return isinstance(values, Coded) or _type_name(values).startswith(("categor", "enum", "dictionary"))


def _type_name(values: Any) -> str:
    return str(values.type if library_of(values) == "pyarrow" else getattr(values, "dtype", "")).lower()


def as_labels(values: Any) -> tuple[list[str | None], np.ndarray] | None:
    """Read a library's column as `factorize` does, if it holds only text or whole numbers. None is a missing value.

    To predict, this is much quicker than `as_column`, which also sorts the levels and codes the rows anew.
    """
    library = library_of(values)
    if library in ("pandas", "polars") and len(values) <= _FEW_ROWS:
        distinct, codes = values.to_list() if library == "polars" else values.tolist(), np.arange(len(values))
    elif library in ("pandas", "polars", "pyarrow") and _TEXT_OR_CATEGORY.match(_type_name(values)):
        distinct, codes = factorize(values)
    else:
        return None
    labels = [None if type(value) is float and value != value else value for value in distinct]
    kinds = set(map(type, labels)) - {type(None)}
    if kinds == {int}:
        return [None if label is None else str(label) for label in labels], codes
    return (labels, codes) if kinds <= {str} else None


def as_column(name: str, values: Any) -> Column:
    if isinstance(values, Coded | Measured):
        return values
    library = library_of(values)
    if _holds_plain_numbers(values, library):
        return values.to_numpy()
    if library == "pyarrow" or (library == "polars" and not values.dtype.is_object()):
        return _from_arrow(name, values.to_arrow() if library == "polars" else values, is_category(values))
    if hasattr(values, "factorize") and (values.dtype.kind in "ObU" or not isinstance(values.dtype, np.dtype)):
        with suppress(TypeError, NotImplementedError):  # a list in a cell is reported below
            column = _from_distinct(name, *factorize(values), is_category(values))
            is_ordered = getattr(values.dtype, "ordered", False)
            return _ordered(column, getattr(values, "array", values).codes if is_ordered else None)
    array = np.array(values, dtype=object) if isinstance(values, list | tuple) else np.asanyarray(values)
    if array.ndim != 1:
        raise InputError(f"Column {name!r} must be a flat list of values.", column=name)
    if isinstance(array, np.ma.MaskedArray):
        present = ~np.ma.getmaskarray(array)
        return _spread(as_column(name, array.data[present]), np.where(present, np.cumsum(present) - 1, -1))
    if array.dtype.kind == "m":
        return Measured.of(array, "days")
    if array.dtype.kind in "iufM":
        return array
    cells = array.tolist()
    kinds = set(map(type, cells))
    if bool in kinds and kinds & {int, float} and any(type(cell) in (int, float) and cell == cell for cell in cells):
        raise InputError(f"Column {name!r} mixes booleans and numbers.", column=name)  # a dict would take True for 1
    if not all(kind.__hash__ for kind in kinds):
        message = f"Column {name!r} holds lists or other values that are not numbers, text or dates."
        raise InputError(message, column=name)
    return _from_distinct(name, *factorize(cells))


def _holds_plain_numbers(values: Any, library: str) -> bool:
    if library == "polars":
        return type(values.dtype).__name__ in ("Float64", "Int64", "Int32")
    dtype = getattr(values, "dtype", None)
    return library == "pandas" and isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def _from_distinct(name: str, distinct: list[Any], codes: np.ndarray, as_levels: bool = False) -> Column:
    """Give a column the type of its distinct values. With `as_levels`, numbers are levels too."""
    if as_levels:  # a float32 level is 0.1, and not 0.10000000149
        distinct = [float(str(value)) if isinstance(value, np.floating) else value for value in distinct]
    distinct = [value if type(value) is str else plain_value(value) for value in distinct]
    present = np.array([value is not None and value == value for value in distinct] + [False])
    if as_levels:
        present[:-1] &= np.bincount(codes + 1, minlength=len(present))[1:] > 0
    values = [value for value, is_present in zip(distinct, present, strict=False) if is_present]
    codes = np.where(present, np.cumsum(present) - 1, -1).astype(np.int32)[codes]
    kinds = set(map(type, values))
    if all(issubclass(kind, Real) and kind is not bool for kind in kinds):
        if as_levels:
            return _sorted(codes, values)
        numbers = np.array(values)
        return _spread(numbers if numbers.dtype != object else numbers.astype(np.float64), codes)
    if kinds == {bool} or all(issubclass(kind, str) for kind in kinds):
        return _sorted(codes, values)
    if all(isinstance(value, date) and not getattr(value, "tzinfo", None) for value in values):
        return _spread(np.array(values, "datetime64[us]"), codes)
    if len(kinds) > 1 and kinds & {str, bool}:
        first = values[codes[codes >= 0][0]]
        odd = next(value for value in values if type(value) is not type(first))
        row = np.flatnonzero(codes == values.index(odd))[0] + 1
        message = f"Column {name!r} must hold one kind of value, text, numbers or dates: row {row} is {odd!r}."
        raise InputError(message, column=name, row=row)
    from cart_engine.data.arrow import from_objects

    return _spread(_from_arrow(name, from_objects(name, values), as_levels), codes)


def _from_arrow(name: str, values: Any, as_levels: bool) -> Column:
    import pyarrow as pa

    from cart_engine.data.arrow import places_in_order, plain

    given = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    values = plain(name, given)
    if pa.types.is_decimal(values.type):
        values = values.cast(pa.string()).cast(pa.float64())  # Arrow's direct cast is off in the last digit
    kind = values.type
    if pa.types.is_time(kind):
        return Measured.of(values.cast(pa.int64()).cast(pa.duration("us")).to_numpy(), "hours")
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind)
    if pa.types.is_temporal(kind) or (is_number and not as_levels):
        return as_column(name, values.to_numpy())
    column = _from_distinct(name, *factorize(values), as_levels)
    return _ordered(column, places_in_order(given) if getattr(given.type, "ordered", False) else None)


def _ordered(column: Column, places: np.ndarray | None) -> Column:
    return ordered_by(column, places) if places is not None and isinstance(column, Coded) else column


def _sorted(codes: np.ndarray, levels: list[Any]) -> Coded:
    ordered = sorted_levels(set(levels))
    places = {level: place for place, level in enumerate(ordered)}
    return Coded(np.array([*map(places.__getitem__, levels), -1], np.int32)[codes], tuple(ordered))


def _spread(distinct: Column, codes: np.ndarray) -> Column:
    """Give each row the value at its code, or a missing value where that is -1."""
    if isinstance(distinct, Coded):
        return Coded(np.append(distinct.codes, np.int32(-1))[codes], distinct.levels)
    if isinstance(distinct, Measured):
        return Measured(np.append(distinct.numbers, np.nan)[codes], distinct.unit)
    if codes.min(initial=0) >= 0:
        return distinct[codes]
    return np.append(distinct, np.datetime64("NaT") if distinct.dtype.kind == "M" else np.float32("nan"))[codes]
