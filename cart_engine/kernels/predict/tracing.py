"""Follow rows down the trees step by step, to explain their answers."""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.layout import STAY, Forest, Tree
from cart_engine.kernels.predict.routing import reach, route
from cart_engine.kernels.tables import member


@inline
def _deciding_column(tree: Tree, node: Any, row: np.ndarray) -> int:
    """Return the column of the surrogate that placed the row, if one did, and else the node's own."""
    decider = route(node, tree.splits, tree.levels, row)[1] if node.n_splits > 1 else 0
    return tree.splits[node.first_split + (decider if decider < node.n_splits else 0)].feature


@kernel
def contribute(
    forest: Forest,
    matrix: np.ndarray,
    channels: np.ndarray,
    limits: np.ndarray,
    leaves: np.ndarray,
    shares: np.ndarray,
    out: np.ndarray,
) -> None:
    """Credit each change of a row's own channel along its paths to the column that made it, in `out`."""
    for index in range(len(limits)):
        tree = member(forest, index)
        for row in range(len(matrix)):
            for i in range(reach(tree, matrix[row], 0, limits[index], leaves, shares)):
                node, share, channel = leaves[i], shares[i] / len(limits), channels[row]
                while node:
                    parent = tree.nodes[node].parent
                    feature = _deciding_column(tree, tree.nodes[parent], matrix[row])
                    out[row, feature] += share * (tree.values[node, channel] - tree.values[parent, channel])
                    node = parent


@kernel
def trace(forest: Forest, index: int, row: np.ndarray, limit: int, path: np.ndarray) -> int:
    """Write the row's (node, branch, deciding split) at each node, up to its leaf or the first node that blends it."""
    tree, node, n = member(forest, index), 0, 0
    while tree.nodes[node].first_child < limit:
        branch, decider = route(tree.nodes[node], tree.splits, tree.levels, row)
        if branch == STAY:
            break
        path[n, 0], path[n, 1], path[n, 2] = node, branch, decider
        n += 1
        if branch < 0:
            break
        node = tree.nodes[node].first_child + branch
    return n
