"""Scoring a model on labelled rows: every step in brief, and one subtree in detail, in all and by segment."""

from dataclasses import dataclass, field
from math import isnan
from typing import Any

import numpy as np

from cart_engine.analysis import rates
from cart_engine.analysis.labelled import Labelled
from cart_engine.analysis.ranking import Cutoff, Ranking
from cart_engine.analysis.rates import CalibrationBin, LeafRate
from cart_engine.analysis.scoring import HeldOut, Scorer
from cart_engine.analysis.segments import rows_by_value
from cart_engine.charts import notebook
from cart_engine.data.casting import take
from cart_engine.data.checks import check_lengths
from cart_engine.data.columns import Label
from cart_engine.data.frames import as_column
from cart_engine.trees.predictor import Predictor
from cart_engine.trees.steps import last_of_least

MAX_LEAVES = 1_000  # listed for all the rows, or for one segment
MAX_SEGMENT_LEAVES = 20_000  # listed for all the segments together


@dataclass(frozen=True)
class StepScore:
    step: int
    leaves: int
    score: float
    se: float
    metrics: dict[str, float | None]


@dataclass(frozen=True, kw_only=True)
class Performance:
    """How one subtree did on some rows.

    Scores are weighted as held-out losses are, by the rows' weights and the model's priors. The other figures say
    what was observed, so they use only the rows' weights. A rate is that of the positive class. With more than two
    classes, it is that of each row's likeliest class.
    """

    rows: int  # those with a target and a weight above 0
    score: float
    se: float
    metrics: dict[str, float | None]
    predicted: float  # the mean rate or number
    observed: float
    confusion_matrix: list[list[int]] | None = None  # rows, by true and then predicted class
    auc: float | None = None  # of more than two classes: the mean of each against the rest
    auc_se: float | None = None  # this, `ks` and `cutoffs` are for two classes
    ks: float | None = None
    cutoffs: list[Cutoff] | None = field(default=None, repr=False)
    calibration: list[CalibrationBin] | None = None  # of the second of two classes; of more, of the likeliest
    leaves: list[LeafRate] | None = field(default=None, repr=False)  # of a single tree


@dataclass(frozen=True, kw_only=True)
class Segment(Performance):
    value: Label | None  # None for the rows that lack one; a month reads 2024-01


@dataclass(frozen=True)
class Scored:
    step: int
    threshold: float | None


@dataclass(frozen=True, kw_only=True)
class Evaluation(Performance):
    subtree: Scored
    classes: list[Label] | None
    positive: Label | None
    metric: str
    best_step: int
    steps: list[StepScore] = field(repr=False)
    segments: list[Segment] | None = field(default=None, repr=False)

    def _repr_html_(self) -> str:
        return notebook.evaluation(self)._repr_html_()


