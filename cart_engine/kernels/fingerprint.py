"""Condense a forest into a few numbers that do not depend on the order in which its nodes are stored."""

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.layout import UNPLACED, Forest
from cart_engine.kernels.random import word
from cart_engine.kernels.tables import member


@kernel
def condense(forest: Forest, column_scales: np.ndarray, value_scale: float, keys: np.ndarray, sums: np.ndarray) -> int:
    """Return a hash of the trees' structure. Add the thresholds, values and shares to `sums`, under random weights.

    A node's key follows from the splits on the path to it, and gives its numbers their weights.
    """
    structure = np.uint64(0)
    for index in range(len(forest.starts) - 1):
        tree = member(forest, index)
        keys[0] = word(np.uint64(0), index)
        for i in range(len(tree.nodes)):
            node, key = tree.nodes[i], keys[i]
            for split in tree.splits[node.first_split : node.first_split + node.n_splits]:
                key = word(word(key, np.int64(split.feature)), np.int64(split.low_branch))
                for entry in tree.levels[split.first_level : split.first_level + split.n_levels]:
                    key = word(word(key, np.int64(entry.level)), np.int64(entry.branch))
                if split.missing_branch != UNPLACED:
                    key = word(key, np.int64(split.missing_branch))
                if split.threshold < np.inf:
                    sums[0] += _weight(key, np.int64(0)) * (split.threshold / column_scales[split.feature])
            key = word(key, np.int64(node.fallback) + (np.int64(node.keeps_empty_rows) << 32))
            for channel in range(tree.values.shape[1]):
                sums[1] += _weight(key, channel) * (tree.values[i, channel] / value_scale)
            sums[2] += _weight(key, np.int64(0)) * node.share
            for branch in range(node.n_children):
                keys[node.first_child + branch] = word(~key, branch)
            structure += key
    return np.int64(structure)  # type: ignore[return-value]


@inline
def _weight(key: np.uint64, index: int | np.int64) -> float:
    """Return a number between -1 and 1."""
    return float(np.int64(word(key, index)) * 2.0**-63)
