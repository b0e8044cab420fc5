"""Add a node's items up in cells: by rank, or bucket of ranks, and within that by part.

Four cells are looked up before any is added to. Otherwise the processor would hold each look-up back until it knew
where the last sum is stored.
"""

from typing import NamedTuple

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.grow.items import item_of
from cart_engine.kernels.machine import add_item, clear_record

MAX_CELLS = 1 << 15
ROWS_FOR_BANKS = 32  # with this many rows a cell, four copies of the cells keep each sum from waiting for the last
_WHOLE, _BY_CHANNEL, _BY_SIDE = range(3)


class Grid(NamedTuple):
    low: int  # the first rank
    shift: int  # a bucket has 2**shift ranks
    n_buckets: int
    parts: int  # _WHOLE, _BY_CHANNEL, or _BY_SIDE of the mean
    width: int  # cells in a bucket
    mean: float


@inline
def _find(source: np.ndarray, keyed: bool, i: int, items: np.ndarray, grid: Grid) -> tuple[np.uint64, np.uint64]:
    """Return where item `i` is, and where its cell is."""
    if keyed:
        key = source[np.uint64(i)]
        at, bucket = np.uint64(np.uint32(key)), np.uint64((key >> 32) - grid.low) >> np.uint64(grid.shift & 63)
    else:  # the rank of a missing value wraps round to bucket 0
        at, bucket = np.uint64(i), np.uint64(np.uint32(source[items[np.uint64(i)].slot] - grid.low))
    if grid.parts == _WHOLE:
        return at, bucket
    if grid.parts == _BY_CHANNEL:
        return at, bucket * np.uint64(grid.width) + items[at].channel
    return at, bucket * np.uint64(2) + np.uint64(items[at].amount > grid.mean * items[at].weight)


@inline
def _fill(source: np.ndarray, keyed: bool, n: int, items: np.ndarray, cells: np.ndarray, grid: Grid) -> None:
    size = grid.n_buckets * grid.width
    bank = size if size * ROWS_FOR_BANKS <= n and 4 * size <= MAX_CELLS else 0
    for i in range(size + 3 * bank):
        clear_record(cells[i])
    second, third, fourth = cells[bank:], cells[2 * bank :], cells[3 * bank :]
    for quarter in range(n >> 2):
        i = quarter << 2
        (a, in_a), (b, in_b) = _find(source, keyed, i, items, grid), _find(source, keyed, i + 1, items, grid)
        (c, in_c), (d, in_d) = _find(source, keyed, i + 2, items, grid), _find(source, keyed, i + 3, items, grid)
        add_item(cells[in_a], items[a])
        add_item(second[in_b], items[b])
        add_item(third[in_c], items[c])
        add_item(fourth[in_d], items[d])
    for i in range(n & -4, n):
        a, in_a = _find(source, keyed, i, items, grid)
        add_item(cells[in_a], items[a])
    for i in range(bank):
        add_item(cells[i], second[i])
        add_item(third[i], fourth[i])
        add_item(cells[i], third[i])


@inline
def _fill_by_rank(
    source: np.ndarray,
    keyed: bool,
    n: int,
    low: int,
    n_ranks: int,
    items: np.ndarray,
    cells: np.ndarray,
    n_channels: int,
) -> None:
    """`source` is the items' keys or, if not `keyed`, the column's ranks by slot."""
    if n_channels == 1:
        _fill(source, keyed, n, items, cells, Grid(low, 0, n_ranks, _WHOLE, 1, 0.0))
    else:
        _fill(source, keyed, n, items, cells, Grid(low, 0, n_ranks, _BY_CHANNEL, n_channels, 0.0))


@routine
def fill_column(ranks: np.ndarray, n_ranks: int, items: np.ndarray, n: int, cells: np.ndarray, n_channels: int) -> None:
    """Add up `n` items by rank and channel. Those that lack the column come before rank 0."""
    _fill_by_rank(ranks, False, n, -1, n_ranks + 1, items, cells, n_channels)


@inline
def list_cells(items: np.ndarray, first_cell: int, low: int, n_ranks: int, n_channels: int, keys: np.ndarray) -> int:
    """Write a key for each cell that holds rows, and return how many do."""
    key, n_keys = low << 32 | first_cell, 0
    if n_channels == 1:
        for _ in range(n_ranks):
            keys[np.uint64(n_keys)] = key
            n_keys += item_of(key, items).weight > 0
            key += 1 + (1 << 32)
        return n_keys
    for _ in range(n_ranks):
        for channel in range(n_channels):
            cell = item_of(key + channel, items)
            cell.channel = channel
            keys[np.uint64(n_keys)] = key + channel
            n_keys += cell.weight > 0
        key += n_channels + (1 << 32)
    return n_keys


@routine
def tally_keys(
    keys: np.ndarray, n: int, low: int, high: int, items: np.ndarray, first_cell: int, n_channels: int
) -> int:
    """Replace the keys of `n` items with those of their sums by rank and channel, and return how many these are."""
    _fill_by_rank(keys, True, n, low, high - low + 1, items, items[first_cell:], n_channels)
    return list_cells(items, first_cell, low, high - low + 1, n_channels, keys)


@inline
def tally_buckets(
    keys: np.ndarray,
    low: int,
    shift: int,
    n_buckets: int,
    items: np.ndarray,
    cells: np.ndarray,
    n_channels: int,
    mean: float,
) -> None:
    """A bucket has a cell for each channel; of one channel, one for the rows up to the mean and one for those above."""
    if n_channels == 1:
        _fill(keys, True, len(keys), items, cells, Grid(low, shift, n_buckets, _BY_SIDE, 2, mean))
    else:
        _fill(keys, True, len(keys), items, cells, Grid(low, shift, n_buckets, _BY_CHANNEL, n_channels, mean))
