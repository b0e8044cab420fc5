"""The one rule for where a row goes: the node's split, else the first surrogate that places it, else the fallback."""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.layout import BLEND, STAY, UNPLACED, Tree


@inline
def _branch_of(split: Any, levels: np.ndarray, value: float) -> int:
    if np.isnan(value):
        return split.missing_branch
    if split.n_levels == 0:
        return split.low_branch ^ (value > split.threshold)
    low, high = split.first_level, split.first_level + split.n_levels - 1
    while low < high:
        middle = (low + high) // 2
        if levels[middle].level < value:
            low = middle + 1
        else:
            high = middle
    return levels[low].branch if levels[low].level == value else UNPLACED


@inline
def _is_empty(row: np.ndarray) -> bool:
    for value in row:  # noqa: SIM110, as Numba has no generator expressions
        if not np.isnan(value):
            return False
    return True


@routine
def route(node: Any, splits: np.ndarray, levels: np.ndarray, row: np.ndarray) -> tuple[int, int]:
    """Return the row's branch (or BLEND or STAY), and which of the node's splits decided: `n_splits` for none."""
    n_splits: int = np.int64(node.n_splits)
    if node.keeps_empty_rows and _is_empty(row):
        return STAY, n_splits
    for i in range(n_splits):
        split = splits[node.first_split + i]
        branch = _branch_of(split, levels, row[split.feature])
        if branch != UNPLACED:
            return branch, i
    return node.fallback, n_splits


@routine
def reach(tree: Tree, row: np.ndarray, start: int, limit: int, nodes: np.ndarray, shares: np.ndarray) -> int:
    """List the leaves that a row reaches from the node `start`, with the share of it in each. Return their number."""
    nodes[0], shares[0] = start, 1.0
    done, n = 0, 1
    while done < n:
        node = tree.nodes[nodes[done]]
        branch = route(node, tree.splits, tree.levels, row)[0] if node.first_child < limit else STAY
        if branch == STAY:
            done += 1
            continue
        if branch == BLEND:
            for child in range(node.first_child + 1, node.first_child + node.n_children):
                nodes[n], shares[n] = child, shares[done] * (tree.nodes[child].share / node.share)
                n += 1
            shares[done] *= tree.nodes[node.first_child].share / node.share
        nodes[done] = node.first_child + max(branch, 0)
    return n
