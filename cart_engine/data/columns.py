"""Columns as the engine takes them, and what a model remembers of each."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Label = str | int | float | bool
ColumnType = Literal["numeric", "categorical", "date"]
HOURS_IN = {"days": 24, "hours": 1}


@dataclass(frozen=True)
class Coded:
    """A categorical column: `codes` index `levels`, and -1 is missing."""

    codes: np.ndarray
    levels: tuple[Label, ...]
    ordered: bool = False  # the levels are in an order that means something, such as that of a grade

    def encoded(self) -> np.ndarray:
        """Return the codes as trees read them: floats, with NaN for a missing value."""
        return np.where(self.codes < 0, np.nan, self.codes)

    def __len__(self) -> int:
        return len(self.codes)


@dataclass(frozen=True)
class Measured:
    """A numeric column of durations in days, or of times of day in hours."""

    numbers: np.ndarray
    unit: str

    @classmethod
    def of(cls, lengths: np.ndarray, unit: str) -> "Measured":
        """Measure timedelta64 values. Going through microseconds gives the same numbers from any resolution."""
        return cls(lengths.astype("timedelta64[us]") / np.timedelta64(HOURS_IN[unit], "h"), unit)

    def in_unit(self, unit: str) -> np.ndarray:
        return self.numbers if unit == self.unit else self.numbers * HOURS_IN[self.unit] / HOURS_IN[unit]

    def __len__(self) -> int:
        return len(self.numbers)


# Numbers have NaN for a missing value; dates are datetime64 with NaT.
Column = np.ndarray | Coded | Measured


@dataclass(frozen=True)
class Feature:
    """One input of a model. A date's range is in seconds since 1970."""

    name: str
    type: ColumnType
    levels: tuple[Label, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    missing_share: float = 0.0
    unit: str | None = None  # that of a `Measured` column
