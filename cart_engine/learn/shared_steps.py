"""Choose the alphas at which a forest's steps prune all its members."""

import numpy as np

from cart_engine.kernels.layout import EQUAL_ALPHA
from cart_engine.trees import Trees

MAX_FOREST_STEPS = 64
_SAMPLE = 256  # forks of each tree


def shared_alphas(trees: Trees) -> np.ndarray:
    """Return the alphas of a forest's steps: its members' breakpoints, thinned so that leaves fall geometrically."""
    n_forks = np.diff(trees.forest.starts[:, 0]) // 2
    # A sample places the steps as well. Only where it finds too few might it have missed one that is wanted.
    sample = np.unique(np.geomspace(1, n_forks.max() + 1, _SAMPLE).astype(int)) - 1
    breaks, leaves = _breakpoints(trees, n_forks, sample)
    if len(breaks) < MAX_FOREST_STEPS:
        breaks, leaves = _breakpoints(trees, n_forks, np.arange(n_forks.max()))
    if len(breaks) >= MAX_FOREST_STEPS:
        wanted = np.geomspace(n_forks.sum() + len(trees), len(trees), MAX_FOREST_STEPS)[1:].round()
        breaks = breaks[np.unique(np.searchsorted(-leaves, -wanted))]
    return np.append(0.0, breaks)


def _breakpoints(trees: Trees, n_forks: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the different alphas of each tree's forks at `places`, rising, and about how many leaves are left."""
    # Each fork has two children, cut off at one alpha, and adds one leaf. One stands for those up to the next place.
    ends = np.minimum(np.append(places[1:], n_forks.max()), n_forks[:, None])
    tree, turn = np.nonzero(places < n_forks[:, None])
    alphas = trees.forest.tables.nodes["alpha"][trees.forest.starts[tree, 0] + 2 * places[turn] + 1]
    order = np.argsort(alphas)
    alphas, cut = alphas[order], np.cumsum((ends[tree, turn] - places[turn])[order])
    is_last = np.append(alphas[1:], np.inf)[: len(alphas)] > alphas * (1 + EQUAL_ALPHA)
    return alphas[is_last], n_forks.sum() + len(trees) - cut[is_last]
