"""Try every cut of an ordering."""

from math import sqrt

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.grow.gain import Score, Search, beats, fits, keeps_direction, score_split, spread
from cart_engine.kernels.grow.items import ends_rank, item_of
from cart_engine.kernels.layout import GINI, Totals
from cart_engine.kernels.machine import pick

_UNLESS = np.array([-np.inf, 0.0])  # added to a gain, this rules it out unless the index is true


@inline
def best_cut(
    keys: np.ndarray, items: np.ndarray, whole: Totals, search: Search, best: Score, side_sums: np.ndarray
) -> tuple[int, Score]:
    """Return the index of the last key below the best cut, or -1 if no cut beats `best`, and the best score."""
    if len(whole.sums) == 1 and search.criterion == GINI and not search.direction:
        return _cut_one_channel(keys, items, whole, search, best)
    return _cut_in_general(keys, items, whole, search, best, side_sums)


@inline
def _cut_one_channel(
    keys: np.ndarray, items: np.ndarray, whole: Totals, search: Search, best: Score
) -> tuple[int, Score]:
    # Regression and two-class Gini are most of all work, so this is `score_split` again, in registers and with no jump.
    mean = whole.sums[0] / whole.weight
    bar, margin = (best.gain + search.tolerance) / whole.weight, search.tolerance / whole.weight
    found, n_rows, weight, excess = -1, 0.0, 0.0, 0.0
    for i in range(len(keys) - 1):
        item = item_of(keys[i], items)
        n_rows += item.count
        weight += item.weight
        excess += item.amount - mean * item.weight
        balance = weight * (whole.weight - weight)
        gain: float = pick(balance > 0, excess * excess / balance, -np.inf)
        if search.min_leaf:
            gain = pick(min(n_rows, whole.n_rows - n_rows) >= search.min_leaf, gain, -np.inf)
        gain += _UNLESS[np.uint64(ends_rank(keys, i))]
        found, bar = pick(gain > bar, i, found), pick(gain > bar, gain + margin, bar)
    return found, best if found < 0 else Score((bar - margin) * whole.weight, 0.0)


@routine
def _cut_in_general(
    keys: np.ndarray, items: np.ndarray, whole: Totals, search: Search, best: Score, sums: np.ndarray
) -> tuple[int, Score]:
    for channel in range(len(whole.sums)):
        sums[channel] = 0.0
    # A class's item moves the root of the spread by at most sqrt(2) times its weight, which rules out most cuts.
    found, n_rows, weight, reach = -1, 0.0, 0.0, 0.0
    for i in range(len(keys) - 1):
        item = item_of(keys[i], items)
        n_rows += item.count
        weight += item.weight
        sums[item.channel] += item.amount
        reach += sqrt(2.0) * item.weight
        side = Totals(n_rows, weight, sums)
        needed = (
            best.gain * weight * (whole.weight - weight) if search.criterion == GINI and len(whole.sums) > 1 else -1.0
        )
        if not ((reach * reach * whole.weight > needed) & ends_rank(keys, i) & fits(side, whole, search)):
            continue
        distance = spread(side, whole)
        reach = sqrt(distance)
        if distance * whole.weight > needed and keeps_direction(side, whole, search):
            score = score_split(side, whole, search.criterion)
            if beats(score, best, search.tolerance):
                found, best = i, score
    return found, best
