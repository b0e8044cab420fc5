"""Send a fork's rows to its children."""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline
from cart_engine.kernels.layout import BLEND, EQUAL_GAIN, GAP, UNPLACED, Data, Scratch, Tree
from cart_engine.kernels.routing import route
from cart_engine.kernels.search import Choice


@inline
def place_by_split(rows: np.ndarray, ranks: np.ndarray, choice: Choice, n_branches: int, scratch: Scratch) -> int:
    """Note each row's branch, and each branch's rows and weight. Return how many rows have a gap."""
    weights, sizes, branches, n_gaps = scratch.branch_weights, scratch.branch_ends, scratch.branches, 0
    for i in range(len(rows)):
        rank = ranks[rows[i].slot]
        if rank == GAP:
            branches[i] = UNPLACED
            n_gaps += 1
        else:
            branches[i] = scratch.level_branches[rank] if choice.n_levels else np.int32(rank > choice.low_rank)
    if n_branches == 2 and n_gaps == 0:  # the usual case, in registers
        first = second = 0.0
        n_second = 0
        for i in range(len(rows)):
            part = rows[i].weight * branches[i]
            first, second, n_second = first + (rows[i].weight - part), second + part, n_second + branches[i]
        weights[0], weights[1], sizes[0], sizes[1] = first, second, len(rows) - n_second, n_second
        return 0
    for branch in range(n_branches):
        weights[branch], sizes[branch] = 0.0, 0
    for i in range(len(rows)):
        if branches[i] != UNPLACED:
            weights[np.uint32(branches[i])] += rows[i].weight
            sizes[np.uint32(branches[i])] += 1
    return n_gaps


@inline
def heaviest(weights: np.ndarray) -> int:
    best = 0
    for branch in range(1, len(weights)):
        if weights[branch] > weights[best] * (1 + EQUAL_GAIN):
            best = branch
    return best


@inline
def place_gaps(rows: np.ndarray, data: Data, tree: Tree, fork: Any, scratch: Scratch) -> None:
    for i in range(len(rows)):
        if scratch.branches[i] == UNPLACED:
            branch, _ = route(fork, tree.splits, tree.levels, data.matrix[rows[i].row])
            scratch.branches[i] = branch
            first, last = (0, fork.n_children - 1) if branch == BLEND else (branch, branch)
            for taker in range(first, last + 1):
                scratch.branch_ends[taker] += 1


@inline
def deal(rows: np.ndarray, n_branches: int, out: np.ndarray, scratch: Scratch) -> None:
    """Copy the rows to `out`, branch after branch and in their order. This turns the branches' sizes into ends."""
    ends, start, placed = scratch.branch_ends, 0, 0.0
    for branch in range(n_branches):
        start, ends[branch] = start + ends[branch], start
        placed += scratch.branch_weights[branch]
    for i in range(len(rows)):
        if scratch.branches[i] != BLEND:
            _append(rows[i], 1.0, np.uint32(scratch.branches[i]), out, ends)
        else:
            for branch in range(n_branches):
                _append(rows[i], scratch.branch_weights[branch] / placed, np.uint32(branch), out, ends)


@inline
def _append(row: Any, fraction: float, branch: np.uint32, out: np.ndarray, ends: np.ndarray) -> None:
    copy = out[np.uint64(ends[branch])]
    ends[branch] += 1
    copy.row, copy.slot, copy.target = row.row, row.slot, row.target
    copy.weight, copy.count = row.weight * fraction, row.count * fraction
