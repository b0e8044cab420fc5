"""Which of a subtree's trees an export covers."""

from collections.abc import Sequence

from cart_engine.errors import InputError, check_size
from cart_engine.model import Subtree


def one_tree(subtree: Subtree, tree: int | None, what: str) -> int:
    """Return the tree for a format that shows only one."""
    n_trees = subtree.model.n_trees
    if tree is None and n_trees > 1:
        raise InputError(
            f"{what} shows one tree, and this forest has {n_trees}. Set tree to a number from 0 to {n_trees - 1}.",
            setting="tree",
        )
    return tree or 0


def answering_trees(subtree: Subtree, tree: int | None, what: str, max_leaves: int) -> Sequence[int]:
    """Return the trees for a format that computes the prediction by taking each row to one leaf of each."""
    leaves = subtree.step.leaves if tree is None else subtree.count_leaves(tree)
    if subtree.model.trees.blends and leaves > 1:
        raise InputError(
            f"{what} cannot answer as C4.5 does, which blends every branch for a missing value or an unseen level. "
            "Export the rules or a drawing, or train with algorithm=cart."
        )
    check_size(leaves, max_leaves, "leaves", what)
    return range(subtree.model.n_trees) if tree is None else [tree]
