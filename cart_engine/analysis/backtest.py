"""Score every step on more labelled rows than memory holds: a batch becomes sums, and sums add up."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cart_engine.analysis import rates
from cart_engine.analysis.labelled import Labelled
from cart_engine.analysis.rates import LeafMeans, LeafRate
from cart_engine.analysis.scoring import HeldOut, Scorer, standard_error, weight_sums
from cart_engine.charts.sequence import thin
from cart_engine.data.checks import as_weights
from cart_engine.data.frames import as_column
from cart_engine.parallel import blocks
from cart_engine.trees.predictor import Predictor
from cart_engine.trees.steps import last_of_least

FEWEST_ROWS = 30  # for a standard error to be worth judging by
MAX_STEPS = 1_000  # a longer sequence is thinned, and keeps the served step and the best one
_ROWS_A_BLOCK = 2**15  # the scorer keeps each one's losses along the sequence
_BY_STEP, _BY_NODE = 5, 6  # kinds of sum


@dataclass(frozen=True)
class LiveStep:
    step: int
    leaves: int
    score: float
    se: float
    gain: float  # the served step's score less this one's
    gain_se: float  # paired, row by row


@dataclass(frozen=True)
class LiveScores:
    """How a subtree did on the rows that have an outcome, with the figures of `evaluate`, and which step did best."""

    rows: int
    task: str
    metric: str
    score: float
    se: float
    predicted: float
    observed: float
    best_step: int
    best_leaves: int
    gain: float  # `score` less the best step's
    gain_se: float  # paired, row by row
    is_better: bool  # the gain is more than its standard error, on at least 30 rows
    leaves: list[LeafRate]  # of a single tree
    steps: list[LiveStep]


class Backtest:
    """Adds up and judges one subtree's sums. Priors need each class's total, so with them each class is a stratum."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._model = predictor, (model := predictor.model)
        self._n_strata = 1 if model.loss.priors is None else len(model.loss.priors)
        self._n_nodes = int(predictor.limits[0]) if len(model.trees) == 1 else 1
        self._ends = np.cumsum([self._n_strata * 2, self._n_strata * _BY_STEP * len(model.steps)])
        self.size = int(self._ends[-1]) + _BY_NODE * self._n_nodes

    def add_up(self, matrix: np.ndarray, y: Any, weight: Any = None, exposure: Any = None) -> np.ndarray:
        """Return the sums over these rows. Without `weight` each counts once, whatever training had."""
        rows = Labelled.of(self._model.loss, matrix, y, weight, exposure)
        given = 1.0 if weight is None else as_weights("weight", as_column("weight", weight))[rows.places]
        weights = given * rows.exposure  # `rows.weights` are scaled to suit this one batch
        sums = np.zeros(self.size)
        for block in blocks(len(weights), _ROWS_A_BLOCK):
            part = rows[block]
            self._add_steps(sums, matrix[part.places], part.targets, weights[block])
            self._add_nodes(sums, matrix[part.places], part, weights[block])
        return sums

    def judge(self, sums: np.ndarray, most_leaves: int, with_steps: bool) -> LiveScores:
        model, served = self._model, self._predictor.step.step
        score, error, gain_error = self._curve(sums)
        gain, sizes, best = score[served] - score, model.steps.columns["leaves"], last_of_least(score)
        if last_of_least(score[[best, served]]):  # a tie is no reason to move
            best = served
        by_node = self._parts(sums)[2]
        n_rows, weight, predicted, observed = by_node[:4].sum(axis=1).tolist()
        listed = thin(sizes.tolist(), MAX_STEPS, [served, best]) if with_steps else []
        columns = np.arange(len(score)), sizes, score, error, gain, gain_error
        return LiveScores(
            rows=round(n_rows),
            task=str(model.settings.task),
            metric=model.loss.metric,
            score=float(score[served]),
            se=float(error[served]),
            predicted=predicted / weight,
            observed=observed / weight,
            best_step=best,
            best_leaves=int(sizes[best]),
            gain=float(gain[best]),
            gain_se=float(gain_error[best]),
            is_better=bool(n_rows >= FEWEST_ROWS and gain[best] > gain_error[best]),
            leaves=rates.leaf_rates(_leaf_means(by_node), model.loss, most_leaves) if len(model.trees) == 1 else [],
            steps=[LiveStep(*row) for row in zip(*(column[listed].tolist() for column in columns), strict=True)],
        )

    def _parts(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return views: each stratum's weights and squared weights, its `Scorer.totals`, and the sums by node."""
        weights, by_step, by_node = np.split(sums, self._ends)
        return weights.reshape(-1, 2), by_step.reshape(self._n_strata, _BY_STEP, -1), by_node.reshape(_BY_NODE, -1)

    def _add_steps(self, sums: np.ndarray, matrix: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        predictor, model, (totals, by_step, _) = self._predictor, self._model, self._parts(sums)
        strata = np.zeros(len(targets), np.intp) if self._n_strata == 1 else targets.astype(np.intp)
        for stratum in np.flatnonzero(np.bincount(strata)):
            own = weights * (strata == stratum)
            scorer = Scorer(len(model.steps), model.loss, targets, own, predictor.cutoff, keep_histories=True)
            scorer.add(HeldOut(model.trees, model.limits, matrix, np.flatnonzero(own)))
            totals[stratum] += weight_sums(own)
            by_step[stratum] += scorer.totals(predictor.step.step)

    def _add_nodes(self, sums: np.ndarray, matrix: np.ndarray, rows: Labelled, weights: np.ndarray) -> None:
        predicted, observed = rates.predicted_and_observed(self._model, self._predictor.values(matrix), rows.targets)
        nodes = self._predictor.leaves(matrix) if self._n_nodes > 1 else np.zeros(len(matrix), np.intp)
        amounts = predicted, observed, (observed - predicted) ** 2, weights / rows.exposure
        columns = None, weights, *(weights * each for each in amounts)
        for total, column in zip(self._parts(sums)[2], columns, strict=True):
            total += np.bincount(nodes, column, self._n_nodes)

    def _curve(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each step's score, its standard error, and that of its difference from the served step's."""
        (totals, by_step, _), served, priors = self._parts(sums), self._predictor.step.step, self._model.loss.priors
        factors = np.divide(
            1.0 if priors is None else priors, totals[:, 0], np.zeros(len(totals)), where=totals[:, 0] > 0
        )
        weights = factors @ totals[:, 0], factors**2 @ totals[:, 1]
        score = factors @ by_step[:, 0] / weights[0]
        first, second, first_excess, second_excess = np.tensordot(factors**2, by_step[:, 1:], 1)
        gain_error = standard_error(score - score[served], first_excess, second_excess, weights)
        gain_error[served] = 0.0  # the running sum leaves a rounding error there
        return score, standard_error(score, first, second, weights), gain_error


def _leaf_means(by_node: np.ndarray) -> LeafMeans:
    nodes = np.flatnonzero(by_node[0])
    rows, weight = by_node[:2, nodes]
    predicted, observed, squared_miss, spread = by_node[2:, nodes] / weight
    variance = np.maximum(squared_miss - (observed - predicted) ** 2, 0)  # a leaf predicts one number
    return LeafMeans(nodes, rows.round().astype(np.int64), weight / spread, predicted, observed, variance)
