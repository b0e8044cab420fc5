"""Take rows down the trees.

Many rows descend together, a level at a time, with no branch on the data: their waits for memory overlap and nothing
is mispredicted. A row that the 16-byte hot node cannot place, such as one with a gap, waits there for `route`.
"""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline, kernel, routine
from cart_engine.kernels.layout import BLEND, Forest, Hot, Tree
from cart_engine.kernels.routing import reach, route
from cart_engine.kernels.tables import add_values, member

WAVE = 128  # rows that descend together
MAX_FEATURES = 2**16 - 1  # a hot node has 16 bits for one
LEFT_OUT = -1

_LEVELS_BETWEEN_CHECKS = 6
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
def _next_node(hot: Any, value: float, branches: np.ndarray, by_level: bool) -> np.uint32:
    """Return the child that the hot node sends a value to, or a number past every limit."""
    child = hot.first_child + (value > hot.threshold)
    if by_level:
        level = np.uint8(np.float64(value + _WHOLE).view(np.int64))
        branch = branches[np.uint32((hot.table + level) & hot.by_level)]
        child = child + branch | branch >> 1
    return np.uint32(child | -np.int32(np.isnan(value)))


@inline
def _sweep(
    hot: np.ndarray, branches: np.ndarray, by_level: bool, cells: np.ndarray, limit: int, wave: np.ndarray
) -> None:
    for _ in range(_LEVELS_BETWEEN_CHECKS):
        for i in range(len(wave)):
            rider = wave[i]
            node = hot[rider.node]
            child = _next_node(node, cells[np.uint64(rider.first_cell + node.feature)], branches, by_level)
            rider.node ^= (rider.node ^ child) & (np.int64(child) - limit) >> 63  # moves if child < limit


@routine
def _descend(
    tree: Tree, hot: np.ndarray, branches: np.ndarray, matrix: np.ndarray, cells: np.ndarray, limit: int,
    at: np.ndarray, wave: np.ndarray,
) -> None:  # fmt: skip
    """Move each row from the root to its leaf, or to the first fork that blends it, and note that node in `at`."""
    n = waiting = 0
    while limit > 1:
        while n < WAVE and waiting < len(at):
            rider = wave[np.uint64(n)]
            rider.row, rider.node, rider.first_cell = waiting, 0, waiting * matrix.shape[1]
            n += at[np.uint64(waiting)] != LEFT_OUT
            waiting += 1
        if n == 0:
            return
        if len(tree.levels):  # each call is compiled for its own case
            _sweep(hot, branches, True, cells, limit, wave[:n])
        else:
            _sweep(hot, branches, False, cells, limit, wave[:n])
        n_before, n = n, 0
        for i in range(n_before):
            row, node, first_cell = wave[i].row, wave[i].node, wave[i].first_cell
            moving = hot[node].first_child < limit
            stuck = (node == at[row]) & moving
            while stuck:
                branch, _ = route(tree.nodes[node], tree.splits, tree.levels, matrix[row])
                node = node if branch == BLEND else np.uint32(hot[node].first_child + branch)
                moving = branch != BLEND and hot[node].first_child < limit
                stuck = moving and _next_node(hot[node], matrix[row, hot[node].feature], branches, True) >= limit
            at[row] = node
            rider = wave[np.uint64(n)]
            rider.row, rider.node, rider.first_cell = row, node, first_cell
            n += moving


@kernel
def find_leaves(
    forest: Forest, hot: Hot, matrix: np.ndarray, cells: np.ndarray, limits: np.ndarray, at: np.ndarray,
    wave: np.ndarray,
) -> None:  # fmt: skip
    """In `at`, (trees, rows), replace each 0 with the node where that row stops. `cells` is the matrix, flat."""
    for index in range(len(limits)):
        nodes = hot.nodes[forest.starts[index, 0] :]
        _descend(member(forest, index), nodes, hot.branches, matrix, cells, limits[index], at[index], wave)


@kernel
def predict(
    forest: Forest, hot: Hot, matrix: np.ndarray, cells: np.ndarray, limits: np.ndarray, out: np.ndarray,
    at: np.ndarray, wave: np.ndarray, leaves: np.ndarray, shares: np.ndarray,
) -> None:  # fmt: skip
    """Average the trees' values for each row, into `out`, which holds zeros."""
    for index in range(len(limits)):
        tree, limit = member(forest, index), limits[index]
        for row in range(len(at)):
            at[row] = 0
        _descend(tree, hot.nodes[forest.starts[index, 0] :], hot.branches, matrix, cells, limit, at, wave)
        if tree.nodes[0].fallback == BLEND:
            for row in range(len(at)):
                for i in range(reach(tree, matrix[row], at[row], limit, leaves, shares)):
                    add_values(out[row], shares[i], tree.values[leaves[i]])
        else:
            for row in range(len(at)):
                add_values(out[row], 1.0, tree.values[np.uint32(at[row])])
    if len(limits) > 1:
        for row in range(len(out)):
            for channel in range(out.shape[1]):
                out[row, channel] /= len(limits)
