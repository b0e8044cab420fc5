"""From a grown tree to one that holds its pruning sequence, and from a forest's members to its shared steps."""

import heapq
from statistics import NormalDist

import numpy as np

from cart_engine.kernels.collapse import prune_by_estimates, rearrange, weakest_links
from cart_engine.kernels.layout import EQUAL_ALPHA, LINK, Tree
from cart_engine.settings import Settings
from cart_engine.steps import node_risks
from cart_engine.trees import Trees

MAX_FOREST_STEPS = 64
_SAMPLE = 256  # forks of each tree


def with_sequence(grown: Tree, settings: Settings, costs: np.ndarray) -> Tree:
    """Return a copy of the tree, laid out by its sequence and without the branches that lower no risk."""
    if settings.max_leaf_nodes:
        _keep_best_forks(grown, settings.max_leaf_nodes)
    if settings.confidence:
        prune_by_estimates(grown.nodes, estimated_errors(grown, settings.confidence))
    size = len(grown.nodes)
    links, forks, tree = np.empty(size, LINK), np.empty(size, np.int64), Tree(*map(np.empty_like, grown))
    forks = forks[: weakest_links(grown.nodes, node_risks(grown, str(settings.prune_by), costs), links, forks)]
    forks.sort()
    n_nodes, n_splits, n_levels = rearrange(grown, links, forks, np.empty(len(forks)), np.empty(size, np.int32), tree)
    return Tree(tree.nodes[:n_nodes], tree.values[:n_nodes], tree.splits[:n_splits], tree.levels[:n_levels])


def _keep_best_forks(tree: Tree, max_leaves: int) -> None:
    """Leave what best-first growth would have made: a node's split does not depend on when it is made."""
    nodes, kept = tree.nodes, np.zeros(len(tree.nodes), np.int32)
    frontier, n_leaves = [(0.0, 0)], 1
    while frontier and n_leaves < max_leaves:
        index = heapq.heappop(frontier)[1]
        first, n_children = int(nodes[index]["first_child"]), int(nodes[index]["n_children"])
        if n_children and n_leaves + n_children - 1 <= max_leaves:
            kept[index], n_leaves = n_children, n_leaves + n_children - 1
            for child in range(first, first + n_children):
                if nodes[child]["n_children"]:
                    heapq.heappush(frontier, (-tree.splits[nodes[child]["first_split"]]["merit"], child))
    nodes["n_children"] = kept


def estimated_errors(tree: Tree, confidence: float) -> np.ndarray:
    """Return each node's rows times an upper confidence limit of its error rate, approximated as Quinlan does."""
    n = tree.nodes["rows"]
    errors, z = n * (1 - tree.values.max(axis=1)), NormalDist().inv_cdf(1 - confidence)
    # From one error on, Wilson's limit with a continuity correction. At none, the exact limit. Between them, a line.
    rate = np.minimum((np.maximum(errors, 1) + 0.5) / n, 1)
    wilson = (rate + z**2 / (2 * n) + z * np.sqrt(rate * (1 - rate) / n + z**2 / (4 * n**2))) / (1 + z**2 / n)
    exact = 1 - confidence ** (1 / n)
    return n * (exact + np.minimum(errors, 1) * (wilson - exact))


def shared_alphas(trees: Trees) -> np.ndarray:
    """Return the alphas of a forest's steps: its members' breakpoints, thinned so that leaves fall geometrically."""
    n_forks = np.diff(trees.forest.starts[:, 0]) // 2
    # A sample places the steps as well. Only where it finds too few might it have missed one that is wanted.
    breaks, leaves = _breakpoints(
        trees, n_forks, np.unique(np.geomspace(1, n_forks.max() + 1, _SAMPLE).astype(int)) - 1
    )
    if len(breaks) < MAX_FOREST_STEPS:
        breaks, leaves = _breakpoints(trees, n_forks, np.arange(n_forks.max()))
    if len(breaks) >= MAX_FOREST_STEPS:
        wanted = np.geomspace(n_forks.sum() + len(trees), len(trees), MAX_FOREST_STEPS)[1:].round()
        breaks = breaks[np.unique(np.searchsorted(-leaves, -wanted))]
    return np.append(0.0, breaks)


def _breakpoints(trees: Trees, n_forks: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the different alphas of each tree's forks at `places`, rising, and about how many leaves each leaves."""
    # Each fork has two children, cut off at one alpha, and adds one leaf. One stands for those up to the next place.
    ends = np.minimum(np.append(places[1:], n_forks.max()), n_forks[:, None])
    tree, turn = np.nonzero(places < n_forks[:, None])
    alphas = trees.forest.tables.nodes["alpha"][trees.forest.starts[tree, 0] + 2 * places[turn] + 1]
    order = np.argsort(alphas)
    alphas, cut = alphas[order], np.cumsum((ends[tree, turn] - places[turn])[order])
    is_last = np.append(alphas[1:], np.inf)[: len(alphas)] > alphas * (1 + EQUAL_ALPHA)
    return alphas[is_last], n_forks.sum() + len(trees) - cut[is_last]
