"""Send a node's rows to its children.

Where the split places every row in one of two branches, `halve` does it all. Otherwise `place_by_split` and
`place_missing` find each row's branch, and `deal` copies the rows. Either way, `branch_ends` then says where
each branch ends.
"""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline
from cart_engine.kernels.grow.gain import outweighs
from cart_engine.kernels.grow.items import plain_weight, row_of
from cart_engine.kernels.grow.search import BestSplit
from cart_engine.kernels.layout import BLEND, MISSING, UNPLACED, Data, Growth, Scratch, Tree
from cart_engine.kernels.machine import copy_record, pick
from cart_engine.kernels.predict.routing import route


@inline
def halve(rows: np.ndarray, ranks: np.ndarray, choice: BestSplit, out: np.ndarray, scratch: Scratch) -> None:
    """Fill `out` from both ends."""
    front, last = 0, len(rows) - 1
    if choice.n_levels:
        for i in range(len(rows)):
            branch = np.int64(scratch.level_branches[ranks[rows[i].slot]])
            copy_record(out[np.uint64(front + ((last - i) & -branch))], rows[i])
            front += 1 - branch
    else:
        low_rank = np.uint32(choice.low_rank)
        for i in range(len(rows)):
            is_low = ranks[rows[i].slot] <= low_rank
            copy_record(out[np.uint64(pick(is_low, front, front + last - i))], rows[i])
            front += is_low
    scratch.branch_ends[0], scratch.branch_ends[1] = front, len(rows)


@inline
def place_by_split(
    rows: np.ndarray, ranks: np.ndarray, choice: BestSplit, n_branches: int, growth: Growth, scratch: Scratch
) -> int:
    """Note each row's branch, and each branch's rows and weight. Return how many rows lack the column."""
    weights, sizes, branches, n_missing = scratch.branch_weights, scratch.branch_ends, scratch.branches, 0
    for i in range(len(rows)):
        rank = ranks[rows[i].slot]
        if rank == MISSING:
            branches[i] = UNPLACED
            n_missing += 1
        else:
            branches[i] = scratch.level_branches[rank] if choice.n_levels else np.int32(rank > choice.low_rank)
    for branch in range(n_branches):
        weights[branch], sizes[branch] = 0.0, 0
    for i in range(len(rows)):
        if branches[i] != UNPLACED:
            weights[np.uint32(branches[i])] += plain_weight(rows[i], growth)
            sizes[np.uint32(branches[i])] += 1
    return n_missing


@inline
def heaviest(weights: np.ndarray) -> int:
    best = 0
    for branch in range(1, len(weights)):
        if outweighs(weights[branch], weights[best]):
            best = branch
    return best


@inline
def place_missing(
    rows: np.ndarray, data: Data, tree: Tree, node: Any, growth: Growth, weight: float, scratch: Scratch
) -> None:
    """Route the rows that the split left unplaced, and note each surrogate's share of the node's `weight`."""
    routed = scratch.routed
    for i in range(node.n_splits):
        routed[i] = 0.0
    for i in range(len(rows)):
        if scratch.branches[i] == UNPLACED:
            branch, decider = route(node, tree.splits, tree.levels, data.matrix[row_of(rows[i], data)])
            routed[decider] += plain_weight(rows[i], growth)
            scratch.branches[i] = branch
            first, last = (0, node.n_children - 1) if branch == BLEND else (branch, branch)
            for taker in range(first, last + 1):
                scratch.branch_ends[taker] += 1
    for i in range(1, node.n_splits):
        tree.splits[node.first_split + i].routed = routed[i] / weight


@inline
def deal(rows: np.ndarray, n_branches: int, out: np.ndarray, scratch: Scratch) -> None:
    """Copy the rows to `out`, branch after branch and in their order. This turns the branches' sizes into ends."""
    ends, start, placed = scratch.branch_ends, 0, 0.0
    for branch in range(n_branches):
        start, ends[branch] = start + ends[branch], start
        placed += scratch.branch_weights[branch]
    for i in range(len(rows)):
        if scratch.branches[i] != BLEND:
            _append(rows[i], np.uint32(scratch.branches[i]), out, ends)
        else:
            for branch in range(n_branches):
                copy, part = _append(rows[i], np.uint32(branch), out, ends), scratch.branch_weights[branch] / placed
                copy.amount, copy.weight, copy.count = copy.amount * part, copy.weight * part, copy.count * part


@inline
def _append(row: Any, branch: np.uint32, out: np.ndarray, ends: np.ndarray) -> Any:
    copy = out[np.uint64(ends[branch])]
    ends[branch] += 1
    copy_record(copy, row)
    return copy
