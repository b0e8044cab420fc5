"""Group rows by the values of a column, and dates by their month."""

from contextlib import suppress

import numpy as np

from cart_engine.data.casting import as_coded, as_dates, type_of, without_empty_text
from cart_engine.data.columns import Coded, Column, Label
from cart_engine.errors import InputError

MAX_SEGMENTS = 250


def rows_by_value(column: Column) -> list[tuple[Label | None, np.ndarray]]:
    """Return each value in order with the rows that have it, and last the rows that have none."""
    coded = _as_levels(without_empty_text(column))
    if (n_values := len(coded.levels)) > MAX_SEGMENTS:
        raise InputError(
            f"by gives at most {MAX_SEGMENTS} segments, and this column would give {n_values:,}. "
            "Group its values into bands first.",
            code="too_large",
            setting="by",
        )
    codes = np.where(coded.codes < 0, n_values, coded.codes)
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return [(value, rows) for value, rows in zip([*coded.levels, None], groups, strict=False) if len(rows)]


def _as_levels(column: Column) -> Coded:
    if isinstance(column, Coded) and all(str(level)[4:5] == "-" for level in column.levels):
        with suppress(ValueError, OverflowError):  # text that is all ISO dates is read as those, as in training
            column = as_dates(column)
    if isinstance(column, np.ndarray) and type_of(column) == "date":
        months = as_coded(column.astype("datetime64[M]"))
        return Coded(months.codes, tuple(str(np.datetime64(str(month), "M")) for month in months.levels))
    if isinstance(column, np.ndarray) and np.isinf(column).any():
        raise InputError("The column of `by` holds infinity, which names no segment.", setting="by")
    return as_coded(column)
