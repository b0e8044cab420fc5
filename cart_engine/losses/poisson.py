"""The Poisson deviance: the target is a count, and a leaf's value is its rate, the counts over their exposure."""

import numpy as np

from cart_engine.data.checks import refuse_rows
from cart_engine.kernels.layout import Tree
from cart_engine.losses.loss import Z_95, Interval
from cart_engine.losses.regression import Regression


class Poisson(Regression):
    metrics = ("mse", "mae", "deviance")

    @staticmethod
    def rows(targets: np.ndarray, weights: np.ndarray, exposure: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """A count with an exposure has the deviance of its rate, weighted by that exposure."""
        refuse_rows(targets < 0, "criterion=poisson needs counts, and the target is negative in row {}.")
        if exposure is None:
            return targets, weights
        unexposed = (targets > 0) & (exposure <= 1e-100 * targets)
        refuse_rows(unexposed, "Row {} has a count above 0, but no exposure.", setting="exposure")
        return targets / np.where(exposure > 0, exposure, 1.0), weights / (weights.max() or 1.0) * exposure

    def estimates(self, tree: Tree, mean_exposure: float) -> np.ndarray:
        """Draw each rate toward the root's, as a gamma prior worth one event does, so that none is 0.

        A forest's trees share that one event, since their average is drawn toward the overall rate as well.
        """
        overall, prior = tree.values[0], 1 / (self.settings.n_trees or 1)
        expected = tree.shares[:, None] * tree.rows[0] * mean_exposure * overall
        return (tree.values * expected + prior * overall) / (expected + prior)

    def finish_scores(
        self, means: dict[str, np.ndarray], error: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        usual, error = super().finish_scores(means, error, targets, weights)
        return usual | {"deviance": means["deviance"] / self.target_scale(targets)}, error

    def interval(self, mean: np.ndarray, variance: np.ndarray, size: np.ndarray) -> Interval:
        """Return the score interval, which is to counts what Wilson's is to classes."""
        rate, pull = mean.clip(0), Z_95**2 / size
        centre, radius = rate + pull / 2, np.sqrt(pull * rate + pull**2 / 4)
        return (centre - radius).clip(0, rate), centre + radius
