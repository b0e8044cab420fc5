"""Columns as the engine takes them, and what a model remembers of each."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Label = str | int | float | bool
ColumnType = Literal["numeric", "categorical", "date"]


@dataclass(frozen=True)
class Coded:
    """A categorical column: `codes` index `levels`, and -1 is a gap."""

    codes: np.ndarray
    levels: tuple[Label, ...]

    def __len__(self) -> int:
        return len(self.codes)


# Numbers are float64 with NaN for a gap; dates are datetime64 with NaT.
Column = np.ndarray | Coded


@dataclass(frozen=True)
class Feature:
    """One input of a model. A date's range is in seconds since 1970."""

    name: str
    type: ColumnType
    levels: tuple[Label, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    missing_share: float = 0.0
