"""From what nodes observed to what they serve: a loss's own prior, then shrinkage, then monotone bounds."""

from collections.abc import Sequence

import numpy as np

from cart_engine.analysis.scoring import HeldOut, scored_rows, scoring_for
from cart_engine.kernels.prune.estimates import make_monotone, score_strengths, shrink
from cart_engine.losses import Loss
from cart_engine.trees.ensemble import Trees

_STRENGTHS = np.array([0.0, 2, 5, 12, 30, 75, 200, 500, 1200])
_STEPS_TRIED = 8
_MOST_ROWS, _MOST_DESCENTS = 20_000, 200_000


class Estimator:
    def __init__(self, loss: Loss, directions: np.ndarray, mean_exposure: float) -> None:
        self._loss, self._directions, self._mean_exposure = loss, directions, mean_exposure

    def served(self, observed: Trees, strength: float) -> Trees:
        """Return the trees with the values that they are to serve. With nothing to adjust, they are the same trees."""
        trees = self._with_prior(observed)
        if not strength and not self._directions.any():
            return trees
        values = trees.forest.tables.values.copy()
        if strength:
            shrink(trees.forest, strength, values)
        trees = observed.serving(values)
        if self._directions.any():
            make_monotone(trees.forest, self._directions, np.empty((np.diff(trees.forest.starts[:, 0]).max(), 2)))
            values[:, :-1] = 1 - values[:, -1:]
        if self._loss.classes:
            np.clip(values, 0, 1, out=values)  # against rounding
        return trees

    def best_strength(
        self, held_out: Sequence[HeldOut], leaves: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> float:
        """Return the strength with the least held-out loss, at the best of a few steps spread by their `leaves`."""
        steps = np.unique(
            np.searchsorted(-leaves, -np.geomspace(leaves[0], min(leaves[0], 3 * leaves[-1]), _STEPS_TRIED).round())
        )
        n_rows, n_trees = sum(len(part.rows) for part in held_out), len(held_out[0].trees)
        stride = -(-n_rows // min(_MOST_ROWS, _MOST_DESCENTS // n_trees + 1))
        scoring, sums = scoring_for(self._loss, targets), np.zeros((len(steps), len(_STRENGTHS)))
        answers = np.empty((len(steps) + 1, len(_STRENGTHS), self._loss.n_values))
        for part in held_out:
            rows = scored_rows(part, part.rows[::stride], targets, weights)
            path = np.empty(part.limits.max() + 1, np.int64)
            forest = self._with_prior(part.trees).forest
            score_strengths(forest, part.limits[steps], rows, _STRENGTHS, scoring, path, answers, sums)
        return float(_STRENGTHS[sums.min(axis=0).argmin()])

    def _with_prior(self, trees: Trees) -> Trees:
        if (first := self._loss.estimates(trees[0], self._mean_exposure)) is None:
            return trees
        others = (self._loss.estimates(trees[index], self._mean_exposure) for index in range(1, len(trees)))
        return trees.serving(np.concatenate([first, *others]))
