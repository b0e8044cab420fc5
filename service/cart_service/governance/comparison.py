"""What would change if one subtree took another's place."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cart_engine import InputError, Label, PairedScores, Step
from cart_engine.settings import HOLDOUTS
from cart_service.contract.settings import part_for
from cart_service.errors import Forbidden, Gone, TooLarge
from cart_service.prediction import evaluating
from cart_service.prediction.rows import Rows, stored_rows
from cart_service.registry import datasets, versions
from cart_service.registry.records import Version
from cart_service.runtime.choosing import Served
from cart_service.runtime.process import Runtime

ROWS_LISTED = 100
_PROBABILITIES_AT_ONCE = 2**22
_ROUNDING = 1e-12
_SCORING = ("target", "cv_metric", "weight", "priors", "costs", *HOLDOUTS)

Matrices = tuple[np.ndarray, np.ndarray]  # the same rows, as the baseline and the candidate encode them


@dataclass(frozen=True)
class ComparedStep(Step):
    """A step, and the threshold by which it decides. Its held-out scores are those of training, which had none."""

    threshold: float | None


@dataclass(frozen=True)
class Side:
    """One of the two subtrees, with its size and scores, and the notes of its version."""

    version: int
    alias: str | None
    digest: str
    fingerprint: str | None
    dataset: str | None
    n_rows: int
    n_trees: int
    cv_metric: str | None
    subtree: ComparedStep
    notes: list[str]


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
class ProbabilityShift:
    """How a classifier's probabilities move. A row's move is that of the class whose probability moves most."""

    rows: int
    mean_absolute: float
    max_absolute: float


@dataclass(frozen=True)
class Decisions:
    """The rows whose answer differs. `changed_rows` lists the first 100 indexes, to a caller who may read the rows.

    `training_rows_of` is the version whose training table was used, when no rows were given.
    """

    rows: int
    changed: int
    changed_rows: list[int]
    flips: list[Flip] | None
    shift: Shift | None
    probability_shift: ProbabilityShift | None
    training_rows_of: int | None = None


@dataclass(frozen=True)
class Comparison:
    """Two subtrees side by side. Where `decisions` is null, `notes` says why. `scores` needs labelled rows."""

    model: str
    baseline: Side
    candidate: Side
    settings: dict[str, Difference]
    features: FeatureChanges
    decisions: Decisions | None
    scores: PairedScores | None
    notes: list[str]


def compare(
    runtime: Runtime, baseline: Served, candidate: Served, rows: Rows | None = None, *, may_read_rows: bool
) -> Comparison:
    """Compare the two on `rows`, or else on the training table of the candidate, or failing that of the baseline."""
    old, new = baseline.loaded.version, candidate.loaded.version
    notes, decisions, scores = [], None, None
    same_rows = _trained_on(old) == _trained_on(new)
    if not same_rows or any(old.settings.get(name) != new.settings.get(name) for name in _SCORING):
        notes.append("The held-out scores come from different data or metrics. Evaluate both on the same rows instead.")
    if old.task != new.task:
        notes.append("One side classifies and the other predicts a number, so their decisions cannot be compared.")
    elif rows:
        matrices = _encoded(baseline, candidate, rows)
        decisions = _decisions(baseline, candidate, rows, matrices)
        scores = _scores(baseline, candidate, rows, matrices, notes)
        notes += _seen_in_training(runtime, {old.version: old, new.version: new}, rows) if scores else []
    else:
        causes = []
        for version in (new, old) if old.dataset != new.dataset else (new,):
            try:
                dataset = versions.dataset_of(version)
                with stored_rows(runtime, dataset, version, {}, may_read=may_read_rows) as stored:
                    found = _decisions(baseline, candidate, stored, _encoded(baseline, candidate, stored))
                decisions = replace(found, training_rows_of=version.version)
                break
            except (InputError, Forbidden, Gone, TooLarge) as error:
                causes.append(str(error))
        if causes:
            instead = ", so the baseline's was used" if decisions else "; send rows"
            notes.append(f"The candidate's training data cannot serve to compare decisions{instead}. {causes[0]}")
    if baseline.positive != candidate.positive and None not in (baseline.positive, candidate.positive):
        notes.append(
            f"The positive class changes from {baseline.positive!r} to {candidate.positive!r}, "
            "and with it the meaning of a threshold and of the reasons."
        )
    sides = _side(baseline), _side(candidate)
    return Comparison(new.model, *sides, _settings(baseline, candidate), _features(old, new), decisions, scores, notes)


def _side(served: Served) -> Side:
    version = served.loaded.version
    facts = part_for(("version", "digest", "fingerprint", "dataset", "n_rows", "n_trees", "notes"), vars(version))
    step = ComparedStep(**vars(served.subtree.step), threshold=served.choice.threshold)
    return Side(**facts, alias=served.alias, cv_metric=version.settings.get("cv_metric"), subtree=step)


def _settings(baseline: Served, candidate: Served) -> dict[str, Difference]:
    """An older version's record lacks the settings that were added later, so its model supplies their values."""
    old, new = (side.loaded.model.settings.to_dict() | side.loaded.version.settings for side in (baseline, candidate))
    pairs = {name: (old.get(name), new.get(name)) for name in old | new}
    return {name: Difference(a, b) for name, (a, b) in pairs.items() if a != b and name != "note"}


