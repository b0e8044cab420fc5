"""Choose a node's split among the columns."""

from typing import Any, NamedTuple

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.grow.cuts import best_cut
from cart_engine.kernels.grow.gain import Score, Search, information
from cart_engine.kernels.grow.items import Levels, add_up, code_of, find_levels, item_of
from cart_engine.kernels.grow.luck import FREE_LEVELS, luck_of_levels
from cart_engine.kernels.grow.missing import append_block, for_column, put_block_first, rate_alone
from cart_engine.kernels.grow.ordering import order_column
from cart_engine.kernels.grow.subsets import gain_between_levels, split_levels
from cart_engine.kernels.grow.tallies import Tallies
from cart_engine.kernels.layout import EQUAL_GAIN, ERROR, GINI, Data, Growth, Scratch, Totals
from cart_engine.kernels.machine import prefetch
from cart_engine.kernels.random import below, word

_NO_GAIN = -1e300


class BestSplit(NamedTuple):
    feature: int  # -1 if nothing splits the node
    score: Score  # what the columns are compared by
    luck: float  # what the split's gain has over its score
    low_rank: int  # a numeric cut lies between these two; both are past the last rank to split off the missing alone
    high_rank: int
    n_levels: int  # of a categorical split: they are in `split_levels`, their branches in `level_branches`
    moves_block: bool  # the score counts the rows that lack the column


@inline
def choose_split(
    data: Data,
    growth: Growth,
    scratch: Scratch,
    progress: Any,
    start: int,
    items: np.ndarray,
    n_rows: int,
    node: Totals,
    search: Search,
    tallies: Tallies,
) -> BestSplit:
    """Search the first `n_rows` items, which are the rows of the node at `start` of the sample."""
    n_columns, order = len(data.columns), scratch.column_order
    nothing = BestSplit(-1, Score(_NO_GAIN, 0.0), 0.0, 0, 0, 0, False)
    best, any_varies, gain_decides = nothing, False, not growth.c45 and search.criterion != ERROR
    # C4.5 can compare columns only once it has seen them all, and then searches its pick again.
    for turn in range(n_columns + growth.c45):
        if gain_decides and best.score.gain >= search.most - search.tolerance / 2:  # no column can do better
            break
        if growth.max_features:
            if turn >= growth.max_features and any_varies:
                break
            progress.random = word(progress.random, 0)
            drawn = turn + below(progress.random, n_columns - turn)
            order[turn], order[drawn] = order[drawn], order[turn]
        feature = order[turn] if turn < n_columns else _greatest_ratio(scratch.column_gains, search.tolerance)
        if growth.c45:
            best = nothing
            if feature < 0:
                break
            scratch.column_gains[0, feature] = _NO_GAIN
        elif start >= scratch.constant_from[feature]:
            continue

        terms = for_column(search, data, feature, scratch)
        n_keys = order_column(data, feature, items, n_rows, node, terms, best.score.gain, tallies, scratch)
        if n_keys == 0:
            # Nodes are taken from the end of the sample, so a later node that starts here or after is a descendant.
            scratch.constant_from[feature] = start
            continue
        best, counts = _search_column(data, feature, n_keys, items, node, terms, best, growth, scratch)
        any_varies |= counts
        if growth.c45 and best.feature >= 0:
            scratch.column_gains[0, feature] = best.score.gain
            scratch.column_gains[1, feature] = best.score.gain / _split_information(
                scratch.keys[:n_keys], items, best, node
            )
    return best


