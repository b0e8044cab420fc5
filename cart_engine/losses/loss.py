"""What every loss provides: its criterion, its leaves' values, its held-out metrics and its decision."""

from abc import ABC, abstractmethod
from math import frexp
from typing import ClassVar

import numpy as np

from cart_engine.data.columns import Column, Label
from cart_engine.kernels.layout import CRITERIA, Tree
from cart_engine.settings import Settings

Interval = tuple[np.ndarray, np.ndarray]  # the low ends and the high ends

NO_COSTS = np.empty((0, 0))
Z_95 = 1.959963984540054


def scaled(weights: np.ndarray) -> np.ndarray:
    """Scale weights by a power of two, to keep their squares in range."""
    return weights * 2.0 ** -max(frexp(weights.max())[1], -1000)


class Loss(ABC):
    metrics: ClassVar[tuple[str, ...]]  # in the order in which the scoring kernel adds them up
    costs = NO_COSTS  # `costs[predicted, true]`; empty where every mistake costs 1
    priors: np.ndarray | None = None
    positive: int | None = None  # the class that the settings name as that

    def __init__(self, settings: Settings, classes: tuple[Label, ...]) -> None:
        self.settings, self.classes = settings, classes
        self.criterion = CRITERIA[str(settings.criterion)]
        self.n_values = len(classes) or 1  # a node has a share for each class, or a mean
        self.metric = settings.cv_metric or settings.usual_metric

    @abstractmethod
    def encode(self, target: Column) -> np.ndarray:
        """Return the targets as the kernels read them, with NaN for a missing one."""

    @abstractmethod
    def decide(self, values: np.ndarray) -> np.ndarray:
        """Return the encoded answer for each row of values."""

    @abstractmethod
    def finish_scores(
        self, means: dict[str, np.ndarray], error: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Turn the kernel's mean losses, and the standard error of `metric`, into what is reported."""

    @abstractmethod
    def interval(self, mean: np.ndarray, variance: np.ndarray, size: np.ndarray) -> Interval:
        """Return the 95% interval of each group's observed mean. The variance of a single row is NaN."""

    def probabilities(self, values: np.ndarray) -> tuple[float, ...] | None:
        """Return one row's values as probabilities, if that is what they are."""
        return None

    @staticmethod
    def rows(targets: np.ndarray, weights: np.ndarray, exposure: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the targets and weights by which encoded rows are scored."""
        return targets, weights

    def estimates(self, tree: Tree, mean_exposure: float) -> np.ndarray | None:
        """Return the values that a tree's nodes serve, if those are not just what they observed."""
        return None

    def weigh(self, weights: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the weights with which rows count in growing and in scores."""
        return scaled(weights)

    def split_weights(self) -> np.ndarray:
        """Return, by value, what a row's weight is multiplied by when splits are compared."""
        return np.ones(self.n_values)

    def target_scale(self, targets: np.ndarray) -> float:
        """Return what the kernels multiply targets by, to keep their squares in range."""
        return 1.0

    def risks(self, tree: Tree) -> np.ndarray:
        """Return what pruning weighs against size, for each node as a leaf."""
        return tree.impurities.copy()
