"""Try every cut of an ordering."""

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.grow.gain import Score, Search, beats, fits, keeps_direction, score_split
from cart_engine.kernels.grow.items import ends_rank, item_of
from cart_engine.kernels.layout import GINI, Totals
from cart_engine.kernels.machine import bits_of, float_of, pick

_NO_CUT = -(2**63)  # below the bits of any float
_SLACK = 1e-9  # more than the rounding of a running sum of squares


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
    margin = search.tolerance / whole.weight
    bar: int = bits_of((best.gain + search.tolerance) / whole.weight)
    found, n_rows, weight, excess = -1, 0.0, 0.0, 0.0
    for i in range(len(keys) - 1):
        item = item_of(keys[i], items)
        n_rows += item.count
        weight += item.weight
        excess += item.amount - mean * item.weight
        balance = weight * (whole.weight - weight)
        gain, is_cut = excess * excess / balance, (bits_of(balance) > 0) & ends_rank(keys, i)
        if search.min_leaf:
            is_cut &= min(n_rows, whole.n_rows - n_rows) >= search.min_leaf
        is_better = pick(is_cut, bits_of(gain), _NO_CUT) > bar
        found, bar = pick(is_better, i, found), pick(is_better, bits_of(gain + margin), bar)
    return found, best if found < 0 else Score((float_of(bar) - margin) * whole.weight, 0.0)


@routine
def _cut_in_general(
    keys: np.ndarray, items: np.ndarray, whole: Totals, search: Search, best: Score, sums: np.ndarray
) -> tuple[int, Score]:
    share_squares = 0.0
    for channel in range(len(whole.sums)):
        sums[channel] = 0.0
        share_squares += whole.sums[channel] ** 2
    # Multiplied out, the spread of any number of classes follows from two running sums. That rules out most cuts.
    is_gini, inverse = search.criterion == GINI and len(whole.sums) > 1, 1 / whole.weight
    share_squares = share_squares * inverse * inverse + _SLACK
    bar = best.gain * inverse if is_gini else -np.inf
    found, n_rows, weight, squares, products = -1, 0.0, 0.0, 0.0, 0.0
    for i in range(len(keys) - 1):
        item = item_of(keys[i], items)
        n_rows += item.count
        weight += item.weight
        before = sums[item.channel]
        sums[item.channel] = before + item.amount
        squares += item.amount * (2 * before + item.amount)
        products += item.amount * whole.sums[item.channel]
        most_spread = squares + weight * (weight * share_squares - 2 * inverse * products)
        if most_spread <= bar * (weight * (whole.weight - weight)) or not ends_rank(keys, i):
            continue
        side = Totals(n_rows, weight, sums)
        if fits(side, whole, search) and keeps_direction(side, whole, search):
            score = score_split(side, whole, search.criterion)
            if beats(score, best, search.tolerance):
                found, best, bar = i, score, score.gain * inverse if is_gini else bar
    return found, best
