"""The population stability index (PSI) between two counts over the same bins, and how much of it is not chance."""

from math import sqrt
from statistics import NormalDist
from typing import Literal

import numpy as np

Status = Literal["stable", "watch", "drifted", "unknown"]

WATCH, DRIFTED = 0.1, 0.25  # the usual marks
FALSE_ALARMS = 0.001  # how often chance may pass for a change, in all the tests of one table together

_EMPTY_SHARE = 1e-4  # stands in for a share of 0, whose logarithm is infinite
_FEWEST_ROWS = 8  # expected in a bin, for the chi-square distribution to hold
_MOST_POOLS = 200
_BEYOND_DOUBT = 30  # by chance, a bin has this deviance less than once in ten million times
_MOVED = 1.5  # a bin has drifted if its share has grown or shrunk by this factor


class Shift:
    """How new rows have shifted from the training rows. Small bins are pooled, so neighbours should be alike."""

    def __init__(self, training: np.ndarray, found: np.ndarray, n_tests: int, unseen_bin: int | None = None) -> None:
        self.training_shares, self.shares = training / training.sum(), found / found.sum()
        self.terms = _psi_terms(self.training_shares, self.shares)
        if unseen_bin is not None:
            # Even with no drift, new levels come about as often as training saw a level only once (Good-Turing).
            once = np.flatnonzero(training[:unseen_bin] == 1)
            training = training.copy()
            training[once], training[unseen_bin] = 0, len(once)
        self._training, self._found, self._risk = training, found, FALSE_ALARMS / n_tests
        self._deviances = _deviances(training, found)

    @property
    def psi(self) -> float:
        return float(self.terms.sum())

    @property
    def net_psi(self) -> float:
        """The PSI less what chance adds to it, or 0 where chance could explain it all."""
        if self._deviances.sum() <= _chi_square_bound(1, self._risk):  # pooling could only lower it
            return 0.0
        m, n, pools = self._training.sum(), self._found.sum(), self._pools()
        training, found = np.bincount(pools, self._training), np.bincount(pools, self._found)
        freedom = int(np.count_nonzero(training + found)) - 1
        if freedom < 1 or _deviances(training, found).sum() <= _chi_square_bound(freedom, self._risk):
            return 0.0
        # A pool that is empty by chance counts as half a row, which keeps its logarithm moderate.
        training, found = (np.maximum(counts, 0.5)[training + found > 0] for counts in (training, found))
        return max(float(_psi_terms(training / m, found / n).sum() - freedom * (1 / n + 1 / m)), 0.0)

    @property
    def drifted_bins(self) -> np.ndarray:
        has_moved = (self.shares >= _MOVED * self.training_shares) | (self.training_shares >= _MOVED * self.shares)
        return has_moved & (self._deviances > _chi_square_bound(1, self._risk / len(self.shares)))

    def _pools(self) -> np.ndarray:
        """Give each bin a pool. A small bin joins its neighbours, unless it has changed beyond doubt."""
        m, n = self._training.sum(), self._found.sum()
        enough = max(_FEWEST_ROWS, min(m, n) / _MOST_POOLS)
        expected = (self._training + self._found) * (min(m, n) / (m + n))
        is_alone = (expected >= enough) | (self._deviances > _BEYOND_DOUBT)
        expected[is_alone] = 0
        pools = ((np.cumsum(expected) - expected / 2) // enough).astype(np.intp)
        return np.where(is_alone, pools.max() + np.cumsum(is_alone), pools)


def status_of(net_psi: float | None) -> Status:
    if net_psi is None:
        return "unknown"
    return "drifted" if net_psi >= DRIFTED else "watch" if net_psi >= WATCH else "stable"


def _psi_terms(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    stand_in = np.minimum(before + after, _EMPTY_SHARE) + (before + after == 0)
    before, after = np.where(before > 0, before, stand_in), np.where(after > 0, after, stand_in)
    return (after - before) * np.log(after / before)


def _deviances(training: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Return each bin's part in the G statistic, which tests whether both counts come from one population."""
    counts = np.stack([training, found]).astype(np.float64)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    ratios = np.divide(counts, expected, out=np.ones_like(counts), where=counts > 0)
    return 2 * (counts * np.log(ratios)).sum(axis=0)


def _chi_square_bound(freedom: int, risk: float) -> float:
    """Return what chi-square exceeds with the probability `risk`, by Wilson and Hilferty's approximation."""
    variance = 2 / (9 * freedom)
    return freedom * (1 - variance - NormalDist().inv_cdf(risk) * sqrt(variance)) ** 3
