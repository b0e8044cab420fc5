"""What a split may gain by luck alone. That much is taken off its gain before the columns are compared."""

from math import log, sqrt

import numpy as np

from cart_engine.kernels.compiler import inline
from cart_engine.kernels.grow.gain import Search, class_impurity
from cart_engine.kernels.layout import ENTROPY, ERROR, GINI, ONE_VS_REST, POISSON, Growth, Totals

# Stored models are reproduced with these, so a change needs a new setting. docs/method.md says how they were chosen.
FREE_LEVELS = 12  # so many are about as lucky as the best cut of a numeric column
_DOUBT = 4.0  # rows that count as pure noise


@inline
def impurity_per_row(rows: np.ndarray, node: Totals, impurity: float) -> float:
    """Return what parting the rows in two at random gains on average. Unequal weights count as fewer rows."""
    squares = 0.0
    for i in range(len(rows)):
        share = rows[i].weight / node.weight
        squares += share * share
    return impurity * squares


@inline
def luck_of_levels(
    n_levels: int, between: float, whole: Totals, n_rows: float, search: Search, growth: Growth
) -> float:
    """Return the penalty of more than FREE_LEVELS levels in a node of `n_rows`. `between` is `gain_between_levels`."""
    # Luck comes from the noise within the levels. Where few of them have a second row, all that varies may be noise.
    total = search.most
    if search.criterion in (ENTROPY, ERROR):
        total = class_impurity(GINI, whole.sums, whole.weight)
    elif search.criterion == POISSON:  # the deviance is about the squared error over the mean
        total *= whole.sums[0] / whole.weight
    within = max(1 - between / total, 0.0) if total > 0 else 1.0
    noise = min(1.0, (within * n_rows + _DOUBT) / (max(n_rows - n_levels, 0.0) + _DOUBT))
    unit = growth.level_penalty * search.per_row * noise
    if growth.categorical_split == ONE_VS_REST:  # the best of L tries, where a subset adds up the luck of all L
        return unit * 2 * log(n_levels / FREE_LEVELS)
    # The luck is spread over the directions in which class shares can vary, and one split takes only the best of them.
    directions = _directions(whole)
    return unit * (n_levels - FREE_LEVELS) * min(1.0, (1 + sqrt(directions / n_levels)) ** 2 / directions)


@inline
def _directions(node: Totals) -> float:
    """Return the effective rank of the classes' covariance: one less than their number, if they weigh alike."""
    if len(node.sums) <= 2:
        return 1.0
    squares = cubes = 0.0
    for channel in range(len(node.sums)):
        share = node.sums[channel] / node.weight
        squares, cubes = squares + share * share, cubes + share * share * share
    return max(1.0, (1 - squares) ** 2 / max(squares - 2 * cubes + squares * squares, 1e-12))


@inline
def luck_of_surrogate(n_levels: int, placed: Totals, growth: Growth) -> float:
    """Return the weight that a categorical surrogate sends the right way by luck: half, if each row is a level."""
    lucky_levels = max(n_levels - FREE_LEVELS, 0)
    return min(growth.level_penalty, 1.0) * placed.weight * sqrt(lucky_levels / placed.n_rows) / 2
