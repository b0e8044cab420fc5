"""Grow one tree, depth first.

A node's rows are a slice of the sample. The sample has two layers, and a split copies the rows from one to the other.
The current node is always the last slice, so the space after it is free. Histograms use that space, and so do C4.5's
children, which together may hold more rows than their parent.
"""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.grow.extracts import data_for, extract_if_it_pays
from cart_engine.kernels.grow.gain import Search, outweighs
from cart_engine.kernels.grow.given import copy_given, leaves_missing_values_open, place_by_given
from cart_engine.kernels.grow.luck import impurity_per_row
from cart_engine.kernels.grow.missing import best_missing_branch, for_column, move_block, set_missing_penalties
from cart_engine.kernels.grow.ordering import threshold_between
from cart_engine.kernels.grow.partition import deal, halve, heaviest, place_by_split, place_missing
from cart_engine.kernels.grow.search import BestSplit, choose_split
from cart_engine.kernels.grow.summary import summarise_classes, summarise_targets
from cart_engine.kernels.grow.surrogates import add_surrogates
from cart_engine.kernels.grow.tallies import hand_down, tallies_of
from cart_engine.kernels.layout import BLEND, EQUAL_GAIN, MULTIWAY, NOT_GIVEN, UNPLACED, Data, Growth, Scratch, Tree
from cart_engine.kernels.machine import clear_record, pick
from cart_engine.kernels.tables import write_leaf, write_split

DONE, PAUSED, FULL, CROWDED = range(4)
_BY_SHARE = -2  # in place of a fallback, until the children have been weighed
_CELLS_BETWEEN_PAUSES = 4_000_000


@kernel
def plant(
    rows: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    split_weights: np.ndarray,
    tree: Tree,
    sample: np.ndarray,
    pending: np.ndarray,
    state: np.ndarray,
) -> None:
    """Start a tree on those `rows` that have weight."""
    n, total = 0, 0.0
    for i in range(len(weights)):
        row, label = sample[0, np.uint64(n)], labels[np.uint64(rows[i])]
        row.slot, row.channel, row.label = rows[i], 0, label
        row.weight, row.count = weights[i] * split_weights[label], 1.0
        total += weights[i]
        n += weights[i] > 0
    write_leaf(tree.nodes[0], -1)
    progress = state[0]
    progress.nodes, progress.total_weight, progress.settled = 1, total, 0.0
    progress.splits, progress.levels, progress.pending = 0, 0, 1
    clear_record(pending[0])
    pending[0].end, pending[0].table_rows = n, len(labels)


@kernel
def grow(
    data: Data, growth: Growth, tree: Tree, sample: np.ndarray, pending: np.ndarray, state: np.ndarray, scratch: Scratch
) -> int:
    """Split nodes for a while. Call again until DONE: if FULL with a larger tree, if CROWDED a larger sample."""
    progress, work = state[0], 0
    all_levels = 0
    for column in data.columns:
        all_levels += column.n_ranks * column.categorical

    while progress.pending:
        if work > _CELLS_BETWEEN_PAUSES:
            return PAUSED
        if (
            progress.nodes + len(scratch.branch_ends) > len(tree.nodes)
            or progress.splits + len(data.columns) > len(tree.splits)
            or progress.levels + all_levels > len(tree.levels)
        ):
            return FULL
        task = pending[progress.pending - 1]
        work += (task.end - task.start) * len(data.columns)
        if not _grow_node(task, data, growth, tree, sample, pending, progress, scratch):
            return CROWDED
    _weigh_children(tree.nodes, progress.nodes)
    return DONE


@inline
def _weigh_children(nodes: np.ndarray, n_nodes: int) -> None:
    for node in nodes[:n_nodes]:
        first = np.uint32(node.first_child * (node.n_children > 0))
        heavier = np.int32(outweighs(nodes[first + 1].share, nodes[first].share))
        node.fallback = pick(node.fallback == _BY_SHARE, heavier, node.fallback)


