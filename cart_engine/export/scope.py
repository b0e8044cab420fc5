"""Which trees an export covers, and the reasons to refuse one."""

from collections.abc import Sequence

from cart_engine.errors import InputError
from cart_engine.model import Subtree
from cart_engine.trees.conditions import shown
from cart_engine.wording import counted

_SMALLER = "Choose a smaller subtree, with max_leaves for example."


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


def caption(subtree: Subtree, tree: int, leaves: int) -> str:
    """Say which subtree an export shows."""
    n_trees = subtree.model.n_trees
    member = f", tree {tree} of a forest of {n_trees}" if n_trees > 1 else ""
    text = f"Step {subtree.step.step}{member}: {counted(leaves, 'leaf', 'leaves')}"
    if subtree.cutoff and (classes := subtree.model.classes):
        positive, threshold = subtree.cutoff
        text += f", {shown(classes[positive])} from a probability of {shown(threshold)}"
    return text


def check_size(size: int, limit: int, unit: str, what: str) -> None:
    if size > limit:
        raise InputError(
            f"{what} holds at most {limit:,} {unit}, and this subtree needs more. {_SMALLER}",
            code="too_large",
            setting="max_leaves",
        )
