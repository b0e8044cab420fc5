"""The short way through a column of text or categories to predict: the codes that its own library has or finds."""

from typing import Any

import numpy as np

from cart_engine.data.frames import library_of

_FEW_ROWS = 64  # these are looked up one by one sooner than a library is called


def as_labels(values: Any) -> tuple[list[str | None], np.ndarray] | None:
    """Return labels, which may be repeated or unused, and each row's place among them. None and -1 mean missing.

    Return None for values that need more care than text and whole numbers do.
    """
    library = library_of(values)
    if library not in ("pandas", "polars", "pyarrow") or not (found := _distinct_and_codes(values, library)):
        return None
    distinct, codes = found
    labels = [None if type(value) is float and value != value else value for value in distinct]
    kinds = set(map(type, labels)) - {type(None)}
    if kinds == {int}:
        return [None if label is None else str(label) for label in labels], codes
    return (labels, codes) if kinds <= {str} else None


def _distinct_and_codes(values: Any, library: str) -> tuple[list[Any], np.ndarray] | None:
    if library == "pyarrow":
        from cart_engine.data.arrow import distinct_texts

        return distinct_texts(values)
    if len(values) <= _FEW_ROWS:
        return values.to_list() if library == "polars" else values.tolist(), np.arange(len(values))
    kind = type(values.dtype).__name__
    if library == "polars" and kind == "Categorical":
        return _polars_categories(values)
    if library == "polars":
        return _distinct_and_codes(values.to_arrow(), "pyarrow") if kind in ("String", "Enum") else None
    array = getattr(values, "array", values)
    if kind == "CategoricalDtype" and len(array.categories) <= len(array):
        return array.categories.tolist(), array.codes
    if kind == "StringDtype":
        codes, distinct = array.factorize()
        return distinct.tolist(), codes
    return None


def _polars_categories(values: Any) -> tuple[list[Any], np.ndarray] | None:
    """All of a program's columns share one list of categories, so each code's text is taken from a row that has it."""
    numbers = values.to_physical()
    if (n_codes := (numbers.max() or 0) + 1) > len(values):
        return None
    codes, rows = numbers.to_arrow().cast("int32").fill_null(-1).to_numpy(), np.zeros(n_codes + 1, np.int64)
    rows[codes] = np.arange(len(codes))
    return values.gather(rows[:-1]).to_list(), codes
