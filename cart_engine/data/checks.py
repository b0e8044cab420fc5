"""Check targets, weights and other columns, and name the first row that is at fault."""

from typing import Any

import numpy as np

from cart_engine.data.casting import as_numbers
from cart_engine.data.columns import Coded, Column, Measured
from cart_engine.errors import InputError
from cart_engine.kernels.layout import MAX_TARGET


def quoted(column: Column, row: int) -> str:
    if isinstance(column, Coded):
        return repr(column.levels[column.codes[row]])
    return str((column.numbers if isinstance(column, Measured) else column)[row])


def as_amounts(column: Column) -> np.ndarray:
    """Return a numeric target, with NaN where it is missing."""
    numbers = finite_numbers("target", column)
    refuse_rows(
        np.abs(numbers) > MAX_TARGET, f"The target must stay within {MAX_TARGET:g}, and row {{}} does not. Rescale it."
    )
    return numbers


def as_weights(name: str, column: Column) -> np.ndarray:
    weights = finite_numbers(name, column)
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        fault = "missing" if np.isnan(weights[row]) else f"negative ({weights[row]:g})"
        raise InputError(f"The weight in column {name!r}, row {row + 1}, is {fault}.", column=name, row=row + 1)
    if not weights.any():
        raise InputError(f"Every weight in column {name!r} is zero.", column=name)
    return weights


def finite_numbers(name: str, column: Column, kind: str = "numeric") -> np.ndarray:
    numbers = as_numbers(name, column, kind)
    refuse_rows(np.isinf(numbers), "holds infinity in row {}.", name)
    return numbers


def refuse_rows(faulty: np.ndarray, message: str, column: str | None = None, setting: str | None = None) -> None:
    """Refuse the first faulty row. Its number takes the place of {} in the message, which a column's name opens."""
    for row in np.flatnonzero(faulty)[:1] + 1:
        opening = "" if column is None else f"Column {column!r} "
        raise InputError(opening + message.format(row), setting=setting, column=column, row=row)


def check_lengths(columns: dict[str, Any]) -> int:
    """Return the number of rows, which all columns must share."""
    first = next(iter(columns))
    for name, column in columns.items():
        if len(column) != len(columns[first]):
            raise InputError(
                f"Column {name!r} has {len(column)} rows, but {first!r} has {len(columns[first])}.", column=name
            )
    return len(columns[first])
