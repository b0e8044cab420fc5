"""Find what training never saw in rows to predict. It gets a warning, or under `strict` a refusal.

The values come encoded, a feature at a time. NaN is a missing value, and an unseen level has a code past the others.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from cart_engine.data.columns import Feature
from cart_engine.errors import InputError

_FEWEST_ROWS = 2  # a single row that lacks a value does not show that its column has gone
_LISTED_ROWS = 100


@dataclass(frozen=True, slots=True)
class RowWarning:
    code: str  # "unseen_level", "out_of_range", "unexpected_missing" or "empty_row"
    column: str | None  # None for an empty row
    count: int
    rows: list[int]  # the first of them, from 0


def unseen_levels(warnings: Iterable[RowWarning]) -> dict[str, int]:
    """Return, by feature, how many rows held a level that training never saw."""
    return {each.column: each.count for each in warnings if each.column and each.code == "unseen_level"}


def trained_range(feature: Feature) -> tuple[float, float]:
    if feature.type == "categorical":
        return 0, len(feature.levels) - 1
    return -inf if feature.minimum is None else feature.minimum, inf if feature.maximum is None else feature.maximum


def empty_rows(by_feature: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(np.isnan(by_feature[0]))
    for values in by_feature[1:]:
        if not len(rows):
            break
        rows = rows[np.isnan(values[rows])]
    return rows


class Novelty:
    def __init__(self, features: Sequence[Feature], knows_empty_rows: bool) -> None:
        self._features, self._knows_empty_rows = features, knows_empty_rows
        self._lows, self._highs = np.array(list(map(trained_range, features)), np.float64).T[:, :, None]

    def are_too_few(self, n_missing: int, n_rows: int) -> bool:
        """Say whether so few missing values can make neither an empty row nor an absent feature."""
        return n_missing < len(self._features) and (n_missing < n_rows or n_rows < _FEWEST_ROWS)

    def absent(self, by_feature: np.ndarray) -> list[int]:
        """Return the places of the features that training always had, and that every one of these rows lacks."""
        places = np.flatnonzero(np.isnan(by_feature[:, :1]).any(axis=1)).tolist()
        return [at for at in places if not self._features[at].missing_share and np.isnan(by_feature[at]).all()]

    def warnings(self, by_feature: np.ndarray, absent: list[int], n_rows: int) -> tuple[RowWarning, ...]:
        """Find the warnings, and make unseen levels missing in place. All `n_rows` lack the features at `absent`."""
        found: list[tuple[str, str | None, np.ndarray]] = []
        empty = np.empty(0) if self._knows_empty_rows else empty_rows(by_feature)
        outside = (by_feature < self._lows) | (by_feature > self._highs)
        for place in outside.any(axis=1).nonzero()[0].tolist():
            feature, rows = self._features[place], outside[place].nonzero()[0]
            if feature.type == "categorical":
                by_feature[place, rows] = np.nan
            found.append(("unseen_level" if feature.type == "categorical" else "out_of_range", feature.name, rows))
        if len(empty):
            found.append(("empty_row", None, empty))
        if n_rows >= _FEWEST_ROWS:
            found += [("unexpected_missing", self._features[place].name, np.arange(n_rows)) for place in absent]
        return tuple(RowWarning(code, name, len(rows), rows[:_LISTED_ROWS].tolist()) for code, name, rows in found)

    def refusal(self, warning: RowWarning, value_at: Callable[[str, int], str], rows_before: int = 0) -> InputError:
        """`value_at(column, row)` quotes a cell as it was given."""
        code, name, row = warning.code, warning.column, rows_before + warning.rows[0] + 1
        if name is None:
            problem = f"Row {row} has no value for any feature"
        elif code == "unexpected_missing":
            problem, row = f"Column {name[:80]!r} is missing in every row, though training always had it", 0
        else:
            feature = next(each for each in self._features if each.name == name)
            problem = f"Column {name[:80]!r}, row {row}: {value_at(name, warning.rows[0])} {_why_new(feature)}"
        message = f"{problem} ({code}). Without `strict` it is answered."
        return InputError(message, code=code, column=name, row=row or None)


def _why_new(feature: Feature) -> str:
    if feature.type == "categorical":
        return "is a level that training never saw"
    low, high = (np.datetime64(int(end), "s") if feature.type == "date" else end for end in trained_range(feature))
    return f"is outside the training range, {low} to {high}"
