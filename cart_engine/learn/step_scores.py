"""Score a new model's steps on held-out rows: their mean losses, their paired errors and their AUC."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from cart_engine.analysis.scoring import HeldOut, History, Scorer, standard_error, weight_sums
from cart_engine.kernels.prune.histories import list_shares, rank_sum
from cart_engine.kernels.sorting import new_sorter
from cart_engine.learn.estimates import Estimator
from cart_engine.learn.training_set import EncodedRows
from cart_engine.losses import Loss
from cart_engine.parallel import Monitor
from cart_engine.trees.ensemble import Trees
from cart_engine.trees.steps import Scores, last_of_least, marked_steps

_SPREAD = 12  # steps that get an AUC, besides the marked ones


class StepScoring:
    """Trees are scored with the values that they serve, so this also settles the strength of `shrinkage`."""

    def __init__(self, loss: Loss, estimator: Estimator) -> None:
        self._loss, self._estimator = loss, estimator
        self.strength = 0.0 if loss.settings.shrinkage in (None, "auto") else float(loss.settings.shrinkage)
        self.histories: list[History] = []  # of the first repeat

    def served(self, observed: Trees) -> Trees:
        return self._estimator.served(observed, self.strength)

    def run(
        self,
        rows: EncodedRows,
        scored: np.ndarray,
        held_out: Iterable[HeldOut],
        leaves: np.ndarray,
        threads: int,
        monitor: Monitor,
    ) -> Scores | None:
        """In each repeat, the parts of `held_out` cover the `scored` rows once."""
        if not scored.any():
            return None
        weights, n_scored = self._loss.weigh(rows.weights * scored, rows.targets), int(scored.sum())
        if self._loss.settings.shrinkage == "auto":
            held_out = list(held_out)
            self.strength = self._estimator.best_strength(held_out, leaves, rows.targets, weights)
        repeats: list[Scorer] = []
        n_seen = 0
        for part in held_out:
            if n_seen == n_scored * len(repeats):
                repeats.append(Scorer(len(leaves), self._loss, rows.targets, weights, keep_histories=True))
            repeats[-1].add(part._replace(trees=self.served(part.trees)), threads, monitor)
            n_seen += len(part.rows)
        self.histories = repeats[0].histories
        return _combined(repeats, leaves)


def _combined(repeats: Sequence[Scorer], leaves: np.ndarray) -> Scores:
    """Combine the scorers of a hold-out's repeats. A row's loss is its mean over them."""
    each, first = [scorer.scores() for scorer in repeats], repeats[0]
    scores, histories = each[0], first.histories
    if len(repeats) > 1:
        metrics = {name: np.mean([part.metrics[name] for part in each], axis=0) for name in scores.metrics}
        histories = [_mean_history([history for scorer in repeats for history in scorer.histories], len(repeats))]
        chosen = tuple(last_of_least(part.score) for part in each)
        scores = Scores(metrics[first.loss.metric], _excess_error(first, histories, -1), metrics, None, chosen)
    scores = replace(scores, paired_error=_excess_error(first, histories, last_of_least(scores.score)))
    if len(first.loss.classes) == 2:
        spread = np.searchsorted(-leaves, -np.geomspace(leaves[0], leaves[-1], _SPREAD).round())
        steps, areas = np.unique([*spread, *marked_steps(scores)]), np.full(len(leaves), np.nan)
        areas[steps] = np.mean([_areas(scorer, steps) for scorer in repeats], axis=0)
        scores.metrics["auc"] = areas
    return scores


def _excess_error(scorer: Scorer, histories: Sequence[History], reference: int) -> np.ndarray:
    """Return the standard error of each step's mean excess loss over step `reference`."""
    weights = np.concatenate([scorer.weights[history.rows] for history in histories])
    total, first, second = scorer.excesses(histories, reference)
    error = standard_error(total / weights.sum(), first, second, weight_sums(weights))
    error[reference] *= reference < 0  # what a running sum leaves there is rounding
    return scorer.unscaled(error * np.sqrt(weights.sum() / scorer.weights.sum()))  # a large table has only a sample


def _mean_history(histories: Sequence[History], n_repeats: int) -> History:
    changes = np.concatenate([history.changes for history in histories])
    starts, losses = changes["step"] == 0, changes["loss"].astype(np.float64)
    rows = np.concatenate([history.rows for history in histories])[np.cumsum(starts) - 1]
    order = np.lexsort((changes["step"], rows))
    moves = np.where(starts, losses, np.diff(losses, prepend=0))[order] / n_repeats
    changes, rows, totals = changes[order], rows[order], np.cumsum(moves)
    distinct, firsts, places = np.unique(rows, return_index=True, return_inverse=True)
    changes["loss"] = totals - (totals - moves)[firsts][places]
    is_last = np.append((np.diff(rows) != 0) | (changes["step"][1:] != changes["step"][:-1]), True)
    return History(distinct, changes[is_last])


def _areas(scorer: Scorer, steps: np.ndarray) -> np.ndarray:
    """Return the area under the ROC curve of all held-out rows together, at each of the steps."""
    rows = np.concatenate([history.rows for history in scorer.histories])
    keys, first = np.empty((len(steps), len(rows)), np.int64), 0
    for history in scorer.histories:
        list_shares(history.changes, steps, first, len(history.rows), keys)
        first += len(history.rows)
    signed, sorter = scorer.weights[rows] * (2 * scorer.targets[rows] - 1), new_sorter(len(rows))
    pairs = np.maximum(signed, 0).sum() * np.maximum(-signed, 0).sum()
    return np.array([rank_sum(by_row, signed, sorter) for by_row in keys]) / (pairs or np.nan)
