"""Take arrays, dicts of columns, and pandas or polars frames as the engine's columns."""

from collections.abc import Iterable, Mapping
from datetime import date
from numbers import Real
from typing import Any

import numpy as np

from cart_engine.columns import Coded, Column, ColumnType, Label
from cart_engine.errors import InputError

_EPOCH = np.datetime64(0, "s")


def is_named(table: Any) -> bool:
    return isinstance(table, Mapping) or hasattr(table, "columns")


def named_columns(table: Any) -> dict[str, Any]:
    """Return a table's columns by name, as they are. An array's are called x0, x1, and so on."""
    if is_named(table):
        keys = list(table if isinstance(table, Mapping) else table.columns)
        names = [str(key) for key in keys]
        if len(set(names)) < len(names):
            raise InputError(f"Two columns are named {next(name for name in names if names.count(name) > 1)!r}.")
        return {name: table[key] for name, key in zip(names, keys, strict=True)}
    array = table if isinstance(table, np.ndarray) else np.array(table, dtype=object)
    if array.ndim != 2:
        raise InputError(f"A table has rows and columns, but this one has {array.ndim} dimensions.")
    return {f"x{i}": column for i, column in enumerate(array.T)}


def as_column(name: str, values: Any) -> Column:
    if isinstance(values, Coded):
        return values
    if hasattr(values, "factorize") and (values.dtype.kind in "ObU" or not isinstance(values.dtype, np.dtype)):
        # pandas finds a column's distinct values fastest itself, and knows its own marks for a gap.
        codes, distinct = values.factorize()
        return _from_distinct(name, codes, list(distinct), keep_coded=values.dtype.name == "category")
    array = np.array(values, dtype=object) if isinstance(values, list | tuple) else np.asarray(values)
    if array.ndim != 1:
        raise InputError(f"Column {name!r} must be a flat list of values.")
    if array.dtype.kind in "iufM":
        return array if array.dtype.kind != "f" else array.astype(np.float64, copy=False)
    cells = array.tolist()
    kinds = set(map(type, cells))
    if bool in kinds and kinds & {int, float}:  # a dict would take True for 1
        raise InputError(f"Column {name!r} mixes booleans and numbers.")
    if not all(kind.__hash__ for kind in kinds):
        raise InputError(f"Column {name!r} holds lists or other values that are not numbers, text or dates.")
    places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    return _from_distinct(name, np.fromiter(map(places.__getitem__, cells), np.int32, len(cells)), list(places))


def _from_distinct(name: str, codes: np.ndarray, distinct: list[Any], keep_coded: bool = False) -> Column:
    distinct = [value.item() if isinstance(value, np.generic) else value for value in distinct]
    present = np.array([value is not None and value == value for value in distinct] + [False])
    values = [value for value, is_present in zip(distinct, present, strict=False) if is_present]
    codes = np.where(present, np.cumsum(present) - 1, -1).astype(np.int32)[codes]
    if all(isinstance(value, Real) and not isinstance(value, bool) for value in values):
        if keep_coded:
            return Coded(codes, tuple(values))
        return np.array([*values, np.nan] if not values or (codes < 0).any() else values)[codes]
    if all(isinstance(value, date) for value in values):
        return np.array([*values, None], "datetime64[us]")[codes]
    if len({type(value) for value in values}) > 1 or not isinstance(values[0], str | bool):
        odd = next((value for value in values if type(value) is not type(values[0])), values[0])
        row = np.flatnonzero(codes == values.index(odd))[0] + 1
        raise InputError(f"Column {name!r} must hold one kind of value, text, numbers or dates: row {row} is {odd!r}.")
    return Coded(codes, tuple(values))


def type_of(column: Column) -> ColumnType:
    return "categorical" if isinstance(column, Coded) else "date" if column.dtype.kind == "M" else "numeric"


def take(column: Column, rows: np.ndarray) -> Column:
    return Coded(column.codes[rows], column.levels) if isinstance(column, Coded) else column[rows]


def gaps_in(column: Column) -> np.ndarray:
    return column.codes < 0 if isinstance(column, Coded) else np.isnan(column)


def as_numbers(name: str, column: Column, kind: str = "numeric") -> np.ndarray:
    """Return a column as float64, with dates in seconds since 1970."""
    if isinstance(column, Coded):
        parse = np.datetime64 if kind == "date" else float
        distinct = []
        for code, level in enumerate(column.levels):
            try:
                distinct.append(parse(level))  # type: ignore[arg-type]
            except (ValueError, TypeError):
                for row in np.flatnonzero(column.codes == code)[:1]:
                    raise InputError(f"Column {name!r} is {kind}, but row {row + 1} holds {level!r}.") from None
                distinct.append(parse("NaT" if kind == "date" else "NaN"))
        return np.append(as_numbers(name, np.array(distinct), kind), np.nan)[column.codes]
    if column.dtype.kind == "M":
        return (column - _EPOCH) / np.timedelta64(1, "s")
    return column.astype(np.float64, copy=False)


def as_coded(column: Column) -> Coded:
    """Return a column as levels: sorted, all in use, and with whole numbers as int."""
    if isinstance(column, Coded):
        used = np.flatnonzero(np.bincount(column.codes + 1, minlength=len(column.levels) + 1)[1:])
        levels = sorted(_whole_if_all_are(column.levels[code] for code in used))
        return Coded(recode(column, levels), tuple(levels))
    present = ~np.isnan(column)
    distinct = np.unique(column[present])
    codes = np.where(present, np.searchsorted(distinct, column), -1).astype(np.int32)
    return Coded(
        codes, _whole_if_all_are(distinct.astype(str).tolist() if type_of(column) == "date" else distinct.tolist())
    )


def recode(column: Coded, levels: Iterable[Label]) -> np.ndarray:
    """Return each row's place in `levels`, or -1. The number 7 and the text "7" are one level."""
    places: dict[Label, int] = {level: place for place, level in enumerate(levels)}
    spellings = {_spelt(level): place for level, place in places.items()}
    found = [places.get(level, spellings.get(_spelt(level), -1)) for level in column.levels]
    return np.array([*found, -1], np.int32)[column.codes]


def _spelt(level: Label) -> str:
    return level if isinstance(level, str) else str(level).removesuffix(".0")


def _whole_if_all_are(levels: Iterable[Any]) -> tuple[Label, ...]:
    levels = tuple(levels)
    whole = all(isinstance(level, float) and level.is_integer() and abs(level) < 2**63 for level in levels)
    return tuple(map(int, levels)) if whole else levels
