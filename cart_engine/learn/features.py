"""Decide which columns of a table are features, and of what type, as the service does for the same table in a file."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from cart_engine.data.casting import as_coded, as_dates, as_numbers, without_empty_text
from cart_engine.data.columns import Coded, Column
from cart_engine.data.frames import as_column, is_category
from cart_engine.data.keys import are_too_long, left_out, spare_the_last, too_long, why_left_out

_NUMBER = re.compile(r"(?!0[0-9]+$)[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")  # 007 is a code
_DATE = re.compile(r"[12][0-9]{3}-[0-9]{2}(-[0-9]{2}([T ].+)?)?")


def read_features(
    given: dict[str, Any], types: Mapping[str, str], keep_all: bool
) -> tuple[dict[str, Column], list[str]]:
    """Return the features, and notes on what was made of them. An array's columns have no names, and all stay."""
    columns, notes = {}, []
    for name, values in given.items():
        column = without_empty_text(as_column(name, values))
        if name not in types and not is_category(values):
            column, note = _with_type(name, column)
            notes += [note] if note else []
        columns[name] = column
    if keep_all or all(name == f"x{place}" for place, name in enumerate(given)):
        return columns, notes
    reasons = spare_the_last({name: None if name in types else why_left_out(name, columns[name]) for name in columns})
    if None not in reasons.values():
        return columns, notes
    notes += [left_out(name, reason) for name, reason in reasons.items() if reason]
    return {name: column for name, column in columns.items() if reasons[name] is None}, notes


def _with_type(name: str, column: Column) -> tuple[Column, str | None]:
    """Read text that is all numbers, dates or booleans as those, and numbers that a float cannot hold as codes."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "iu" and are_too_long(column):
        return as_coded(column), too_long(name)
    if not isinstance(column, Coded) or not column.levels or not isinstance(column.levels[0], str):
        return column, None
    texts = list(map(str, column.levels))
    note = f'Column {name!r} holds {{}} as text, and was read as such. Give it the type "categorical" to keep the text.'
    if len(texts) <= 2 and sorted(map(str.lower, texts)) == ["false", "true"]:
        return Coded(column.codes, tuple(text.lower() == "true" for text in texts)), None
    if all(map(_NUMBER.fullmatch, texts)):
        if len(set(map(float, texts))) == len(texts) or not all(map(str.isdecimal, texts)):
            return as_numbers(name, column), note.replace("{}", "numbers")
    elif all(map(_DATE.fullmatch, texts)):
        with suppress(ValueError, OverflowError):
            return as_dates(column), note.replace("{}", "dates")
    return column, None
