"""Classes: a leaf's values are their shares, and the answer is the class of least expected cost."""

from collections.abc import Mapping, Sequence

import numpy as np

from cart_engine.data.casting import level_indexes, places_of
from cart_engine.data.checks import quoted
from cart_engine.data.columns import Column, Label
from cart_engine.errors import InputError, did_you_mean, misfit
from cart_engine.kernels.layout import Tree
from cart_engine.kernels.predict.decision import decide_all, error_risks
from cart_engine.losses.loss import Z_95, Interval, Loss, scaled
from cart_engine.settings import Settings


class Classification(Loss):
    metrics = ("brier", "error", "log_loss", "cost")

    def __init__(self, settings: Settings, classes: tuple[Label, ...]) -> None:
        super().__init__(settings, classes)
        if settings.priors is not None:
            self.priors = np.ones(len(classes)) if isinstance(settings.priors, str) else self._priors(settings.priors)
        if settings.costs is not None:
            self.costs = self._costs(settings.costs)
        if settings.positive is not None and len(classes) != 2:
            raise misfit("positive", f"positive names one of two classes, and the target has {len(classes)}.")
        if settings.positive is not None:
            self.positive = class_places([settings.positive], classes, "positive")[0]

    def encode(self, target: Column) -> np.ndarray:
        codes = level_indexes(target, self.classes, unseen=-1)
        for row in np.flatnonzero(codes < 0)[:1]:
            message = f"The target has a class that training never saw: {quoted(target, row)}, in row {row + 1}."
            raise InputError(message, code="unseen_level", row=row + 1)
        return codes

    def decide(self, values: np.ndarray) -> np.ndarray:
        labels = np.empty(len(values), np.int64)
        decide_all(np.ascontiguousarray(values), self.costs, labels)
        return labels

    def probabilities(self, values: np.ndarray) -> tuple[float, ...]:
        return tuple(values.tolist())

    def weigh(self, weights: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Give each class its prior."""
        weights = scaled(weights)
        if self.priors is None:
            return weights
        labels = targets.astype(np.intp)
        totals = np.bincount(labels, weights, len(self.priors))
        factors = np.divide(self.priors, totals, out=np.zeros(len(self.priors)), where=totals > 0)
        return scaled(weights * factors[labels])

    def split_weights(self) -> np.ndarray:
        """Breiman's altered priors: a class weighs as much as the costs of mistaking it."""
        return self.costs.sum(axis=0) if len(self.costs) > 1 else super().split_weights()

    def risks(self, tree: Tree) -> np.ndarray:
        risks = super().risks(tree)
        if self.settings.prune_by == "error":
            error_risks(tree.nodes, tree.values, self.costs, risks)
        return risks

    def finish_scores(
        self, means: dict[str, np.ndarray], error: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        return {name: mean for name, mean in means.items() if name != "cost" or len(self.costs)}, error

    def interval(self, mean: np.ndarray, variance: np.ndarray, size: np.ndarray) -> Interval:
        """Return Wilson's interval."""
        rate, pull = mean.clip(0, 1), Z_95**2 / size
        centre, radius = rate + pull / 2, np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
        return ((centre - radius) / (1 + pull)).clip(0, rate), ((centre + radius) / (1 + pull)).clip(rate, 1)

    def _priors(self, given: Mapping[str, float]) -> np.ndarray:
        priors = np.zeros(len(self.classes))
        priors[class_places(list(given), self.classes, "priors")] = list(given.values())
        for place in np.flatnonzero(priors == 0)[:1]:
            raise InputError(f"priors must name every class, and {self.classes[place]!r} is missing.", setting="priors")
        return priors

    def _costs(self, given: Mapping[str, Mapping[str, float]]) -> np.ndarray:
        costs = 1 - np.eye(len(self.classes))
        for true, row in zip(class_places(list(given), self.classes, "costs"), given.values(), strict=True):
            costs[class_places(list(row), self.classes, "costs"), true] = list(row.values())
        for place in np.flatnonzero(costs.diagonal())[:1]:
            raise InputError(f"costs: predicting {self.classes[place]!r} rightly must cost 0.", setting="costs")
        for place in np.flatnonzero(costs.sum(axis=0) == 0)[: len(self.classes) > 1]:
            message = f"costs: some mistake about the true class {self.classes[place]!r} must cost more than 0."
            raise InputError(message, setting="costs")
        return costs


def class_places(names: Sequence[Label], classes: Sequence[Label], setting: str) -> list[int]:
    if -1 in (places := places_of(names, classes)):
        name = names[places.index(-1)]
        hint = did_you_mean(name, classes)
        raise InputError(f"{setting} names {name!r:.80}, which is not a class.{hint}", setting=setting)
    return places


def rarer_of_two(totals: np.ndarray) -> int:
    """Return the index of the class with less weight, the second on a tie."""
    return int(totals[1] <= totals[0] * (1 + 1e-9))
