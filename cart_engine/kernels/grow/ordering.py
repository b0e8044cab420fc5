"""Put a node's rows in the order of one column. Every search for a split or a surrogate starts here.

Where the ranks are few beside the rows, the rows are added up by rank; else they are sorted. Both are exact.
"""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline
from cart_engine.kernels.grow.gain import Search
from cart_engine.kernels.grow.histogram import MAX_CELLS, ROWS_FOR_BANKS, fill_column, list_cells, tally_keys
from cart_engine.kernels.grow.items import item_of
from cart_engine.kernels.grow.screening import LEAST_ROWS_A_CHANNEL, screen
from cart_engine.kernels.grow.tallies import Tallies
from cart_engine.kernels.layout import GINI, MISSING, Data, Scratch, Totals
from cart_engine.kernels.sorting import sort_keys

_CELLS_A_ROW = 2  # beyond this, a histogram is mostly empty and sorting is cheaper
_ROUNDING = 2.0**-52


@inline
def order_column(
    data: Data,
    feature: int,
    items: np.ndarray,
    n_rows: int,
    node: Totals,
    search: Search,
    to_beat: float,
    tallies: Tallies,
    scratch: Scratch,
) -> int:
    """List keys in rank order for those of the first `n_rows` items that have the column, and return how many.

    There are none if the column is constant, unless its missing values may be split off. `node` holds the totals of all
    those items, and the items after them are free for sums. In a Gini search, stretches of numbers where no cut can
    gain `to_beat` may come added up.
    """
    column, ranks, n_channels, keys = data.columns[feature], data.ranks[feature], len(node.sums), scratch.keys
    lumped = column.usual_rank != MISSING and n_channels == 1
    keep_constant = column.has_missing and search.missing_luck < np.inf
    # Most of a lumped column falls in one cell, which is quick only in banks.
    if (column.n_ranks * ROWS_FOR_BANKS if lumped else column.n_ranks * n_channels) <= min(n_rows, MAX_CELLS):
        is_kept = tallies.start >= 0 and n_rows >= column.rows_to_tally
        first_cell = tallies.start + column.first_tally if is_kept else n_rows
        if not (is_kept and tallies.are_filled):
            fill_column(ranks, column.n_ranks, items, n_rows, items[first_cell:], n_channels)
        n = list_cells(items, first_cell + n_channels, 0, column.n_ranks, n_channels, keys)
        return n if n and (keep_constant or (keys[0] ^ keys[n - 1]) >> 32 != 0) else 0

    if lumped or column.has_missing:
        n = _list_rows_but(column.usual_rank if lumped else MISSING, ranks, items, n_rows, keys)
        if n == 0:
            return 0
        if lumped and n < n_rows:
            _lump_the_rest(keys[:n], items, node, items[n_rows])
            keys[n] = column.usual_rank << 32 | n_rows
            n += 1
        first = last = keys[0]
        for i in range(n):
            first, last = min(first, keys[i]), max(last, keys[i])
    else:
        n, first, last = n_rows, 2**63 - 1, 0
        for i in range(n_rows):
            keys[i] = key = np.int64(ranks[items[i].slot]) << 32 | i
            first, last = min(first, key), max(last, key)
    low, high = first >> 32, last >> 32
    if low == high and not (keep_constant and n < n_rows):
        return 0
    if (high - low + 1) * n_channels <= min(_CELLS_A_ROW * n, MAX_CELLS):
        return tally_keys(keys, n, low, high, items, n_rows + 1, n_channels)
    may_screen = search.criterion == GINI and not column.categorical and not column.direction
    if may_screen and n >= LEAST_ROWS_A_CHANNEL * max(2, n_channels):
        n = screen(keys[:n], low, high, items, n_rows + 1, node, search, to_beat, scratch)
    sort_keys(keys[:n], low, high, scratch.sorter)
    return n


@inline
def _list_rows_but(left_out: int, ranks: np.ndarray, items: np.ndarray, n_rows: int, keys: np.ndarray) -> int:
    n = 0
    for i in range(n_rows):
        rank = ranks[items[i].slot]
        keys[np.uint64(n)] = np.int64(rank) << 32 | i
        n += rank != np.uint32(left_out)
    return n


@inline
def _lump_the_rest(keys: np.ndarray, items: np.ndarray, node: Totals, lump: Any) -> None:
    """Make one item of the rows that have no key. In a column of mostly zeros, this spares most of the work."""
    amount, weight, count = node.sums[0], node.weight, node.n_rows
    for i in range(len(keys)):
        item = item_of(keys[i], items)
        amount, weight, count = amount - item.amount, weight - item.weight, count - item.count
    weight = max(weight, _ROUNDING * node.weight)  # however light, these rows must not look like none
    lump.channel, lump.amount, lump.weight, lump.count = 0, amount, weight, count


@inline
def threshold_between(data: Data, feature: int, low_rank: int, high_rank: int) -> float:
    if low_rank == data.columns[feature].n_ranks:  # every value is on the low side
        return np.inf
    first = data.columns[feature].first_value
    low, high = data.values[first + low_rank], data.values[first + high_rank]
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low
