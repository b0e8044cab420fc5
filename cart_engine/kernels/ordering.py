"""Put a node's rows in the order of one column. Every search for a split or a surrogate starts here.

Where the ranks are few beside the rows, the rows are added up by rank; else they are sorted. Both are exact.
"""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline
from cart_engine.kernels.gain import Contest
from cart_engine.kernels.items import add_to_cell, clear_cells, item_of
from cart_engine.kernels.layout import GAP, GINI, Data, Scratch, Totals
from cart_engine.kernels.screening import LEAST_ROWS_A_CHANNEL, screen
from cart_engine.kernels.sorting import sort_keys

MAX_CELLS = 1 << 15
_CELLS_A_ROW = 2  # beyond this, a histogram is mostly empty and sorting is cheaper


@inline
def order_column(
    data: Data, feature: int, n_rows: int, node: Totals, contest: Contest, to_beat: float, scratch: Scratch
) -> int:
    """List keys in rank order for those of the first `n_rows` items that have the column, and return how many.

    There are none if the column is constant. `node` holds the totals of all those items. In a Gini contest, stretches
    of numbers where no cut can gain `to_beat` may come added up.
    """
    column, ranks, n_channels = data.columns[feature], data.ranks[feature], len(node.sums)
    items, cells, keys = scratch.items, scratch.items[n_rows + 1 :], scratch.keys
    lumped = column.usual_rank != GAP and n_channels == 1
    if not lumped and column.n_ranks * n_channels <= min(n_rows, MAX_CELLS):
        clear_cells(cells, (column.n_ranks + 1) * n_channels)
        for i in range(n_rows):
            rank = min(ranks[items[i].slot], np.uint32(column.n_ranks))  # gaps fall in cells past the end
            add_to_cell(cells[np.uint64(rank * n_channels + items[i].channel)], items[i])
        n = _list_cells(items, n_rows + 1, 0, column.n_ranks - 1, n_channels, keys)
        return n if n and (keys[0] ^ keys[n - 1]) >> 32 else 0

    # No store here waits for a rank, so the reads overlap however far apart they lie.
    low, high = GAP, 0
    for i in range(n_rows):
        rank = np.int64(ranks[items[i].slot])
        keys[i] = rank << 32 | i
        low, high = min(low, rank), max(high, rank)
    n = n_rows
    if low < high and (high == GAP or (lumped and low <= column.usual_rank <= high)):
        n = _drop_rank(keys[:n], column.usual_rank if lumped else GAP)
        if lumped and n < n_rows:
            _lump_the_rest(keys[:n], items, node, items[n_rows])
            keys[n] = column.usual_rank << 32 | n_rows
            n += 1
        high = low
        for i in range(n):
            high = max(high, keys[i] >> 32)
    if low == high:
        return 0
    if (high - low + 1) * n_channels > min(_CELLS_A_ROW * n, MAX_CELLS):
        if contest.criterion == GINI and not column.categorical and n >= LEAST_ROWS_A_CHANNEL * max(2, n_channels):
            n = screen(keys[:n], low, high, items, n_rows + 1, node, contest, to_beat, scratch.bounds, scratch.sums)
        sort_keys(keys[:n], low, high, scratch.sorter)
        return n
    clear_cells(cells, (high - low + 1) * n_channels)
    for i in range(n):
        item = item_of(keys[i], items)
        add_to_cell(cells[np.uint64(((keys[i] >> 32) - low) * n_channels + item.channel)], item)
    return _list_cells(items, n_rows + 1, low, high, n_channels, keys)


@inline
def _drop_rank(keys: np.ndarray, rank: int) -> int:
    n = 0
    for i in range(len(keys)):
        key = keys[i]
        keys[np.uint64(n)] = key
        n += np.uint32(key >> 32) != rank
    return n


@inline
def _lump_the_rest(keys: np.ndarray, items: np.ndarray, node: Totals, lump: Any) -> None:
    """Make one item of the rows that have no key. In a column of mostly zeros, this spares most of the work."""
    amount, weight, count = node.sums[0], node.weight, node.n_rows
    for i in range(len(keys)):
        item = item_of(keys[i], items)
        amount, weight, count = amount - item.amount, weight - item.weight, count - item.count
    lump.channel, lump.amount, lump.weight, lump.count = 0, amount, weight, count


@inline
def _list_cells(items: np.ndarray, first: int, low: int, high: int, n_channels: int, keys: np.ndarray) -> int:
    """Write a key for each cell that holds rows, and return how many do."""
    n, key, channel = 0, low << 32 | first, 0
    for _ in range((high - low + 1) * n_channels):
        cell = item_of(key, items)
        cell.channel = channel
        keys[np.uint64(n)] = key
        n += cell.count > 0
        wraps = np.int64(channel + 1 == n_channels)
        key, channel = key + 1 + (wraps << 32), (channel + 1) & (wraps - 1)
    return n


@inline
def threshold_between(data: Data, feature: int, low_rank: int, high_rank: int) -> float:
    first = data.columns[feature].first_value
    low, high = data.values[first + low_rank], data.values[first + high_rank]
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low
