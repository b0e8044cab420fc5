"""Read and write a tree's tables."""

from typing import Any

from cart_engine.kernels.compiler import inline
from cart_engine.kernels.layout import NO_CHILD, UNPLACED, Forest, Tree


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
    node.keeps_empty_rows = False


@inline
def write_split(
    split: Any, feature: int, threshold: float, low_branch: int, first_level: int, n_levels: int, merit: float
) -> None:
    split.feature, split.threshold, split.low_branch = feature, threshold, low_branch
    split.first_level, split.n_levels, split.merit = first_level, n_levels, merit
    split.missing_branch, split.routed = UNPLACED, 0.0


@inline
def copy_split(split: Any, source: Any, first_level: int) -> None:
    write_split(split, source.feature, source.threshold, source.low_branch, first_level, source.n_levels, source.merit)
    split.missing_branch, split.routed = source.missing_branch, source.routed
