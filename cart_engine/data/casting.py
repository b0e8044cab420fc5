"""Turn a column into the type that its feature has, or say why it cannot be read as that."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, get_args

import numpy as np

from cart_engine.data.columns import Coded, Column, ColumnType, Label, Measured
from cart_engine.data.levels import amount_of, places_by_amount
from cart_engine.errors import InputError, did_you_mean
from cart_engine.wording import spell

_EPOCH = np.datetime64(0, "s")
_MONTH = re.compile(r"\d{4}-\d\d")
_NO_VALUE = ("", "nan", "nat")


def type_of(column: Column) -> ColumnType:
    if isinstance(column, np.ndarray):
        return "date" if column.dtype.kind == "M" else "numeric"
    return "categorical" if isinstance(column, Coded) else "numeric"


def check_types(types: Mapping[str, str]) -> None:
    known = get_args(ColumnType)
    for name, kind in types.items():
        if kind not in known:
            message = f"`types` gives {name!r} the type {kind!r}; the types are {', '.join(known)}."
            raise InputError(message + did_you_mean(kind, known), setting="types", column=name)


def take(column: Column, rows: np.ndarray) -> Column:
    if isinstance(column, Coded):
        return replace(column, codes=column.codes[rows])
    return Measured(column.numbers[rows], column.unit) if isinstance(column, Measured) else column[rows]


def missing_in(column: Column) -> np.ndarray:
    if isinstance(column, Coded):
        return column.codes < 0
    return np.isnan(column.numbers if isinstance(column, Measured) else column)


def as_numbers(name: str, column: Column, kind: str = "numeric") -> np.ndarray:
    """Return a column as float64, with dates in seconds since 1970."""
    if isinstance(column, Coded) or (kind == "date" and type_of(column) != "date"):
        return _from_levels(name, as_coded(column), kind)
    if isinstance(column, Measured):
        return column.numbers
    return as_seconds(column) if column.dtype.kind == "M" else column.astype(np.float64, copy=False)


def as_seconds(moments: Any) -> Any:
    return (moments.astype("datetime64[us]") - _EPOCH) / np.timedelta64(1, "s")


def _from_levels(name: str, column: Coded, kind: str) -> np.ndarray:
    numbers = np.full(len(column.levels) + 1, np.nan)
    for code, level in enumerate(column.levels):
        try:
            if (text := spell(level).strip()).lower() not in _NO_VALUE:
                numbers[code] = as_seconds(as_date(text)) if kind == "date" else float(level)
        except (ValueError, OverflowError):
            row = np.flatnonzero(column.codes == code)[0]
            advice = " Give dates as datetime64, or as text such as 2024-01-31." if kind == "date" else ""
            raise InputError(
                f"Column {name!r} is {kind}, but row {row + 1} holds {level!r}.{advice}", column=name, row=row + 1
            ) from None
    return numbers[column.codes]


def as_date(text: str) -> np.datetime64:
    """Read ISO 8601. A time with a zone becomes UTC."""
    if text.isdecimal() and not (len(text) == 8 and text.startswith(("19", "20"))):
        raise ValueError(text)  # a count of seconds or days, from an unknown start
    moment = datetime.fromisoformat(f"{text}-01" if _MONTH.fullmatch(text) else text)
    return np.datetime64(moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment, "us")


def as_dates(column: Coded) -> np.ndarray:
    return np.array([*map(as_date, map(str, column.levels)), None], "datetime64[us]")[column.codes]


def without_empty_text(column: Column) -> Column:
    if not isinstance(column, Coded) or "" not in column.levels:
        return column
    return as_coded(replace(column, codes=np.where(column.codes == column.levels.index(""), -1, column.codes)))


def as_coded(column: Column) -> Coded:
    """Return a column as levels that are all in use, with whole numbers as int. Levels keep the order they have."""
    if isinstance(column, Coded):
        used = np.bincount(column.codes + 1, minlength=len(column.levels) + 1)[1:] > 0
        codes = column.codes if used.all() else np.append(np.cumsum(used) - 1, -1).astype(np.int32)[column.codes]
        return Coded(codes, _whole_if_all_are(column.levels[code] for code in np.flatnonzero(used)), column.ordered)
    column = column.numbers if isinstance(column, Measured) else column
    present = ~np.isnan(column)
    distinct = np.unique(column[present])
    codes = np.where(present, np.searchsorted(distinct, column), -1).astype(np.int32)
    if distinct.dtype.kind == "M":
        return Coded(codes, tuple(text.replace("T", " ") for text in np.datetime_as_string(distinct, "auto").tolist()))
    if distinct.dtype.kind == "f" and distinct.dtype.itemsize < 8:
        distinct = distinct.astype(str).astype(np.float64)  # the level 0.1, and not 0.10000000149
    return Coded(codes, _whole_if_all_are(distinct.tolist()))


def in_sorted_order(column: Column) -> Coded:
    coded = as_coded(column)
    levels = tuple(sorted(coded.levels))
    return Coded(_recode(coded, levels), levels)


def ordered_by(column: Coded, places: np.ndarray) -> Coded:
    """Put the levels in the order of a category. `places` gives each row's place in that order."""
    place_of = np.zeros(len(column.levels) + 1, np.int64)
    place_of[column.codes] = places
    levels = tuple(column.levels[code] for code in np.argsort(place_of[:-1], kind="stable"))
    return Coded(_recode(column, levels), levels, ordered=True)


def _recode(column: Coded, levels: Iterable[Label]) -> np.ndarray:
    """Return each row's place in `levels`, or -1."""
    return np.array([*places_of(column.levels, levels), -1], np.int32)[column.codes]


def level_indexes(column: Column, levels: Sequence[Label], unseen: float) -> np.ndarray:
    """Return each row's place among `levels`. Empty text is a missing value."""
    coded = column if isinstance(column, Coded) else as_coded(column)
    places = np.array(places_of(coded.levels, levels))
    otherwise = np.where([level == "" for level in coded.levels], np.nan, unseen)
    return np.append(np.where(places < 0, otherwise, places), np.nan)[coded.codes]


def places_of(labels: Sequence[Label], levels: Iterable[Label]) -> list[int]:
    """Return each label's place in `levels`, or -1. It is found in any equal form, such as 3 for "03"."""
    spellings = list(map(spell, levels))
    places = {text: place for place, text in enumerate(spellings)}
    found = [places.get(spell(label), -1) for label in labels]
    if -1 in found:
        dates = {text.replace("T", " ").removesuffix(" 00:00:00"): at for text, at in places.items() if ":" in text}
        by_amount = places_by_amount(spellings)
        for code in (code for code, place in enumerate(found) if place < 0):
            text = spell(labels[code])
            found[code] = by_amount.get(amount_of(text), dates.get(text, -1))
    return found


def _whole_if_all_are(levels: Iterable[Any]) -> tuple[Label, ...]:
    levels = tuple(levels)
    whole = all(isinstance(level, float) and level.is_integer() and abs(level) < 2**63 for level in levels)
    return tuple(map(int, levels)) if whole else levels
