"""The 16 bytes of a node that most steps of a descent need: how they are written, and how they are read."""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.layout import Forest
from cart_engine.kernels.machine import pick
from cart_engine.kernels.tables import member

MAX_FEATURES = 2**16 - 1  # a hot node has 16 bits for one
TABLE = 256  # columns of up to this many levels have their branches in a table
_ASK = -1  # in a table, in place of a branch: ask `route`
_WHOLE = 2.0**52  # added to a level's index, this leaves it in the low bits; unlike int(), it is defined for NaN


@kernel
def heat(forest: Forest, n_levels: np.ndarray, nodes: np.ndarray, branches: np.ndarray) -> int:
    """Fill in the hot tables, and return how much of `branches` they use."""
    used = 1 + TABLE  # a 0 that thresholds read, then the table of every fork that has none of its own
    for i in range(used):
        branches[i] = _ASK if i else 0
    for index in range(len(forest.starts) - 1):
        tree = member(forest, index)
        for i in range(len(tree.nodes)):
            node, hot = tree.nodes[i], nodes[forest.starts[index, 0] + i]
            hot.first_child, hot.threshold, hot.feature, hot.by_level = node.first_child, 0.0, 0, 0
            if node.n_children == 0:
                continue
            split = tree.splits[node.first_split]
            hot.feature, hot.threshold, size = split.feature, split.threshold, n_levels[split.feature]
            if split.n_levels:
                hot.threshold, hot.by_level = np.nan, -1
                hot.table = 1
            if split.n_levels and node.n_children == 2 and size <= TABLE and used < 2**31:
                hot.table, used = used, used + size
                for place in range(hot.table, used):
                    branches[place] = _ASK
                for entry in tree.levels[split.first_level : split.first_level + split.n_levels]:
                    branches[hot.table + entry.level] = entry.branch
    for place in range(used, used + TABLE):  # so that no index, however wrong, reads past the end
        branches[place] = _ASK
    return used + TABLE


@inline
def next_node(hot: Any, value: float, branches: np.ndarray, by_level: bool, limit: np.uint64) -> np.uint64:
    """Return the child that a hot node sends a value to. It is at or past the limit for a leaf, or if `route` must say.

    `by_level` may be false only if the tree has no categorical split.
    """
    if by_level:
        level = np.uint8(np.float64(value + _WHOLE).view(np.int64))
        branch = np.int64(branches[np.uint32((hot.table + level) & hot.by_level)])
        child = np.uint64(hot.first_child + (value > hot.threshold) + branch | branch >> 1)
    else:
        child = np.uint64(hot.first_child + (not value <= hot.threshold))  # so put, it is one add with carry
    return pick(np.isnan(value), limit, child)
