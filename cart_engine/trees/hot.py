"""Build the tables that prediction reads, a tree at a time."""

from typing import Any

import numpy as np

from cart_engine.kernels.layout import HOT_NODE, Forest, Hot, Tree
from cart_engine.kernels.predict.hot import NO_TABLES, count_branches, fill_hot_nodes, new_branches


class HotBuilder:
    """Threads may add the trees in any order."""

    def __init__(self, sizes: np.ndarray, n_levels: np.ndarray) -> None:
        """`sizes` are the trees' numbers of nodes, and `n_levels` is by feature."""
        self._starts, self._n_levels = np.append(0, np.cumsum(sizes)), n_levels
        self._nodes = np.empty(self._starts[-1], HOT_NODE)
        self._branches = [NO_TABLES] * len(sizes)

    def place_of(self, index: int) -> slice:
        return slice(*self._starts[index : index + 2])

    def add(self, index: int, tree: Tree) -> int:
        """Add a tree. Return how many of its first nodes may need their full record to place a row."""
        if len(tree.levels):
            self._branches[index] = new_branches(count_branches(tree, self._n_levels))
        return fill_hot_nodes(tree, self._n_levels, self._nodes[self.place_of(index)], self._branches[index])

    def finish(self, values: np.ndarray, cold: Forest) -> Hot:
        starts = np.column_stack([self._starts, np.cumsum([0, *map(len, self._branches)])])
        return Hot(self._nodes, values, np.concatenate(self._branches), starts, cold)


def bytes_in(*parts: Any) -> int:
    """Add up the arrays in nested tuples."""
    return sum(bytes_in(*part) if isinstance(part, tuple) else 0 if part is None else part.nbytes for part in parts)
