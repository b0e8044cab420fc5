"""Split a categorical column: into two sets of levels, or into one branch a level.

Each search returns whether it beat `best`, and the best score. A winner leaves its branches in `level_branches`.
"""

from math import sqrt

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.grow.cuts import best_cut
from cart_engine.kernels.grow.gain import Score, Search, beats, class_impurity, fits, outweighs, score_split, spread
from cart_engine.kernels.grow.items import Levels, add_up, code_of, item_of, span_of, totals_of
from cart_engine.kernels.layout import MULTIWAY, ONE_VS_REST, Growth, Scratch, Sorter, Totals
from cart_engine.kernels.sorting import sort_keys

_MAX_LEVELS_TRIED_IN_FULL = 12
_LEVELS_ORDERED = 2048  # over all classes; past this, only the heaviest classes get an ordering of their own
_LEAST_ORDERINGS = 4
_POWER_ITERATIONS = 12
_ROUNDING = 1e-6  # of a gain, where no side has less than this share of the weight
_GRID = 16_000_000.37  # no round share falls on an edge of this grid, so rounding noise cannot part equal means


@inline
def gain_between_levels(levels: Levels, whole: Totals, sums: np.ndarray) -> tuple[float, float]:
    """Return the Gini gain of a branch for each level, and the most that any split of the column can seem to gain."""
    gain, lightest = 0.0, whole.weight
    for level in range(levels.n):
        side = totals_of(levels, level, sums)
        gain, lightest = gain + spread(side, whole) / side.weight, min(lightest, side.weight)
    return gain, gain * (1 + _ROUNDING) if lightest > _ROUNDING * whole.weight else np.inf


@inline
def split_levels(
    levels: Levels, whole: Totals, search: Search, best: Score, growth: Growth, scratch: Scratch
) -> tuple[bool, Score]:
    sums, branches = scratch.sums[2, : len(whole.sums)], scratch.level_branches
    if growth.categorical_split == MULTIWAY:
        return _one_branch_a_level(levels, whole, search, best, sums, branches)
    if growth.categorical_split == ONE_VS_REST:
        return _one_against_rest(levels, whole, search, best, sums, branches)
    prefix_is_enough = growth.n_classes <= 2 or (len(sums) == 1 and search.min_leaf <= 1)
    if not prefix_is_enough and levels.n <= _MAX_LEVELS_TRIED_IN_FULL:
        return _every_subset(levels, whole, search, best, sums, branches)
    return _best_prefix(levels, whole, search, best, scratch)


@routine
def _one_branch_a_level(
    levels: Levels, whole: Totals, search: Search, best: Score, sums: np.ndarray, branches: np.ndarray
) -> tuple[bool, Score]:
    gain, large_enough = class_impurity(search.criterion, whole.sums, whole.weight), 0
    for level in range(levels.n):
        side = totals_of(levels, level, sums)
        gain -= class_impurity(search.criterion, sums, side.weight)
        large_enough += side.n_rows >= search.min_leaf
    if large_enough < 2 or not beats(Score(gain, 0.0), best, search.tolerance):
        return False, best
    for level in range(levels.n):
        branches[code_of(levels, level)] = level
    return True, Score(gain, 0.0)


@routine
def _one_against_rest(
    levels: Levels, whole: Totals, search: Search, best: Score, sums: np.ndarray, branches: np.ndarray
) -> tuple[bool, Score]:
    found = -1
    for level in range(levels.n):
        side = totals_of(levels, level, sums)
        if fits(side, whole, search):
            score = score_split(side, whole, search.criterion)
            if beats(score, best, search.tolerance):
                found, best = level, score
    if found >= 0:
        for level in range(levels.n):
            branches[code_of(levels, level)] = level != found
    return found >= 0, best


@routine
def _every_subset(
    levels: Levels, whole: Totals, search: Search, best: Score, sums: np.ndarray, branches: np.ndarray
) -> tuple[bool, Score]:
    # In Gray-code order each subset differs from the last by one level. The last level stays on the right.
    side, subset, found = add_up(levels.keys[:0], levels.items, sums), 0, 0
    for turn in range(1, 1 << (levels.n - 1)):
        level = 0
        while not turn >> level & 1:
            level += 1
        subset ^= 1 << level
        sign = 1.0 if subset >> level & 1 else -1.0
        for i in span_of(levels, level):
            item = item_of(levels.keys[np.uint64(i)], levels.items)
            sums[item.channel] += sign * item.amount
            side = Totals(side.n_rows + sign * item.count, side.weight + sign * item.weight, sums)
        if fits(side, whole, search):
            score = score_split(side, whole, search.criterion)
            if beats(score, best, search.tolerance):
                found, best = subset, score
    if found:
        for level in range(levels.n):
            branches[code_of(levels, level)] = not found >> level & 1
    return found > 0, best


