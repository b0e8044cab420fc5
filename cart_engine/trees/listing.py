"""Read a subtree's nodes and splits out of its tables."""

from collections.abc import Collection, Sequence
from math import floor, inf

import numpy as np

from cart_engine.data.columns import Feature, Label
from cart_engine.errors import InputError
from cart_engine.kernels.layout import BLEND, UNPLACED, Tree
from cart_engine.trees.conditions import condition
from cart_engine.trees.nodes import Node, Split
from cart_engine.trees.predictor import Predictor


def check_root(root: int, limit: int) -> None:
    if not 0 <= root < limit:
        raise InputError(f"root must be a node of this subtree, from 0 to {limit - 1}, not {root}.", setting="root")


def list_nodes(
    predictor: Predictor, index: int, root: int, max_depth: int | None, among: Collection[int] | None = None
) -> list[Node]:
    """List the nodes from `root` down, depth first. With `among`, list only those."""
    model, (tree, limit) = predictor.model, predictor.member(index)
    check_root(root, limit)
    parents, first_children = tree.parents[:limit].tolist(), tree.first_children[:limit].tolist()
    depths, leaves = [0] * limit, [int(first >= limit) for first in first_children]
    for node in range(1, limit):
        depths[node] = depths[parents[node]] + 1
    for node in range(limit - 1, 0, -1):
        leaves[parents[node]] += leaves[node]

    ids, children, pending = [], [], [root]
    while pending:
        ids.append(node := pending.pop())
        children.append(tuple(tree.children_of(node, limit)) if first_children[node] < limit else ())
        if max_depth is None or depths[node] < depths[root] + max_depth:
            pending.extend(child for child in reversed(children[-1]) if among is None or child in among)

    listed = tree._replace(nodes=tree.nodes[ids], values=tree.values[ids])
    observed = listed._replace(values=model.trees.as_observed()[index].values[ids])
    risks, answers = model.loss.risks(observed).tolist(), predictor.answers(listed.values)
    rows, shares, fallbacks = listed.rows.tolist(), listed.shares.tolist(), listed.fallbacks.tolist()
    nodes = []
    conditions: dict[int, str] = {}
    for i, node in enumerate(ids):
        splits = describe_splits(tree, node, model.features) if children[i] else []
        for branch, child in enumerate(children[i]):
            conditions[child] = condition(splits[0], branch, model.features_by_name[splits[0].feature], brief=True)
        nodes.append(
            Node(
                id=node,
                parent=parents[node] if node else None,
                depth=depths[node],
                condition=conditions.pop(node, None),
                rows=int(rows[i]) if rows[i].is_integer() else rows[i],
                share=shares[i],
                risk=risks[i],
                prediction=answers[i],
                probabilities=model.loss.probabilities(listed.values[i]),
                observed=None if model.trees.observed is None else tuple(observed.values[i].tolist()),
                leaves=leaves[node],
                split=splits[0] if splits else None,
                surrogates=tuple(splits[1:]),
                children=children[i],
                fallback=fallbacks[i] if splits and fallbacks[i] != BLEND else None,
            )
        )
    return nodes


def describe_splits(tree: Tree, node: int, features: Sequence[Feature]) -> list[Split]:
    """Return an internal node's own split, then its surrogates."""
    n_children = int(tree.n_children[node])
    splits: list[Split] = []
    for record in tree.splits_of(node).tolist():
        index, low_branch, missing_branch, _, first_level, n_levels, threshold, merit = record
        feature, agreement = features[index], merit if splits else None
        branches = _levels_by_branch(tree.levels[first_level:][:n_levels], n_children, feature) if n_levels else None
        if feature.levels and not n_levels and threshold < inf:  # ordered levels are cut by their indexes
            sides = feature.levels[: floor(threshold) + 1], feature.levels[floor(threshold) + 1 :]
            branches = sides[::-1] if low_branch else sides
        if branches or threshold == inf:
            threshold = low_branch = None
        learned = None if missing_branch == UNPLACED else missing_branch
        splits.append(Split(feature.name, threshold, low_branch, branches, agreement, learned))
    return splits


def _levels_by_branch(entries: np.ndarray, n_branches: int, feature: Feature) -> tuple[tuple[Label, ...], ...]:
    branches: list[list[Label]] = [[] for _ in range(n_branches)]
    for level, branch in entries.tolist():
        branches[branch].append(feature.levels[level])
    return tuple(map(tuple, branches))
