"""Add up the held-out losses of every step, over one set of trees or the trees of several folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cart_engine.kernels.layout import CHANGE, HOP, POISSON
from cart_engine.kernels.predict.descent import LEFT_OUT
from cart_engine.kernels.prune.climbing import Climb, plan_hops
from cart_engine.kernels.prune.histories import add_excesses
from cart_engine.kernels.prune.scoring import N_SUMS, ScoredRows, Scoring, find_losses, score_steps
from cart_engine.kernels.sorting import new_sorter
from cart_engine.losses import Loss
from cart_engine.parallel import Monitor, blocks, each, in_order
from cart_engine.trees.ensemble import Trees, read_only
from cart_engine.trees.steps import Scores

_LEAST_BLOCKS = 8
_LEAST_DESCENTS, _MOST_DESCENTS = 30_000, 1_200_000  # rows times trees, in a block
_BYTES_A_GROUP = 200_000  # of changes, which stay in the cache from tree to tree
_NOISE = 1e-14
_MOST_HISTORIES = 100_000  # rows; in a larger table, only an even sample of rows keeps a history
_USUAL_CHANGES = 24  # of a row's answer along a tree's steps

ClassThreshold = tuple[int, float] | None  # the positive class, and the probability from which it is the answer


def row_losses(loss: Loss, values: np.ndarray, targets: np.ndarray, cutoff: ClassThreshold = None) -> np.ndarray:
    """Return each row's losses, by `loss.metrics`, on the scale that `loss.finish_scores` undoes."""
    out = np.empty((len(values), 4))
    find_losses(values.copy(), targets, scoring_for(loss, targets, cutoff), out)
    return out[:, : len(loss.metrics)]


def scoring_for(loss: Loss, targets: np.ndarray, cutoff: ClassThreshold = None) -> Scoring:
    chosen, (positive, threshold) = loss.metrics.index(loss.metric), cutoff or (-1, 0.0)
    is_poisson = loss.criterion == POISSON
    return Scoring(bool(loss.classes), is_poisson, loss.costs, loss.target_scale(targets), chosen, positive, threshold)


class HeldOut(NamedTuple):
    """Trees, and the rows of a matrix that are to score them at each step's `limits`."""

    trees: Trees
    limits: np.ndarray
    matrix: np.ndarray
    rows: np.ndarray
    left_out: Callable[[np.ndarray], np.ndarray] | None = None  # marks, by tree and row, the trees that must not answer


class History(NamedTuple):
    rows: np.ndarray
    changes: np.ndarray  # for each row in turn, from step 0 on


