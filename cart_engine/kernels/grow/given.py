"""Follow splits that are given, in place of searching for them."""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.grow.items import plain_weight, row_of
from cart_engine.kernels.layout import NOT_GIVEN, UNPLACED, Data, Growth, Scratch, Tree
from cart_engine.kernels.predict.routing import route
from cart_engine.kernels.tables import copy_split


@routine
def place_by_given(given: int, rows: np.ndarray, data: Data, growth: Growth, scratch: Scratch) -> tuple[int, int]:
    """Place the rows as `place_by_split` does. Return the given node that parts them, and how many it leaves unplaced.

    A given split that sends all the rows one way is passed over, since a node with no rows would have no value.
    """
    tree, weights, sizes = growth.given, scratch.branch_weights, scratch.branch_ends
    while tree.nodes[given].n_children:
        node, n_unplaced, n_first, n_second = tree.nodes[given], 0, 0, 0
        weights[0] = weights[1] = sizes[0] = sizes[1] = 0
        for i in range(len(rows)):
            branch, decider = route(node, tree.splits, tree.levels, data.matrix[row_of(rows[i], data)])
            n_first, n_second = n_first + (branch == 0), n_second + (branch == 1)
            scratch.branches[i] = UNPLACED if decider else branch
            if decider:
                n_unplaced += 1
            else:
                weights[branch] += plain_weight(rows[i], growth)
                sizes[branch] += 1
        if n_first and n_second:
            return given, n_unplaced
        given = node.first_child + (n_second > 0)
    return NOT_GIVEN, 0


@routine
def copy_given(given: Any, source: Tree, tree: Tree, node: Any, progress: Any) -> None:
    """Write a given node's split and surrogates, as those of `node`."""
    node.first_child, node.n_children, node.first_split, node.n_splits = (
        progress.nodes,
        2,
        progress.splits,
        given.n_splits,
    )
    for i in range(given.n_splits):
        split = source.splits[given.first_split + i]
        copy_split(tree.splits[progress.splits + i], split, progress.levels)
        for entry in source.levels[split.first_level : split.first_level + split.n_levels]:
            tree.levels[progress.levels].level, tree.levels[progress.levels].branch = entry.level, entry.branch
            progress.levels += 1


@inline
def leaves_missing_values_open(given: Any, source: Tree) -> bool:
    """Whether a given node says nothing of missing values, so that their way is learned as usual."""
    no_branch = source.splits[given.first_split].missing_branch == UNPLACED
    return given.fallback == UNPLACED and given.n_splits == 1 and no_branch
