"""One training, from table to model: grow the trees, find their steps, score the steps."""

import threading
import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache
from itertools import chain, starmap
from statistics import fmean
from typing import Any

import numpy as np

from cart_engine.analysis.out_of_bag import answers_by_step
from cart_engine.analysis.scoring import HeldOut, Scorer
from cart_engine.artifact.packing import read_part, write_part
from cart_engine.data.columns import ColumnType
from cart_engine.data.frames import named_columns
from cart_engine.data.novelty import empty_rows
from cart_engine.data.profile import Profile
from cart_engine.errors import InputError, TrainingNote
from cart_engine.kernels.layout import Data, Tree
from cart_engine.learn import memory
from cart_engine.learn.bags import Bags
from cart_engine.learn.constraints import directions_of
from cart_engine.learn.estimates import Estimator
from cart_engine.learn.grower import Grower, growth_for
from cart_engine.learn.holdout import NEVER, Folds, make_folds, validation_rows
from cart_engine.learn.notes import notes_on
from cart_engine.learn.pilot import columns_to_draw
from cart_engine.learn.profiling import profile_of
from cart_engine.learn.pruning import with_sequence
from cart_engine.learn.ranks import rank_columns
from cart_engine.learn.seeds import COLUMNS, PERMUTATIONS, random_words
from cart_engine.learn.shared_steps import shared_alphas
from cart_engine.learn.step_scores import StepScoring
from cart_engine.learn.training_set import EncodedRows, read_training_set, read_validation
from cart_engine.losses import loss_for
from cart_engine.losses.classification import rarer_of_two
from cart_engine.losses.loss import scaled
from cart_engine.model import Model, Subtree
from cart_engine.parallel import Monitor, in_order, thread_count
from cart_engine.settings import CLASSIFICATION, REGRESSION, ROLES, Settings
from cart_engine.settings.training import Shape
from cart_engine.trees.ensemble import Trees
from cart_engine.trees.joining import join
from cart_engine.trees.steps import Steps, own_alphas
from cart_engine.wording import spell

_OWN = -1  # in place of a fold's number: the model's own trees
_GROWING = 0.8  # of a training's progress
_CELLS_FOR_THREADS = 4_000  # on a smaller table, threads lose more in waiting for the GIL than they gain


def fit(X: Any, y: Any, *, threads: int | None = None, monitor: Monitor | None = None, **settings: Any) -> Model:
    """Train on an array, a dict of columns, or a data frame. Each of the model's notes is also a warning."""
    model = Training(X, y, **settings).run(threads, monitor)
    for note in model.notes:
        warnings.warn(note, TrainingNote, stacklevel=2)
    return model


