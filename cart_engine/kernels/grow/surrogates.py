"""Find the splits on other columns that best mimic a node's own.

The items stand for the rows that the node's split placed: `amount` is the weight, negated in the second branch.
"""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.grow.gain import Search
from cart_engine.kernels.grow.items import (
    Levels,
    add_up,
    code_of,
    ends_rank,
    find_levels,
    item_of,
    plain_weight,
    totals_of,
)
from cart_engine.kernels.grow.luck import luck_of_surrogate
from cart_engine.kernels.grow.ordering import order_column, threshold_between
from cart_engine.kernels.grow.tallies import NO_TALLIES
from cart_engine.kernels.layout import EQUAL_GAIN, ERROR, UNPLACED, Data, Growth, Scratch, Totals, Tree
from cart_engine.kernels.machine import bits_of, float_of, pick
from cart_engine.kernels.tables import copy_split, write_split

_MIN_ROWS_EACH_WAY = 2


@routine
def add_surrogates(
    data: Data,
    growth: Growth,
    tree: Tree,
    parent: Any,
    rows: np.ndarray,
    start: int,
    items: np.ndarray,
    first_level: int,
    scratch: Scratch,
) -> int:
    """Append surrogates to the node's split, best first. Return the new end of the levels table."""
    most, n_rows = growth.max_surrogates, 0
    for i in range(len(rows)):
        item, branch = items[n_rows], scratch.branches[i]
        item.slot, item.channel, item.count, item.weight = rows[i].slot, 0, 1.0, plain_weight(rows[i], growth)
        item.amount = item.weight * (1 - 2 * branch)
        n_rows += branch != UNPLACED
    placed = scratch.branch_weights[0] + scratch.branch_weights[1]
    scratch.sums[0, 0] = scratch.branch_weights[0] - scratch.branch_weights[1]
    node, tolerance = Totals(float(n_rows), placed, scratch.sums[0, :1]), EQUAL_GAIN * placed
    # The split that agrees most is the one that makes the fewest errors about the branch.
    search = Search(int(ERROR), float(_MIN_ROWS_EACH_WAY), tolerance, placed, 0.0, np.inf, np.int64(0))
    own, kept, n_kept = tree.splits[parent.first_split], tree.splits[parent.first_split + 1 :], 0

    for feature in range(len(data.columns)):
        # As a surrogate, a constrained column could move a row against its direction.
        if feature == own.feature or start >= scratch.constant_from[feature] or data.columns[feature].direction:
            continue
        keys = scratch.keys[: order_column(data, feature, items, n_rows, node, search, 0.0, NO_TALLIES, scratch)]
        if len(keys) == 0:
            continue
        cut, low_branch, n_levels = 0, 0, 0
        if data.columns[feature].categorical:
            levels, out = find_levels(keys, items, scratch.level_starts), tree.levels[first_level:]
            agreement, n_levels = _mimic_by_levels(levels, parent.fallback, tolerance, scratch, out), levels.n
        else:
            whole = add_up(keys, items, scratch.sums[1, :1]) if data.columns[feature].has_missing else node
            agreement, cut, low_branch = _mimic_by_cut(keys, items, whole, search)
        place = n_kept
        while place > 0 and agreement > kept[place - 1].merit * placed + tolerance:
            place -= 1
        bar = scratch.branch_weights[parent.fallback] + luck_of_surrogate(n_levels, node, growth)
        if place < most and agreement > bar + tolerance:
            n_kept = min(n_kept + 1, most)
            for later in range(n_kept - 1, place, -1):
                copy_split(kept[later], kept[later - 1], kept[later - 1].first_level)
            threshold = 0.0 if n_levels else threshold_between(data, feature, keys[cut] >> 32, keys[cut + 1] >> 32)
            write_split(kept[place], feature, threshold, low_branch, first_level, n_levels, agreement / placed)
            first_level += n_levels
    parent.n_splits += n_kept
    return first_level


@inline
def _mimic_by_cut(keys: np.ndarray, items: np.ndarray, whole: Totals, search: Search) -> tuple[float, int, int]:
    """Return the most weight that a cut sends the right way, the last key below it, and the low values' branch."""
    half_lead, n_rows, lead = whole.sums[0] / 2, 0.0, 0.0
    bar, cut, best_lead = -1, -1, 0
    for i in range(len(keys) - 1):
        item = item_of(keys[i], items)
        n_rows += item.count
        lead += item.amount
        edge = abs(lead - half_lead)  # how much more than half the weight agrees, in the better direction
        is_cut = ends_rank(keys, i) & (min(n_rows, whole.n_rows - n_rows) >= search.min_leaf)
        is_better = pick(is_cut, bits_of(edge), -1) > bar
        bar, cut = pick(is_better, bits_of(edge + search.tolerance), bar), pick(is_better, i, cut)
        best_lead = pick(is_better, bits_of(lead - half_lead), best_lead)
    agreement = whole.weight / 2 + abs(float_of(best_lead)) if cut >= 0 else -np.inf
    return agreement, cut, int(best_lead < 0)


@inline
def _mimic_by_levels(levels: Levels, heavier: int, tolerance: float, scratch: Scratch, out: np.ndarray) -> float:
    """Send each level the way of most of its weight, and return the weight that agrees."""
    agreement = 0.0
    for level in range(levels.n):
        totals = totals_of(levels, level, scratch.sums[1, :1])
        lead = totals.sums[0]
        agreement += (totals.weight + abs(lead)) / 2
        out[level].level = code_of(levels, level)
        out[level].branch = heavier if abs(lead) <= tolerance else int(lead < 0)
    return agreement
