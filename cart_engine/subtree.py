"""One step of a model's sequence, ready to answer. It shares the model's tables, so making one costs nothing."""

from dataclasses import dataclass, field
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np

from cart_engine.evaluation import Evaluation, evaluate
from cart_engine.explanation import Explanation, explain
from cart_engine.importance import importance_shares
from cart_engine.kernels.decision import decide_all
from cart_engine.nodes import Node, list_nodes
from cart_engine.parallel import thread_count
from cart_engine.steps import Step

if TYPE_CHECKING:
    from cart_engine.model import Model


@dataclass(frozen=True, eq=False)
class Subtree:
    """Its methods take rows as an encoded matrix: see `Model.encode`."""

    model: "Model"
    step: Step
    chosen_by: str
    limits: np.ndarray = field(repr=False)

    def values(self, matrix: np.ndarray, threads: int | None = 1) -> np.ndarray:
        """Return (rows, classes) probabilities, or (rows, 1) numbers. `threads=None` uses every core."""
        return self.model.trees.predict(matrix, self.limits, threads)

    def decide(self, values: np.ndarray) -> np.ndarray:
        """Return the index of each row's class of least expected cost, or for a regression its number."""
        if self.model.classes is None:
            return values[:, 0]
        labels = np.empty(len(values), np.int64)
        decide_all(np.ascontiguousarray(values), self.model.costs, labels)
        return labels

    def answers(self, values: np.ndarray) -> list[Any]:
        """As `decide`, in plain labels or numbers."""
        decided, classes = self.decide(values).tolist(), self.model.classes
        return decided if classes is None else [classes[index] for index in decided]

    def nodes(self, tree: int = 0, root: int = 0, max_depth: int | None = None) -> list[Node]:
        """List one tree's nodes from `root` down, depth first, to `max_depth` levels below it."""
        return list_nodes(self, tree, root, max_depth)

    def importances(self) -> dict[str, float]:
        """Return each feature's share of the impurity that the subtree's splits remove."""
        return self._by_feature(importance_shares(self.model.trees, self.limits)[0])

    def surrogate_use(self) -> dict[str, float | None]:
        """Return the share of that impurity for which each feature routed the training rows in another's place.

        It is None for a feature that is a surrogate in a model of artifact format 1, which did not record its use.
        """
        return self._by_feature(importance_shares(self.model.trees, self.limits)[1])

    def _by_feature(self, numbers: np.ndarray) -> dict[str, Any]:
        pairs = zip(self.model.features, numbers.tolist(), strict=True)
        return {feature.name: None if isnan(number) else number for feature, number in pairs}

    def explain(self, matrix: np.ndarray, tree: int | None = None) -> list[Explanation]:
        """Say why each row gets its answer. A forest gives a path only for the member `tree`."""
        return explain(self, matrix, tree)

    def evaluate(self, matrix: np.ndarray, y: Any, weight: Any = None, threads: int | None = 1) -> Evaluation:
        """Score every step on labelled rows, and this one in detail."""
        return evaluate(self, matrix, y, weight, thread_count(threads))
