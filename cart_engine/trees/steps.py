"""The pruning sequence as a table, and the ways to pick a step from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any, overload

import numpy as np

from cart_engine.charts import notebook
from cart_engine.errors import InputError, did_you_mean
from cart_engine.kernels.layout import Tree
from cart_engine.kernels.prune.steps import measure
from cart_engine.losses import Loss
from cart_engine.parallel import each
from cart_engine.settings import SELECTORS

_EQUAL_SCORE = 1e-9


@dataclass(frozen=True)
class Step:
    """One subtree, which is the best for `alpha_min <= alpha < alpha_max`."""

    step: int
    alpha_min: float
    alpha_max: float | None
    cp: float
    leaves: int
    depth: int
    risk: float
    cv_score: float | None
    cv_se: float | None
    metrics: dict[str, float | None]


@dataclass(frozen=True)
class Scores:
    """Held-out scores, by step. `score` repeats the metric that chooses among the steps."""

    score: np.ndarray
    standard_error: np.ndarray
    metrics: dict[str, np.ndarray]
    paired_error: np.ndarray | None = None  # the standard error of each step's excess loss over the best step
    best_by_repeat: tuple[int, ...] = ()  # with `cv_repeats`, the step that each repeat alone would have chosen


def marked_steps(scores: Scores) -> list[int]:
    """Return the steps that the rules `cv_min`, `cv_1se` and, with paired errors, `cv_paired` choose."""
    best = last_of_least(scores.score)
    errors = [scores.standard_error[best], *([] if scores.paired_error is None else [scores.paired_error])]
    return [best, *(_last_within(scores.score, scores.score[best] + error) for error in errors)]


class Steps(Sequence[Step]):
    """From the largest subtree to the root. `columns` and `metrics` hold the same as arrays, with NaN for None."""

    def __init__(self, columns: Mapping[str, np.ndarray], scores: Scores | None) -> None:
        unscored = np.full(len(columns["alpha_min"]), np.nan)
        self.scores, self.metrics = scores, dict(sorted(scores.metrics.items())) if scores else {}
        self.columns = {
            **columns,
            "cv_score": scores.score if scores else unscored,
            "cv_se": scores.standard_error if scores else unscored,
            "alpha_max": np.append(columns["alpha_min"][1:], np.nan),
        }
        marked: list[int | None] = [*(marked_steps(scores) if scores else ()), None, None, None]
        self.cv_min, self.cv_1se, self.cv_paired = marked[:3]
        self.repeat_leaves = [int(columns["leaves"][step]) for step in scores.best_by_repeat] if scores else []

    @classmethod
    def measured(
        cls, trees: Sequence[Tree], alphas: np.ndarray, limits: np.ndarray, loss: Loss, threads: int = 1
    ) -> "Steps":
        """Describe trees at `alphas`. A forest has its members' total leaves, greatest depth and mean risk."""
        sizes = np.empty((len(trees), 3, len(alphas)))

        def measure_member(index: int) -> None:
            tree = trees[index]
            risks, depths = loss.risks(tree), np.empty(len(tree.nodes), np.int32)
            measure(tree.nodes, risks, limits[:, index].copy(), depths, sizes[index])

        each(measure_member, range(len(trees)), threads)
        risk = sizes[:, 2].mean(axis=0)
        columns = {
            "alpha_min": alphas,
            "cp": alphas / (risk[-1] or 1.0),
            "leaves": sizes[:, 0].sum(axis=0).astype(np.int64),
            "depth": sizes[:, 1].max(axis=0).astype(np.int64),
            "risk": risk,
        }
        return cls(columns, None)

    def __len__(self) -> int:
        return len(self.columns["alpha_min"])

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        if isinstance(index, slice):
            return [self[step] for step in range(len(self))[index]]
        step = range(len(self))[index]
        return Step(step=step, metrics=_values_at(self.metrics, step), **_values_at(self.columns, step))

    def __repr__(self) -> str:
        return f"<Steps: {len(self)}, from {self[0].leaves} leaves; cv_min={self.cv_min}, cv_1se={self.cv_1se}>"

    def _repr_html_(self) -> str:
        return notebook.sequence(self, "The pruning sequence", None)._repr_html_()

    def select(self, default_rule: str, selector: Mapping[str, Any]) -> tuple[int, str]:
        """Return the step that a selector names, and what chose it."""
        for name in selector.keys() - SELECTORS:
            raise InputError(f"There is no selector {name!r}.{did_you_mean(name, SELECTORS)}", setting=name)
        given = {name: value for name, value in selector.items() if value is not None} or {"rule": default_rule}
        if len(given) > 1:
            raise InputError(f"Give at most one selector, not {' and '.join(given)}.")
        ((name, value),) = given.items()
        SELECTORS[name].check(name, value)
        return (self._by_rule(value), value) if name == "rule" else (self._by_number(name, value), name)

    def _by_rule(self, rule: str) -> int:
        step = 0 if rule == "unpruned" else getattr(self, rule)
        if step is None and self.scores:
            message = "rule=cv_paired needs scores that this model, from an earlier release, lacks. Retrain it."
            raise InputError(message, setting="rule")
        if step is None:
            raise InputError(
                f"rule={rule} needs held-out scores, and this model has none. Choose by step or alpha.", setting="rule"
            )
        return step

    def _by_number(self, name: str, value: Any) -> int:
        if name == "step":
            if not 0 <= value < len(self):
                raise InputError(f"step must be from 0 to {len(self) - 1}, not {value}.", setting=name)
            return int(value)
        if name == "max_leaves":
            leaves = self.columns["leaves"]
            if value < leaves[-1]:
                raise InputError(f"max_leaves must be at least {leaves[-1]}, not {value}.", setting=name)
            largest = int(np.count_nonzero(leaves > value))
            return largest + (last_of_least(self.columns["cv_score"][largest:]) if self.metrics else 0)
        if not value >= 0:
            raise InputError(f"{name} must be at least 0, not {value}.", setting=name)
        return int(np.searchsorted(self.columns["alpha_min" if name == "alpha" else "cp"], value, "right")) - 1


def own_alphas(tree: Tree) -> np.ndarray:
    """Return the `alpha_min` of each step in one tree's full sequence."""
    return np.append(0.0, np.unique(tree.alphas[1:]))


def last_of_least(scores: np.ndarray) -> int:
    """Return the step with the least score. A tie goes to the later step, which is the smaller subtree."""
    return _last_within(scores, scores.min())


def _last_within(scores: np.ndarray, bar: float | np.ndarray) -> int:
    return int(np.flatnonzero(scores <= bar * (1 + _EQUAL_SCORE))[-1])


def _values_at(columns: Mapping[str, np.ndarray], index: int) -> dict[str, Any]:
    return {name: None if isnan(value := column.item(index)) else value for name, column in columns.items()}
