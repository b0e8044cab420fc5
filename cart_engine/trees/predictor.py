"""One step of a model, and the one rule that turns its values into answers. `Subtree` adds the ways to study it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cart_engine.errors import InputError, misfit
from cart_engine.kernels.layout import Tree
from cart_engine.settings.declaration import is_number
from cart_engine.trees.fitted import Fitted
from cart_engine.trees.steps import Step


@dataclass(frozen=True, eq=False)
class Predictor:
    model: Fitted
    step: Step
    chosen_by: str
    limits: np.ndarray = field(repr=False)
    threshold: float | None = None  # the answer is the positive class where its probability is at least this

    def __post_init__(self) -> None:
        if self.threshold is None:
            return
        if self.model.positive is None:
            message = f"threshold applies to a model of two classes, and {what_it_predicts(self.model)}."
            raise misfit("threshold", message)
        if not (is_number(self.threshold) and 0 <= self.threshold <= 1):
            message = f"threshold must be a probability from 0 to 1, not {self.threshold!r:.80}."
            raise InputError(message, setting="threshold")
        object.__setattr__(self, "threshold", float(self.threshold))

    @property
    def cutoff(self) -> tuple[int, float] | None:
        """The index of the positive class and the threshold, where there is a threshold."""
        return None if self.threshold is None or self.model.positive is None else (self.model.positive, self.threshold)

    def member(self, index: int) -> tuple[Tree, int]:
        """Return one tree, and how many of its nodes are left at this step."""
        self.model.trees.check_member(index)
        return self.model.trees[index], int(self.limits[index])

    def count_leaves(self, index: int) -> int:
        tree, limit = self.member(index)
        return int(np.count_nonzero(tree.first_children[:limit] >= limit))

    def values(self, matrix: np.ndarray, threads: int | None = 1) -> np.ndarray:
        """Return (rows, classes) probabilities, or (rows, 1) numbers. `threads=None` uses every core."""
        return self.model.trees.predict(matrix, self.limits, threads)

    def decide(self, values: np.ndarray) -> np.ndarray:
        """Return the index of each row's class, by the threshold or else of least expected cost; or its number."""
        if self.cutoff is None:
            return self.model.loss.decide(values)
        positive, threshold = self.cutoff
        return np.where(values[:, positive] >= threshold, positive, 1 - positive)

    def answers(self, values: np.ndarray) -> list[Any]:
        """As `decide`, in plain labels or numbers."""
        decided, classes = self.decide(values).tolist(), self.model.classes
        return [classes[index] for index in decided] if classes else decided  # numpy would drop a trailing NUL

    def leaves(self, matrix: np.ndarray) -> np.ndarray:
        """Return the id of each row's leaf in a single tree, or of the node that blends the row or keeps it."""
        trees = self.model.trees
        if len(trees) > 1:
            raise misfit("nodes", f"A row has one leaf only in a single tree, and this is a forest of {len(trees)}.")
        trees.check_matrix(matrix)
        nodes = np.zeros((1, len(matrix)), np.int32)
        trees.find_leaves(np.asarray(matrix, np.float64), self.limits, nodes)
        return nodes[0]


def what_it_predicts(model: Fitted) -> str:
    """End a message which says that something applies only to two classes."""
    return f"this one has {len(model.classes):,}" if model.classes else "this one predicts a number"
