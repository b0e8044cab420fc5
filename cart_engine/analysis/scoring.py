"""Add up the held-out losses of every step, over one set of trees or the trees of several folds."""

from collections.abc import Callable

import numpy as np

from cart_engine.kernels.layout import HOP
from cart_engine.kernels.predict.descent import LEFT_OUT
from cart_engine.kernels.prune.climbing import Climb, plan_hops
from cart_engine.kernels.prune.scoring import N_SUMS, ScoredRows, Scoring, find_losses, score_steps
from cart_engine.kernels.sorting import new_sorter
from cart_engine.losses import Loss
from cart_engine.parallel import Monitor, blocks, each, in_order
from cart_engine.trees.ensemble import Trees, read_only
from cart_engine.trees.steps import Scores

_LEAST_BLOCKS = 8
_LEAST_DESCENTS, _MOST_DESCENTS = 30_000, 1_200_000  # rows times trees, in a block
_BYTES_A_GROUP = 600_000  # of changes, which stay in the cache from tree to tree
_NOISE = 1e-14

Cutoff = tuple[int, float] | None  # the positive class, and the probability from which it is the answer


def row_losses(loss: Loss, values: np.ndarray, targets: np.ndarray, cutoff: Cutoff = None) -> np.ndarray:
    """Return each row's losses, by `loss.metrics`, on the scale that `loss.finish_scores` undoes."""
    out = np.empty((len(values), 4))
    find_losses(values.copy(), targets, scoring_for(loss, targets, cutoff), out)
    return out[:, : len(loss.metrics)]


def scoring_for(loss: Loss, targets: np.ndarray, cutoff: Cutoff = None) -> Scoring:
    chosen = loss.metrics.index(loss.metric)
    return Scoring(bool(loss.classes), loss.costs, loss.target_scale(targets), chosen, *(cutoff or (-1, 0.0)))


class Scorer:
    """Scores are sums in a fixed order, so they do not depend on the number of threads."""

    def __init__(
        self, n_steps: int, loss: Loss, targets: np.ndarray, weights: np.ndarray, cutoff: Cutoff = None
    ) -> None:
        """`targets` and `weights` are by row. Each row that has weight is to be scored, once."""
        self._loss = loss
        # A running sum may fall just short of a probability that equals the threshold.
        self._scoring = scoring_for(loss, targets, cutoff and (cutoff[0], cutoff[1] - 1e-13))
        self._targets, self._weights = targets, weights
        self._sums = np.zeros((n_steps, N_SUMS))

    def add(
        self, trees: Trees, limits: np.ndarray, matrix: np.ndarray, rows: np.ndarray, threads: int = 1,
        monitor: Monitor | None = None, left_out: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:  # fmt: skip
        """Score `rows` of the matrix. `left_out(rows)` marks, by tree and row, the trees that must not answer."""
        forest, by_tree = trees.forest, np.ascontiguousarray(limits.T)
        hops, roots = np.empty(len(forest.tables.nodes), HOP), forest.starts[:, 0]
        planners = trees.threads_for_members(threads)
        each(lambda i: plan_hops(trees[i].nodes, by_tree[i], hops[roots[i] :]), range(len(trees)), planners)
        trees.hot(threads)  # built once, before the threads ask for it
        rows = rows[np.argsort(self._targets[rows], kind="stable")]  # similar rows reach the same nodes

        def score(block: slice) -> np.ndarray:
            if monitor:
                monitor.advance()
            some = rows[block]
            part, sums = read_only(matrix[some]), np.zeros_like(self._sums)
            silent = left_out(some) if left_out else np.zeros((len(trees), len(some)), np.uint8)
            at = (LEFT_OUT * silent.view(np.int8)).astype(np.int32)
            trees.find_leaves(part, limits[0], at)
            tree_shares = 1 / (len(trees) - silent.sum(0, np.int32))
            scored = ScoredRows(part, at, tree_shares, self._targets[some], self._weights[some])
            score_steps(forest, hops, limits[0], scored, self._scoring, _room_to_climb(trees, len(sums)), sums)
            return sums

        for sums in in_order(score, blocks(len(rows), _block_size(len(rows), len(trees), len(self._sums))), threads):
            self._sums += sums

    def scores(self) -> Scores:
        weights, metric = self._weights, self._loss.metric
        sums = np.cumsum(self._sums, axis=0)
        # What the running sum leaves of losses that have cancelled out is rounding.
        sums[sums <= _NOISE * np.maximum.accumulate(sums, axis=0)] = 0.0
        means = dict(zip(self._loss.metrics, sums.T / weights.sum(), strict=False))
        squares = sums[:, 5] - means[metric] * (2 * sums[:, 4] - means[metric] * np.square(weights).sum())
        error = np.sqrt(np.where(squares > _NOISE * sums[:, 5], squares, 0.0)) / weights.sum()
        means, error = self._loss.finish_scores(means, error, self._targets, weights)
        return Scores(means[metric], error, means)


def _block_size(n_rows: int, n_trees: int, n_steps: int) -> int:
    """Cut the rows into enough blocks for threads to share, each with enough work to pay for its own sums."""
    most = min(n_rows // _LEAST_BLOCKS + 1, _MOST_DESCENTS // n_trees)
    return max(most, _LEAST_DESCENTS // n_trees, n_steps)


def _room_to_climb(trees: Trees, n_steps: int) -> Climb:
    # One tree may have a great many steps, so its rows go alone.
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
