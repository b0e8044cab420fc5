"""Missing values that carry risk: the node's rows that lack a column may move as one block.

In the search, the block is a few more items of a rank of its own: one more level, or a number beyond either end.
Once a split is chosen, the block keeps a branch of its own only where that does better than the surrogates.
"""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.grow.gain import Score, Search, beats, fits, information, score_split
from cart_engine.kernels.grow.items import add_up
from cart_engine.kernels.layout import MISSING, UNPLACED, Data, Growth, Scratch, Totals

LEAST_SHARE = 1e-9  # of the node's weight; a smaller difference between two sums may be rounding

# In units of the node's impurity per row. Stored models are reproduced with these, so a change needs a new setting.
_PENALTY = 8.0
_TELLING = 10.0  # values that are missing by chance gain so much once in 600 times
_PENALTY_IF_TELLING = 4.0
_FOREST_PENALTY_IF_TELLING = 1.0  # averaging takes care of most of the noise


@routine
def set_missing_penalties(
    data: Data, rows: np.ndarray, root: Totals, search: Search, growth: Growth, scratch: Scratch
) -> None:
    """Ask less evidence of each node for a column whose missing values carry risk in the tree's rows as a whole."""
    sums = scratch.sums[1, : len(root.sums)]
    penalty_if_telling = _FOREST_PENALTY_IF_TELLING if growth.max_features else _PENALTY_IF_TELLING
    for feature in range(len(data.columns)):
        ranks, n = data.ranks[feature], 0
        for i in range(len(rows) if data.columns[feature].has_missing else 0):
            scratch.keys[np.uint64(n)] = i
            n += ranks[rows[i].slot] == MISSING
        lacking = add_up(scratch.keys[:n], rows, sums)
        telling = 0 < n < len(rows) and _gain_alone(lacking, root, search) > _TELLING * search.per_row
        scratch.missing_penalties[feature] = penalty_if_telling if telling else _PENALTY


@inline
def for_column(search: Search, data: Data, feature: int | np.int64, scratch: Scratch) -> Search:
    missing_luck = scratch.missing_penalties[feature]
    missing_luck *= search.per_row if missing_luck < np.inf else 1.0
    return Search(
        search.criterion,
        search.min_leaf,
        search.tolerance,
        search.most,
        search.per_row,
        missing_luck,
        np.int64(data.columns[feature].direction),
    )


@inline
def _gain_alone(side: Totals, node: Totals, search: Search) -> float:
    """Return what splitting the missing values off gains. Errors seldom change by that, so Gini speaks for them."""
    score = score_split(side, node, search.criterion)
    return max(score.gain, score.tiebreak)


@routine
def rate_alone(present: Totals, node: Totals, search: Search) -> tuple[float, float]:
    """Return the gain of splitting the missing values off, and the score with which that split competes.

    A small group's risk is lost once other splits have scattered it, while splitting it off takes few rows from them.
    So a telling gain counts per bit of the split, as in Quinlan's gain ratio. No other split has more than one bit.
    """
    gain = score_split(present, node, search.criterion).gain
    if gain <= _TELLING * search.per_row + search.tolerance or not fits(present, node, search):
        return gain, -np.inf
    bits = information(present.weight, node.weight) + information(node.weight - present.weight, node.weight)
    return gain, min((gain - search.missing_luck) * (node.weight / bits), search.most)


@routine
def append_block(
    keys: np.ndarray, n_keys: int, rank: int, items: np.ndarray, present: Totals, node: Totals, search: Search
) -> int:
    """Add keys for the rows that lack the column, if they differ from the others by more than luck. Return how many.

    Their items are the last of `items`, which no histogram reaches.
    """
    weight, n_channels = node.weight - present.weight, len(node.sums)
    if search.missing_luck == np.inf or min(weight, present.weight) <= LEAST_SHARE * node.weight:
        return 0
    if _gain_alone(present, node, search) <= search.missing_luck + search.tolerance:
        return 0
    n = 0
    for channel in range(n_channels):
        place = len(items) - 1 - n
        item, amount = items[place], node.sums[channel] - present.sums[channel]
        item.channel, item.amount, item.weight = channel, amount, amount if n_channels > 1 else weight
        item.count = 0.0 if n else node.n_rows - present.n_rows
        keys[n_keys + n] = rank << 32 | place
        n += item.weight > LEAST_SHARE / n_channels * node.weight
    return n


@inline
def put_block_first(keys: np.ndarray, n_block: int, n_items: int) -> None:
    rank = keys[-1] >> 32
    for i in range(len(keys) - 1, n_block - 1, -1):
        keys[i] = keys[i - n_block]
    for i in range(n_block):
        keys[i] = rank << 32 | (n_items - 1 - i)


@routine
def best_missing_branch(
    rows: np.ndarray, ranks: np.ndarray, n_channels: int, search: Search, margin: float, scratch: Scratch
) -> int:
    """Return the branch in which the block gains `margin` more than its rows do where they are now, or UNPLACED."""
    # These four groups part the rows: those with the column and those without, each in the first or second branch.
    sums, side = scratch.sums, scratch.sums[4, :n_channels]
    counts, weights = scratch.group_totals[0], scratch.group_totals[1]
    for group in range(4):
        counts[group] = weights[group] = 0.0
        for channel in range(n_channels):
            sums[group, channel] = 0.0
    for i in range(len(rows)):
        row, group = rows[i], 2 * (ranks[rows[i].slot] == MISSING) + scratch.branches[i]
        counts[group] += row.count
        weights[group] += row.weight
        sums[group, row.channel] += row.amount
    for channel in range(n_channels):
        sums[1, channel] += sums[0, channel] + sums[2, channel] + sums[3, channel]
    whole = Totals(float(len(rows)), weights[0] + weights[1] + weights[2] + weights[3], sums[1, :n_channels])

    best, best_score = UNPLACED, Score(-np.inf, 0.0)
    for branch in (1, 0, UNPLACED):
        # Each of the two groups that lack the column is in the first branch wholly or not at all.
        second, third = 0.0 if branch == 1 else 1.0, 1.0 if branch == 0 else 0.0
        for channel in range(n_channels):
            side[channel] = sums[0, channel] + second * sums[2, channel] + third * sums[3, channel]
        n_rows = counts[0] + second * counts[2] + third * counts[3]
        first = Totals(n_rows, weights[0] + second * weights[2] + third * weights[3], side)
        if fits(first, whole, search):
            score = score_split(first, whole, search.criterion)
            score = Score(score.gain + (margin if branch == UNPLACED else 0.0), score.tiebreak)
            if beats(score, best_score, search.tolerance):
                best, best_score = branch, score
    return best


@inline
def move_block(rows: np.ndarray, ranks: np.ndarray, split: Any, branch: int, scratch: Scratch) -> None:
    split.missing_branch = branch
    for i in range(len(rows)):
        if ranks[rows[i].slot] == MISSING:
            scratch.branch_ends[scratch.branches[i]] -= 1
            scratch.branch_ends[branch] += 1
            scratch.branches[i] = branch
