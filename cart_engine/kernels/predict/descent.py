"""Take rows down the trees.

A wave of rows descends a few levels at a time, eight rows abreast, with no branch on the data: their waits for memory
overlap and nothing is mispredicted. A row that a hot node cannot place, such as one with a missing value,
waits for `route`.
"""

from typing import Any, NamedTuple

import numpy as np

from cart_engine.kernels.compiler import inline, kernel, routine
from cart_engine.kernels.layout import BLEND, Hot, Tree
from cart_engine.kernels.machine import LINE, copy_record, pick, prefetch
from cart_engine.kernels.predict.hot import ASK, next_node
from cart_engine.kernels.predict.routing import reach, route
from cart_engine.kernels.tables import member
from cart_engine.kernels.values import add_values, copy_values

WAVE = 192
LEFT_OUT = -1

_ABREAST = 8
_LEVELS_A_SWEEP = 8
_WIDEST_ROW_FETCHED = 8 * LINE  # a descent reads only a part of a wider one


class Descent(NamedTuple):
    """All that is read to move a row down one level."""

    nodes: np.ndarray  # one tree's hot nodes
    branches: np.ndarray
    by_level: bool
    limit: np.uint64
    cells: np.ndarray  # the matrix, flat
    width: np.uint64


@inline
def _child(descent: Descent, node: np.uint64, row: np.uint32) -> np.uint64:
    hot = descent.nodes[node]
    return next_node(
        hot, descent.cells[row * descent.width + hot.feature], descent.branches, descent.by_level, descent.limit
    )


@inline
def _step(descent: Descent, node: np.uint64, cursor: Any) -> np.uint64:
    child = _child(descent, node, cursor.row)
    return pick(child < descent.limit, child, node)


@inline
def _sweep(descent: Descent, r: np.ndarray) -> None:
    # Spelt out, so that the eight nodes stay in registers from level to level.
    a, b, c, d, e, f, g, h = r[0].node, r[1].node, r[2].node, r[3].node, r[4].node, r[5].node, r[6].node, r[7].node
    for _ in range(_LEVELS_A_SWEEP):
        a, b, c, d = _step(descent, a, r[0]), _step(descent, b, r[1]), _step(descent, c, r[2]), _step(descent, d, r[3])
        e, f, g, h = _step(descent, e, r[4]), _step(descent, f, r[5]), _step(descent, g, r[6]), _step(descent, h, r[7])
    r[0].node, r[1].node, r[2].node, r[3].node, r[4].node, r[5].node, r[6].node, r[7].node = a, b, c, d, e, f, g, h


@inline
def _is_stuck(descent: Descent, node: np.uint64, row: np.uint32) -> np.bool:
    return (
        pick(descent.nodes[node].first_child < descent.limit, _child(descent, node, row), np.uint64(0)) >= descent.limit
    )


@routine
def _walk(descent: Descent, tree: Tree, matrix: np.ndarray, at: np.ndarray, wave: np.ndarray, all_the_way: bool) -> int:
    """Move rows one by one, past what the hot nodes cannot place or all the way. Keep those that are not at a leaf."""
    n = 0
    for i in range(len(wave)):
        node, row, branch = np.uint64(wave[i].node), wave[i].row, 0
        while branch >= 0:
            child = _child(descent, node, row)
            if all_the_way and child < descent.limit:
                node = child
                continue
            if not _is_stuck(descent, node, row):
                break
            branch = np.int64(descent.nodes[node].missing_branch)
            if branch == ASK:
                branch, _ = route(tree.nodes[node], tree.splits, tree.levels, matrix[row])
            node = node if branch < 0 else np.uint64(descent.nodes[node].first_child + branch)
        at[row] = node
        wave[n].node, wave[n].row = node, row
        n += (branch >= 0) & (descent.nodes[node].first_child < descent.limit)
    return n


