"""Which rows are held out to score the steps."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cart_engine.data.casting import as_coded, as_numbers
from cart_engine.data.columns import Coded, Label
from cart_engine.errors import InputError
from cart_engine.learn.seeds import FOLDS, FURTHER_FOLDS, random_words
from cart_engine.learn.training_set import TrainingSet
from cart_engine.settings import Settings

NEVER = -1


class Targets(NamedTuple):
    """All of a training table that decides which rows `validation_fraction` holds out."""

    targets: np.ndarray
    classes: tuple[Label, ...] | None


@dataclass(frozen=True)
class Folds:
    """`of_row` gives each row's fold, or NEVER for a row that is only ever learnt from."""

    of_row: np.ndarray
    count: int
    in_time: bool = False

    def learning_rows(self, fold: int) -> np.ndarray:
        return self.of_row < fold if self.in_time else self.of_row != fold

    def held_out_rows(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.of_row == fold)


def make_folds(table: TrainingSet, settings: Settings, repeat: int = 0) -> Folds | None:
    """Return the folds, if the steps are scored by cross-validation."""
    if table.holdout_column is None:
        count = min(settings.cv_folds or 0, len(table.targets))
        if count < 2:
            return None
        of_row = np.empty(len(table.targets), np.int64)
        of_row[_shuffled_by_class(table, settings, repeat)] = np.arange(len(of_row)) % count
        return Folds(of_row, count)

    column, name = table.holdout_column, settings.cv_fold_column or settings.cv_group_column or settings.cv_time_column
    if settings.cv_time_column:
        column = as_numbers(settings.cv_time_column, column, "date" if isinstance(column, Coded) else "numeric")
    codes = as_coded(column).codes
    sizes = np.bincount(codes)
    if len(sizes) < 2:
        raise InputError(f"Column {name!r} must have at least two different values to hold rows out by.", column=name)
    if settings.cv_fold_column:
        return Folds(codes, len(sizes))
    if settings.cv_group_column:
        return _by_group(codes, sizes, table, settings, repeat)
    return _by_time(codes, sizes, settings.cv_folds or 0)


def validation_rows(table: TrainingSet | Targets, settings: Settings) -> np.ndarray:
    """Mark the `validation_fraction` of the rows, evenly through each class."""
    n = len(table.targets)
    n_held = round(n * (settings.validation_fraction or 0))
    if not 0 < n_held < n:
        raise InputError(
            f"validation_fraction={settings.validation_fraction} of {n} rows leaves one side empty.",
            setting="validation_fraction",
        )
    held = np.zeros(n, bool)
    held[_shuffled_by_class(table, settings)[(2 * np.arange(n_held) + 1) * n // (2 * n_held)]] = True
    return held


def _draws(settings: Settings, repeat: int, n: int) -> np.ndarray:
    return random_words(settings.seed, FURTHER_FOLDS + repeat if repeat else FOLDS, n)


def _shuffled_by_class(table: TrainingSet | Targets, settings: Settings, repeat: int = 0) -> np.ndarray:
    order = np.argsort(_draws(settings, repeat, len(table.targets)))  # the words all differ
    return order if table.classes is None else order[np.argsort(table.targets[order].astype(np.uint16), kind="stable")]


def _by_group(groups: np.ndarray, sizes: np.ndarray, table: TrainingSet, settings: Settings, repeat: int) -> Folds:
    # Dealt back and forth from the largest group down, the folds come out alike in size and in their mix of classes.
    count = min(settings.cv_folds or 0, len(sizes))
    mix = np.bincount(groups, table.targets) if table.classes else np.zeros(len(sizes))
    draws = _draws(settings, repeat, len(sizes))
    order = np.lexsort((draws, mix, -sizes))
    if repeat:  # among neighbours in that order, the groups change folds
        order = order[np.lexsort((draws, np.arange(len(sizes)) // count))]
    turn = np.arange(len(sizes)) % (2 * count)
    of_group = np.empty(len(sizes), np.int64)
    of_group[order] = np.minimum(turn, 2 * count - 1 - turn)
    return Folds(of_group[groups], count)


def _by_time(moments: np.ndarray, sizes: np.ndarray, count: int) -> Folds:
    """Cut time into one more period than there are folds, never within a moment. The first is only learnt from."""
    middles = np.cumsum(sizes) - sizes / 2
    periods = np.unique((middles * (count + 1) // len(moments)), return_inverse=True)[1]
    return Folds(periods[moments] - 1, int(periods[-1]), in_time=True)
