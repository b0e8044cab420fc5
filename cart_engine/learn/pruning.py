"""From a grown tree to one that holds its pruning sequence."""

import heapq
from statistics import NormalDist

import numpy as np

from cart_engine.kernels.layout import LINK, Tree
from cart_engine.kernels.prune.collapse import prune_by_estimates, rearrange, weakest_links
from cart_engine.losses import Loss
from cart_engine.settings import Settings


def with_sequence(grown: Tree, settings: Settings, loss: Loss) -> Tree:
    """Return a copy of the tree, laid out by its sequence and without the branches that lower no risk."""
    if settings.max_leaf_nodes:
        _keep_best_splits(grown, settings.max_leaf_nodes)
    if settings.confidence:
        prune_by_estimates(grown.nodes, estimated_errors(grown, settings.confidence))
    size = len(grown.nodes)
    links, internal, tree = np.empty(size, LINK), np.empty(size, np.int64), Tree(*map(np.empty_like, grown))
    internal = internal[: weakest_links(grown.nodes, loss.risks(grown), links, internal)]
    internal.sort()
    n_nodes, n_splits, n_levels = rearrange(
        grown, links, internal, np.empty(len(internal)), np.empty(size, np.int32), tree
    )
    return Tree(tree.nodes[:n_nodes], tree.values[:n_nodes], tree.splits[:n_splits], tree.levels[:n_levels])


def _keep_best_splits(tree: Tree, max_leaves: int) -> None:
    """Leave what best-first growth would have made: a node's split does not depend on when it is made."""
    kept, frontier, n_leaves = np.zeros(len(tree.nodes), np.int32), [(0.0, 0)], 1
    while frontier and n_leaves < max_leaves:
        children = tree.children_of(node := heapq.heappop(frontier)[1], len(kept))
        if children and n_leaves + len(children) - 1 <= max_leaves:
            kept[node], n_leaves = len(children), n_leaves + len(children) - 1
            for child in children:
                if tree.n_children[child]:
                    heapq.heappush(frontier, (-tree.splits_of(child)[0]["merit"], child))
    tree.n_children[:] = kept


def estimated_errors(tree: Tree, confidence: float) -> np.ndarray:
    """Return each node's rows times an upper confidence limit of its error rate, approximated as Quinlan does."""
    n = tree.rows
    errors, z = n * (1 - tree.values.max(axis=1)), NormalDist().inv_cdf(1 - confidence)
    # From one error on, Wilson's limit with a continuity correction. At none, the exact limit. Between them, a line.
    rate = np.minimum((np.maximum(errors, 1) + 0.5) / n, 1)
    wilson = (rate + z**2 / (2 * n) + z * np.sqrt(rate * (1 - rate) / n + z**2 / (4 * n**2))) / (1 + z**2 / n)
    exact = 1 - confidence ** (1 / n)
    return n * (exact + np.minimum(errors, 1) * (wilson - exact))