@inline
def _grow_node(
    task: Any,
    data: Data,
    growth: Growth,
    tree: Tree,
    sample: np.ndarray,
    pending: np.ndarray,
    progress: Any,
    scratch: Scratch,
) -> bool:
    """Make the last pending node a leaf, or split it. If its children lack room, leave it pending and return false."""
    index, start, depth = task.node, task.start, task.depth
    rows, node = sample[depth & 1, start : task.end], tree.nodes[index]
    data = data_for(task, data, scratch.extracts)
    if growth.n_classes:
        totals, impurity, unit = summarise_classes(rows, task, growth, scratch, node, tree.values[index])
    else:
        totals, impurity, unit = summarise_targets(rows, data, growth, scratch, node, tree.values[index])
    node.share /= progress.total_weight
    node.impurity /= progress.total_weight
    given, n_missing = np.int64(NOT_GIVEN), 0
    if task.given != NOT_GIVEN and impurity > 0:
        given, n_missing = place_by_given(task.given, rows, data, growth, scratch)
    may_grow = growth.grows_on and impurity > 0 and node.rows >= growth.min_split and depth < growth.max_depth
    if given == NOT_GIVEN and not may_grow:
        return _keep_as_leaf(node, progress)

    data = extract_if_it_pays(task, rows, data, growth, scratch.extracts)
    per_row = impurity_per_row(rows, totals, impurity) if growth.learns_missing or growth.level_penalty else 0.0
    min_leaf = _least_leaf(node, tree.nodes[0], growth)
    search = Search(growth.criterion, min_leaf, EQUAL_GAIN * impurity, impurity, per_row, np.inf, np.int64(0))
    if growth.learns_missing and depth == 0:
        set_missing_penalties(data, rows, totals, search, growth, scratch)
    items, out, tallies = sample[depth & 1, start:], sample[~depth & 1, start:], tallies_of(task, progress)
    halved = moves_block = hands_down = False
    if given != NOT_GIVEN:
        source = growth.given.nodes[given]
        copy_given(source, growth.given, tree, node, progress)
        node.fallback = heaviest(scratch.branch_weights[:2]) if source.fallback == UNPLACED else source.fallback
        is_open = leaves_missing_values_open(source, growth.given)
        with_surrogates = is_open and growth.max_surrogates > 0
    else:
        best = choose_split(data, growth, scratch, progress, start, items, len(rows), totals, search, tallies)
        gain, to_share = best.score.gain + best.luck, unit / progress.total_weight
        if best.feature < 0 or (gain + search.tolerance) * to_share < growth.min_gain:
            return _keep_as_leaf(node, progress)
        n_branches = best.n_levels if growth.categorical_split == MULTIWAY and best.n_levels else 2
        column, is_open, moves_block = data.columns[best.feature], True, best.moves_block
        # A split that leaves no impurity ends the search, and so leaves tallies unfilled.
        hands_down = tallies.start >= 0 and n_branches == 2 and best.score.gain < impurity - search.tolerance
        missing_alone = best.low_rank == column.n_ranks
        with_surrogates = not missing_alone and _needs_surrogates(column, best, growth)
        halved = n_branches == 2 and (missing_alone or not (column.has_missing or with_surrogates))
        if halved:
            halve(rows, data.ranks[best.feature], best, out, scratch)
        else:
            n_missing = place_by_split(rows, data.ranks[best.feature], best, n_branches, growth, scratch)
            if growth.c45 and task.end + n_missing * (n_branches - 1) > len(scratch.branches):
                return False
        # With huge targets and tiny weights, `to_share` can overflow though the gain's share does not.
        merit = gain * to_share if np.isfinite(gain * to_share) else min(gain / impurity, 1.0) * node.impurity
        _write_internal_node(data, tree, node, best, n_branches, merit, progress, scratch)
        node.fallback = BLEND if growth.c45 else _BY_SHARE if halved else heaviest(scratch.branch_weights[:n_branches])
        if missing_alone:
            tree.splits[node.first_split].missing_branch, node.fallback = 1, 0

    split, own_levels_end = tree.splits[node.first_split], progress.levels
    if with_surrogates:
        progress.levels = add_surrogates(data, growth, tree, node, rows, start, out, progress.levels, scratch)
    if n_missing:
        place_missing(rows, data, tree, node, growth, node.share * progress.total_weight, scratch)
    if n_missing and growth.learns_missing and is_open:
        # A block that won the search has shown its evidence already.
        margin = 0.0 if moves_block else for_column(search, data, np.int64(split.feature), scratch).missing_luck
        branch = best_missing_branch(rows, data.ranks[split.feature], len(totals.sums), search, margin, scratch)
        if branch != UNPLACED:
            move_block(rows, data.ranks[split.feature], split, branch, scratch)
            node.n_splits, progress.levels = 1, own_levels_end
            node.fallback = node.fallback if split.n_levels else branch
    progress.splits += node.n_splits
    if not halved:
        deal(rows, node.n_children, out, scratch)

    if hands_down:
        hand_down(data, tallies, progress.tally_size, start, items, out, scratch)

    progress.pending -= 1  # the first child takes its parent's place
    end = start
    for branch in range(node.n_children):
        child = pending[progress.pending]
        child.table_rows, child.extracts_end, child.depth = task.table_rows, task.extracts_end, depth + 1
        child.classes_above, child.is_tallied = task.classes_above, hands_down
        child.node, child.start, child.end = progress.nodes, end, start + scratch.branch_ends[branch]
        child.given = NOT_GIVEN if given == NOT_GIVEN else growth.given.nodes[given].first_child + branch
        write_leaf(tree.nodes[progress.nodes], index)
        end, progress.pending, progress.nodes = child.end, progress.pending + 1, progress.nodes + 1
    return True


@inline
def _least_leaf(node: Any, root: Any, growth: Growth) -> float:
    """Where the target varies more than in the whole table, a leaf's mean needs more rows to be as sure."""
    if growth.min_noisy_leaf and node.impurity > root.impurity * node.share > 0:
        return min(growth.min_leaf * (node.impurity / (root.impurity * node.share)), growth.min_noisy_leaf)
    return growth.min_leaf


@inline
def _keep_as_leaf(node: Any, progress: Any) -> bool:
    progress.pending -= 1
    progress.settled += node.share
    return True


@inline
def _write_internal_node(
    data: Data, tree: Tree, node: Any, choice: BestSplit, n_branches: int, gain: float, progress: Any, scratch: Scratch
) -> None:
    node.first_child, node.n_children, node.first_split, node.n_splits = progress.nodes, n_branches, progress.splits, 1
    threshold = 0.0 if choice.n_levels else threshold_between(data, choice.feature, choice.low_rank, choice.high_rank)
    write_split(tree.splits[progress.splits], choice.feature, threshold, 0, progress.levels, choice.n_levels, gain)
    for i in range(choice.n_levels):
        entry = tree.levels[progress.levels + i]
        entry.level = scratch.split_levels[i]
        entry.branch = scratch.level_branches[entry.level]
    progress.levels += choice.n_levels


@inline
def _needs_surrogates(column: Any, choice: BestSplit, growth: Growth) -> bool:
    # A fold's tree can do without them wherever its split places every row of the table.
    places_all = not column.has_missing and (not column.categorical or choice.n_levels == column.n_ranks)
    return growth.max_surrogates > 0 and not (growth.only_scored and places_all)
