"""How one row's answer changes along the pruning sequence."""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from cart_engine import Label, Model, Subtree
from cart_engine.charts.sequence import thin
from cart_engine.drawing.selection import way_to

MOST_STEPS = 160


@dataclass(frozen=True)
class Stretch:
    """Steps that give the row one answer. `value` is the number, or the probability of the class that is followed."""

    first: int
    last: int
    value: float
    prediction: Label

    def __contains__(self, step: int) -> bool:
        return self.first <= step <= self.last


@dataclass(frozen=True)
class Answers:
    stretches: list[Stretch]  # from the largest subtree to the root
    is_complete: bool  # if not, the stretches are a sample of single steps

    def unchanged_around(self, step: int) -> tuple[int, int]:
        """Return the first and the last of the steps next to this one that give its prediction too."""
        runs = (list(run) for _, run in groupby(self.stretches, lambda each: each.prediction))
        return next((run[0].first, run[-1].last) for run in runs if run[0].first <= step <= run[-1].last)


def along_sequence(chosen: Subtree, row: np.ndarray, followed: Label | None) -> Answers:
    """Answer for one encoded row at every step, by the threshold of `chosen`."""
    model = chosen.model
    changes, column = _changes(model, row), model.classes.index(followed) if model.classes else 0
    is_complete = len(changes) <= MOST_STEPS
    starts = changes if is_complete else thin(model.steps.columns["leaves"].tolist(), MOST_STEPS, [chosen.step.step])
    ends = [step - 1 for step in (*starts[1:], len(model.steps))] if is_complete else starts
    values = np.vstack([model.subtree(step=step).values(row) for step in starts])
    stretches: list[Stretch] = []
    for found in map(Stretch, starts, ends, values[:, column].tolist(), chosen.answers(values)):
        if is_complete and stretches and replace(stretches[-1], first=found.first, last=found.last) == found:
            found = replace(found, first=stretches.pop().first)
        stretches.append(found)
    return Answers(stretches, is_complete)


def _changes(model: Model, row: np.ndarray) -> list[int]:
    """List the steps at which the answer may change. If the row has one path, these prune a node on that path."""
    if model.n_trees > 1 or model.trees.blends:
        return list(range(len(model.steps)))
    path = way_to(model.trees[0], model.subtree(step=0).leaves(row).tolist())
    pruned_at = np.searchsorted(-model.limits[:, 0].astype(np.int64), [-node for node in path if node])
    return sorted({0, *pruned_at.tolist()} - {len(model.steps)})
