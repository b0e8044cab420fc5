"""Choose the alphas at which a forest's steps prune all its members."""

import numpy as np

from cart_engine.kernels.layout import EQUAL_ALPHA
from cart_engine.trees.ensemble import Trees

MAX_FOREST_STEPS = 64
_SAMPLE = 256  # internal nodes of each tree


def shared_alphas(trees: Trees) -> np.ndarray:
    """Return the alphas of a forest's steps: its members' breakpoints, thinned so that leaves fall geometrically."""
    n_internal = np.diff(trees.forest.starts[:, 0]) // 2
    # A sample places the steps as well. Only where it finds too few might it have missed one that is wanted.
    sample = np.unique(np.geomspace(1, n_internal.max() + 1, _SAMPLE).astype(int)) - 1
    breaks, leaves = _breakpoints(trees, n_internal, sample)
    if len(breaks) < MAX_FOREST_STEPS:
        breaks, leaves = _breakpoints(trees, n_internal, np.arange(n_internal.max()))
    if len(breaks) >= MAX_FOREST_STEPS:
        wanted = np.geomspace(n_internal.sum() + len(trees), len(trees), MAX_FOREST_STEPS)[1:].round()
        breaks = breaks[np.unique(np.searchsorted(-leaves, -wanted))]
    return np.append(0.0, breaks)


def _breakpoints(trees: Trees, n_internal: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the different alphas of the internal nodes at `places`, rising, and about how many leaves are left."""
    # Each internal node adds one leaf. A sampled node stands for all those up to the next place.
    ends = np.minimum(np.append(places[1:], n_internal.max()), n_internal[:, None])
    tree, turn = np.nonzero(places < n_internal[:, None])
    alphas = trees.forest.tables.alphas[trees.forest.starts[tree, 0] + 2 * places[turn] + 1]
    order = np.argsort(alphas)
    alphas, cut = alphas[order], np.cumsum((ends[tree, turn] - places[turn])[order])
    is_last = np.append(alphas[1:], np.inf)[: len(alphas)] > alphas * (1 + EQUAL_ALPHA)
    return alphas[is_last], n_internal.sum() + len(trees) - cut[is_last]
