"""Follow rows up a tree as the steps prune it, noting how each step changes their answers."""

from typing import NamedTuple

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.layout import BLEND, Sorter, Tree
from cart_engine.kernels.machine import LINE, pick, prefetch
from cart_engine.kernels.predict.descent import LEFT_OUT
from cart_engine.kernels.predict.routing import reach
from cart_engine.kernels.values import add_change, add_values


class Climb(NamedTuple):
    """Working space for a group of rows. They climb one tree together, so that its upper nodes are fetched once."""

    nodes: np.ndarray
    rows: np.ndarray
    shares: np.ndarray
    # (rows, steps + 1, values), all zeros between groups. No step prunes a root, so the roots use the last place.
    changes: np.ndarray
    is_changed: np.ndarray  # by step, for a group of one: false between groups
    changed: np.ndarray  # those steps, as keys
    sorter: Sorter
    answer: np.ndarray  # one row's values


@kernel
def plan_hops(nodes: np.ndarray, limits: np.ndarray, hops: np.ndarray) -> None:
    """Note the step at which each node is cut off, and the ancestor that then takes its rows."""
    until = hops[0].until = len(limits)
    hops[0].to = 0
    for index in range(1, limits[0]):
        while limits[until - 1] <= index:
            until -= 1
        parent = np.uint32(nodes[index].parent)
        hops[index].until, hops[index].to = until, pick(hops[parent].until > until, parent, hops[parent].to)


@inline
def climb(
    tree: Tree, hops: np.ndarray, limit: int, matrix: np.ndarray, at: np.ndarray, tree_shares: np.ndarray, work: Climb
) -> int:
    """Add a tree's part to `changes`, for rows that stopped `at` these nodes.

    `tree_shares` is the tree's share in each row's answer. For a group of one, also list the steps that change
    anything, and return how many they are.
    """
    values, n = tree.values, 0
    if tree.nodes[0].fallback == BLEND:  # C4.5, which is always one tree
        n = reach(tree, matrix[0], at[0], limit, work.nodes, work.shares)
        for i in range(n):
            work.rows[i] = 0
    else:
        for row in range(len(at)):
            work.nodes[np.uint64(n)], work.rows[np.uint64(n)], work.shares[np.uint64(n)] = (
                at[row],
                row,
                tree_shares[row],
            )
            n += at[row] != LEFT_OUT
        for i in range(n):
            _fetch(hops, values, work.nodes[i])
    for i in range(n):
        _fetch(hops, values, hops[work.nodes[i]].to)
        add_values(work.changes[work.rows[i], 0], work.shares[i], values[work.nodes[i]])

    n_steps, n_changed = work.changes.shape[1] - 1, 1
    work.changed[0], work.is_changed[n_steps] = 0, True
    while n:  # the rows take turns, and each prefetches what its next turn will read
        n_before, n = n, 0
        for i in range(n_before):
            node, row, share = work.nodes[i], work.rows[i], work.shares[i]
            until, to = hops[node].until, hops[node].to
            _fetch(hops, values, hops[to].to)
            add_change(work.changes[row, until], share, values[node], values[to])
            if len(work.changes) == 1:
                work.changed[np.uint64(n_changed)] = np.int64(until) << 32
                n_changed += not work.is_changed[until]
                work.is_changed[until] = True
            work.nodes[np.uint64(n)], work.rows[np.uint64(n)], work.shares[np.uint64(n)] = to, row, share
            n += to != 0
    return n_changed


@inline
def _fetch(hops: np.ndarray, values: np.ndarray, node: np.uint32) -> None:
    prefetch(hops, node)
    prefetch(values, node * values.shape[1])
    if values.shape[1] > 2:
        for channel in range(values.shape[1] - 1, 0, -LINE // 8):
            prefetch(values, node * values.shape[1] + channel)
