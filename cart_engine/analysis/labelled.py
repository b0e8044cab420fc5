"""Labelled rows, and each one's loss under a subtree."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cart_engine.analysis.scoring import row_losses
from cart_engine.data.checks import as_weights, check_lengths
from cart_engine.data.frames import as_column
from cart_engine.errors import InputError, misfit
from cart_engine.losses.loss import Loss, scaled
from cart_engine.trees.fitted import Fitted
from cart_engine.trees.predictor import Predictor


@dataclass(frozen=True)
class Labelled:
    """The rows that have a target, and a weight and an exposure above 0. A count is held as its rate."""

    places: np.ndarray  # in the table
    targets: np.ndarray
    weights: np.ndarray  # each row's own weight times its exposure; observed rates use these
    score_weights: np.ndarray  # the same after the model's priors; scores use these
    exposure: np.ndarray  # 1 where the model has none

    @classmethod
    def read(cls, model: Fitted, matrix: np.ndarray, y: Any, weight: Any, exposure: Any) -> "Labelled":
        """As `of`, but a model that was trained with weights needs them here too."""
        model.trees.check_matrix(matrix)
        if weight is None and model.settings.weight:
            raise InputError(
                "This model was trained with weights. Give `weight`: the rows' own, or ones to score without.",
                setting="weight",
            )
        return cls.of(model.loss, matrix, y, weight, exposure)

    @classmethod
    def of(cls, loss: Loss, matrix: np.ndarray, y: Any, weight: Any, exposure: Any) -> "Labelled":
        if exposure is None and loss.settings.exposure:
            raise InputError("This model predicts a rate. Give each row's `exposure`.", setting="exposure")
        if exposure is not None and not loss.settings.exposure:
            raise misfit("exposure", "exposure applies only to a model that was trained with one.")
        targets = loss.encode(as_column("target", y))
        weights, exposure = _amounts("weight", weight, len(targets)), _amounts("exposure", exposure, len(targets))
        check_lengths({"features": matrix, "target": targets, "weight": weights, "exposure": exposure})
        targets, weights = loss.rows(targets, weights, exposure)
        places = np.flatnonzero(~np.isnan(targets) & (weights > 0))
        if not len(places):
            raise InputError("No row has a target to evaluate against.")
        targets, weights = targets[places], scaled(weights[places])
        return cls(places, targets, weights, loss.weigh(weights, targets), exposure[places])

    def __getitem__(self, rows: np.ndarray | slice) -> "Labelled":
        return Labelled(*(column[rows] for column in vars(self).values()))

    def losses(self, predictor: Predictor, values: np.ndarray) -> dict[str, np.ndarray]:
        """Return each row's loss by every metric. A metric is the weighted mean of these."""
        loss = predictor.model.loss
        by_metric = dict(zip(loss.metrics, row_losses(loss, values, self.targets, predictor.cutoff).T, strict=True))
        return loss.finish_scores(by_metric, np.zeros(0), self.targets, self.score_weights)[0]

    def mean(self, losses: np.ndarray) -> float:
        return float(np.average(losses, weights=self.score_weights))

    def standard_error(self, losses: np.ndarray) -> float:
        """Return the standard error of `mean`, by the formula of `cv_se`."""
        deviations = self.score_weights * (losses - self.mean(losses))
        largest = np.abs(deviations).max() or 1.0  # the square of a squared error may not fit in a float
        return float(largest * np.linalg.norm(deviations / largest) / self.score_weights.sum())


def _amounts(name: str, given: Any, n_rows: int) -> np.ndarray:
    return np.ones(n_rows) if given is None else as_weights(name, as_column(name, given))
