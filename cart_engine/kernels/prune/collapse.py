"""Find the alpha at which each internal node becomes a leaf, and lay the tree out in that order."""

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.layout import EQUAL_ALPHA, Tree
from cart_engine.kernels.machine import bit_length, bits_of, pick, prefetch
from cart_engine.kernels.tables import copy_split, write_leaf
from cart_engine.kernels.values import copy_values

_NO_GAIN = 1e-12  # of the node's risk
_ROUNDING = 1e-13
_AHEAD = 6


@kernel
def weakest_links(nodes: np.ndarray, risks: np.ndarray, links: np.ndarray, internal: np.ndarray) -> int:
    """Find the alpha at which each internal node is pruned. List those that lower the risk, and return their number.

    Each node heads a heap of the links below it, strongest on top. A link that would outlast the node's own must be
    pruned with it, so the two are pooled. Each link is popped at most once, so the whole costs N log N.
    """
    for index in range(len(nodes) - 1, -1, -1):
        node, link = nodes[index], links[index]
        if node.n_children == 0:
            link.alpha = 0.0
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
    # A node is listed as one integer: its alpha's leading bits, negated, and then its index. Sorting these is several
    # times faster than a stable argsort, and puts a parent before a child that is pruned with it.
    n, index_bits = 0, _index_bits(nodes)
    for index in range(len(nodes)):
        link = links[index]
        above = links[nodes[index].parent].alpha if index else np.inf
        link.alpha = pick(link.alpha > _NO_GAIN * risks[index], min(link.alpha, above), 0.0)
        internal[np.uint64(n)] = ~bits_of(link.alpha) & ~index_bits | index
        n += link.alpha > 0
    return n


@inline
def _index_bits(nodes: np.ndarray) -> int:
    return (1 << bit_length(len(nodes))) - 1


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


@inline
def _merge_ties(internal: np.ndarray, alphas: np.ndarray) -> None:
    """Finish sorting the nodes, which are nearly in order of falling alpha. Give nearly equal alphas one value."""
    for last in range(1, len(alphas)):
        i = last
        while i and alphas[i] > alphas[i - 1] * (1 + _ROUNDING):
            alphas[i - 1], alphas[i], internal[i - 1], internal[i] = (
                alphas[i],
                alphas[i - 1],
                internal[i],
                internal[i - 1],
            )
            i -= 1
    for i in range(len(alphas) - 2, -1, -1):
        if alphas[i] <= alphas[i + 1] * (1 + EQUAL_ALPHA):
            alphas[i] = alphas[i + 1]


@kernel
def rearrange(
    grown: Tree, links: np.ndarray, internal: np.ndarray, alphas: np.ndarray, places: np.ndarray, out: Tree
) -> tuple[int, int, int]:
    """Copy the root, then the children of each node in `internal`. Count the nodes, splits and levels copied."""
    index_bits = _index_bits(grown.nodes)
    for i in range(len(internal)):
        internal[i] &= index_bits
        alphas[i] = links[internal[i]].alpha
    _merge_ties(internal, alphas)
    _copy_as_leaf(grown, 0, out, 0, -1, np.inf)
    places[0], n_nodes, n_splits, n_levels = 0, 1, 0, 0
    for i in range(len(internal)):
        _fetch_ahead(grown, internal, i)
        old, place = grown.nodes[internal[i]], places[internal[i]]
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
def _fetch_ahead(grown: Tree, internal: np.ndarray, i: int) -> None:
    """The order of the sequence is random in memory, so ask early for a node, and a little later for its parts."""
    prefetch(grown.nodes, internal[min(i + 2 * _AHEAD, len(internal) - 1)])
    ahead = grown.nodes[internal[min(i + _AHEAD, len(internal) - 1)]]
    prefetch(grown.splits, ahead.first_split)
    prefetch(grown.values, ahead.first_child * grown.values.shape[1])
    for child in range(3):  # two records may lie on three lines
        prefetch(grown.nodes, ahead.first_child + child)


@inline
def _copy_as_leaf(grown: Tree, index: int, out: Tree, place: int, parent: int, alpha: float) -> None:
    old, new = grown.nodes[index], out.nodes[place]
    write_leaf(new, parent)
    new.rows, new.share, new.impurity, new.alpha = old.rows, old.share, old.impurity, alpha
    copy_values(out.values[place], grown.values[index])


@kernel
def prune_by_estimates(nodes: np.ndarray, errors: np.ndarray) -> None:
    """Make a leaf of each node whose estimated errors are no more than those of the best subtree below it."""
    for index in range(len(nodes) - 1, -1, -1):
        node, below = nodes[index], 0.0
        for branch in range(node.n_children):
            below += errors[node.first_child + branch]
        if node.n_children and below < errors[index]:
            errors[index] = below
        else:
            node.n_children = 0
