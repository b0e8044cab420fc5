"""Read and write a tree's tables."""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline, wide
from cart_engine.kernels.layout import NO_CHILD, Forest, Tree


@inline
def member(forest: Forest, index: int) -> Tree:
    tables, first, last = forest.tables, forest.starts[index], forest.starts[index + 1]
    return Tree(
        tables.nodes[first[0] : last[0]],
        tables.values[first[0] : last[0]],
        tables.splits[first[1] : last[1]],
        tables.levels[first[2] : last[2]],
    )


@inline
def write_leaf(node: Any, parent: int) -> None:
    node.parent, node.first_child = parent, NO_CHILD
    node.n_children = node.first_split = node.n_splits = node.fallback = 0


@inline
def write_split(
    split: Any, feature: int, threshold: float, low_branch: int, first_level: int, n_levels: int, merit: float
) -> None:
    split.feature, split.threshold, split.low_branch = feature, threshold, low_branch
    split.first_level, split.n_levels, split.merit = first_level, n_levels, merit


@inline
def copy_split(split: Any, source: Any, first_level: int) -> None:
    write_split(split, source.feature, source.threshold, source.low_branch, first_level, source.n_levels, source.merit)


@wide
def add_values(total: np.ndarray, share: float, values: np.ndarray) -> None:
    if len(total) > 2:
        for channel in range(len(total)):
            total[channel] += share * values[channel]
    elif len(total) == 2:  # setting a loop up would cost more than one or two additions
        total[0], total[1] = total[0] + share * values[0], total[1] + share * values[1]
    else:
        total[0] += share * values[0]


@wide
def add_change(total: np.ndarray, share: float, old: np.ndarray, new: np.ndarray) -> None:
    if len(total) > 2:
        for channel in range(len(total)):
            total[channel] += share * (new[channel] - old[channel])
    elif len(total) == 2:
        total[0], total[1] = total[0] + share * (new[0] - old[0]), total[1] + share * (new[1] - old[1])
    else:
        total[0] += share * (new[0] - old[0])


@wide
def copy_values(target: np.ndarray, values: np.ndarray) -> None:
    if len(target) > 2:
        for channel in range(len(target)):
            target[channel] = values[channel]
    else:
        target[0], target[-1] = values[0], values[-1]


@wide
def move_values(total: np.ndarray, values: np.ndarray) -> None:
    add_values(total, 1.0, values)
    if len(total) > 2:
        for channel in range(len(total)):
            values[channel] = 0.0
    else:
        values[0] = values[-1] = 0.0