def evaluate(
    predictor: Predictor, matrix: np.ndarray, rows: Labelled, by: Any, threads: int, every_step: bool = True
) -> Evaluation:
    model = predictor.model
    segments = None
    if by is not None:
        check_lengths({"features": matrix, "by": (by := as_column("by", by))})
        segments = rows_by_value(take(by, rows.places))
    matrix = matrix[rows.places]
    values = predictor.values(matrix, threads)
    nodes = predictor.leaves(matrix) if len(model.trees) == 1 else None
    whole = _performance(predictor, rows, values, nodes, None, MAX_LEAVES)
    thresholds = np.array([cutoff.threshold for cutoff in whole.cutoffs or ()])  # every segment uses these

    def describe(value: Label | None, inside: np.ndarray, n_segments: int) -> Segment:
        own_nodes, most = None if nodes is None else nodes[inside], min(MAX_LEAVES, MAX_SEGMENT_LEAVES // n_segments)
        part = _performance(predictor, rows[inside], values[inside], own_nodes, thresholds, most)
        return Segment(value=value, **vars(part))

    chosen = predictor.step.step
    steps = _score_steps(predictor, matrix, rows, threads) if every_step else []
    # The chosen step's scores are those above, to the last digit.
    steps[chosen : chosen + 1] = [StepScore(chosen, predictor.step.leaves, whole.score, whole.se, whole.metrics)]
    return Evaluation(
        **vars(whole),
        subtree=Scored(chosen, predictor.threshold),
        classes=list(model.classes) if model.classes else None,
        positive=model.classes[model.positive] if model.classes and model.positive is not None else None,
        metric=model.loss.metric,
        best_step=steps[last_of_least(np.array([step.score for step in steps]))].step,
        steps=steps,
        segments=None if segments is None else [describe(value, inside, len(segments)) for value, inside in segments],
    )


def _score_steps(predictor: Predictor, matrix: np.ndarray, rows: Labelled, threads: int) -> list[StepScore]:
    model = predictor.model
    scorer = Scorer(len(model.steps), model.loss, rows.targets, rows.score_weights, cutoff=predictor.cutoff)
    scorer.add(HeldOut(model.trees, model.limits, matrix, np.arange(len(matrix))), threads)
    scores = scorer.scores()
    columns = model.steps.columns["leaves"].tolist(), scores.score.tolist(), scores.standard_error.tolist()
    by_metric = [np.where(np.isnan(column), np.array(None), column).tolist() for column in scores.metrics.values()]
    metrics = [dict(zip(scores.metrics, row, strict=True)) for row in zip(*by_metric, strict=True)]
    return list(map(StepScore, range(len(metrics)), *columns, metrics))


def _performance(
    predictor: Predictor,
    rows: Labelled,
    values: np.ndarray,
    nodes: np.ndarray | None,
    thresholds: np.ndarray | None,
    most_leaves: int,
) -> Performance:
    model, losses = predictor.model, rows.losses(predictor, values)
    metrics = {name: None if isnan(mean := rows.mean(column)) else mean for name, column in losses.items()}
    predicted, observed = rates.predicted_and_observed(model, values, rows.targets)
    details = _class_details(predictor, rows, values, thresholds) if model.classes else {}
    if nodes is not None:
        leaves = rates.LeafMeans.of(rates.Groups(nodes, rows.weights), predicted, observed, rows.exposure)
        details["leaves"] = rates.leaf_rates(leaves, model.loss, most_leaves)
    return Performance(
        rows=len(values),
        score=rows.mean(losses[model.loss.metric]),
        se=rows.standard_error(losses[model.loss.metric]),
        metrics=metrics,
        predicted=float(np.average(predicted, weights=rows.weights)),
        observed=float(np.average(observed, weights=rows.weights)),
        **details,
    )


def _class_details(
    predictor: Predictor, rows: Labelled, shares: np.ndarray, thresholds: np.ndarray | None
) -> dict[str, Any]:
    labels, n_classes, positive = rows.targets.astype(np.intp), shares.shape[1], predictor.model.positive
    confusion = np.bincount(labels * n_classes + predictor.decide(shares), minlength=n_classes**2)
    calibrated = np.ones_like(labels) if n_classes == 2 else shares.argmax(axis=1)
    details = {
        "confusion_matrix": confusion.reshape(n_classes, n_classes).tolist(),
        "calibration": rates.calibration(*rates.rates_of(calibrated, shares, rows.targets), rows.weights),
    }
    if positive is None:
        areas = [Ranking(shares[:, label], labels == label, rows.weights).auc() for label in np.unique(labels)]
        return details | {"auc": float(np.mean(np.array(areas))) if len(areas) > 1 else None}
    ranking = Ranking(shares[:, positive], labels == positive, rows.weights)
    cutoffs = ranking.cutoffs(ranking.thresholds(predictor.threshold) if thresholds is None else thresholds)
    return details | {"auc": ranking.auc(), "auc_se": ranking.auc_se(), "ks": ranking.ks(), "cutoffs": cutoffs}