@inline
def _best_prefix(levels: Levels, whole: Totals, search: Search, best: Score, scratch: Scratch) -> tuple[bool, Score]:
    """Order the levels along a direction in class space, and cut that order like a numeric column."""
    n_channels, n_levels, won = len(whole.sums), levels.n, False
    direction = scratch.sums[3, :n_channels]
    scores, order = scratch.level_scores[:n_levels], scratch.level_keys[:n_levels]
    n_heaviest = max(_LEAST_ORDERINGS, _LEVELS_ORDERED // n_levels)
    for attempt in range(1 if n_channels <= 2 else n_channels + 1):
        if attempt < n_channels:
            if n_heaviest < n_channels and _count_heavier(whole.sums, n_channels - 1 - attempt) >= n_heaviest:
                continue
            for channel in range(n_channels):
                direction[channel] = channel == n_channels - 1 - attempt
        else:
            _principal_direction(levels, whole, direction, scratch.sums[4], scores)
        _project(levels, direction, scores)
        _order_by_score(scores, order, scratch.sorter)
        reordered, n = scratch.sorter.spare[: len(levels.keys)], 0
        for place in range(n_levels):
            for i in span_of(levels, order[place]):
                reordered[np.uint64(n)] = place << 32 | levels.keys[np.uint64(i)] & 0xFFFFFFFF
                n += 1
        cut, best = best_cut(reordered, levels.items, whole, search, best, scratch.sums[2])
        if cut >= 0:
            won = True
            for place in range(n_levels):
                scratch.level_branches[code_of(levels, order[place])] = place > reordered[cut] >> 32
    return won, best


@inline
def _count_heavier(sums: np.ndarray, channel: int) -> int:
    """Count the channels that outweigh one. Of equals, the earlier does."""
    n = 0
    for other in range(len(sums)):
        n += not outweighs(sums[channel], sums[other]) if other < channel else outweighs(sums[other], sums[channel])
    return n


@inline
def _project(levels: Levels, direction: np.ndarray, scores: np.ndarray) -> None:
    for level in range(len(scores)):
        along = weight = 0.0
        for i in span_of(levels, level):
            item = item_of(levels.keys[np.uint64(i)], levels.items)
            along += item.amount * direction[item.channel]
            weight += item.weight
        scores[level] = along / weight


@routine
def _principal_direction(
    levels: Levels, whole: Totals, direction: np.ndarray, image: np.ndarray, scores: np.ndarray
) -> None:
    """Find the first principal component of the levels' class shares, by power iteration."""
    for channel in range(len(direction)):
        direction[channel] = sqrt(channel + 1.0)
    for _ in range(_POWER_ITERATIONS):
        _project(levels, direction, scores)
        centre = length = 0.0
        for channel in range(len(direction)):
            centre += direction[channel] * whole.sums[channel] / whole.weight
            image[channel] = 0.0
        for level in range(len(scores)):
            for i in span_of(levels, level):
                item = item_of(levels.keys[np.uint64(i)], levels.items)
                image[item.channel] += item.amount * (scores[level] - centre)
        for channel in range(len(direction)):
            length = max(length, abs(image[channel]))
        if length == 0.0:
            return
        for channel in range(len(direction)):
            direction[channel] = image[channel] / length


@inline
def _order_by_score(scores: np.ndarray, order: np.ndarray, sorter: Sorter) -> None:
    """List the levels by rising score: sorted on a grid, then mended where the grid was too coarse."""
    low = high = scores[0]
    for level in range(len(scores)):
        low, high = min(low, scores[level]), max(high, scores[level])
    span = max(high - low, 1e-300)
    for level in range(len(scores)):
        order[level] = np.int64((scores[level] - low) / span * _GRID) << 32 | level
    sort_keys(order, 0, int(_GRID), sorter)
    for place in range(len(order)):
        level = order[place] & 0xFFFFFFFF
        while place > 0 and scores[order[place - 1]] > scores[level] + 1e-13 * span:
            order[place] = order[place - 1]
            place -= 1
        order[place] = level
