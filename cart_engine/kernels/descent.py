"""Take rows down the trees.

Many rows descend together, one level a sweep, with no branch on the data: their waits for memory overlap and nothing
is mispredicted. A step that the 16-byte hot node cannot decide, such as a gap, is left to `route`.
"""

import numpy as np

from cart_engine.kernels.compiler import inline, kernel, routine
from cart_engine.kernels.layout import BLEND, Forest, Hot, Tree
from cart_engine.kernels.routing import reach, route
from cart_engine.kernels.tables import member

SWEEP = 256  # rows that descend together
MAX_FEATURES = 2**16 - 1  # a hot node has 16 bits for one
LEFT_OUT = -1

_MAX_TABLED_LEVELS = 1024
_WHOLE = 2.0**52  # added to a level's index, this leaves it in the low bits; unlike int(), it is defined for NaN
_ASK = 2  # in place of a branch: ask `route`
_ASK_ALL = 0xAA  # four of them


@kernel
def heat(forest: Forest, n_levels: np.ndarray, nodes: np.ndarray, branches: np.ndarray) -> int:
    """Fill in the hot tables, as far as `branches` has room, and return the room that it needs."""
    used = 1  # the first byte is the table of every fork that has none
    branches[0] = _ASK_ALL
    for index in range(len(forest.starts) - 1):
        tree = member(forest, index)
        for i in range(len(tree.nodes)):
            node, hot = tree.nodes[i], nodes[forest.starts[index, 0] + i]
            hot.first_child, hot.first_entry, hot.feature, hot.n_levels = node.first_child, 0, 0, 0
            if node.n_children == 0:
                continue
            split = tree.splits[node.first_split]
            hot.feature, size = split.feature, n_levels[split.feature]
            if split.n_levels == 0:
                hot.threshold = split.threshold
            elif node.n_children > 2 or size > _MAX_TABLED_LEVELS:
                hot.n_levels = 1
            else:
                hot.first_entry, hot.n_levels, first = 4 * used, size, used
                used += (size + 3) // 4
                if used <= len(branches):
                    for byte in range(first, used):
                        branches[byte] = _ASK_ALL
                    for entry in tree.levels[split.first_level : split.first_level + split.n_levels]:
                        branches[first + entry.level // 4] ^= (_ASK ^ entry.branch) << 2 * (entry.level % 4)
    return used


@routine
def _descend(
    tree: Tree, hot: np.ndarray, branches: np.ndarray, tabled: bool, matrix: np.ndarray, limit: int, at: np.ndarray,
    moving: np.ndarray,
) -> None:  # fmt: skip
    """Move each row from its node in `at` to its leaf, or to the first fork that blends it."""
    for first in range(0, len(at), SWEEP):
        n = 0
        for row in range(first, min(first + SWEEP, len(at))):
            moving[np.uint64(n)] = row
            n += (at[np.uint64(row)] != LEFT_OUT) & (limit > 1)
        while n:
            n_before, n = n, 0
            for i in range(n_before):
                row = moving[i]
                index = np.uint32(at[row])
                node = hot[index]
                value = matrix[row, node.feature]
                branch = np.int64(value > node.threshold)
                if tabled:
                    is_level = np.int64(node.n_levels != 0)
                    level = min(np.uint32(np.float64(value + _WHOLE).view(np.int64)), np.uint32(node.n_levels - 1))
                    entry = (node.first_entry + level) & -is_level
                    by_level = branches[np.uint64(entry >> 2)] >> 2 * (entry & 3) & 3
                    branch ^= (branch ^ by_level) & -is_level
                if (branch == _ASK) | np.isnan(value):
                    branch, _ = route(tree.nodes[index], tree.splits, tree.levels, matrix[row])
                    if branch == BLEND:
                        continue
                child = np.uint32(node.first_child + branch)
                at[row] = child
                moving[np.uint64(n)] = row
                n += hot[child].first_child < limit


@inline
def _descend_member(
    forest: Forest, hot: Hot, index: int, tabled: bool, matrix: np.ndarray, limit: int, at: np.ndarray,
    moving: np.ndarray,
) -> Tree:  # fmt: skip
    tree = member(forest, index)
    _descend(tree, hot.nodes[forest.starts[index, 0] :], hot.branches, tabled, matrix, limit, at, moving)
    return tree


@kernel
def find_leaves(
    forest: Forest, hot: Hot, matrix: np.ndarray, limits: np.ndarray, at: np.ndarray, moving: np.ndarray
) -> None:
    """In `at`, (trees, rows), replace each 0 with the node where that row stops in that tree."""
    for index in range(len(limits)):
        _descend_member(forest, hot, index, len(forest.tables.levels) > 0, matrix, limits[index], at[index], moving)


@kernel
def predict(
    forest: Forest, hot: Hot, matrix: np.ndarray, limits: np.ndarray, out: np.ndarray, at: np.ndarray,
    moving: np.ndarray, leaves: np.ndarray, shares: np.ndarray,
) -> None:  # fmt: skip
    """Average the trees' values for each row."""
    n_values = out.shape[1]
    for row in range(len(out)):
        for channel in range(n_values):
            out[row, channel] = 0.0
    for index in range(len(limits)):
        for row in range(len(at)):
            at[row] = 0
        tree = _descend_member(forest, hot, index, len(forest.tables.levels) > 0, matrix, limits[index], at, moving)
        if tree.nodes[0].fallback == BLEND:
            for row in range(len(at)):
                for i in range(reach(tree, matrix[row], at[row], limits[index], leaves, shares)):
                    for channel in range(n_values):
                        out[row, channel] += shares[i] * tree.values[leaves[i], channel]
        else:
            for row in range(len(at)):
                for channel in range(n_values):
                    out[row, channel] += tree.values[np.uint32(at[row]), channel]
    if len(limits) > 1:
        for row in range(len(out)):
            for channel in range(n_values):
                out[row, channel] /= len(limits)
