"""Hot nodes: the 16 bytes of a node that place nearly every row. This file writes and reads them."""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.layout import BLEND, NO_CHILD, UNPLACED, Tree
from cart_engine.kernels.machine import bits_of, pick

MAX_FEATURES = 2**16 - 1  # a hot node has 16 bits for one
ASK = -1  # in place of a branch: ask `route`
NO_TABLES = np.zeros(1, np.int8)  # the branches of a tree with no categorical split
_TABLE = 256  # columns of up to this many levels have their branches in a table
_MOST_BRANCHES = 2**7
_MOST_TABLE_BYTES = 2**31
_NEVER_PASSED = 1e308  # the threshold of a categorical split
_WHOLE = 2.0**52  # added to a level's index, this leaves it in the low bits; unlike int(), it is defined for NaN


def new_branches(size: int) -> np.ndarray:
    """Return room for one tree's tables, of `size` bytes in all."""
    # They follow a 0, which thresholds read, and the table of every node that has none of its own. One more table at
    # the end keeps any index, however wrong, from reading past it.
    branches = np.full(1 + _TABLE + min(size, _MOST_TABLE_BYTES) + _TABLE, ASK, np.int8)
    branches[0] = 0
    return branches


@inline
def _table_size(node: Any, split: Any, n_levels: np.ndarray) -> int:
    size = n_levels[split.feature]
    return pick((split.n_levels > 0) & (size <= _TABLE) & (0 < node.n_children <= _MOST_BRANCHES), size, 0)


@kernel
def count_branches(tree: Tree, n_levels: np.ndarray) -> int:
    total = 0
    for node in tree.nodes:
        total += _table_size(node, tree.splits[node.first_split], n_levels)
    return total


@kernel
def fill_hot_nodes(tree: Tree, n_levels: np.ndarray, nodes: np.ndarray, branches: np.ndarray) -> int:
    """Fill in a tree's hot nodes and tables. Return the number of nodes up to the last that may ask `route`."""
    nodes[0].first_child, nodes[0].threshold, nodes[0].feature, nodes[0].by_level = NO_CHILD, 0.0, 0, 0
    nodes[0].missing_branch, used, n_asking = ASK, 1 + _TABLE, 1
    for i in range(len(tree.nodes) if len(tree.splits) else 0):
        node, own = tree.nodes[i], nodes[i]
        split = tree.splits[node.first_split]  # a leaf gets the root's test, and no child for it to lead to
        own.first_child, own.threshold, own.feature, own.by_level = node.first_child, split.threshold, split.feature, 0
        # With no surrogates, all that `route` would say is known now.
        asks = (node.n_splits > 1) | (node.fallback == BLEND) | node.keeps_empty_rows
        if (split.n_levels > 0) & (node.n_children > 0):
            own.threshold, own.by_level, size = _NEVER_PASSED, -1, _table_size(node, split, n_levels)
            if size and used + size + _TABLE <= len(branches):
                own.table, used = used, used + size
                for place in range(own.table, used):
                    branches[place] = ASK if asks else node.fallback
                for entry in tree.levels[split.first_level : split.first_level + split.n_levels]:
                    branches[own.table + entry.level] = entry.branch
            else:
                own.table, asks = 1, True
        learned: int = pick(split.missing_branch == UNPLACED, np.int64(node.fallback), np.int64(split.missing_branch))
        own.missing_branch, n_asking = pick(asks, ASK, learned), pick(asks, i + 1, n_asking)
    return n_asking


@inline
def next_node(hot: Any, value: float, branches: np.ndarray, by_level: bool, may_lack: bool) -> np.uint64:
    """Return the child that a hot node sends a value to. It is past every limit for a leaf, or if `route` must say.

    It is quicker without `by_level`, for a tree with no categorical split, or `may_lack`, if the value is not NaN.
    """
    branch = np.int64(not value <= hot.threshold)  # written so, it compiles to one add with carry
    if by_level:
        level = np.uint8(bits_of(value + _WHOLE))
        branch += branches[np.uint32((hot.table + level) & hot.by_level)]
    if may_lack:
        branch = pick(np.isnan(value), np.int64(hot.missing_branch), branch)
    return np.uint64(hot.first_child) + np.uint32(branch)
