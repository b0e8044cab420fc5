"""The phrases that rules and drawings share."""

from cart_engine.subtree import Subtree


def caption(subtree: Subtree, tree: int, leaves: int) -> str:
    """Say which subtree an export shows."""
    n_trees = subtree.model.n_trees
    member = f", tree {tree} of a forest of {n_trees}" if n_trees > 1 else ""
    return f"Step {subtree.step.step}{member}: {counted(leaves, 'leaf', 'leaves')}"


def counted(count: float, one: str, many: str) -> str:
    number = f"{count:,.1f}".removesuffix(".0")  # C4.5 counts fractions of rows
    return f"{number} {one if number == '1' else many}"


def percent(share: float) -> str:
    """Spell a share so that only none reads 0% and only all reads 100%."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1 - 1e-12:
        return ">99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"
