"""Names, literals and tests that SQLite and PostgreSQL both read, and read alike."""

import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from functools import cache, cached_property
from math import nextafter, ulp

from cart_engine.data.columns import Feature, Label
from cart_engine.errors import InputError
from cart_engine.export.spellings import check_storable, level_spellings, plain_digits
from cart_engine.trees.conditions import last_moment

_NAME_BYTES = 63  # PostgreSQL drops the rest
_TINY, _SCALE = 1e-250, 2.0**600
_CLEAR_OF_A_TIE = Decimal("0.49")


def number(value: float) -> str:
    """Write a float so that it is read back to the last bit.

    SQLite does not round correctly a decimal that lies nearly halfway between two floats, nor a tiny one.
    """
    if 0 < abs(value) < _TINY:
        return f"{double(value * _SCALE)} / {double(_SCALE)}"
    error = abs(Decimal(repr(value)) - Decimal(value))
    return repr(value) if error <= _CLEAR_OF_A_TIE * Decimal(ulp(nextafter(value, 0))) else f"{value:.17e}"


def double(value: float) -> str:
    """The cast keeps PostgreSQL from decimal arithmetic, and makes SQLite compare a column of text as numbers."""
    return f"CAST({number(value)} AS FLOAT)"


def literal(value: Label) -> str:
    if isinstance(value, bool):
        return f"(1 = {value:d})"  # SQLite takes TRUE for a column, if there is one of that name
    if isinstance(value, str):
        return _quoted(value, "'")
    return number(value) if isinstance(value, float) else str(value)


def _quoted(text: str, quote: str) -> str:
    check_storable(text, "SQL")
    return quote + text.replace(quote, quote * 2) + quote


class SqlColumn:
    """The tests on one feature. None of them is true for a missing value."""

    def __init__(self, feature: Feature) -> None:
        if not feature.name:
            raise InputError("SQL cannot name a column whose name is empty.")
        self._feature, self._name = feature, _quoted(feature.name, '"')
        self._spellings = level_spellings(feature)
        # Fractions are compared as numbers, since the two databases spell them differently.
        self._has_fractions = bool(feature.levels) and isinstance(feature.levels[0], float)
        # A stem is a number's decimal spelling with no zeros at the end: `12.` or `2.5`.
        self._stems = {level: text if "." in text else f"{text}." for level, text in plain_digits(feature).items()}
        self.at_most, self._literals = cache(self._at_most), cache(self._write_literals)

    def _at_most(self, threshold: float) -> str:
        if self._feature.type != "date":
            return f"{self._name} <= {double(threshold)}"
        moment = last_moment(threshold).item() if abs(threshold) < 1e12 else None
        if not isinstance(moment, datetime):
            raise InputError(
                f"SQL holds dates of the years 1 to 9999, and {self._feature.name!r} is split outside them."
            )
        day, time = moment.date().isoformat(), moment.time().isoformat("microseconds") + "+00:00"
        # SQLite compares dates as text, which has either a space or a T before the time.
        spaced, with_t = f"'0001-01-01' AND '{day} {time}'", f"'{day}T00:00' AND '{day}T{time}'"
        return f"({self._name} BETWEEN {spaced} OR {self._name} BETWEEN {with_t})"

    @cached_property
    def is_present(self) -> str:
        if self._feature.levels:
            return self.among(self._feature.levels)
        if self._feature.type == "date":
            return f"{self._name} BETWEEN '0001-01-01' AND '9999-12-31T23:59:59.999999'"
        # PostgreSQL's NaN, and text such as '' or 'NA' in SQLite, are greater than every number.
        return self.at_most(1e308 if (self._feature.maximum or 0) < 1e308 else sys.float_info.max)

    def among(self, levels: Iterable[Label]) -> str:
        levels = list(levels)
        tested = self._name if self._has_fractions else f"CAST({self._name} AS TEXT)"
        test = f"{tested} IN ({', '.join(map(self._literals, levels))})"
        if self._has_fractions or not (stems := [self._stems[level] for level in levels if level in self._stems]):
            return test
        # A decimal column pads 12 to 12.00. A cast to a number would fail on a column of text with a word in it.
        return f"({test} OR RTRIM({tested}, '0') IN ({', '.join(map(literal, stems))}))"

    def _write_literals(self, level: Label) -> str:
        return literal(level) if self._has_fractions else ", ".join(map(literal, self._spellings[level]))


def check_names_differ(features: Sequence[Feature]) -> None:
    seen: dict[bytes, str] = {}
    for feature in features:
        key = feature.name.encode(errors="replace")[:_NAME_BYTES].lower()
        if (other := seen.setdefault(key, feature.name)) != feature.name:
            raise InputError(
                f"SQL cannot tell the columns {other!r} and {feature.name!r} apart: SQLite ignores letter case, and "
                f"PostgreSQL reads {_NAME_BYTES} bytes of a name. Rename one and train again."
            )
