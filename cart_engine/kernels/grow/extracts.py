"""Keep a large table's ranks in the cache, by copying out those of a much smaller node for its whole branch.

The rows then get new slots. Extracts of extracts lie one after another in `Scratch.extracts`, and a branch is finished
before the next one takes its place.
"""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.grow.items import row_of
from cart_engine.kernels.layout import Data, Growth
from cart_engine.kernels.machine import LINE, prefetch

SHRINKAGE = 6  # an extract has at most this part of the rows of the table that it is taken from
_LEAST_ROWS = 32  # the ranks of fewer rows stay in the cache anyway
_CACHED_RANKS = 100_000
_RANKS_A_LINE = LINE // 4


@inline
def data_for(task: Any, data: Data, extracts: np.ndarray) -> Data:
    """Return the data with the ranks that a node reads."""
    ranks = extracts if task.extracts_end else data.ranks
    return Data(data.matrix, data.targets, ranks, data.ranks_by_row, data.columns, data.values)


@inline
def extract_if_it_pays(task: Any, rows: np.ndarray, data: Data, growth: Growth, extracts: np.ndarray) -> Data:
    n_columns = len(data.columns)
    # A forest copies every column but reads only those drawn, so it takes extracts more seldom.
    n_read = min(4 * growth.max_features, n_columns) or n_columns
    if (
        len(rows) >= _LEAST_ROWS
        and len(rows) * SHRINKAGE * n_columns <= task.table_rows * n_read
        and task.table_rows * n_columns > _CACHED_RANKS
    ):
        for i in range(len(rows)):
            extracts[n_columns, task.extracts_end + i], rows[i].slot = row_of(rows[i], data), task.extracts_end + i
        _copy_ranks(data.ranks_by_row, extracts, task.extracts_end, task.extracts_end + len(rows))
        task.table_rows, task.extracts_end = len(rows), task.extracts_end + len(rows)
    return data_for(task, data, extracts)


@routine
def _copy_ranks(by_row: np.ndarray, extracts: np.ndarray, start: int, end: int) -> None:
    """A row's ranks lie together in `by_row`, so they cost one wait for memory, and not one for each column."""
    n_columns = by_row.shape[1]
    rows = extracts[n_columns, :end]
    for first in range(start, end, _RANKS_A_LINE):
        some = rows[first : first + _RANKS_A_LINE]
        for row in rows[first + _RANKS_A_LINE : first + 2 * _RANKS_A_LINE]:
            for feature in range(n_columns - 1, -_RANKS_A_LINE, -_RANKS_A_LINE):
                prefetch(by_row, row * n_columns + max(feature, 0))
        for feature in range(n_columns):
            extract, ranks = extracts[feature, first:], by_row[:, feature]
            for i in range(len(some)):
                extract[i] = ranks[some[i]]