@inline
def _search_column(
    data: Data,
    feature: int,
    n_keys: int,
    items: np.ndarray,
    node: Totals,
    search: Search,
    best: BestSplit,
    growth: Growth,
    scratch: Scratch,
) -> tuple[BestSplit, bool]:
    """Return the better of `best` and the column's best split, and whether the column counts as one that varies."""
    column, keys = data.columns[feature], scratch.keys[:n_keys]
    whole, n_block, counts = node, 0, False
    if column.has_missing:
        whole = add_up(keys, items, scratch.sums[1, : len(node.sums)])
        n_block = append_block(scratch.keys, n_keys, column.n_ranks, items, whole, node, search)
    if n_block and growth.rates_missing_alone:
        gain, rating = rate_alone(whole, node, search)
        if rating > best.score.gain + search.tolerance:
            best = BestSplit(feature, Score(rating, 0.0), gain - rating, column.n_ranks, column.n_ranks, 0, True)

    # First the rows that have the column alone. Then with the block: after them, and for a number before them too.
    for way in range(1 if n_block == 0 else 2 if column.categorical else 3):
        if way == 1:
            keys, whole = scratch.keys[: n_keys + n_block], node
        elif way == 2:
            put_block_first(keys, n_block, len(items))
        elif (keys[0] ^ keys[-1]) >> 32 == 0:
            continue
        levels, level_luck, most = Levels(0, scratch.level_starts, keys, items), 0.0, np.inf
        if column.categorical:
            levels = find_levels(keys, items, scratch.level_starts)
            between, most = gain_between_levels(levels, whole, scratch.sums[2, : len(node.sums)])
            if growth.level_penalty and levels.n > FREE_LEVELS:
                level_luck = luck_of_levels(levels.n, between, whole, node.n_rows, search, growth)
        luck = level_luck + (search.missing_luck if way else 0.0)
        # A split of many levels that gains no more than luck would is no split at all.
        floor = max(best.score.gain, 0.0) if level_luck else best.score.gain
        bar, counts = Score(floor + luck, best.score.tiebreak), counts or (level_luck == 0 and not column.direction)
        if column.categorical:
            if search.criterion == GINI and most < bar.gain:  # no subset of the levels need be tried
                continue
            won, score = split_levels(levels, whole, search, bar, growth, scratch)
            low_rank, high_rank, n_levels = 0, 0, levels.n - way
            for level in range(n_levels if won else 0):
                scratch.split_levels[level] = code_of(levels, level)
            alone = won and way > 0 and _on_one_side(scratch.split_levels[:n_levels], scratch.level_branches)
        else:
            cut, score = best_cut(keys, items, whole, search, bar, scratch.sums[2])
            won, low_rank, high_rank, n_levels = cut >= 0, keys[cut] >> 32, keys[cut + 1] >> 32, 0
            alone = max(low_rank, high_rank) == column.n_ranks
        if won:
            if alone:
                low_rank, high_rank, n_levels = column.n_ranks, column.n_ranks, 0
            best = BestSplit(
                feature, Score(score.gain - luck, score.tiebreak), luck, low_rank, high_rank, n_levels, way > 0
            )
            for rank in (low_rank, high_rank):  # for the threshold, should this cut stay the best
                prefetch(data.values, column.first_value + rank)
    return best, counts or best.feature >= 0


@inline
def _on_one_side(levels: np.ndarray, branches: np.ndarray) -> bool:
    n_first = 0
    for level in levels:
        n_first += branches[level] == 0
    return n_first == 0 or n_first == len(levels)


@routine
def _split_information(keys: np.ndarray, items: np.ndarray, choice: BestSplit, node: Totals) -> float:
    """Return the entropy of the branches' sizes. The rows that lack the column count as one more branch."""
    total, in_branch, in_missing = 1e-300, 0.0, node.weight
    for i in range(len(keys)):
        in_branch += item_of(keys[i], items).weight
        rank, last = keys[i] >> 32, i == len(keys) - 1
        if last or (keys[i + 1] >> 32 != rank and (choice.n_levels > 0 or rank == choice.low_rank)):
            total += information(in_branch, node.weight)
            in_branch, in_missing = 0.0, in_missing - in_branch
    return total + information(in_missing, node.weight)


@routine
def _greatest_ratio(column_gains: np.ndarray, tolerance: float) -> int:
    """Return the column of greatest gain ratio among those with at least average gain, or -1."""
    gains, ratios = column_gains[0], column_gains[1]
    total, n, best = 0.0, 0, -1
    for feature in range(len(gains)):
        if gains[feature] > _NO_GAIN:
            total += gains[feature]
            n += 1
    for feature in range(len(gains)):
        if gains[feature] >= total / n - tolerance and (best < 0 or ratios[feature] > ratios[best] + EQUAL_GAIN):
            best = feature
    return best
