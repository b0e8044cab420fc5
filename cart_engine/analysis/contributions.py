"""How much each feature adds to each row's answer, as arrays: along the row's path, or as SHAP values."""

from dataclasses import dataclass
from functools import cache, cached_property
from math import ceil

import numpy as np

from cart_engine.data.columns import Label
from cart_engine.data.novelty import empty_rows
from cart_engine.errors import check_choice, misfit
from cart_engine.kernels.machine import LINE
from cart_engine.kernels.predict.lanes import ROWS_ABREAST
from cart_engine.kernels.predict.shapley import VISIT, Walk, add_shap_values
from cart_engine.kernels.predict.tracing import contribute
from cart_engine.losses.classification import class_places
from cart_engine.parallel import each, shared_blocks
from cart_engine.trees.ensemble import read_only
from cart_engine.trees.fitted import Fitted
from cart_engine.trees.predictor import Predictor

MAX_REASONS = 4
_ROUNDING = 1e-12  # a contribution that is smaller than this is not listed as a reason
_CELLS_A_BLOCK = 2**15  # of rows and of their contributions, which stay in the cache from tree to tree
_VISITS_A_THREAD = 20_000  # of rows to nodes; fewer than this are done before a new thread would wake


@dataclass(frozen=True)
class Contributions:
    """A row's `base` and its line of `by_feature` add up to its value for the class that `classes` names."""

    values: np.ndarray  # as `Subtree.values`
    classes: np.ndarray  # by row: the index of the class explained, or 0 for a number
    base: np.ndarray
    by_feature: np.ndarray  # (rows, features)
    positive: int | None  # the index of the positive class

    @cached_property
    def reasons(self) -> np.ndarray | None:
        """For each row, the features that push most toward the positive class, strongest first, and then -1."""
        if self.positive is None:
            return None
        pushes = self.by_feature * np.where(self.classes == self.positive, 1.0, -1.0)[:, None]
        rows, reasons = np.arange(len(pushes)), np.empty((len(pushes), MAX_REASONS), np.intp)
        for place in range(MAX_REASONS):
            strongest = pushes.argmax(axis=1)
            reasons[:, place] = np.where(pushes[rows, strongest] > _ROUNDING, strongest, -1)
            pushes[rows, strongest] = 0
        return reasons


def contributions(
    predictor: Predictor, matrix: np.ndarray, method: str, class_: Label | None, threads: int
) -> Contributions:
    check_choice("method", method, METHODS)
    model, values = predictor.model, predictor.values(matrix, threads)
    if class_ is None:
        classes = predictor.decide(values) if model.classes else np.zeros(len(matrix), np.intp)
    elif model.classes:
        classes = np.full(len(matrix), class_places([class_], model.classes, "class")[0])
    else:
        raise misfit("class", "class applies to a model of classes, and this one predicts a number.")
    base, by_feature = np.empty(len(matrix)), np.empty(matrix.shape)

    def fill(rows: slice) -> None:
        base[rows], by_feature[rows] = _BY_METHOD[method](predictor, matrix[rows], classes[rows])

    visits = predictor.limits.sum() if method == "shap" else len(model.trees) * predictor.step.depth
    threads = max(1, min(threads, int(len(matrix) * visits) // _VISITS_A_THREAD))
    each(fill, shared_blocks(len(matrix), _CELLS_A_BLOCK // matrix.shape[1] + 1, threads, ROWS_ABREAST), threads)
    return Contributions(values, classes, base, by_feature, model.positive)


def _root_values(model: Fitted) -> np.ndarray:
    forest = model.trees.forest
    return forest.tables.values[forest.starts[:-1, 0]].mean(axis=0)


def _along_paths(predictor: Predictor, matrix: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    trees, credits = predictor.model.trees, np.zeros(matrix.shape)
    contribute(trees.forest, read_only(matrix), classes, predictor.limits, *trees.room_to_reach(), credits)
    return _root_values(predictor.model)[classes], credits


def _shap_values(predictor: Predictor, matrix: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The kernel takes `ROWS_ABREAST` rows at a time, so the last group is filled up with repeats."""
    trees, (n_rows, n_features) = predictor.model.trees, matrix.shape
    n_groups = ceil(n_rows / ROWS_ABREAST)
    rows = np.resize(matrix, (n_groups * ROWS_ABREAST, n_features)) if n_rows % ROWS_ABREAST else matrix
    walk, channels = _room_to_walk(predictor.step.depth, n_features), np.resize(classes, len(rows)).astype(np.uint32)
    out = np.zeros((n_groups, n_features + 1, ROWS_ABREAST))
    add_shap_values(trees.forest, trees.hot(predictor.limits), predictor.limits, read_only(rows), channels, walk, out)
    if len(trees) > 1:
        out /= len(trees)
    by_row = out.transpose(0, 2, 1).reshape(len(rows), -1)[:n_rows]
    base, credits = by_row[:, -1], by_row[:, :-1]
    if trees.keeps_empty_rows and len(empty := empty_rows(matrix.T)):
        base[empty], credits[empty] = _root_values(predictor.model)[classes[empty]], 0
    return base, credits


def _room_to_walk(depth: int, n_features: int) -> Walk:
    # A path with k features gives a polynomial of degree k - 1, and n points integrate degree 2n - 1 exactly.
    points, weights = _quadrature(max(1, ceil(min(depth, n_features) / 2)))
    levels, lines = depth + 1, (depth + 1) * len(points)
    return Walk(
        points=points,
        weights=weights,
        visits=np.empty(levels, VISIT),
        latest=np.zeros(n_features, np.int64),
        branches=_lanes(levels),
        arrives=_lanes(levels),
        passes=_lanes(levels),
        inverse_factors=np.empty(lines),
        products=_lanes(lines),
        sums=_lanes(lines),
    )


@cache
def _quadrature(n_points: int) -> tuple[np.ndarray, np.ndarray]:
    """Return Gauss-Legendre points t from 0 to 1, and their weights over 1 - t."""
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return (1 + points) / 2, weights / (1 - points)


def _lanes(lines: int) -> np.ndarray:
    """Return a table that starts on a cache line, since a vector that straddles two costs twice as much to move."""
    room = np.empty(lines * ROWS_ABREAST + LINE // 8)
    return room[-room.ctypes.data % LINE // 8 :][: lines * ROWS_ABREAST].reshape(lines, ROWS_ABREAST)


_BY_METHOD = {"path": _along_paths, "shap": _shap_values}
METHODS = tuple(_BY_METHOD)
