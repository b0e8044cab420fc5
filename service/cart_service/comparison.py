"""What would change if one subtree took another's place."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cart_engine import InputError, Label, Step
from cart_service import serving, tables
from cart_service.errors import Gone, TooLarge
from cart_service.registry import datasets
from cart_service.registry.records import Version
from cart_service.runtime import Runtime
from cart_service.serving import Rows, Served
from cart_service.settings import part_for

ROWS_LISTED = 100


@dataclass(frozen=True)
class Side:
    """One of the two subtrees, with its size and scores."""

    version: int
    alias: str | None
    digest: str
    dataset: str
    n_rows: int
    n_trees: int
    cv_metric: str | None
    subtree: Step


@dataclass(frozen=True)
class Difference:
    """A value that the two sides do not share."""

    baseline: Any
    candidate: Any


@dataclass(frozen=True)
class FeatureChanges:
    """The features that the candidate adds, drops, or sees with another type or other levels."""

    added: list[str]
    removed: list[str]
    changed: list[str]


@dataclass(frozen=True)
class Flip:
    """How many rows go from one class to another."""

    baseline: Label
    candidate: Label
    count: int


@dataclass(frozen=True)
class Shift:
    """How a regression's predictions move."""

    up: int
    down: int
    mean: float
    mean_absolute: float
    max_absolute: float


@dataclass(frozen=True)
class Decisions:
    """The rows whose answer differs. `changed_rows` lists the first 100 indexes."""

    rows: int
    changed: int
    changed_rows: list[int]
    flips: list[Flip] | None
    shift: Shift | None


@dataclass(frozen=True)
class Comparison:
    """Two subtrees side by side. Where `decisions` is null, `notes` says why."""

    model: str
    baseline: Side
    candidate: Side
    settings: dict[str, Difference]
    features: FeatureChanges
    decisions: Decisions | None
    notes: list[str]


def compare(runtime: Runtime, baseline: Served, candidate: Served, rows: Rows | None = None) -> Comparison:
    """Compare the two on `rows`, or else on the candidate's training data."""
    old, new = baseline.loaded.version, candidate.loaded.version
    notes, decisions = [], None
    if old.dataset != new.dataset or old.settings.get("cv_metric") != new.settings.get("cv_metric"):
        notes.append("The CV scores come from different data or metrics. Evaluate both on the same rows instead.")
    if old.task != new.task:
        notes.append("One side classifies and the other predicts a number, so their decisions cannot be compared.")
    elif rows:
        decisions = _decisions(baseline, candidate, rows)
    else:
        try:
            with runtime.analysis():
                options = part_for(tables.ReadOptions, new.requested_settings)
                stored = Rows(datasets.read(runtime.db, new.dataset), runtime.limits, options)
                decisions = _decisions(baseline, candidate, stored)
        except (InputError, Gone, TooLarge) as error:
            notes.append(f"The candidate's training data cannot serve to compare decisions; send rows. {error}")
    sides = _side(baseline), _side(candidate)
    return Comparison(new.model, *sides, _settings(old, new), _features(old, new), decisions, notes)


def _side(served: Served) -> Side:
    version = served.loaded.version
    origin = version.version, served.alias, version.digest, version.dataset, version.n_rows, version.n_trees
    return Side(*origin, version.settings.get("cv_metric"), served.subtree.step)


def _settings(old: Version, new: Version) -> dict[str, Difference]:
    pairs = {name: (old.settings.get(name), new.settings.get(name)) for name in old.settings | new.settings}
    return {name: Difference(a, b) for name, (a, b) in pairs.items() if a != b and name != "note"}


def _features(old: Version, new: Version) -> FeatureChanges:
    before, after = ({f["name"]: (f["type"], f["levels"]) for f in version.features} for version in (old, new))
    return FeatureChanges(
        added=[name for name in after if name not in before],
        removed=[name for name in before if name not in after],
        changed=[name for name in after if name in before and before[name] != after[name]],
    )


def _decisions(baseline: Served, candidate: Served, rows: Rows) -> Decisions:
    before, after = (side.subtree.decide(serving.predict(side, rows)[0]) for side in (baseline, candidate))
    old_classes, new_classes = baseline.loaded.model.classes, candidate.loaded.model.classes
    flips, shift = None, None
    if old_classes and new_classes:
        # The two may know different classes, so an index of one means nothing to the other.
        same_class = np.array([new_classes.index(label) if label in new_classes else -1 for label in old_classes])
        changed = same_class[before] != after
        pairs, counts = np.unique(before[changed] * np.int64(len(new_classes)) + after[changed], return_counts=True)
        flips = [
            Flip(old_classes[pair // len(new_classes)], new_classes[pair % len(new_classes)], count)
            for count, pair in sorted(zip(counts.tolist(), pairs.tolist(), strict=True), key=lambda flip: -flip[0])
        ]
    else:
        changed = ~np.isclose(before, after, rtol=1e-12, atol=0)
        move = np.where(changed, after - before, 0.0)
        sizes = float(move.mean()), float(np.abs(move).mean()), float(np.abs(move).max())
        shift = Shift(int((move > 0).sum()), int((move < 0).sum()), *sizes)
    return Decisions(len(before), int(changed.sum()), np.flatnonzero(changed)[:ROWS_LISTED].tolist(), flips, shift)
