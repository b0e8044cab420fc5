"""The values that nodes serve, where those differ from what they observed. Each holds at every step."""

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.layout import Forest
from cart_engine.kernels.predict.descent import LEFT_OUT
from cart_engine.kernels.prune.scoring import ScoredRows, Scoring, losses_of
from cart_engine.kernels.tables import member
from cart_engine.kernels.values import add_change, add_values, copy_values


@inline
def _kept(parent_rows: float, strength: float) -> float:
    """Return the part of a child's difference from its parent that hierarchical shrinkage keeps."""
    return parent_rows / (parent_rows + strength)


@kernel
def shrink(forest: Forest, strength: float, out: np.ndarray) -> None:
    for index in range(len(forest.starts) - 1):
        tree, served = member(forest, index), out[forest.starts[index, 0] :]
        copy_values(served[0], tree.values[0])
        for i in range(1, len(tree.nodes)):
            parent = tree.nodes[i].parent
            copy_values(served[i], served[parent])
            add_change(served[i], _kept(tree.nodes[parent].rows, strength), tree.values[parent], tree.values[i])


@kernel
def make_monotone(forest: Forest, directions: np.ndarray, bounds: np.ndarray) -> None:
    """Hand bounds down from each split on a constrained column, and keep each node's last value within its own."""
    for index in range(len(forest.starts) - 1):
        tree = member(forest, index)
        values = tree.values[:, -1]
        bounds[0, 0], bounds[0, 1] = -np.inf, np.inf
        for i in range(len(tree.nodes)):
            node, low, high = tree.nodes[i], bounds[i, 0], bounds[i, 1]
            if not node.n_children:
                continue
            first, split = node.first_child, tree.splits[node.first_split]
            for child in range(first, first + 2):
                values[child], bounds[child, 0], bounds[child, 1] = min(max(values[child], low), high), low, high
            if directions[split.feature] and split.threshold < np.inf:
                lower, upper = (first, first + 1) if directions[split.feature] > 0 else (first + 1, first + 0)
                if values[lower] > values[upper]:  # the rows that lack the column, or a given split, can do this
                    values[lower] = values[upper] = values[i]
                bounds[lower, 1] = bounds[upper, 0] = values[lower] / 2 + values[upper] / 2


@kernel
def score_strengths(
    forest: Forest,
    limits: np.ndarray,
    rows: ScoredRows,
    strengths: np.ndarray,
    scoring: Scoring,
    path: np.ndarray,
    answers: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the rows' losses to `sums`, (steps, strengths). `answers` has a place more than that for each strength."""
    served = answers[len(limits)]
    for row in range(len(rows.matrix)):
        for step in range(len(limits)):
            for k in range(len(strengths)):
                for channel in range(answers.shape[2]):
                    answers[step, k, channel] = 0.0
        for index in range(len(rows.leaves)):
            if rows.leaves[index, row] == LEFT_OUT:
                continue
            tree, depth = member(forest, index), 0
            path[0] = rows.leaves[index, row]
            while path[depth]:
                path[depth + 1], depth = tree.nodes[path[depth]].parent, depth + 1
            for k in range(len(strengths)):
                copy_values(served[k], tree.values[0])
            for step in range(len(limits) - 1, -1, -1):
                while depth and path[depth - 1] < limits[step, index]:
                    parent, child, depth = path[depth], path[depth - 1], depth - 1
                    for k in range(len(strengths)):
                        kept = _kept(tree.nodes[parent].rows, strengths[k])
                        add_change(served[k], kept, tree.values[parent], tree.values[child])
                for k in range(len(strengths)):
                    add_values(answers[step, k], rows.tree_shares[row], served[k])
        for step in range(len(limits)):
            for k in range(len(strengths)):
                losses = losses_of(answers[step, k], rows.targets[row], scoring)
                sums[step, k] += rows.weights[row] * losses[scoring.chosen]
