"""Avoid most of the sorting in a large node, by proving where the best Gini or squared-error cut cannot lie.

The rows are added up in wide buckets of ranks. Cuts between buckets are real cuts, and set a bar. Inside a bucket the
sums can stray only as far as its rows allow, which bounds the gain. Only buckets that might reach the bar are opened.
"""

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.grow.gain import Search, fits, spread
from cart_engine.kernels.grow.histogram import tally_buckets
from cart_engine.kernels.grow.missing import LEAST_SHARE
from cart_engine.kernels.layout import Scratch, Totals
from cart_engine.kernels.machine import add_item

LEAST_ROWS_A_CHANNEL = 64
MAX_BUCKETS = 1024
_ROWS_A_CELL = 4
_MAX_CELLS = 1 << 13


@routine
def screen(
    keys: np.ndarray,
    low: int,
    high: int,
    items: np.ndarray,
    first_cell: int,
    node: Totals,
    search: Search,
    to_beat: float,
    scratch: Scratch,
) -> int:
    """Keep the keys of the buckets that may hold the best cut, add up the stretches between, and count the keys."""
    n_channels, cells, bounds, opened = len(node.sums), items[first_cell:], scratch.bounds, scratch.opened
    width, mean = max(2, n_channels), node.sums[0] / node.weight
    most, shift = max(1, min(len(keys) // (_ROWS_A_CELL * width), MAX_BUCKETS, _MAX_CELLS // width)), 32
    while (high - low) << 32 >> shift >= most:
        shift += 1
    n_buckets, base = ((high - low) << 32 >> shift) + 1, low << 32
    tally_buckets(keys, low, shift - 32, n_buckets, items, cells, n_channels, mean)

    bar = max(to_beat, _bound_buckets(cells, node, search, bounds[:n_buckets], scratch.sums)) - 2 * search.tolerance
    for bucket in range(n_buckets):
        opened[bucket] = bounds[bucket] >= bar
    n = _keep_opened(keys, opened, base, shift & 63)
    stretch = -1
    for bucket in range(n_buckets + 1):
        if bucket < n_buckets and not opened[bucket]:
            if stretch < 0:
                stretch = bucket
                continue
            for part in range(width):
                add_item(cells[np.uint64(stretch * width + part)], cells[np.uint64(bucket * width + part)])
        elif stretch >= 0:
            for part in range(width):
                if cells[stretch * width + part].weight > 0:
                    cells[stretch * width + part].channel = part if n_channels > 1 else 0
                    keys[n] = base + (stretch << shift) | (first_cell + stretch * width + part)
                    n += 1
            stretch = -1
    return n


@inline
def _keep_opened(keys: np.ndarray, opened: np.ndarray, base: int, shift: int) -> int:
    n = np.uint64(0)
    for pair in range(len(keys) // 2):  # as in a histogram, the look-ups go before the stores
        one, other = keys[2 * pair], keys[2 * pair + 1]
        keep_one, keep_other = opened[np.uint64(one - base >> shift)], opened[np.uint64(other - base >> shift)]
        keys[n] = one
        keys[n + keep_one] = other
        n += keep_one + keep_other
    if len(keys) % 2:
        keys[n] = keys[-1]
        n += opened[np.uint64(keys[n] - base >> shift)]
    return int(np.int64(n))


@inline
def _bound_buckets(cells: np.ndarray, node: Totals, search: Search, bounds: np.ndarray, sums: np.ndarray) -> float:
    """Bound the score of the cuts in and around each bucket, and return the greatest score between two buckets."""
    n_channels, width = len(node.sums), max(2, len(node.sums))
    own, lacking = sums[1], sums[2]  # by channel: the sums of the rows that have the column, and of those that lack it
    n_rows = weight = best = 0.0
    for part in range(width):
        own[part] = 0.0
        for bucket in range(len(bounds)):
            cell = cells[np.uint64(bucket * width + part)]
            n_rows, weight = n_rows + cell.count, weight + cell.weight
            own[part] += cell.amount
    own[0] += own[1] if n_channels == 1 else 0.0
    for bucket in range(len(bounds)):
        bounds[bucket] = 0.0
    for channel in range(n_channels):
        lacking[channel] = node.sums[channel] - own[channel]
    present = Totals(n_rows, weight, own[:n_channels])
    block = Totals(node.n_rows - n_rows, node.weight - weight, lacking[:n_channels])

    # The search also tries the missing values as a block, after the others and before them, if they gain enough alone.
    # Where rounding could decide that either way, those cuts widen the bounds but set no bar.
    least = min(block.weight, weight) / node.weight
    alone = spread(present, node) * node.weight / (weight * block.weight) if least > LEAST_SHARE / 2 else -1.0
    is_tried = least > 2 * LEAST_SHARE and alone > 1.001 * search.missing_luck + 2 * search.tolerance
    for way in range(3 if alone >= search.missing_luck else 1):
        whole, luck = (node, search.missing_luck) if way else (present, 0.0)
        found = _sweep(cells, node, whole, block, 1.0 if way == 2 else 0.0, luck, search, bounds, sums)
        best = max(best, found) if way == 0 or is_tried else best
    return best


@inline
def _sweep(
    cells: np.ndarray,
    node: Totals,
    whole: Totals,
    block: Totals,
    block_first: float,
    luck: float,
    search: Search,
    bounds: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Raise the bounds to those of the cuts of `whole`, less `luck`. Return the greatest score between two buckets."""
    n_channels, width, node_mean = len(node.sums), max(2, len(node.sums)), node.sums[0] / node.weight
    means, excess = sums[3], sums[4]  # by channel; the excess is what `gain.spread` squares
    n_rows, weight, best = block_first * block.n_rows, block_first * block.weight, 0.0
    for channel in range(n_channels):
        means[channel] = whole.sums[channel] / whole.weight
        excess[channel] = block_first * block.sums[channel] - weight * means[channel]
    balance = weight * (whole.weight - weight)
    for bucket in range(len(bounds)):
        own, inside = cells[bucket * width :], 0.0
        for part in range(width):
            n_rows, inside = n_rows + own[part].count, inside + own[part].weight
        farthest = reached = 0.0
        for channel in range(n_channels):
            if n_channels == 1:
                drift = (node_mean - means[0]) * inside
                rise = own[1].amount - node_mean * own[1].weight + max(drift, 0.0)
                fall = own[0].amount - node_mean * own[0].weight + min(drift, 0.0)
            else:
                rise, fall = own[channel].amount * (1 - means[channel]), (own[channel].amount - inside) * means[channel]
            farthest += max(excess[channel] + rise, -(excess[channel] + fall)) ** 2
            excess[channel] += rise + fall
            reached += excess[channel] ** 2
        weight += inside
        least_balance, balance = balance, weight * (whole.weight - weight)
        least_balance = min(least_balance, balance)
        bound = farthest * whole.weight / least_balance - luck if least_balance > 0 else np.inf
        bounds[bucket] = max(bounds[bucket], bound)
        is_cut = (bucket + 1 < len(bounds)) & fits(Totals(n_rows, weight, node.sums), whole, search)
        if is_cut & (reached * whole.weight > best * balance):
            best = reached * whole.weight / balance
    return best - luck
