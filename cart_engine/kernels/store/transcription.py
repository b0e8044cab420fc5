"""One tree on a tape: the root, and then each family, which is a node's splits and its children.

Families come in the order of the tables, so the tape's start holds every smaller subtree. Most of a child's numbers
nearly follow from its parent's and its siblings'. The guesses are part of the artifact's format, and use only
arithmetic that gives the same bits on every processor.
"""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.layout import UNPLACED, Tree
from cart_engine.kernels.machine import pick, prefetch
from cart_engine.kernels.store.tape import MOST_BITS, Tape, ratio, real, whole

_AHEAD = 8
_THRESHOLD_GRID = 200.0  # halfway between two values with two decimals


def most_bits(tree: Tree) -> int:
    return MOST_BITS * (1 + 10 * len(tree.nodes) + 3 * tree.values.size + 9 * len(tree.splits) + 2 * len(tree.levels))


@kernel
def transcribe(tape: Tape, tree: Tree, served: np.ndarray, draws: int, limits: np.ndarray, ends: np.ndarray) -> bool:
    """Write the tree, or read it into zeroed tables, which must then be linked. Say whether it fits the tables.

    `served` is empty where nodes serve what they observed. Shares are likely whole numbers of `draws`. For each of the
    rising `limits`, `ends` gets the nodes, splits, levels and bytes up to there.
    """
    nodes, at, n_splits, n_levels = tree.nodes, 1, 0, 0
    total = float(_whole(tape, draws, 0))
    nodes[0].parent, nodes[0].alpha = -1, np.inf
    _children(tape, tree, served, total, 0, 0, 1)
    for layer in range(len(limits)):
        limit = limits[layer]
        for i in range(at, limit):  # the parents go first, so that they can be fetched ahead
            nodes[i].parent = _whole(tape, nodes[i].parent, nodes[i - 1].parent)
        while at < limit:
            index, end, ahead = np.int64(nodes[at].parent), at + 1, nodes[min(at + _AHEAD, limit - 1)].parent
            prefetch(nodes, ahead)
            prefetch(tree.values, ahead * tree.values.shape[1])
            if not 0 <= index < at:
                return False
            while end < limit and nodes[end].parent == index:
                end += 1
            parent = nodes[index]
            splits_end = n_splits + _whole(tape, parent.n_splits, 1)
            if not n_splits < splits_end <= len(tree.splits):
                return False
            parent.n_splits, parent.fallback = splits_end - n_splits, _whole(tape, parent.fallback, 0)
            for i in range(n_splits, splits_end):
                n_levels = _split(tape, tree.splits[i], tree.levels, n_levels, i > n_splits, parent.share * total)
                if n_levels < 0:
                    return False
            alpha = real(tape, nodes[at].alpha, nodes[at - 1].alpha)
            for child in range(at, end):
                nodes[child].alpha = alpha
            _children(tape, tree, served, total, index, at, end)
            at, n_splits = end, splits_end
        ends[layer, 0], ends[layer, 1], ends[layer, 2] = at, n_splits, n_levels
        ends[layer, 3] = (tape.position[0] + 7) // 8
    return True


@inline
def _whole(tape: Tape, value: Any, guess: Any) -> int:
    return whole(tape, np.int64(value), np.int64(guess))  # type: ignore[return-value]


@inline
def _split(tape: Tape, split: Any, levels: np.ndarray, first_level: int, is_surrogate: bool, draws: float) -> int:
    """Return where the split's levels end, or -1 if they do not fit. A node's own gain serves only while growing."""
    split.feature = _whole(tape, split.feature, 0)
    split.missing_branch = _whole(tape, split.missing_branch, UNPLACED)
    split.threshold = ratio(tape, split.threshold, 0.0, _THRESHOLD_GRID)
    if is_surrogate:
        split.low_branch = _whole(tape, split.low_branch, 0)
        split.merit = ratio(tape, split.merit, 1.0, np.rint(draws))
        split.routed = np.int32(_whole(tape, np.float32(split.routed).view(np.int32), 0)).view(np.float32)
    split.n_levels = _whole(tape, split.n_levels, 0)
    if not 0 <= split.n_levels <= len(levels) - first_level:
        return -1
    level, branch = -1, 0
    for i in range(first_level, first_level + split.n_levels):
        level = levels[i].level = _whole(tape, levels[i].level, level + 1)
        branch = levels[i].branch = _whole(tape, levels[i].branch, branch)
    return first_level + split.n_levels


@inline
def _children(tape: Tape, tree: Tree, served: np.ndarray, total: float, index: int, first: int, end: int) -> None:
    """Transcribe the statistics of a node's children. The second of two has what the first leaves of their parent."""
    nodes, values, n_values = tree.nodes, tree.values, tree.values.shape[1]
    parent, sibling = nodes[index], nodes[first]
    for child in range(first, end):
        node, is_rest = nodes[child], (child == first + 1) & (end == first + 2)
        node.rows = ratio(tape, node.rows, pick(is_rest, parent.rows - sibling.rows, 1.0), 1.0)
        node.share = ratio(tape, node.share, pick(is_rest, parent.share - sibling.share, 0.0), total)
        draws, left, squares = max(np.rint(node.share * total), 1.0), 1.0, 0.0
        for channel in range(n_values):
            above = values[index, channel] if child else 0.5
            if above == 0.0:  # a class that the parent lacks
                value = real(tape, values[child, channel], 0.0)
            else:
                guess = (above * parent.share - values[first, channel] * sibling.share) / node.share if is_rest else 0.0
                guess = pick(0 < channel == n_values - 1, left, guess)
                value = ratio(tape, values[child, channel], guess, draws)
            values[child, channel], left, squares = value, left - value, squares + value * value
            if len(served):
                served[child, channel] = real(tape, served[child, channel], value)
        impurity = node.share * (1 - squares) if n_values > 1 else 0.0  # as the Gini index has it
        if n_values == 1 and is_rest and node.rows > 1:
            gain = sibling.share * node.share / parent.share * (values[first, 0] - values[child, 0]) ** 2
            impurity = parent.impurity - sibling.impurity - gain
        node.impurity = real(tape, node.impurity, impurity)