def scored_rows(part: HeldOut, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> ScoredRows:
    matrix, n_trees = read_only(part.matrix[rows]), len(part.trees)
    left_out = part.left_out(rows) if part.left_out else np.zeros((n_trees, len(rows)), np.uint8)
    leaves = (LEFT_OUT * left_out.view(np.int8)).astype(np.int32)
    part.trees.find_leaves(matrix, part.limits[0], leaves)
    return ScoredRows(matrix, leaves, 1 / (n_trees - left_out.sum(0, np.int32)), targets[rows], weights[rows])


def weight_sums(weights: np.ndarray) -> tuple[float, float]:
    return weights.sum(), np.square(weights).sum()


def standard_error(mean: np.ndarray, first: np.ndarray, second: np.ndarray, weights: tuple[float, float]) -> np.ndarray:
    """Return the standard error of a weighted mean of values x with weights w.

    `first` is the sum of w² x, `second` is that of w² x², and `weights` are the `weight_sums`.
    """
    squares = second - mean * (2 * first - mean * weights[1])
    return np.sqrt(np.where(squares > _NOISE * np.abs(second), squares, 0.0)) / weights[0]


@dataclass(eq=False)
class Scorer:
    """Scores are sums in a fixed order, so they do not depend on the number of threads."""

    n_steps: int
    loss: Loss
    targets: np.ndarray  # by row, as are the weights
    weights: np.ndarray  # each row that has weight must be added exactly once
    cutoff: ClassThreshold = None
    keep_histories: bool = False

    def __post_init__(self) -> None:
        # A running sum may fall just short of a probability that equals the threshold.
        self._scoring = scoring_for(self.loss, self.targets, self.cutoff and (self.cutoff[0], self.cutoff[1] - 1e-13))
        self._sums = np.zeros((self.n_steps, N_SUMS))
        self.histories: list[History] = []
        self._has_history = np.full(len(self.targets), self.keep_histories)
        if self.keep_histories and len(scored := np.flatnonzero(self.weights)) > _MOST_HISTORIES:
            # Sampling by multiples of the golden ratio cannot line up with a repeating pattern in the table.
            self._has_history[scored] = np.arange(len(scored)) * 0.6180339887498949 % 1 < _MOST_HISTORIES / len(scored)

    def add(self, part: HeldOut, threads: int = 1, monitor: Monitor | None = None) -> None:
        trees, limits, rows = part.trees, part.limits, part.rows
        forest, by_tree = trees.forest, np.ascontiguousarray(limits.T)
        hops, roots = np.empty(len(forest.tables.nodes), HOP), forest.starts[:, 0]
        planners = trees.threads_for_members(threads)
        each(lambda i: plan_hops(trees[i].nodes, by_tree[i], hops[roots[i] :]), range(len(trees)), planners)
        trees.hot(limits[0], threads)  # built once, before the threads ask for it
        rows = rows[np.argsort(self.targets[rows], kind="stable")]  # similar rows reach the same nodes
        usual_changes = self.n_steps if len(trees) > 1 else _USUAL_CHANGES

        def score(some: np.ndarray) -> tuple[np.ndarray, History]:
            if monitor:
                monitor.advance()
            scored, work = scored_rows(part, some, self.targets, self.weights), _room_to_climb(trees, self.n_steps)
            room = len(some) * usual_changes * int(self._has_history[some[0]])
            while True:
                sums, changes = np.zeros_like(self._sums), np.empty(room, CHANGE)
                needed = score_steps(forest, hops, limits[0], scored, self._scoring, work, sums, changes)
                if not room or needed <= room:
                    return sums, History(some, changes[:needed])
                room = needed

        size = _block_size(len(rows), len(trees), self.n_steps)
        kinds = rows[self._has_history[rows]], rows[~self._has_history[rows]]
        batches = [kind[block] for kind in kinds for block in blocks(len(kind), size)]
        for sums, history in in_order(score, batches, threads):
            self._sums += sums
            self.histories += [history] if len(history.changes) else []

    def scores(self) -> Scores:
        sums = np.cumsum(self._sums, axis=0)
        # Where losses have cancelled out, the running sum leaves a rounding error, which is set to 0.
        sums[sums <= _NOISE * np.maximum.accumulate(sums, axis=0)] = 0.0
        means = dict(zip(self.loss.metrics, sums.T / self.weights.sum(), strict=False))
        error = standard_error(means[self.loss.metric], sums[:, 4], sums[:, 5], weight_sums(self.weights))
        means, error = self.loss.finish_scores(means, error, self.targets, self.weights)
        return Scores(means[self.loss.metric], error, means)

    def excesses(self, histories: Sequence[History], reference: int) -> np.ndarray:
        """Return three sums by step, of w x, w² x and w² x², where x is a row's excess loss over step `reference`."""
        sums = np.zeros((self.n_steps, 3))
        for history in histories:
            add_excesses(history.changes, self.weights[history.rows], reference, sums)
        return np.cumsum(sums, axis=0).T

    def totals(self, reference: int) -> np.ndarray:
        """Return five sums for each step, in the metric's unit, which add up over scorers that keep all histories.

        They are the weighted loss, and the two sums of `standard_error` for the loss and for the excess.
        """
        unit, plain = self.unscaled(np.ones(1)), np.cumsum(self._sums[:, 4:], axis=0).T
        moments = np.vstack([plain, self.excesses(self.histories, reference)[1:]]) * [unit, unit**2, unit, unit**2]
        return np.vstack([self.scores().score * self.weights.sum(), moments])

    def unscaled(self, error: np.ndarray) -> np.ndarray:
        """Return an error on the kernel's scale in the metric's own unit."""
        return self.loss.finish_scores(dict.fromkeys(self.loss.metrics, error), error, self.targets, self.weights)[1]


def _block_size(n_rows: int, n_trees: int, n_steps: int) -> int:
    """Cut the rows into enough blocks for threads to share, each with enough work to pay for its own sums."""
    most = min(n_rows // _LEAST_BLOCKS + 1, _MOST_DESCENTS // n_trees)
    return max(most, _LEAST_DESCENTS // n_trees, n_steps)


def _room_to_climb(trees: Trees, n_steps: int) -> Climb:
    # A single tree may have a great many steps, so its rows are scored one at a time.
    group = 1 if len(trees) == 1 else max(2, _BYTES_A_GROUP // (8 * (n_steps + 1) * trees.n_values))
    most = (len(trees.forest.tables.nodes) if trees.blends else group) + 1
    return Climb(
        nodes=np.empty(most, np.uint32),
        rows=np.empty(most, np.uint32),
        shares=np.empty(most),
        changes=np.zeros((group, n_steps + 1, trees.n_values)),
        is_changed=np.zeros(n_steps + 1, bool),
        changed=np.empty(n_steps + 1, np.int64),
        sorter=new_sorter(n_steps + 1),
        answer=np.empty(trees.n_values),
    )
