"""Take rows down the trees.

A wave of rows descends one level at a time, with no branch on the data: their waits for memory overlap and nothing is
mispredicted. Every few levels, the rows that have reached a leaf make room for others. A row that a hot node cannot
place, such as one that needs a surrogate, waits for `route`.
"""

from typing import Any, NamedTuple, cast

import numpy as np

from cart_engine.kernels.compiler import inline, kernel, routine
from cart_engine.kernels.layout import BLEND, Hot, Tree
from cart_engine.kernels.machine import LINE, copy_record, pick, prefetch
from cart_engine.kernels.predict.hot import ASK, next_node
from cart_engine.kernels.predict.routing import reach, route
from cart_engine.kernels.tables import member
from cart_engine.kernels.values import add_values, copy_values

WAVE = 128
LEFT_OUT = -1

_ABREAST = 4
_LEVELS_A_SWEEP = 6
_NODES_FETCHED_A_ROW = 8  # with fewer rows than that, most of a tree goes unread
_WIDEST_ROW_FETCHED = 32 * LINE  # a descent reads only a part of a wider one
# Numba would compile a function anew for each of Python's own constants that it is called with.
_YES, _NO, _ZERO = cast(bool, np.True_), cast(bool, np.False_), cast(int, np.int64(0))


class Rows(NamedTuple):
    """Some rows of a matrix, which may be stored by rows or by columns."""

    cells: np.ndarray  # flat, from the first row on
    row_stride: int
    column_stride: int
    width: int


class Descent(NamedTuple):
    """All that is read to move a row down one level."""

    nodes: np.ndarray  # one tree's hot nodes
    branches: np.ndarray
    limit: np.uint64
    rows: Rows


@inline
def _look(descent: Descent, hot: Any, cursor: Any) -> float:
    return descent.rows.cells[cursor.first_cell + np.uint64(hot.feature * descent.rows.column_stride)]


@inline
def _step(descent: Descent, cursor: Any, by_level: bool, may_lack: bool) -> float:
    """Move a row down, if its hot node leads on. Return the value that the node looked at."""
    node = np.uint64(cursor.node)
    value = _look(descent, descent.nodes[node], cursor)
    child = next_node(descent.nodes[node], value, descent.branches, by_level, may_lack)
    cursor.node = pick(child < descent.limit, child, node)
    return value


