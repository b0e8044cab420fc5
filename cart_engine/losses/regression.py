"""Squared error: a leaf's value is the mean of its targets, and that is the answer."""

from typing import ClassVar

import numpy as np

from cart_engine.data.columns import Column
from cart_engine.data.encoding import encode_amounts
from cart_engine.losses.loss import Loss


class Regression(Loss):
    metrics: ClassVar[tuple[str, ...]] = ("mse", "mae")

    def encode(self, target: Column) -> np.ndarray:
        return encode_amounts(target)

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
