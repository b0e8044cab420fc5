"""Levels: which forms of one are equal, and the order of a column's levels."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from cart_engine.data.columns import Label

_NUMBER = re.compile(r"[-+]?([0-9]{1,30}(\.[0-9]{0,30})?|\.[0-9]{1,30})([eE][-+][0-9]{1,2})?")
_FLAGS = {"false": "0", "true": "1"}


def amount_of(text: str) -> Decimal | None:
    """Return the number that a level stands for, if any. `03`, `3.0` and `3` share one, and so do `false` and `0`."""
    text = _FLAGS.get(text.lower(), text)
    if not _NUMBER.fullmatch(text):
        return None
    number = Decimal(text)
    # A fraction that has been through float32 must still find its level.
    return number if number == number.to_integral() or abs(number) > 1e6 else Decimal(float(np.float32(text)))


def places_by_amount(texts: Iterable[str]) -> dict[Decimal | None, int]:
    """Index levels by their numbers. Levels that share a number stay apart, so neither is found by it."""
    amounts = list(map(amount_of, texts))
    counts = Counter(amounts)
    return {amount: place for place, amount in enumerate(amounts) if amount is not None and counts[amount] == 1}


def sorted_levels(levels: Iterable[Label]) -> list[Label]:
    """Sort levels. Numbers that are written as text are sorted as numbers, so that both forms give one model."""
    ordered = sorted(levels)
    if all(isinstance(level, str) and _NUMBER.fullmatch(level) for level in ordered):
        ordered.sort(key=Decimal)
    return ordered
