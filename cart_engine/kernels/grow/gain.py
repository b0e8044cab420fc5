"""Impurity, and what a split gains. Both are totals: weight times impurity."""

from math import log, log2
from typing import NamedTuple

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.layout import ENTROPY, EQUAL_GAIN, ERROR, GINI, POISSON, Totals


class Search(NamedTuple):
    """What the search for one node's split needs in order to compare two candidates."""

    criterion: int
    min_leaf: float
    tolerance: float
    most: float  # the node's impurity, which no split can gain more than
    per_row: float  # the unit of luck
    missing_luck: float  # what the rows that lack a column must gain to move as a block
    direction: np.int64  # 1 where the last channel must not fall as the column rises, -1 where it must not rise


class Score(NamedTuple):
    gain: float
    tiebreak: float  # the Gini gain, under the `error` criterion


@inline
def information(part: float, whole: float) -> float:
    return part * log2(whole / part) if 0.0 < part < whole else 0.0


@inline
def deviance(count: float, expected: float) -> float:
    """Return the Poisson deviance."""
    return 2 * ((count * log(count / expected) if count > 0 else 0.0) - count + expected)


@inline
def class_impurity(criterion: int, sums: np.ndarray, weight: float) -> float:
    total = largest = 0.0
    for channel in range(len(sums)):
        part = sums[channel]
        total += information(part, weight) if criterion == ENTROPY else part * ((weight - part) / weight)
        largest = max(largest, part)
    return weight - largest if criterion == ERROR else total


@inline
def fits(side: Totals, whole: Totals, search: Search) -> bool:
    return (min(side.n_rows, whole.n_rows - side.n_rows) >= search.min_leaf) & (0.0 < side.weight < whole.weight)


@inline
def keeps_direction(low: Totals, whole: Totals, search: Search) -> bool:
    last = len(whole.sums) - 1  # a side's sums may have room for more channels
    return (low.sums[last] - whole.sums[last] * (low.weight / whole.weight)) * search.direction <= 0


@inline
def spread(side: Totals, whole: Totals) -> float:
    """Return the squared distance of a side's sums from its fair part of the whole."""
    part, total = side.weight / whole.weight, 0.0
    for channel in range(len(whole.sums)):
        excess = side.sums[channel] - part * whole.sums[channel]
        total += excess * excess
    return total


@routine
def score_split(side: Totals, whole: Totals, criterion: int) -> Score:
    """Score the split of `whole` into `side` and the rest."""
    rest = whole.weight - side.weight
    gini = spread(side, whole) * whole.weight / (side.weight * rest)
    if criterion == GINI:
        return Score(gini, 0.0)
    if criterion == POISSON:
        mean, part = whole.sums[0] / whole.weight, side.sums[0]
        return Score(deviance(part, side.weight * mean) + deviance(whole.sums[0] - part, rest * mean), 0.0)
    gain = most = most_in_side = most_in_rest = 0.0
    for channel in range(len(whole.sums)):
        total, part = whole.sums[channel], side.sums[channel]
        if criterion == ENTROPY:
            gain += information(total, whole.weight) - information(part, side.weight) - information(total - part, rest)
        most, most_in_side, most_in_rest = max(most, total), max(most_in_side, part), max(most_in_rest, total - part)
    return Score(gain, 0.0) if criterion == ENTROPY else Score(most_in_side + most_in_rest - most, gini)


@inline
def beats(score: Score, best: Score, tolerance: float) -> bool:
    if abs(score.gain - best.gain) > tolerance:
        return score.gain > best.gain
    return score.tiebreak > best.tiebreak + tolerance


@inline
def outweighs(weight: float, other: float) -> bool:
    return weight > other * (1 + EQUAL_GAIN)