class Training:
    """A table and its settings, checked and ready to run.

    `weight`, `exposure` and the `cv_*_column` settings name a column of X, or give its values.
    `validation_dataset` is (X, y).
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        features: Sequence[str] | None = None,
        ignore: Sequence[str] | None = None,
        types: Mapping[str, ColumnType] | None = None,
        **given: Any,
    ) -> None:
        columns = named_columns(X)
        for role in ROLES:
            if not isinstance(given.get(role), str | None):
                columns[f"({role})"], given[role] = given[role], f"({role})"
        settings = Settings.check(**given)
        self._table = table = read_training_set(columns, y, settings, features, ignore, types)
        self.features, self.classes, self.n_rows = table.features, table.classes, len(table.targets)
        shape = Shape(self.n_rows, len(self.features), fmean(feature.missing_share for feature in self.features))
        self.settings = settings.resolved(CLASSIFICATION if self.classes else REGRESSION, shape)
        self.settings = replace(self.settings, order=table.order or None)
        if self.classes and len(self.classes) == 2 and settings.positive is None:
            rarer = rarer_of_two(np.bincount(table.targets.astype(np.intp), table.weights))
            self.settings = replace(self.settings, positive=spell(self.classes[rarer]))
        self._refuse_numbers_for_id3()
        self._loss = loss_for(self.settings, self.classes)
        self._directions = directions_of(self.features, self._loss)
        self._growth = growth_for(self.settings, table, self._loss)
        self._bags = Bags(self.settings)
        self._knows_empty_rows = len(empty_rows(table.matrix.T)) > 0

        repeats = (make_folds(table, self.settings, repeat) for repeat in range(settings.cv_repeats or 1))
        self._folds = [(folds, fold) for folds in repeats if folds for fold in range(folds.count)]
        self.n_folds = len(self._folds)
        self._own_rows = np.ones(self.n_rows, bool)
        self._validation: EncodedRows | None = None
        if settings.validation_fraction:
            held = validation_rows(table, settings)
            self._own_rows, self._validation = ~held, table.only(held)
        elif settings.validation_dataset:
            if not isinstance(pair := given["validation_dataset"], tuple | list) or len(pair) != 2:
                raise InputError("validation_dataset must be a pair: (X, y).", setting="validation_dataset")
            self._validation = read_validation(pair[0], pair[1], table, self._loss)
            if settings.weight and settings.weight not in named_columns(pair[0]):
                unweighted = f"validation_dataset has no column {settings.weight!r}, so all its rows weigh the same."
                self._table = replace(table, notes=(*table.notes, unweighted))
        if self.classes and self.settings.n_trees and settings.max_features is None:
            n_drawn = columns_to_draw(table, np.flatnonzero(self._own_rows), self.settings, self._loss)
            self.settings = replace(self.settings, max_features=n_drawn)
            self._growth = self._growth._replace(max_features=n_drawn)

    def estimated_bytes(self, threads: int | None = None) -> int:
        return memory.estimated_bytes(self._table, self.settings, self.n_folds, thread_count(threads))

    def run(self, threads: int | None = None, monitor: Monitor | None = None, parts: Iterable[bytes] = ()) -> Model:
        """Train. `parts`, from `grow_part` and in order, stand in for the first of a forest's trees."""
        threads = 1 if threads is None and self._table.matrix.size < _CELLS_FOR_THREADS else thread_count(threads)
        monitor, n_trees = monitor or Monitor(), self.settings.n_trees or 1
        given = [read_part(part, self.features, self._loss.n_values) for part in parts]
        tasks = [(fold, tree) for fold in range(_OWN, self.n_folds) for tree in range(n_trees)][sum(map(len, given)) :]
        data = self._ranked(threads)
        with closing(self._grow(data, tasks, threads, monitor)) as grown:
            earlier = (tree for _ in range(len(given)) for tree in given.pop(0))  # each part is freed once copied
            keeps_empty_rows = self.settings.missing_rule == "learned" and not self._knows_empty_rows
            trees = Trees(join(chain(earlier, grown), n_trees), self.features, keeps_empty_rows)
            alphas = shared_alphas(trees) if self.settings.n_trees else own_alphas(trees[0])
            limits = trees.limits_at(alphas)
            steps = Steps.measured(trees, alphas, limits, self._loss, trees.threads_for_members(threads))
            scoring = StepScoring(self._loss, Estimator(self._loss, self._directions, self._table.mean_exposure))
            rows, scored, held_out = self._held_out(trees, alphas, limits, grown)
            scores = scoring.run(rows, scored, held_out, steps.columns["leaves"], threads, monitor)

        settings, notes = self.settings, list(self._table.notes)
        if settings.shrinkage == "auto":
            settings = replace(settings, shrinkage=scoring.strength)
        if settings.cv_folds is None and not self._folds and not scored.all():
            notes.append(f"Rows left out of the scores because they were never out of bag: {(~scored).sum()}.")
        if scores is None and settings.cv_folds != 0:
            settings = replace(settings, rule="unpruned")
            notes.append("There are too few rows to hold any out, so no step has a score and step 0 is the default.")
        served, steps = scoring.served(trees), Steps(steps.columns, scores)
        profile = profile_of(self.features, data)
        is_out_of_bag = n_trees > 1 and scores and not self._folds and not self._validation
        if is_out_of_bag and self._loss.n_values <= 2:
            profile = replace(profile, answers=answers_by_step(scoring.histories, len(steps), self._loss))
        model = Model(settings, self.features, self.classes, served, steps, (), self._knows_empty_rows, profile)
        notes += notes_on(model.subtree(), self._table)
        monitor.advance(1.0)
        return replace(model, notes=tuple(notes))

    def grow_part(self, trees: range, threads: int | None = None, monitor: Monitor | None = None) -> bytes:
        """Grow some of a forest's trees, for a `run` that may be on another machine."""
        threads = thread_count(threads)
        members = self._grow(self._ranked(threads), [(_OWN, tree) for tree in trees], threads, monitor or Monitor())
        return write_part(Trees(join(members, len(trees)), self.features))

    def profile(self, threads: int | None = None) -> Profile:
        """Return what a model trained on this table keeps of it, for one that was stored without."""
        return profile_of(self.features, self._ranked(thread_count(threads)))

    def permutation_importances(self, subtree: Subtree, threads: int | None = None) -> dict[str, float]:
        """Return how much a forest's out-of-bag score worsens when each feature's values are shuffled."""
        if not self.settings.n_trees or self.settings.cv_folds == 0:
            raise InputError("Permutation importance is measured out of bag: it needs a forest, and not cv_folds=0.")
        rows, limits = self._table.only(self._own_rows), subtree.limits[None]
        bags = self._bags.membership(len(rows.targets))

        if not bags.ever_out.any():
            raise InputError("Permutation importance needs rows that are out of bag, and this forest has none.")
        weights, scored = self._loss.weigh(rows.weights * bags.ever_out, rows.targets), np.flatnonzero(bags.ever_out)

        def score() -> float:
            scorer = Scorer(1, self._loss, rows.targets, weights)
            scorer.add(HeldOut(subtree.model.trees, limits, rows.matrix, scored, bags.in_bag), thread_count(threads))
            return float(scorer.scores().score[0])

        intact, importances = score(), {}
        shuffle = np.argsort(random_words(self.settings.seed, PERMUTATIONS, len(rows.targets)))
        for feature, column in zip(self.features, rows.matrix.T, strict=True):
            column[:] = (original := column.copy())[shuffle]
            importances[feature.name] = score() - intact
            column[:] = original
        return importances

    def _ranked(self, threads: int) -> Data:
        return rank_columns(self._table, threads, whole_rows=not self._growth.c45, directions=self._directions)

    def _grow(self, data: Data, tasks: list[tuple[int, int]], threads: int, monitor: Monitor) -> Generator[Tree]:
        """Yield the tree of each (fold, tree number), with its sequence."""
        if not tasks:
            return
        table, settings, growth = self._table, self.settings, self._growth
        seeds, local = random_words(settings.seed, COLUMNS, settings.n_trees or 1), threading.local()

        @lru_cache(2)
        def sample_of(fold: int) -> tuple[np.ndarray, np.ndarray]:
            rows = np.flatnonzero(self._own_rows if fold == _OWN else Folds.learning_rows(*self._folds[fold]))
            return rows, scaled(table.weights[rows])

        def grow(task: tuple[int, int]) -> Tree:
            fold, tree = task
            if not hasattr(local, "grower"):
                local.grower = Grower(data, len(self.classes or ()))
            rows, weights = sample_of(fold)
            if settings.n_trees:
                weights = weights * self._bags.counts(tree, len(rows))
            if self._loss.priors is not None:
                weights = self._loss.weigh(weights, table.targets[rows])
            grown = local.grower.grow(
                rows,
                weights,
                growth._replace(only_scored=fold != _OWN),
                seeds[tree],
                lambda share: monitor.advance(_GROWING * share / len(tasks)),
            )
            return with_sequence(grown, settings, self._loss)

        yield from in_order(grow, tasks, threads)

    def _held_out(
        self, trees: Trees, alphas: np.ndarray, limits: np.ndarray, grown: Iterator[Tree]
    ) -> tuple[EncodedRows, np.ndarray, Iterable[HeldOut]]:
        """Return the rows that score the steps, which of them do, and the trees that did not learn from each part."""
        rows = self._validation or self._table
        scored = np.zeros(len(rows.targets), bool)
        if self._folds:
            typical_alphas = np.append(np.sqrt(alphas[:-1]) * np.sqrt(alphas[1:]), np.inf)

            def fold_of(folds: Folds, fold: int) -> HeldOut:
                others = Trees(join(grown, len(trees)), self.features)
                return HeldOut(others, others.limits_at(typical_alphas), rows.matrix, folds.held_out_rows(fold))

            return rows, self._folds[0][0].of_row != NEVER, starmap(fold_of, self._folds)
        if self._validation:
            return rows, ~scored, [HeldOut(trees, limits, rows.matrix, np.arange(len(scored)))]
        if self.settings.cv_folds is not None:
            return rows, scored, []
        bags = self._bags.membership(self.n_rows)
        out_of_bag = HeldOut(trees, limits, rows.matrix, np.flatnonzero(bags.ever_out), bags.in_bag)
        return rows, bags.ever_out, [out_of_bag]

    def _refuse_numbers_for_id3(self) -> None:
        ordered = [feature.name for feature in self.features if feature.type != "categorical"]
        if self.settings.algorithm == "id3" and ordered:
            raise InputError(
                f"id3 takes categorical columns only, and these are not: {', '.join(map(repr, ordered[:20]))}. "
                "Use c45 or cart, leave them out with ignore, or make them categorical with types.",
                setting="algorithm",
            )
