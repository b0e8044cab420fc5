"""Find the alpha at which each fork becomes a leaf, and lay the tree out in that order."""

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.layout import EQUAL_ALPHA, Tree
from cart_engine.kernels.tables import copy_split, write_leaf

_NO_GAIN = 1e-12  # of the node's risk
_ROUNDING = 1e-13


@kernel
def weakest_links(nodes: np.ndarray, risks: np.ndarray, links: np.ndarray, alphas: np.ndarray) -> None:
    """Fill in `alphas`: from there on a node is a leaf, or gone. It is 0 for leaves and for forks that gain nothing.

    Each fork heads a heap of the links below it, strongest on top. Any that would outlast the fork's own link must
    fall with it, and is pooled into it. Each link is popped at most once, so the whole costs N log N.
    """
    for index in range(len(nodes) - 1, -1, -1):
        node, link = nodes[index], links[index]
        if node.n_children == 0:
            continue
        link.gain, link.leaves, heap = risks[index], node.n_children - 1, -1
        for child in range(node.first_child, node.first_child + node.n_children):
            link.gain -= risks[child]
            if nodes[child].n_children:
                heap = _meld(links, heap, child)
        while heap >= 0 and links[heap].alpha * link.leaves >= link.gain:
            link.gain += links[heap].gain
            link.leaves += links[heap].leaves
            heap = _meld(links, links[heap].left, links[heap].right)
        link.alpha, link.left, link.right = link.gain / link.leaves, heap, -1
    for index in range(len(nodes)):
        gains = nodes[index].n_children > 0 and links[index].alpha > _NO_GAIN * risks[index]
        alphas[index] = min(links[index].alpha, alphas[nodes[index].parent] if index else np.inf) if gains else 0.0


@inline
def _meld(links: np.ndarray, one: int, other: int) -> int:
    """Merge two skew heaps and return the top of the result."""
    top = last = -1
    while True:
        if one < 0 or (other >= 0 and links[other].alpha > links[one].alpha):
            one, other = other, one
        if last < 0:
            top = one
        else:
            links[last].left = one
        if other < 0:
            return top
        last = one
        one = links[last].right
        links[last].right = links[last].left


@kernel
def merge_ties(forks: np.ndarray, alphas: np.ndarray) -> None:
    """Finish sorting forks whose `alphas` all but fall already, and give each run of nearly equal ones its least."""
    for last in range(1, len(alphas)):
        i = last
        while i and alphas[i] > alphas[i - 1] * (1 + _ROUNDING):
            alphas[i - 1], alphas[i], forks[i - 1], forks[i] = alphas[i], alphas[i - 1], forks[i], forks[i - 1]
            i -= 1
    for i in range(len(alphas) - 2, -1, -1):
        if alphas[i] <= alphas[i + 1] * (1 + EQUAL_ALPHA):
            alphas[i] = alphas[i + 1]


@kernel
def rearrange(
    grown: Tree, forks: np.ndarray, alphas: np.ndarray, places: np.ndarray, out: Tree
) -> tuple[int, int, int]:
    """Copy the root, then the children of each of `forks`. Return how many nodes, splits and levels that makes."""
    _copy_as_leaf(grown, 0, out, 0, -1, np.inf)
    places[0], n_nodes, n_splits, n_levels = 0, 1, 0, 0
    for i in range(len(forks)):
        old, place = grown.nodes[forks[i]], places[forks[i]]
        new = out.nodes[place]
        new.first_child, new.n_children, new.fallback = n_nodes, old.n_children, old.fallback
        new.first_split, new.n_splits = n_splits, old.n_splits
        for child in range(old.first_child, old.first_child + old.n_children):
            _copy_as_leaf(grown, child, out, n_nodes, place, alphas[i])
            places[child] = n_nodes
            n_nodes += 1
        for split in grown.splits[old.first_split : old.first_split + old.n_splits]:
            copy_split(out.splits[n_splits], split, n_levels)
            n_splits += 1
            for entry in grown.levels[split.first_level : split.first_level + split.n_levels]:
                out.levels[n_levels].level, out.levels[n_levels].branch = entry.level, entry.branch
                n_levels += 1
    return n_nodes, n_splits, n_levels


@inline
def _copy_as_leaf(grown: Tree, index: int, out: Tree, place: int, parent: int, alpha: float) -> None:
    old, new = grown.nodes[index], out.nodes[place]
    write_leaf(new, parent)
    new.rows, new.share, new.impurity, new.alpha = old.rows, old.share, old.impurity, alpha
    for channel in range(out.values.shape[1]):
        out.values[place, channel] = grown.values[index, channel]


@kernel
def prune_by_estimates(nodes: np.ndarray, errors: np.ndarray) -> None:
    """Make a leaf of each fork whose estimated errors are no more than those of the best subtree below it."""
    for index in range(len(nodes) - 1, -1, -1):
        node, below = nodes[index], 0.0
        for branch in range(node.n_children):
            below += errors[node.first_child + branch]
        if node.n_children and below < errors[index]:
            errors[index] = below
        else:
            node.n_children = 0
