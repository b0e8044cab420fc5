"""Another library's tree as a `structure`."""

from typing import Any

import numpy as np

from cart_engine.errors import InputError


def structure_of(tree: Any) -> list[dict[str, Any]]:
    """Return the nodes of a fitted scikit-learn tree. Trained on the same rows, they answer as that tree does."""
    if not hasattr(tree, "tree_"):
        raise InputError(f"structure_of takes one fitted scikit-learn tree, not a {type(tree).__name__}.")
    inner = tree.tree_
    nodes: list[dict[str, Any]] = []
    names = getattr(tree, "feature_names_in_", [f"x{place}" for place in range(inner.n_features)])
    children = zip(inner.children_left.tolist(), inner.children_right.tolist(), strict=True)
    columns = inner.feature.tolist(), _for_float64(inner.threshold).tolist(), inner.missing_go_to_left.tolist()
    for node, (both, feature, threshold, missing_go_left) in enumerate(zip(children, *columns, strict=True)):
        nodes.append({"id": node})
        if both[0] >= 0:
            split = {"feature": str(names[feature]), "threshold": threshold if threshold < np.inf else None}
            nodes[-1] |= {"split": split, "children": list(both), "fallback": int(not missing_go_left)}
    return nodes


def _for_float64(thresholds: np.ndarray) -> np.ndarray:
    """scikit-learn rounds a value to float32 before it compares. Return the greatest values that still go low."""
    low = thresholds.astype(np.float32)
    low = np.where(low > thresholds, np.nextafter(low, -np.inf), low)
    halfway = low.astype(np.float64) / 2 + np.nextafter(low, np.inf).astype(np.float64) / 2
    return np.where(halfway.astype(np.float32) > low, np.nextafter(halfway, -np.inf), halfway)
