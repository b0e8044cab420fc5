"""Choose a node's split among the columns."""

from typing import Any, NamedTuple

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.cuts import best_cut
from cart_engine.kernels.gain import Contest, Score, information
from cart_engine.kernels.items import add_up, find_levels, item_of
from cart_engine.kernels.layout import EQUAL_GAIN, ERROR, Data, Rules, Scratch, Totals
from cart_engine.kernels.machine import prefetch
from cart_engine.kernels.ordering import order_column
from cart_engine.kernels.random import below, word
from cart_engine.kernels.subsets import split_levels

_NO_GAIN = -1e300


class Choice(NamedTuple):
    feature: int  # -1 if nothing splits the node
    score: Score
    low_rank: int  # a numeric cut lies between these two
    high_rank: int
    n_levels: int  # of a categorical split: they are in `split_levels`, their branches in `level_branches`


@inline
def choose_split(
    data: Data, rules: Rules, scratch: Scratch, progress: Any, start: int, items: np.ndarray, n_rows: int, node: Totals,
    contest: Contest,
) -> Choice:  # fmt: skip
    """Search the first `n_rows` items, which are the rows of the node at `start` of the sample."""
    n_columns, order = len(data.columns), scratch.column_order
    nothing = Choice(-1, Score(_NO_GAIN, 0.0), 0, 0, 0)
    best, any_varies, gain_decides = nothing, False, not rules.c45 and contest.criterion != ERROR
    # C4.5 can compare columns only once it has seen them all, and then searches its pick again.
    for turn in range(n_columns + rules.c45):
        if gain_decides and best.score.gain >= contest.most - contest.tolerance / 2:  # no column can do better
            break
        if rules.max_features:
            if turn >= rules.max_features and any_varies:
                break
            progress.random = word(progress.random, 0)
            drawn = turn + below(progress.random, n_columns - turn)
            order[turn], order[drawn] = order[drawn], order[turn]
        feature = order[turn] if turn < n_columns else _greatest_ratio(scratch.column_gains, contest.tolerance)
        if rules.c45:
            best = nothing
            if feature < 0:
                break
            scratch.column_gains[0, feature] = _NO_GAIN
        elif start >= scratch.constant_from[feature]:
            continue

        keys = scratch.keys[: order_column(data, feature, items, n_rows, node, contest, best.score.gain, scratch)]
        if len(keys) == 0:
            # Nodes are taken from the end of the sample, so any later one from `start` on lies below this one.
            scratch.constant_from[feature] = start
            continue
        any_varies = True
        has_gaps = data.columns[feature].has_gaps
        whole = add_up(keys, items, scratch.sums[1, : len(node.sums)]) if has_gaps else node
        if data.columns[feature].categorical:
            starts = scratch.level_starts[: find_levels(keys, scratch.level_starts)]
            won, score = split_levels(keys, starts, items, whole, contest, best.score, rules, scratch)
            if won:
                best = Choice(feature, score, 0, 0, len(starts) - 1)
                for level in range(best.n_levels):
                    scratch.split_levels[level] = keys[starts[level]] >> 32
        else:
            cut, score = best_cut(keys, items, whole, contest, best.score, scratch.sums[2])
            if cut >= 0:
                best = Choice(feature, score, keys[cut] >> 32, keys[cut + 1] >> 32, 0)
                for rank in (best.low_rank, best.high_rank):  # for the threshold, should this cut stay the best
                    prefetch(data.values, data.columns[feature].first_value + rank)
        if rules.c45 and best.feature >= 0:
            scratch.column_gains[0, feature] = best.score.gain
            scratch.column_gains[1, feature] = best.score.gain / _split_information(keys, items, best, node)
    return best


@routine
def _split_information(keys: np.ndarray, items: np.ndarray, choice: Choice, node: Totals) -> float:
    """Return the entropy of the branches' sizes. The rows with a gap count as one more branch."""
    total, in_branch, in_gaps = 1e-300, 0.0, node.weight
    for i in range(len(keys)):
        in_branch += item_of(keys[i], items).weight
        rank, last = keys[i] >> 32, i == len(keys) - 1
        if last or (keys[i + 1] >> 32 != rank and (choice.n_levels > 0 or rank == choice.low_rank)):
            total += information(in_branch, node.weight)
            in_branch, in_gaps = 0.0, in_gaps - in_branch
    return total + information(in_gaps, node.weight)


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
