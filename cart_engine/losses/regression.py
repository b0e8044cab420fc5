"""Squared error: a leaf's value is the mean of its targets, and that is the answer."""

from math import inf
from typing import ClassVar

import numpy as np

from cart_engine.data.checks import as_amounts
from cart_engine.data.columns import Column
from cart_engine.losses.loss import Z_95, Interval, Loss

# The 97.5% point of Student's t, by degrees of freedom. Between these it is nearly a line in their inverse.
_T = {inf: Z_95, 60: 2.000298, 30: 2.042272, 20: 2.085963, 15: 2.131450, 12: 2.178813, 10: 2.228139, 9: 2.262157}
_T |= {8: 2.306004, 7: 2.364624, 6: 2.446912, 5: 2.570582, 4: 2.776445, 3: 3.182446, 2: 4.302653, 1: 12.706205}


class Regression(Loss):
    metrics: ClassVar[tuple[str, ...]] = ("mse", "mae")

    def encode(self, target: Column) -> np.ndarray:
        return as_amounts(target)

    def decide(self, values: np.ndarray) -> np.ndarray:
        return values[:, 0]

    def target_scale(self, targets: np.ndarray) -> float:
        # The power of two that brings the range near 1. Multiplying by it loses no digit.
        return float(np.ldexp(1.0, -np.frexp(np.ptp(targets))[1]))

    def finish_scores(
        self, means: dict[str, np.ndarray], error: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        scale = self.target_scale(targets)
        deviations = (targets - np.average(targets, weights=weights)) * scale
        constant = np.ptp(targets[weights > 0]) == 0
        r2 = 1 - means["mse"] / (np.nan if constant else np.average(deviations**2, weights=weights))
        means = {"mse": means["mse"] / scale / scale, "mae": means["mae"] / scale, "r2": r2}
        return means, error / scale / (scale if self.metric == "mse" else 1.0)

    def interval(self, mean: np.ndarray, variance: np.ndarray, size: np.ndarray) -> Interval:
        """Return Student's interval."""
        freedom = np.maximum(size - 1, 1e-9)
        radius = np.interp(1 / freedom, 1 / np.array(list(_T)), list(_T.values())) * np.sqrt(variance / freedom)
        return mean - radius, mean + radius
