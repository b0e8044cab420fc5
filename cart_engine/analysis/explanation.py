"""Why a row got its answer."""

from dataclasses import dataclass
from functools import cache
from math import isclose
from typing import Literal

import numpy as np

from cart_engine.analysis.contributions import Contributions
from cart_engine.data.columns import Label
from cart_engine.kernels.layout import BLEND
from cart_engine.kernels.predict.tracing import trace
from cart_engine.trees.conditions import condition, decoded, presence
from cart_engine.trees.ensemble import read_only
from cart_engine.trees.listing import describe_splits
from cart_engine.trees.predictor import Predictor


@dataclass(frozen=True)
class Turn:
    """What happened to a row at one internal node."""

    node: int
    feature: str  # the column that routed the row: the surrogate's if one did, and else the node's own
    value: Label | None  # of that column in the row; None for a missing value or a level that training never saw
    by: Literal["split", "missing", "surrogate", "fallback", "blend"]
    condition: str | None  # the test that placed the row
    branch: int | None
    in_place_of: str | None  # the node's own column, where a surrogate routed the row


@dataclass(frozen=True)
class Support:
    """The training rows behind the node where a path ends."""

    node: int
    rows: float
    share: float


@dataclass(frozen=True)
class Explanation:
    """`base` plus the contributions is the prediction: for a classifier, the probability of `explained_class`."""

    prediction: Label
    probabilities: tuple[float, ...] | None
    base: float
    contributions: dict[str, float]  # largest first; features that add nothing are left out
    path: tuple[Turn, ...] | None
    leaf: Support | None
    explained_class: Label | None  # the one asked for, or else the predicted one
    reasons: tuple[str, ...] | None  # of two classes: the features that push most toward the positive one


def explain(predictor: Predictor, matrix: np.ndarray, tree: int | None, found: Contributions) -> list[Explanation]:
    model, names = predictor.model, [feature.name for feature in predictor.model.features]
    traced = 0 if tree is None and len(model.trees) == 1 else tree
    paths = None if traced is None else _paths(predictor, read_only(matrix), traced)
    explanations = []
    for row, answer in enumerate(predictor.answers(found.values)):
        amounts = found.by_feature[row]
        order = np.argsort(-np.abs(amounts), kind="stable")[: np.count_nonzero(amounts)]
        reasons = None if found.reasons is None else tuple(names[i] for i in found.reasons[row].tolist() if i >= 0)
        explanations.append(
            Explanation(
                prediction=answer,
                probabilities=model.loss.probabilities(found.values[row]),
                base=found.base.item(row),
                contributions={names[i]: amounts.item(i) for i in order.tolist()},
                path=paths[row][0] if paths else None,
                leaf=paths[row][1] if paths else None,
                explained_class=model.classes[found.classes[row]] if model.classes else None,
                reasons=reasons,
            )
        )
    return explanations


def _paths(predictor: Predictor, matrix: np.ndarray, index: int) -> list[tuple[tuple[Turn, ...], Support]]:
    model, (tree, limit) = predictor.model, predictor.member(index)
    places = {feature.name: place for place, feature in enumerate(model.features)}
    splits_of = cache(lambda node: describe_splits(tree, node, model.features))

    @cache
    def describe(node: int, branch: int, decider: int, brief: bool = True) -> tuple[int, float | None, tuple]:
        """Return the column that routed a row, its threshold, and the last four fields of the `Turn`."""
        splits = splits_of(node)
        own = splits[0].feature
        if decider == len(splits):
            by, taken = ("blend", None) if branch == BLEND else ("fallback", branch)
            return places[own], None, (by, None, taken, None)
        split = splits[decider]
        test = condition(split, branch, model.features_by_name[split.feature], brief)
        how = ("surrogate", test, branch, own) if decider else ("split", test, branch, None)
        return places[split.feature], split.threshold, how

    paths, room = [], np.empty((limit, 3), np.int64)
    for row in matrix:
        turns, end = [], 0
        for node, branch, decider in room[: trace(model.trees.forest, index, row, limit, room)].tolist():
            place, threshold, how = describe(node, branch, decider)
            cell, feature = row.item(place), model.features[place]
            if threshold and isclose(cell, threshold, rel_tol=1e-14):  # a brief threshold could misstate it
                how = describe(node, branch, decider, brief=False)[-1]
            name, value = feature.name, decoded(cell, feature)
            if value is None and how[0] == "split":
                how = "missing", presence(name, is_missing=True), branch, None
            turns.append(Turn(node, name, value, *how))
        if turns:
            last = turns[-1]
            end = last.node if last.branch is None else tree.children_of(last.node, limit)[last.branch]
        paths.append((tuple(turns), Support(end, float(tree.rows[end]), float(tree.shares[end]))))
    return paths
