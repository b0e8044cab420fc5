"""What was predicted beside what was observed: by leaf, with a 95% interval, and by bin of probability."""

from dataclasses import dataclass
from math import isnan

import numpy as np

from cart_engine.losses import Loss
from cart_engine.trees.fitted import Fitted

_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class CalibrationBin:
    low: float
    high: float
    rows: int
    predicted: float
    observed: float


@dataclass(frozen=True)
class LeafRate:
    node: int
    rows: int
    predicted: float
    observed: float
    low: float | None  # None for the mean of a single number
    high: float | None


class Groups:
    """Weighted rows, grouped by a whole number."""

    def __init__(self, keys: np.ndarray, weights: np.ndarray) -> None:
        self.keys, self.of_row, self.rows = np.unique(keys, return_inverse=True, return_counts=True)
        self._shares = weights / np.bincount(self.of_row, weights)[self.of_row]

    def means(self, column: np.ndarray) -> np.ndarray:
        # Measuring from one of the group's own values keeps the mean of equal values exact.
        origins = np.empty(len(self.keys))
        origins[self.of_row] = column
        return origins + np.bincount(self.of_row, self._shares * (column - origins[self.of_row]))

    def effective_size(self, exposure: np.ndarray) -> np.ndarray:
        """Return Kish's effective number of rows, or exposure. It is the plain total where rows have no weights."""
        return 1 / self.means(self._shares / exposure)


@dataclass(frozen=True)
class LeafMeans:
    """By leaf, the figures from which its rate and its interval are worked out."""

    nodes: np.ndarray
    rows: np.ndarray
    size: np.ndarray  # Kish's effective number of rows, or exposure
    predicted: np.ndarray
    observed: np.ndarray
    variance: np.ndarray  # of what was observed

    @classmethod
    def of(cls, leaves: Groups, predicted: np.ndarray, observed: np.ndarray, exposure: np.ndarray) -> "LeafMeans":
        mean = leaves.means(observed)
        variance = leaves.means((observed - mean[leaves.of_row]) ** 2)
        return cls(leaves.keys, leaves.rows, leaves.effective_size(exposure), leaves.means(predicted), mean, variance)


def predicted_and_observed(model: Fitted, values: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return both by row: a number, or the rate of the positive class, or failing that of the row's likeliest."""
    if not model.classes:
        return values[:, 0], targets
    watched = values.argmax(axis=1) if model.positive is None else np.full(len(values), model.positive)
    return rates_of(watched, values, targets)


def rates_of(classes: np.ndarray, shares: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the probability of one class for each row, and 1 where the row was of that class."""
    return shares[np.arange(len(shares)), classes], (targets == classes).astype(float)


def leaf_rates(leaves: LeafMeans, loss: Loss, most: int) -> list[LeafRate]:
    """Describe the `most` leaves that hold the most rows, in the order of their ids."""
    listed = np.sort(np.argsort(-leaves.rows, kind="stable")[:most])
    interval = loss.interval(leaves.observed, np.where(leaves.rows > 1, leaves.variance, np.nan), leaves.size)
    columns = leaves.nodes, leaves.rows, leaves.predicted, leaves.observed, *interval
    return [
        LeafRate(node, rows, expected, found, None if isnan(low) else low, None if isnan(high) else high)
        for node, rows, expected, found, low, high in zip(*(column[listed].tolist() for column in columns), strict=True)
    ]


def calibration(predicted: np.ndarray, happened: np.ndarray, weights: np.ndarray) -> list[CalibrationBin]:
    bins = Groups(np.minimum((predicted * _CALIBRATION_BINS).astype(np.intp), _CALIBRATION_BINS - 1), weights)
    edges = bins.keys / _CALIBRATION_BINS, (bins.keys + 1) / _CALIBRATION_BINS
    columns = *edges, bins.rows, bins.means(predicted), bins.means(happened)
    return [CalibrationBin(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