@inline
def _level(descent: Descent, wave: np.ndarray, n: int, by_level: bool, may_lack: bool) -> bool:
    """Move the wave one level. Say whether it met a missing value that it was not ready for."""
    seen = np.float32(0)  # a sum is NaN if any part is, and costs less than a test of each
    for group in range((n + _ABREAST - 1) // _ABREAST):
        first = np.uint64(group * _ABREAST)
        seen += (
            _step(descent, wave[first], by_level, may_lack)
            + _step(descent, wave[first + np.uint64(1)], by_level, may_lack)
            + _step(descent, wave[first + np.uint64(2)], by_level, may_lack)
            + _step(descent, wave[first + np.uint64(3)], by_level, may_lack)
        )
    return not may_lack and bool(np.isnan(seen))


@inline
def _fetch(rows: Rows, start: int, end: int) -> None:
    cells_a_line = LINE // rows.cells.itemsize
    if rows.column_stride == 1:
        for cell in range(start * rows.width, end * rows.width, cells_a_line):
            prefetch(rows.cells, cell)
    else:
        for row in range(start + -start % cells_a_line, end, cells_a_line):
            for column in range(rows.width):
                prefetch(rows.cells, row + column * rows.column_stride)


@routine
def _sweep(
    descent: Descent, wave: np.ndarray, n: int, by_level: bool, may_lack: bool, fetched: int, share: int
) -> bool:
    """Move the wave some levels by the hot nodes alone, and fetch a `share` of the next rows at each.

    Unless `may_lack`, rows are taken to be whole. If one is not, the wave starts again. Return the new `may_lack`.
    """
    for spare in range(n, n + (-n & _ABREAST - 1)):
        copy_record(wave[spare], wave[0])
    for level in range(_LEVELS_A_SWEEP):
        _fetch(descent.rows, fetched + level * share, fetched + (level + 1) * share)
        # Each case is spelt out, so that it is compiled by itself.
        if may_lack:
            met_nan = _level(descent, wave, n, _YES, _YES) if by_level else _level(descent, wave, n, _NO, _YES)
        else:
            met_nan = _level(descent, wave, n, _YES, _NO) if by_level else _level(descent, wave, n, _NO, _NO)
        if met_nan:
            may_lack = _YES
            for cursor in wave:
                cursor.node = 0
    return may_lack


@routine
def _any_level(descent: Descent, tree: Tree, at: np.ndarray, wave: np.ndarray, n: int, by_level: bool) -> int:
    """Move the wave one level, whatever that takes. Drop the rows that a node blends or keeps, and count the others."""
    limit, rows = descent.limit, descent.rows
    for i in range(n - 1, -1, -1):
        cursor = wave[np.uint64(i)]
        hot = descent.nodes[cursor.node]
        child = next_node(hot, _look(descent, hot, cursor), descent.branches, by_level, _YES)
        if pick(hot.first_child < limit, child, np.uint64(0)) < limit:
            cursor.node = pick(child < limit, child, np.uint64(cursor.node))
            continue
        branch = np.int64(hot.missing_branch)  # for a level past all that there are
        if branch == ASK:
            cells = rows.cells[cursor.row * rows.row_stride :: rows.column_stride][: rows.width]
            branch, _ = route(tree.nodes[cursor.node], tree.splits, tree.levels, cells)
        if branch >= 0:
            cursor.node = hot.first_child + branch
        else:
            at[cursor.row], n = cursor.node, n - 1
            copy_record(cursor, wave[n])
    return n


@routine
def _descend(hot: Hot, index: int, rows: Rows, limit: int, at: np.ndarray, wave: np.ndarray, may_lack: bool) -> bool:
    """Move each row from the root to its leaf, or to the first node that blends or keeps it. Note where in `at`.

    `may_lack` says whether a missing value has been met among these rows, and is returned for the next tree.
    """
    tree, first, last = member(hot.cold, index), hot.starts[index], hot.starts[index + 1]
    descent = Descent(hot.nodes[first[0] :], hot.branches[first[1] :], np.uint64(limit), rows)
    by_level, is_cold = last[1] - first[1] > 1, index == 0 and rows.width * rows.cells.itemsize <= _WIDEST_ROW_FETCHED
    for node in range(0, limit if _NODES_FETCHED_A_ROW * len(at) > limit else 0, LINE // hot.nodes.itemsize):
        prefetch(descent.nodes, node)
    n, waiting, fetched = _ZERO, 0, _ZERO
    while n or waiting < len(at):
        start, waiting = waiting, min(len(at), waiting + WAVE - n)
        for row in range(start, waiting):
            cursor = wave[np.uint64(n)]
            cursor.node, cursor.row, cursor.first_cell = 0, row, row * rows.row_stride
            n += at[np.uint64(row)] != LEFT_OUT
        if n >= _ABREAST:
            share = (waiting + WAVE // 2 - fetched) // _LEVELS_A_SWEEP + 1 if is_cold else 0
            may_lack = _sweep(descent, wave, n, by_level, may_lack, fetched, share)
            fetched += _LEVELS_A_SWEEP * share
        if n < _ABREAST or by_level or may_lack:  # otherwise no row can be stuck
            n = _any_level(descent, tree, at, wave, n, by_level)
        n_before, n = n, _ZERO
        for i in range(n_before):
            node = at[wave[i].row] = wave[i].node
            copy_record(wave[np.uint64(n)], wave[i])
            n += descent.nodes[node].first_child < descent.limit
    return may_lack


@kernel
def find_leaves(hot: Hot, rows: Rows, limits: np.ndarray, at: np.ndarray, wave: np.ndarray) -> None:
    """In `at`, (trees, rows), replace all but LEFT_OUT with the node where that row stops."""
    may_lack = _NO
    for index in range(len(limits)):
        may_lack = _descend(hot, index, rows, limits[index], at[index], wave, may_lack)


@kernel
def predict(
    hot: Hot,
    rows: Rows,
    limits: np.ndarray,
    out: np.ndarray,
    at: np.ndarray,
    wave: np.ndarray,
    leaves: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Average the trees' values for each row, into `out`. `at` is working space that holds no LEFT_OUT."""
    may_lack = _NO
    for index in range(len(limits)):
        tree, limit, values = member(hot.cold, index), limits[index], hot.values[hot.starts[index, 0] :]
        may_lack = _descend(hot, index, rows, limit, at, wave, may_lack)
        if tree.nodes[0].fallback == BLEND:  # C4.5, which is always one tree
            for row in range(len(at)):
                for channel in range(out.shape[1]):
                    out[row, channel] = 0.0
                cells = rows.cells[row * rows.row_stride :: rows.column_stride][: rows.width]
                for i in range(reach(tree, cells, at[row], limit, leaves, shares)):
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
