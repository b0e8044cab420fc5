"""Put a node's rows in the order of one column. Every search for a split or a surrogate starts here."""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline
from cart_engine.kernels.layout import GAP, Data, Scratch
from cart_engine.kernels.sorting import sort_keys

MAX_CELLS = 1 << 15
_CELLS_A_ROW = 2  # beyond this, a histogram is mostly empty and sorting is cheaper


@inline
def order_column(ranks: np.ndarray, n_rows: int, n_channels: int, scratch: Scratch) -> tuple[np.ndarray, bool]:
    """Return keys in rank order for those of the first `n_rows` items that have the column, and whether all have it.

    There are no keys if the column is constant.
    """
    items, keys = scratch.items, scratch.keys
    n, low, high = 0, GAP, -1
    for i in range(n_rows):
        rank = ranks[items[i].row]
        keys[np.uint64(n)] = np.int64(rank) << 32 | i
        n += rank != GAP
        low = min(low, np.int64(rank))
        high = max(high, np.int64(np.int32(rank)))  # as a signed number a gap is -1
    complete = n == n_rows
    if high <= low:
        n = 0
    elif (high - low + 1) * n_channels <= min(_CELLS_A_ROW * n, MAX_CELLS):
        n = _add_up(keys[:n], low, high, n_channels, items, n_rows)
    else:
        sort_keys(keys[:n], low, high, scratch.sorter)
    return keys[:n], complete


@inline
def _add_up(keys: np.ndarray, low: int, high: int, n_channels: int, items: np.ndarray, first_cell: int) -> int:
    """Sum the items by rank and channel, replace `keys` with those of the sums, and return how many they are."""
    cells = items[first_cell : first_cell + (high - low + 1) * n_channels]
    for i in range(len(cells)):
        cells[i].amount = cells[i].weight = cells[i].count = 0.0
    for i in range(len(keys)):
        item = item_of(keys[i], items)
        cell = cells[np.uint64(((keys[i] >> 32) - low) * n_channels + item.channel)]
        cell.amount += item.amount
        cell.weight += item.weight
        cell.count += item.count
    n = i = 0
    for rank in range(low, high + 1):
        for channel in range(n_channels):
            cells[np.uint64(i)].channel = channel
            keys[np.uint64(n)] = rank << 32 | (first_cell + i)  # may write one past the view; its array has room
            n += cells[np.uint64(i)].count > 0
            i += 1
    return n


@inline
def item_of(key: int, items: np.ndarray) -> Any:
    return items[np.uint32(key)]


@inline
def ends_rank(keys: np.ndarray, i: int) -> bool:
    """Whether the key after `i` has another rank."""
    return (keys[i] ^ keys[np.uint64(i + 1)]) >> 32 != 0


@inline
def find_levels(keys: np.ndarray, starts: np.ndarray) -> int:
    """Note where the keys of each rank start, and where the last ones end. Return how many places that is."""
    starts[0], n = 0, 1
    for i in range(len(keys) - 1):
        starts[np.uint64(n)] = i + 1
        n += ends_rank(keys, i)
    starts[n] = len(keys)
    return n + 1


@inline
def threshold_between(data: Data, feature: int, low_rank: int, high_rank: int) -> float:
    first = data.columns[feature].first_value
    low, high = data.values[first + low_rank], data.values[first + high_rank]
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low
