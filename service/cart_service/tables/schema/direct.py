"""Encode a few JSON rows value by value, which is a hundred times as quick as by column. Only plain values qualify."""

import sys
from collections.abc import Sequence
from math import isfinite, nan
from typing import Any

import numpy as np

from cart_engine import Feature
from cart_engine.data.casting import as_date, as_seconds
from cart_engine.data.novelty import Novelty, RowWarning, trained_range
from cart_engine.wording import spell
from cart_service.tables.cells import PADDING
from cart_service.tables.schema.applying import StoredReader
from cart_service.tables.values.numbers import numeric_marks


class DirectReader:
    def __init__(self, features: Sequence[Feature], stored: StoredReader, novelty: Novelty) -> None:
        self._features, self._known, self._novelty = features, stored.known, novelty
        self._missing = [stored.readings.columns[feature.name].missing for feature in features]
        # For each feature, what is taken as it stands: a number in a range, or a text among levels.
        self._plan: list[tuple[str, float, float, dict[str, int]]] = []
        for feature, missing in zip(features, self._missing, strict=True):
            low, high = np.clip(trained_range(feature), -sys.float_info.max, sys.float_info.max).tolist()
            if feature.type != "numeric" or any(low <= mark <= high for mark in numeric_marks(missing)):
                low = high = nan
            self._plan.append((feature.name, low, high, stored.known[feature.name].exact if feature.levels else {}))

    def read(self, rows: list[Any]) -> tuple[np.ndarray, tuple[RowWarning, ...]] | None:
        """Return the matrix and its warnings. Return None if the rows must be read by column."""
        values: list[float] = []
        n_missing, is_odd = 0, False
        try:
            for row in rows:
                for name, low, high, levels in self._plan:
                    value = row[name]
                    kind = type(value)
                    if (kind is float or kind is int) and low <= value <= high:
                        values.append(value)
                    elif kind is str and value in levels:
                        values.append(levels[value])
                    elif value is None:
                        values.append(nan)
                        n_missing += 1
                    else:
                        number, is_outside = self._encode(len(values) % len(self._plan), value)
                        values.append(number)
                        n_missing += number != number
                        is_odd |= is_outside
        except (KeyError, TypeError, ValueError, OverflowError):
            return None
        matrix = np.array(values, np.float64).reshape(len(rows), -1)
        if not is_odd and self._novelty.are_too_few(n_missing, len(rows)):
            return matrix, ()
        return matrix, self._novelty.warnings(matrix.T, self._novelty.absent(matrix.T), len(rows))

    def _encode(self, place: int, value: Any) -> tuple[float, bool]:
        """Encode a less usual value, such as an ISO date, and say whether it is outside the training range."""
        feature, missing, kind = self._features[place], self._missing[place], type(value)
        if feature.type == "categorical" and kind in (str, int, float, bool):
            code = self._known[feature.name].find(spell(value).strip(PADDING))
            number = nan if code < 0 else code
        elif feature.type == "date" and not missing and len(value) == 10 and value[4] + value[7] == "--":
            number = as_seconds(as_date(value))
        elif feature.type == "numeric" and kind in (int, float) and isfinite(value):
            number = nan if (value := float(value)) in numeric_marks(missing) else value
        else:
            raise ValueError(value)
        low, high = trained_range(feature)
        return number, number < low or number > high
