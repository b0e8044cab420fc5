"""How well probabilities rank the rows of one class above the rest: the AUC, KS and the table of cut-offs."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

MAX_CUTOFFS = 100


@dataclass(frozen=True)
class Cutoff:
    """What comes of flagging each row whose probability is at least `threshold`. A rate among no rows is None."""

    threshold: float
    flagged: float  # as a share of all rows
    precision: float | None  # the rate of the positive class among those flagged
    recall: float | None
    lift: float | None  # the precision over the rate among all rows
    rate_in_rest: float | None


class Ranking:
    """The weight of the positive and of the negative rows at each distinct probability, from the highest down."""

    def __init__(self, probabilities: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> None:
        distinct, ranks = np.unique(-probabilities, return_inverse=True)
        self._probabilities = -distinct
        sides = is_positive, ~is_positive
        self._weights = np.array([np.bincount(ranks, weights * side) for side in sides])
        self._squared_weights = np.array([np.bincount(ranks, weights**2 * side) for side in sides])
        self._down_to = np.cumsum(self._weights, axis=1)
        self._totals = self._down_to[:, -1:]

    def auc(self) -> float | None:
        """Return the chance that a positive row outranks a negative one, a tie counting half."""
        return float(np.average(self._placements()[0], weights=self._weights[0])) if self._totals.all() else None

    def auc_se(self) -> float | None:
        """Return DeLong's standard error. Under unequal weights, each side has Kish's effective number of rows."""
        if (auc := self.auc()) is None:
            return None
        squares = self._squared_weights.sum(axis=1)
        pairs = self._totals[:, 0] ** 2 - squares  # n (n - 1), under weights of 1
        if (pairs <= 1e-12 * squares).any():
            return None
        return sqrt(((self._squared_weights * (self._placements() - auc) ** 2).sum(axis=1) / pairs).sum())

    def ks(self) -> float | None:
        """Return the greatest distance between the two sides' distributions of probabilities."""
        return float(np.ptp(self._down_to / self._totals, axis=0).max()) if self._totals.all() else None

    def thresholds(self, chosen: float | None) -> np.ndarray:
        """Return every distinct probability. If there are too many, return one for each hundredth of the rows."""
        thresholds, flagged = self._probabilities, self._down_to.sum(axis=0)
        if len(thresholds) > MAX_CUTOFFS:
            thresholds = thresholds[np.searchsorted(flagged, np.linspace(0, flagged[-1], MAX_CUTOFFS + 1)[1:])]
        return np.unique(thresholds if chosen is None else np.append(thresholds, chosen))[::-1]

    def cutoffs(self, thresholds: np.ndarray) -> list[Cutoff]:
        ends = np.searchsorted(-self._probabilities, -thresholds, "right")
        flagged = np.pad(self._down_to, ((0, 0), (1, 0)))[:, ends].T.tolist()
        positives, negatives = self._totals[:, 0].tolist()
        total, table = positives + negatives, []
        for threshold, (caught, false_alarms) in zip(thresholds.tolist(), flagged, strict=True):
            share, missed = (caught + false_alarms) / total, positives - caught
            precision, recall = _rate(caught, caught + false_alarms), _rate(caught, positives)
            rate_in_rest = _rate(missed, missed + (negatives - false_alarms))
            table.append(Cutoff(threshold, share, precision, recall, _rate(caught, positives * share), rate_in_rest))
        return table

    def _placements(self) -> np.ndarray:
        """Return, by probability, the share of negative rows that it outranks, and of positive rows that outrank it."""
        above = (self._down_to - self._weights / 2) / self._totals
        return np.array([1 - above[1], above[0]])


def _rate(part: float, whole: float) -> float | None:
    return part / whole if whole > 0 else None
