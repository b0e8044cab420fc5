"""How much of a subtree's gain each feature gives: by its own splits, and as a surrogate."""

from math import isnan
from typing import Any

import numpy as np

from cart_engine.trees.fitted import Fitted


def importance_shares(model: Fitted, limits: np.ndarray) -> list[dict[str, Any]]:
    """Return both shares by feature. A surrogate gets a node's gain times the share of its rows that it routed."""
    n_features = len(model.features)
    gains = np.zeros((2, n_features))
    for tree, limit in zip(model.trees, limits, strict=True):
        internal = np.flatnonzero(tree.first_children[:limit] < limit)
        internal = internal[np.argsort(tree.first_splits[internal])]
        below = np.bincount(tree.parents[1:limit], tree.impurities[1:limit], limit)
        removed, own = np.maximum(tree.impurities[internal] - below[internal], 0), tree.first_splits[internal]
        gains[0] += np.bincount(tree.splits["feature"][own], removed, n_features)
        by_split = np.repeat(removed, tree.n_splits[internal])  # a subtree's splits are a prefix of the table
        routed = tree.splits["routed"][: len(by_split)].copy()
        routed[own] = 0
        gains[1] += np.bincount(tree.splits["feature"][: len(by_split)], by_split * routed, n_features)
    return [
        {feature.name: None if isnan(share) else share for feature, share in zip(model.features, shares, strict=True)}
        for shares in (gains / (gains[0].sum() or 1.0)).tolist()
    ]
