"""Group rows by the values of a column, and dates by their month."""

from contextlib import suppress

import numpy as np

from cart_engine.data.casting import as_coded, as_date, type_of
from cart_engine.data.columns import Coded, Column, Label
from cart_engine.errors import InputError

MAX_SEGMENTS = 250


def rows_by_value(column: Column) -> list[tuple[Label | None, np.ndarray]]:
    """Return each value in order with the rows that have it, and last the rows that have none."""
    coded = _as_levels(column)
    missing = coded.codes < 0
    if "" in coded.levels:
        missing |= coded.codes == coded.levels.index("")
    if (n_values := len(coded.levels) - ("" in coded.levels)) > MAX_SEGMENTS:
        raise InputError(
            f"by gives at most {MAX_SEGMENTS} segments, and this column would give {n_values:,}. "
            "Group its values into bands first.",
            code="too_large",
            setting="by",
        )
    codes = np.where(missing, len(coded.levels), coded.codes)
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return [(value, rows) for value, rows in zip([*coded.levels, None], groups, strict=False) if len(rows)]


def _as_levels(column: Column) -> Coded:
    if isinstance(column, Coded) and all(str(level)[4:5] == "-" for level in column.levels if level != ""):
        with suppress(ValueError, OverflowError):  # text that is all ISO dates is read as those, as in training
            dates = [as_date(str(level)) if level != "" else None for level in column.levels]
            column = np.array([*dates, None], "datetime64[us]")[column.codes]
    if isinstance(column, np.ndarray) and type_of(column) == "date":
        months = as_coded(column.astype("datetime64[M]"))
        return Coded(months.codes, tuple(str(np.datetime64(str(month), "M")) for month in months.levels))
    if isinstance(column, np.ndarray) and np.isinf(column).any():
        raise InputError("The column of `by` holds infinity, which names no segment.", setting="by")
    return as_coded(column)
