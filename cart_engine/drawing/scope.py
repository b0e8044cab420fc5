"""Which tree a drawing or an export shows, what it is called, and the refusal of one that is too large."""

from cart_engine.errors import InputError
from cart_engine.trees.predictor import Predictor
from cart_engine.wording import counted, shown

_SMALLER = "Choose a smaller subtree, with max_leaves for example."


def one_tree(subtree: Predictor, tree: int | None, what: str) -> int:
    """Return the tree for a format that shows only one."""
    n_trees = len(subtree.model.trees)
    if tree is None and n_trees > 1:
        raise InputError(
            f"{what} shows one tree, and this forest has {n_trees}. Set tree to a number from 0 to {n_trees - 1}.",
            setting="tree",
        )
    return tree or 0


def caption(subtree: Predictor, tree: int, leaves: int, title: str = "") -> str:
    """Say which subtree an export shows, after the `title` that names its model."""
    n_trees = len(subtree.model.trees)
    member = f", tree {tree} of a forest of {n_trees}" if n_trees > 1 else ""
    start = f"{plain_title(title)}, step" if title else "Step"
    text = f"{start} {subtree.step.step}{member}: {counted(leaves, 'leaf', 'leaves')}"
    if subtree.cutoff and (classes := subtree.model.classes):
        positive, threshold = subtree.cutoff
        text += f", {shown(classes[positive])} from a probability of {shown(threshold)}"
    return text


def plain_title(title: str) -> str:
    return title if title.isprintable() else shown(title)


def check_size(size: int, limit: int, unit: str, what: str) -> None:
    if size > limit:
        raise InputError(
            f"{what} holds at most {limit:,} {unit}, and this subtree needs more. {_SMALLER}",
            code="too_large",
            setting="max_leaves",
        )
