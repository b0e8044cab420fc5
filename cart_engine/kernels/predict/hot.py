"""Hot nodes: the 16 bytes of each node that prediction reads most. This file writes and reads them."""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.layout import BLEND, NO_CHILD, Forest, Hot, Tree
from cart_engine.kernels.machine import pick
from cart_engine.kernels.tables import member

MAX_FEATURES = 2**16 - 1  # a hot node has 16 bits for one
TABLE = 256  # columns of up to this many levels have their branches in a table
FIRST_TABLE = 1 + TABLE
MOST_TABLE_BYTES = 2**31
_ASK = -1  # in a table, in place of a branch: ask `route`
_WHOLE = 2.0**52  # added to a level's index, this leaves it in the low bits; unlike int(), it is defined for NaN


def new_branches(size: int) -> np.ndarray:
    """Return room for tables of `size` bytes in all, which start at FIRST_TABLE."""
    # They follow a 0, which thresholds read, and the table of every node that has none of its own. One more table at
    # the end keeps any index, however wrong, from reading past it.
    branches = np.full(FIRST_TABLE + size + TABLE, _ASK, np.int8)
    branches[0] = 0
    return branches


@inline
def _table_size(tree: Tree, node: Any, n_levels: np.ndarray) -> int:
    size = n_levels[tree.splits[node.first_split].feature] if node.n_children == 2 else 0
    return size if size <= TABLE else 0


@kernel
def size_tables(forest: Forest, n_levels: np.ndarray, sizes: np.ndarray) -> None:
    for index in range(len(sizes)):
        tree, sizes[index] = member(forest, index), 0
        for node in tree.nodes[: len(tree.nodes) if len(tree.levels) else 0]:
            sizes[index] += _table_size(tree, node, n_levels)


@kernel
def fill_hot_nodes(forest: Forest, index: int, n_levels: np.ndarray, used: int, hot: Hot) -> None:
    """Fill in one tree's hot nodes, and its tables from `used` on, as far as there is room."""
    tree, nodes = member(forest, index), hot.nodes[forest.starts[index, 0] :]
    nodes[0].first_child, nodes[0].threshold, nodes[0].feature, nodes[0].by_level = NO_CHILD, 0.0, 0, 0
    for i in range(len(tree.nodes) if len(tree.splits) else 0):
        node, own = tree.nodes[i], nodes[i]
        split = tree.splits[node.first_split]  # a leaf gets the root's test, and no child for it to lead to
        own.first_child, own.threshold, own.feature, own.by_level = node.first_child, split.threshold, split.feature, 0
        if split.n_levels:
            own.threshold, own.by_level, size = np.nan, -1, _table_size(tree, node, n_levels)
            own.table = 1
            if size and used + size + TABLE <= len(hot.branches):
                own.table, used = used, used + size
                if node.n_splits == 1 and node.fallback != BLEND:  # with no surrogates, `route` would only say this
                    for place in range(own.table, used):
                        hot.branches[place] = node.fallback
                for entry in tree.levels[split.first_level : split.first_level + split.n_levels]:
                    hot.branches[own.table + entry.level] = entry.branch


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
        child = np.uint64(
            hot.first_child + (not value <= hot.threshold)
        )  # written so, it compiles to one add with carry
    return pick(np.isnan(value), limit, child)
