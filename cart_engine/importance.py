"""How much of a subtree's gain each feature gives: by its own splits, and as a surrogate."""

import numpy as np

from cart_engine.trees import Trees


def importance_shares(trees: Trees, limits: np.ndarray) -> np.ndarray:
    """Return both shares by feature: (2, features). A surrogate gets a node's gain times the share that it routed."""
    gains = np.zeros((2, trees.n_features))
    for (nodes, _, splits, _), limit in zip(trees, limits, strict=True):
        internal = np.flatnonzero(nodes["first_child"][:limit] < limit)
        internal = internal[np.argsort(nodes["first_split"][internal])]
        below = np.bincount(nodes["parent"][1:limit], nodes["impurity"][1:limit], limit)
        removed = np.maximum(nodes["impurity"][internal] - below[internal], 0)
        gains[0] += np.bincount(splits["feature"][nodes["first_split"][internal]], removed, trees.n_features)
        by_split = np.repeat(removed, nodes["n_splits"][internal])  # a subtree's splits are a prefix of the table
        routed = splits["routed"][: len(by_split)].copy()
        routed[nodes["first_split"][internal]] = 0
        gains[1] += np.bincount(splits["feature"][: len(by_split)], by_split * routed, trees.n_features)
    return gains / (gains[0].sum() or 1.0)
