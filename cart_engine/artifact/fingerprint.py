"""A name for what a model has learnt: its trees, its pruning sequence and its scores, but not its settings or notes.

Rounding each of a forest's millions of numbers would not hide noise in their last digits, since some number always lies
at the edge of a rounding. So they are first added up under random weights, and only those few sums are rounded.
"""

import hashlib
import json
from collections.abc import Sequence
from math import log, sqrt

import numpy as np

from cart_engine.kernels.fingerprint import condense
from cart_engine.parallel import in_order, thread_count
from cart_engine.trees.fitted import Fitted
from cart_engine.wording import spell

_DECIMALS = 9
_SCORE_DECIMALS = 6  # a score is a running sum over the steps, which loses digits


def fingerprint(model: Fitted) -> str:
    features, classes, forest, steps = model.features, model.classes, model.trees.forest, model.steps
    column_scales = np.array([max(abs(each.minimum or 0), abs(each.maximum or 0)) or 1.0 for each in features])
    value_scale = 1.0 if classes else _largest(forest.tables.values)

    def condensed(index: int) -> tuple[int, float, float, float]:
        tree = model.trees[index]
        return condense(tree, index, column_scales, value_scale, np.empty(len(tree.nodes), np.uint64))

    threads = model.trees.threads_for_members(thread_count(None))
    hashes, *by_tree = zip(*in_order(condensed, range(len(model.trees)), threads), strict=True)
    structure, sums = int(np.sum(hashes, dtype=np.int64)), np.sum(by_tree, axis=1)
    scores = np.nan_to_num(steps.columns["cv_score"])
    score_sum = np.cos(np.arange(len(scores))) @ (scores / _largest(scores)) / sqrt(len(scores))
    parts = [
        [(each.name, each.type, [spell(level) for level in each.levels]) for each in features],
        [spell(label) for label in classes or ()],
        model.loss.costs.tolist(),
        structure,
        steps.columns["leaves"].tolist(),
        _rounded([*sums / sqrt(len(forest.tables.nodes)), log(value_scale)], _DECIMALS),
        _rounded([score_sum, log(_largest(scores))], _SCORE_DECIMALS),
    ]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _largest(numbers: np.ndarray) -> float:
    return float(max(numbers.max(), -numbers.min())) or 1.0


def _rounded(numbers: Sequence[float], decimals: int) -> list[int]:
    return [round(float(number) * 10**decimals) for number in numbers]
