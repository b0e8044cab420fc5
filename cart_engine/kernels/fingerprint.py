"""Condense a tree into a few numbers that do not depend on the order in which its nodes are stored."""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.layout import UNPLACED, Tree
from cart_engine.kernels.machine import prefetch
from cart_engine.kernels.random import word

_AHEAD = 16


@kernel
def condense(
    tree: Tree, index: int, column_scales: np.ndarray, value_scale: float, keys: np.ndarray
) -> tuple[int, float, float, float]:
    """Return a hash of a tree's structure, and the sums of its thresholds, values and shares under random weights.

    A node's key follows from the tree's `index` and the splits on the path to it, and gives its numbers their weights.
    """
    nodes, keys[0], at = tree.nodes, word(np.uint64(0), index), 1
    thresholds = values = shares = 0.0
    while at < len(nodes):  # by families, whose splits lie in that order
        prefetch(nodes, nodes[min(at + _AHEAD, len(nodes) - 1)].parent)
        parent = nodes[at].parent
        node, key = nodes[parent], keys[parent]
        for split in tree.splits[node.first_split : node.first_split + node.n_splits]:
            key = word(word(key, np.int64(split.feature)), np.int64(split.low_branch))
            for entry in tree.levels[split.first_level : split.first_level + split.n_levels]:
                key = word(word(key, np.int64(entry.level)), np.int64(entry.branch))
            if split.missing_branch != UNPLACED:
                key = word(key, np.int64(split.missing_branch))
            if split.threshold < np.inf:
                thresholds += _weight(key, np.int64(0)) * (split.threshold / column_scales[split.feature])
        keys[parent] = key
        for branch in range(node.n_children):
            keys[at + branch] = word(~_with_fallback(key, node), branch)
        at += node.n_children
    structure = np.uint64(0)
    for i in range(len(nodes)):
        key = _with_fallback(keys[i], nodes[i])
        for channel in range(tree.values.shape[1]):
            values += _weight(key, channel) * tree.values[i, channel]
        shares += _weight(key, np.int64(0)) * nodes[i].share
        structure += key
    return np.int64(structure), thresholds, values / value_scale, shares  # type: ignore[return-value]


@inline
def _with_fallback(key: np.uint64, node: Any) -> np.uint64:
    return word(key, np.int64(node.fallback) + (np.int64(node.keeps_empty_rows) << 32))


@inline
def _weight(key: np.uint64, index: int | np.int64) -> float:
    """Return a number between -1 and 1."""
    return float(np.int64(word(key, index)) * 2.0**-63)
