"""Keep a large table's ranks in the cache, by copying out those of a much smaller node for its whole branch.

The rows then get new slots. Extracts of extracts lie one after another in `Scratch.extracts`, and a branch is finished
before the next one takes its place.
"""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline
from cart_engine.kernels.layout import Data, Growth

SHRINKAGE = 12  # an extract has at most this part of the rows of the table that it is taken from
_LEAST_ROWS = 32  # the ranks of fewer rows stay in the cache anyway
_CACHED_RANKS = 60_000


@inline
def data_for(task: Any, data: Data, extracts: np.ndarray) -> Data:
    """Return the data with the ranks that a node reads."""
    return Data(data.matrix, data.targets, extracts if task.extracts_end else data.ranks, data.columns, data.values)


@inline
def extract_if_it_pays(task: Any, rows: np.ndarray, data: Data, growth: Growth, extracts: np.ndarray) -> Data:
    n_columns, source = len(data.columns), data.ranks
    # A forest copies every column but reads only those drawn, so it takes extracts more seldom.
    n_read = growth.max_features or n_columns
    if (
        len(rows) >= _LEAST_ROWS
        and len(rows) * SHRINKAGE * n_columns <= task.table_rows * n_read
        and task.table_rows * n_columns > _CACHED_RANKS
    ):
        for feature in range(n_columns + 1):
            ranks, extract = source[feature], extracts[feature, task.extracts_end :]
            for i in range(len(rows)):
                extract[i] = ranks[rows[i].slot]
        for i in range(len(rows)):
            rows[i].slot = task.extracts_end + i
        task.table_rows, task.extracts_end = len(rows), task.extracts_end + len(rows)
    return data_for(task, data, extracts)