@inline
def _run_waves(descent: Descent, tree: Tree, matrix: np.ndarray, at: np.ndarray, cold: bool, wave: np.ndarray) -> None:
    n, waiting, fetched = 0, 0, WAVE * matrix.shape[1]
    cells_a_line = LINE // matrix.itemsize
    while True:
        first, waiting = waiting, min(len(at), waiting + WAVE - n)
        for row in range(first, waiting):
            wave[np.uint64(n)].node, wave[np.uint64(n)].row = 0, row
            n += at[np.uint64(row)] != LEFT_OUT
        if n < _ABREAST // 2 and waiting == len(at):  # too few are left to pay for a sweep
            _walk(descent, tree, matrix, at, wave[:n], True)
            return
        for spare in range(n, n + (-n & _ABREAST - 1)):
            wave[spare].node = wave[spare].row = 0
        for first in range(0, n, _ABREAST):
            if cold:  # fetch the next rows from memory while these are swept
                end = min(fetched + _ABREAST * matrix.shape[1], (waiting + WAVE) * matrix.shape[1])
                while fetched < end:
                    prefetch(descent.cells, fetched)
                    fetched += cells_a_line
            _sweep(descent, wave[np.uint64(first) :])
        n_before, n = n, 0
        for i in range(n_before):
            node = at[wave[i].row] = wave[i].node
            copy_record(wave[np.uint64(n)], wave[i])
            n += descent.nodes[node].first_child < descent.limit
        # A row that is stuck soon becomes the oldest in the wave, so it is enough to watch that one.
        if n and _is_stuck(descent, wave[0].node, wave[0].row):
            n = _walk(descent, tree, matrix, at, wave[:n], False)


@routine
def _descend(
    hot: Hot, index: int, matrix: np.ndarray, cells: np.ndarray, limit: int, at: np.ndarray, wave: np.ndarray
) -> None:
    """Move each row from the root to its leaf, or to the first node that blends or keeps it. Note where in `at`."""
    tree, nodes, width = member(hot.cold, index), hot.nodes[hot.starts[index, 0] :], np.uint64(matrix.shape[1])
    cold = index == 0 and matrix.strides[0] <= _WIDEST_ROW_FETCHED
    branches = hot.branches[hot.starts[index, 1] : hot.starts[index + 1, 1]]
    descent = Descent(nodes, branches, len(branches) > 0, np.uint64(limit), cells, width)
    if descent.by_level:  # the same call twice, so that it is compiled for each case
        _run_waves(descent, tree, matrix, at, cold, wave)
    else:
        _run_waves(descent, tree, matrix, at, cold, wave)


@kernel
def find_leaves(
    hot: Hot, matrix: np.ndarray, cells: np.ndarray, limits: np.ndarray, at: np.ndarray, wave: np.ndarray
) -> None:
    """In `at`, (trees, rows), replace all but LEFT_OUT with the node where that row stops."""
    for index in range(len(limits)):
        _descend(hot, index, matrix, cells, limits[index], at[index], wave)


@kernel
def predict(
    hot: Hot, matrix: np.ndarray, cells: np.ndarray, limits: np.ndarray, out: np.ndarray,
    at: np.ndarray, wave: np.ndarray, leaves: np.ndarray, shares: np.ndarray,
) -> None:  # fmt: skip
    """Average the trees' values for each row, into `out`. `at` is working space that holds no LEFT_OUT."""
    for index in range(len(limits)):
        tree, limit, values = member(hot.cold, index), limits[index], hot.values[hot.starts[index, 0] :]
        _descend(hot, index, matrix, cells, limit, at, wave)
        if tree.nodes[0].fallback == BLEND:  # C4.5, which is always one tree
            for row in range(len(at)):
                for channel in range(out.shape[1]):
                    out[row, channel] = 0.0
                for i in range(reach(tree, matrix[row], at[row], limit, leaves, shares)):
                    add_values(out[row], shares[i], values[leaves[i]])
        elif index == 0:
            for row in range(len(at)):
                copy_values(out[row], values[np.uint32(at[row])])
        else:
            for row in range(len(at)):
                add_values(out[row], 1.0, values[np.uint32(at[row])])
    if len(limits) > 1:
        for row in range(len(out)):
            for channel in range(out.shape[1]):
                out[row, channel] /= len(limits)
