"""Follow rows down the trees step by step, to explain their answers."""

import numpy as np

from cart_engine.kernels.compiler import kernel
from cart_engine.kernels.layout import Forest
from cart_engine.kernels.routing import reach, route
from cart_engine.kernels.tables import member


@kernel
def contribute(
    forest: Forest, matrix: np.ndarray, limits: np.ndarray, leaves: np.ndarray, shares: np.ndarray, out: np.ndarray
) -> None:
    """Credit each change of value along a row's paths to the fork's feature. `out` is (rows, features, values)."""
    for index in range(len(limits)):
        tree = member(forest, index)
        for row in range(len(matrix)):
            for i in range(reach(tree, matrix[row], 0, limits[index], leaves, shares)):
                node, share = leaves[i], shares[i] / len(limits)
                while node:
                    parent = tree.nodes[node].parent
                    feature = tree.splits[tree.nodes[parent].first_split].feature
                    for channel in range(out.shape[2]):
                        out[row, feature, channel] += share * (
                            tree.values[node, channel] - tree.values[parent, channel]
                        )
                    node = parent


@kernel
def trace(forest: Forest, index: int, row: np.ndarray, limit: int, path: np.ndarray) -> int:
    """Write the row's (node, branch, deciding split) at each fork, up to its leaf or the first fork that blends it."""
    tree, node, n = member(forest, index), 0, 0
    while tree.nodes[node].first_child < limit:
        branch, decider = route(tree.nodes[node], tree.splits, tree.levels, row)
        path[n, 0], path[n, 1], path[n, 2] = node, branch, decider
        n += 1
        if branch < 0:
            break
        node = tree.nodes[node].first_child + branch
    return n
