"""Scoring a model on labelled rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cart_engine.analysis.scoring import Scorer
from cart_engine.data.encoding import check_lengths, encode_weights
from cart_engine.data.frames import as_column
from cart_engine.errors import InputError
from cart_engine.losses.loss import Loss, scaled
from cart_engine.trees.fitted import Fitted
from cart_engine.trees.steps import last_of_least, values_at

_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class StepScore:
    step: int
    leaves: int
    score: float
    se: float
    metrics: dict[str, float | None]


@dataclass(frozen=True)
class CalibrationBin:
    low: float
    high: float
    rows: int
    predicted: float
    observed: float


@dataclass(frozen=True)
class Evaluation:
    """Scores are weighted as held-out losses are, by the rows' weights and the model's priors.

    The AUC and the calibration say what was observed, so they know the rows' weights alone.
    """

    rows: int  # those with a target and a weight above 0
    metric: str
    best_step: int
    steps: list[StepScore]
    # The rest describe the chosen subtree.
    metrics: dict[str, float | None]
    confusion_matrix: list[list[int]] | None = None  # rows, by true and then predicted class
    auc: float | None = None  # of more than two classes: the mean of each against the rest
    calibration: list[CalibrationBin] | None = None  # of the second of two classes; of more, of the likeliest


def evaluate(model: Fitted, step: int, matrix: np.ndarray, y: Any, weight: Any, threads: int) -> Evaluation:
    model.trees.check_matrix(matrix)
    if weight is None and model.settings.weight:
        raise InputError(
            "This model was trained with weights. Give `weight`: the rows' own, or ones to score without.",
            setting="weight",
        )
    targets = model.loss.encode(as_column("target", y))
    weights = np.ones(len(targets)) if weight is None else encode_weights("weight", as_column("weight", weight))
    check_lengths({"features": matrix, "target": targets, "weight": weights})
    kept = ~np.isnan(targets) & (weights > 0)
    if not kept.any():
        raise InputError("No row has a target to evaluate against.")
    matrix, targets = matrix[kept], targets[kept]
    own_weights = scaled(weights[kept])
    limits = model.trees.limits_at(model.steps.columns["alpha_min"])
    scorer = Scorer(len(model.steps), model.loss, targets, model.loss.weigh(own_weights, targets))
    scorer.add(model.trees, limits, matrix, np.arange(len(matrix)), threads)
    scores = scorer.scores()
    columns = model.steps.columns["leaves"].tolist(), scores.score.tolist(), scores.standard_error.tolist()
    steps = [StepScore(i, *row, values_at(scores.metrics, i)) for i, row in enumerate(zip(*columns, strict=True))]
    details = {}
    if model.classes:
        details = _class_details(model.loss, model.trees.predict(matrix, limits[step], threads), targets, own_weights)
    return Evaluation(
        len(matrix), model.loss.metric, last_of_least(scores.score), steps, steps[step].metrics, **details
    )


def _class_details(loss: Loss, shares: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    labels, n_classes = targets.astype(np.intp), shares.shape[1]
    confusion = np.bincount(labels * n_classes + loss.decide(shares), minlength=n_classes**2)
    present = np.unique(labels)
    areas = [_auc(shares[:, label], labels == label, weights) for label in present] if len(present) > 1 else []
    watched = np.ones_like(labels) if n_classes == 2 else shares.argmax(axis=1)
    return {
        "confusion_matrix": confusion.reshape(n_classes, n_classes).tolist(),
        "auc": float(np.mean(areas)) if areas else None,
        "calibration": _calibration(shares[np.arange(len(labels)), watched], labels == watched, weights),
    }


def _auc(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> float:
    """Return the chance that a positive row outranks a negative one, a tie counting half."""
    ranks = np.unique(scores, return_inverse=True)[1]
    positives, negatives = np.bincount(ranks, weights * positive), np.bincount(ranks, weights * ~positive)
    return float((positives * (np.cumsum(negatives) - negatives / 2)).sum() / (positives.sum() * negatives.sum()))


def _calibration(predicted: np.ndarray, happened: np.ndarray, weights: np.ndarray) -> list[CalibrationBin]:
    places = np.minimum((predicted * _CALIBRATION_BINS).astype(np.intp), _CALIBRATION_BINS - 1)
    bins = []
    for place in np.unique(places).tolist():
        inside = places == place
        means = (float(np.average(column[inside], weights=weights[inside])) for column in (predicted, happened))
        bins.append(
            CalibrationBin(place / _CALIBRATION_BINS, (place + 1) / _CALIBRATION_BINS, int(inside.sum()), *means)
        )
    return bins
