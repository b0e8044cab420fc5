"""Avoid most of the sorting in a large node, by proving where the best Gini or squared-error cut cannot lie.

The rows are added up in wide buckets of ranks. Cuts between buckets are real cuts, and set a bar. Inside a bucket the
sums can stray only as far as its rows allow, which bounds the gain. Only buckets that might reach the bar are opened.
"""

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.grow.gain import Search, fits
from cart_engine.kernels.grow.histogram import add_to_cell, tally_buckets
from cart_engine.kernels.grow.missing import LEAST_SHARE
from cart_engine.kernels.layout import Totals

LEAST_ROWS_A_CHANNEL = 64
MAX_BUCKETS = 1024
_ROWS_A_CELL = 4
_MAX_CELLS = 1 << 13


@routine
def screen(
    keys: np.ndarray, low: int, high: int, items: np.ndarray, first_cell: int, node: Totals, search: Search,
    to_beat: float, bounds: np.ndarray, opened: np.ndarray, sums: np.ndarray,
) -> int:  # fmt: skip
    """Keep the keys of the buckets that may hold the best cut, add up the stretches between, and count the keys."""
    n_channels, cells = len(node.sums), items[first_cell:]
    width, mean = max(2, n_channels), node.sums[0] / node.weight
    most, shift = max(1, min(len(keys) // (_ROWS_A_CELL * width), MAX_BUCKETS, _MAX_CELLS // width)), 32
    while (high - low) << 32 >> shift >= most:
        shift += 1
    n_buckets, base = ((high - low) << 32 >> shift) + 1, low << 32
    tally_buckets(keys, low, shift - 32, n_buckets, items, cells, n_channels, mean, search.min_leaf > 0)

    bar = max(to_beat, _bound_buckets(cells, node, search, bounds[:n_buckets], sums)) - 2 * search.tolerance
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
                add_to_cell(cells[np.uint64(stretch * width + part)], cells[np.uint64(bucket * width + part)], True)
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
    """Bound the gain of the cuts in and around each bucket, and return the greatest gain between two buckets."""
    n_channels, width = len(node.sums), max(2, len(node.sums))
    means, excess = sums[3], sums[4]  # by channel; the excess is what `gain.spread` squares
    all_rows = all_weight = 0.0
    for part in range(width):
        means[part] = excess[part] = 0.0
        for bucket in range(len(bounds)):
            cell = cells[np.uint64(bucket * width + part)]
            all_rows, all_weight = all_rows + cell.count, all_weight + cell.weight
            means[part] += cell.amount
    means[0] += means[1] if n_channels == 1 else 0.0
    for channel in range(n_channels):
        means[channel] /= all_weight
    whole = Totals(all_rows, all_weight, node.sums)
    node_mean = node.sums[0] / node.weight  # not the same where the column has missing values
    if _missing_rows_may_matter(means, all_weight, node, search):
        for bucket in range(len(bounds)):
            bounds[bucket] = np.inf
        return 0.0

    best = n_rows = weight = balance = 0.0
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
        least_balance, balance = balance, weight * (all_weight - weight)
        least_balance = min(least_balance, balance)
        bounds[bucket] = farthest * all_weight / least_balance if least_balance > 0 else np.inf
        is_cut = (bucket + 1 < len(bounds)) & fits(Totals(n_rows, weight, node.sums), whole, search)
        if is_cut & (reached * all_weight > best * balance):
            best = reached * all_weight / balance
    return best


@inline
def _missing_rows_may_matter(means: np.ndarray, weight: float, node: Totals, search: Search) -> bool:
    """Whether the rows that lack the column may move as a block, which the bounds do not allow for."""
    distance, missing = 0.0, node.weight - weight
    for channel in range(len(node.sums)):
        distance += (means[channel] - node.sums[channel] / node.weight) ** 2
    return missing > LEAST_SHARE / 2 * node.weight and distance * weight * node.weight >= search.missing_luck * missing
