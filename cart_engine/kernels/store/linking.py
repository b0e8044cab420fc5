"""Rebuild every index that a kernel follows in a tree that was read, and check all that kernels take on trust."""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.layout import BLEND, MAX_TARGET, UNPLACED, Tree
from cart_engine.kernels.machine import prefetch

_AHEAD = 16
_ROUNDING = 1.01


@kernel
def link(tree: Tree, n_levels: np.ndarray, blends: bool) -> bool:
    """From who is whose parent and how long each list is, fill in where each starts. Say whether the tree is sound.

    Nodes that are not yet linked must have NO_CHILD. A tree that is linked already stays as it is.
    """
    nodes, root = tree.nodes, tree.nodes[0]
    is_sound = (root.parent == -1) & (root.alpha == np.inf) & _is_sound_node(root, 1.0)
    is_sound &= (len(nodes) > 1) | (root.fallback == 0)
    at, next_split, next_level, splits_claimed = 1, 0, 0, np.int64(root.n_splits)
    while at < len(nodes):
        index, first, alpha = nodes[at].parent, at, nodes[at].alpha
        if not 0 <= index < at or nodes[index].n_splits > len(tree.splits) - next_split:
            return False
        parent = nodes[index]
        prefetch(nodes, nodes[min(at + _AHEAD, len(nodes) - 1)].parent)
        is_sound &= parent.first_child >= at  # it has had no other family
        is_sound &= (alpha > 0) & (alpha < np.inf) & (alpha <= nodes[at - 1].alpha)
        while at < len(nodes) and nodes[at].parent == index:
            is_sound &= _is_sound_node(nodes[at], parent.share) & (nodes[at].alpha == alpha)
            at, splits_claimed = at + 1, splits_claimed + nodes[at].n_splits
        parent.first_child, parent.n_children, parent.first_split = first, at - first, next_split
        is_sound &= (parent.n_children > 1) & (parent.n_splits > 0)
        is_sound &= parent.fallback == BLEND if blends else (parent.fallback >= 0) & (parent.fallback < at - first)
        for i in range(parent.n_splits):
            split = tree.splits[next_split + i]
            if split.feature >= len(n_levels) or not 0 <= split.n_levels <= len(tree.levels) - next_level:
                return False
            split.first_level, next_level = next_level, next_level + split.n_levels
            is_sound &= _is_sound_split(split, parent, tree.levels, n_levels[split.feature])
            is_sound &= np.isfinite(split.merit) if i else split.low_branch == 0
        next_split += parent.n_splits
    return is_sound & (next_split == splits_claimed == len(tree.splits)) & (next_level == len(tree.levels))


def has_sound_values(values: np.ndarray) -> bool:
    most = 2 * MAX_TARGET if values.shape[1] == 1 else 1
    return bool(-most <= values.min() and values.max() <= most)


@inline
def _is_sound_node(node: Any, share_above: float) -> bool:
    is_sound = (node.rows >= 0) & (node.rows < np.inf) & (node.impurity >= 0) & (node.impurity < np.inf)
    return is_sound & (node.share > 0) & (node.share <= _ROUNDING * share_above)


@inline
def _is_sound_split(split: Any, node: Any, levels: np.ndarray, n_levels: int) -> bool:
    """`n_levels` is that of the split's feature."""
    missing_alone, is_binary = split.threshold == np.inf, node.n_children == 2
    by_index = (split.threshold >= 0) & (split.threshold < n_levels - 1)  # as ordered levels are cut
    is_sound = not missing_alone if split.n_levels else is_binary & ((n_levels == 0) | missing_alone | by_index)
    is_sound &= (split.threshold > -np.inf) & (split.low_branch >> 1 == 0)
    is_sound &= (not split.routed < 0) & (not split.routed > _ROUNDING)  # format 1 has NaN
    # Only a two-way split with no surrogates has a branch for missing values.
    may_learn = is_binary & (node.n_splits == 1) & (node.fallback != BLEND)
    is_sound &= (split.missing_branch == UNPLACED) | (may_learn & (split.missing_branch >> 1 == 0))
    is_sound &= (not missing_alone) | (split.missing_branch == 1)
    before = -1
    for i in range(split.first_level, split.first_level + split.n_levels):
        level, branch = levels[i].level, levels[i].branch
        is_sound &= (before < level) & (level < n_levels) & (branch >= 0) & (branch < node.n_children)
        before = level
    return is_sound