def _features(old: Version, new: Version) -> FeatureChanges:
    before, after = ({f["name"]: (f["type"], f["levels"]) for f in version.features} for version in (old, new))
    return FeatureChanges(
        added=[name for name in after if name not in before],
        removed=[name for name in before if name not in after],
        changed=[name for name in after if name in before and before[name] != after[name]],
    )


def _encoded(baseline: Served, candidate: Served, rows: Rows) -> Matrices:
    matrices = rows.encode(baseline.loaded).matrix, rows.encode(candidate.loaded).matrix
    if rows.is_private:
        evaluating.check_totals(len(matrices[0]))
    return matrices


def _scores(
    baseline: Served, candidate: Served, rows: Rows, matrices: Matrices, notes: list[str]
) -> PairedScores | None:
    """Score both sides if the rows have their target. Labels that cannot serve add a note, and are no refusal."""
    target, other = (side.loaded.version.readings.get("target") for side in (candidate, baseline))
    try:
        if not target or rows.table(candidate.loaded).find(target) is None:
            return None
        if target != other:
            notes.append("The two sides predict different columns, so no one column of labels can score both.")
            return None
        labels = rows.labels(candidate.loaded)
        if baseline.loaded.model.settings.weight not in (None, candidate.loaded.model.settings.weight):
            labels["weight"] = rows.labels(baseline.loaded)["weight"]
        scores = baseline.subtree.compare(candidate.subtree, matrices, **labels, threads=None)
        if rows.is_private:
            evaluating.check_totals(scores.rows)
    except (InputError, Forbidden) as error:
        cause = "The cause may quote them, so it needs the role 'train'." if rows.is_private else error
        notes.append(f"The labels of these rows cannot score both sides. {cause}")
        return None
    if trained_on := {_trained_on(side.loaded.version) for side in (baseline, candidate)} & {rows.digest}:
        notes.append(f"A side was trained on these rows (dataset {trained_on.pop()[:12]}), which flatters its score.")
    return scores


def _seen_in_training(runtime: Runtime, sides: dict[int, Version], rows: Rows) -> Iterator[str]:
    for number, version in sides.items():
        if rows.recorded and version.dataset and (decided := datasets.decided(runtime.db, version.dataset)):
            first, last = rows.recorded.span
            if first <= decided[1] and decided[0] <= last:
                yield (
                    f"Version {number} was trained on decisions up to {decided[1]}, which flatters its score on "
                    "these. Compare on later ones, with `since`."
                )


def _decisions(baseline: Served, candidate: Served, rows: Rows, matrices: Matrices) -> Decisions:
    flips, shift, probability_shift = None, None, None
    if baseline.classes:
        changed, flips, probability_shift = _compare_classes(baseline, candidate, *matrices)
    else:
        changed, shift = _compare_numbers(baseline, candidate, *matrices)
    listed = [] if rows.is_private else np.flatnonzero(changed)[:ROWS_LISTED].tolist()
    return Decisions(len(changed), int(changed.sum()), listed, flips, shift, probability_shift)


def _compare_numbers(
    baseline: Served, candidate: Served, old_rows: np.ndarray, new_rows: np.ndarray
) -> tuple[np.ndarray, Shift]:
    before, after = baseline.subtree.values(old_rows, None)[:, 0], candidate.subtree.values(new_rows, None)[:, 0]
    changed = ~np.isclose(before, after, rtol=_ROUNDING, atol=0)
    move = np.where(changed, after - before, 0.0)
    sizes = float(move.mean()), float(np.abs(move).mean()), float(np.abs(move).max())
    return changed, Shift(int((move > 0).sum()), int((move < 0).sum()), *sizes)


def _compare_classes(
    baseline: Served, candidate: Served, old_rows: np.ndarray, new_rows: np.ndarray
) -> tuple[np.ndarray, list[Flip], ProbabilityShift]:
    """Compare over the union of the two sides' classes, a block of rows at a time to bound memory."""
    old_classes, new_classes = baseline.classes or (), candidate.classes or ()
    places = {label: place for place, label in enumerate(dict.fromkeys((*old_classes, *new_classes)))}
    new_places = np.array([places[label] for label in new_classes])
    before, after = np.empty((2, len(old_rows)), np.int64)
    moves, at_once = np.empty(len(old_rows)), _PROBABILITIES_AT_ONCE // len(places)
    for start in range(0, len(old_rows), at_once):
        block = slice(start, start + at_once)
        old, new = baseline.subtree.values(old_rows[block], None), candidate.subtree.values(new_rows[block], None)
        before[block], after[block] = baseline.subtree.decide(old), candidate.subtree.decide(new)
        difference = np.pad(old, ((0, 0), (0, len(places) - len(old_classes))))
        difference[:, new_places] -= new
        moves[block] = np.abs(difference).max(axis=1)
    changed = before != new_places[after]
    pairs, counts = np.unique(before[changed] * len(new_classes) + after[changed], return_counts=True)
    flips = [
        Flip(old_classes[pair // len(new_classes)], new_classes[pair % len(new_classes)], count)
        for count, pair in sorted(zip(counts.tolist(), pairs.tolist(), strict=True), key=lambda flip: -flip[0])
    ]
    moves[moves < _ROUNDING] = 0
    return changed, flips, ProbabilityShift(int(np.count_nonzero(moves)), float(moves.mean()), float(moves.max()))


def _trained_on(version: Version) -> str:
    """Return the hash of its training table, which need not be stored here."""
    return version.origin.dataset if version.origin else versions.dataset_of(version)
