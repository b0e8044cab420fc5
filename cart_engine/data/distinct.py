"""Find a column's distinct values, in the quickest way that its own library has."""

from typing import Any

import numpy as np

Factorized = tuple[list[Any], np.ndarray]  # the values, and each row's place among them or -1


def library_of(values: Any) -> str:
    return type(values).__module__.partition(".")[0]


def factorize(values: Any) -> Factorized:
    """Take a list, or a library's column. A category keeps its own codes, so its values may be unused or repeated."""
    if isinstance(values, list):
        places = {cell: place for place, cell in enumerate(dict.fromkeys(values))}
        return list(places), np.fromiter(map(places.__getitem__, values), np.int32, len(values))
    if library_of(values) == "polars":
        return _polars_categories(values) or factorize(values.to_arrow())
    if library_of(values) == "pyarrow":
        from cart_engine.data import arrow

        return arrow.factorize(values)
    if values.dtype.name == "category" and len(values.dtype.categories) <= len(values):
        codes, distinct = getattr(values, "array", values).codes, values.dtype.categories
    else:
        codes, distinct = values.factorize()
    return list(narrow) if (narrow := np.asarray(distinct)).dtype == np.float32 else distinct.tolist(), codes


def _polars_categories(values: Any) -> Factorized | None:
    """All of a program's columns share one list of categories, so each code's text is taken from a row that has it."""
    if type(values.dtype).__name__ != "Categorical":
        return None
    numbers = values.to_physical()
    if (n_codes := (numbers.max() or 0) + 1) > len(values):
        return None
    codes, rows = numbers.to_arrow().cast("int32").fill_null(-1).to_numpy(), np.zeros(n_codes + 1, np.int64)
    rows[codes] = np.arange(len(codes))
    return values.gather(rows[:-1]).to_list(), codes
