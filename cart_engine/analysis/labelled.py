"""Labelled rows, and what each of them loses by a subtree's answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cart_engine.analysis.predictor import Predictor
from cart_engine.analysis.scoring import row_losses
from cart_engine.data.encoding import check_lengths, encode_weights
from cart_engine.data.frames import as_column
from cart_engine.errors import InputError
from cart_engine.losses.loss import scaled
from cart_engine.trees.fitted import Fitted


@dataclass(frozen=True)
class Labelled:
    """The rows that have a target and a weight above 0."""

    places: np.ndarray  # in the table
    targets: np.ndarray
    weights: np.ndarray  # the rows' own, by which observed rates are counted
    score_weights: np.ndarray  # with the model's priors, as held-out losses are weighted

    @classmethod
    def read(cls, model: Fitted, matrix: np.ndarray, y: Any, weight: Any) -> "Labelled":
        model.trees.check_matrix(matrix)
        if weight is None and model.settings.weight:
            raise InputError(
                "This model was trained with weights. Give `weight`: the rows' own, or ones to score without.",
                setting="weight",
            )
        targets = model.loss.encode(as_column("target", y))
        weights = np.ones(len(targets)) if weight is None else encode_weights("weight", as_column("weight", weight))
        check_lengths({"features": matrix, "target": targets, "weight": weights})
        places = np.flatnonzero(~np.isnan(targets) & (weights > 0))
        if not len(places):
            raise InputError("No row has a target to evaluate against.")
        targets, weights = targets[places], scaled(weights[places])
        return cls(places, targets, weights, model.loss.weigh(weights, targets))

    def __getitem__(self, rows: np.ndarray) -> "Labelled":
        return Labelled(self.places[rows], self.targets[rows], self.weights[rows], self.score_weights[rows])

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
