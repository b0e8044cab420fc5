"""Grow trees to full size, one after another, in working space that is allocated once."""

from collections.abc import Callable
from math import log2

import numpy as np

from cart_engine.kernels import layout
from cart_engine.kernels.grow.extracts import SHRINKAGE
from cart_engine.kernels.grow.growth import CROWDED, DONE, FULL, grow, plant
from cart_engine.kernels.grow.histogram import MAX_CELLS
from cart_engine.kernels.grow.luck import FREE_LEVELS
from cart_engine.kernels.grow.screening import MAX_BUCKETS
from cart_engine.kernels.grow.tallies import MOST_TALLIED, tally_size
from cart_engine.kernels.layout import Data, Growth, Scratch, Tree
from cart_engine.kernels.machine import LINE
from cart_engine.kernels.sorting import new_sorter
from cart_engine.learn.structure import read_structure
from cart_engine.learn.training_set import TrainingSet
from cart_engine.losses import Loss
from cart_engine.settings import Settings
from cart_engine.trees.joining import enlarged

_CATEGORICAL_SPLITS = {"subset": layout.SUBSET, "one_vs_rest": layout.ONE_VS_REST, None: layout.MULTIWAY}
_NO_LIMIT = 2**31
_ROUNDING = 1 - 1e-9  # C4.5's fractions of rows may add up to a hair under a whole number


def growth_for(settings: Settings, table: TrainingSet, loss: Loss) -> Growth:
    c45, split_weights, min_leaf = settings.algorithm == "c45", loss.split_weights(), settings.min_samples_leaf or 1
    min_noisy_leaf = max(settings.min_samples_noisy_leaf or 1, min_leaf)
    max_depth = min(settings.max_depth or _NO_LIMIT, (settings.max_leaf_nodes or _NO_LIMIT) - 1)
    most_levels = max(len(feature.levels) + (feature.missing_share > 0) for feature in table.features)
    has_missing = any(feature.missing_share for feature in table.features)
    return Growth(
        n_classes=len(loss.classes),
        criterion=loss.criterion,
        categorical_split=_CATEGORICAL_SPLITS[settings.categorical_split],
        c45=c45,
        min_leaf=min_leaf * _ROUNDING if min_noisy_leaf > 1 or c45 else 0.0,
        min_noisy_leaf=min_noisy_leaf * _ROUNDING if min_noisy_leaf > min_leaf else 0.0,
        min_split=max(settings.min_samples_split or 2, 2 * min_leaf) * _ROUNDING,
        max_depth=max_depth,
        min_gain=settings.min_impurity_decrease or 0.0,
        max_features=int(settings.max_features or 0),
        max_surrogates=min(settings.max_surrogates or 0, len(table.features) - 1),
        level_penalty=(settings.level_penalty or 0.0) if most_levels > FREE_LEVELS else 0.0,
        learns_missing=settings.missing_rule == "learned" and has_missing,
        # A forest's trees find such a risk between them. In a shallow tree, a level is too dear for a small group.
        rates_missing_alone=settings.algorithm == "cart" and max_depth >= log2(len(table.targets)),
        given=read_structure(settings, table.features),
        grows_on=not settings.is_frozen,
        only_scored=False,
        target_scale=loss.target_scale(table.targets),
        split_weights=split_weights,
        inverse_split_weights=1 / split_weights,
    )


def _may_subtract(growth: Growth, weights: np.ndarray) -> bool:
    """Whether every node searches every column on one channel, with weights whose sums are exact."""
    if growth.n_classes != 2 or growth.criterion != layout.GINI or growth.max_features or growth.c45:
        return False
    return _are_whole(weights * 2**12) and _are_whole(growth.split_weights * 2**4) and growth.split_weights.max() < 2**6


def _are_whole(numbers: np.ndarray) -> bool:
    return bool((numbers == np.floor(numbers)).all())


def _new_sample(n_items: int) -> np.ndarray:
    """Start on a line of the cache, so that no item lies across two."""
    room = np.empty(2 * n_items * layout.ITEM.itemsize + LINE, np.uint8)
    return np.ndarray((2, n_items), layout.ITEM, room, -room.ctypes.data % LINE)


class Grower:
    """For one thread. The tree that `grow` returns lives in the working space, until the next call."""

    def __init__(self, data: Data, n_classes: int) -> None:
        n_rows, n_values = len(data.targets), n_classes or 1
        self._data, self._labels = data, data.targets.astype(np.uint16) if n_classes else np.zeros(n_rows, np.uint16)
        self._most_levels = int(max(2, *data.columns["n_ranks"] * data.columns["categorical"]))
        n_nodes = n_rows + 2 * self._most_levels
        self._tree = Tree(
            nodes=np.empty(n_nodes, layout.NODE),
            values=np.empty((n_nodes, n_values)),
            splits=np.empty(n_nodes + len(data.columns), layout.SPLIT),
            levels=np.empty(n_nodes, layout.LEVEL),
        )
        self._pending = np.empty(n_nodes, layout.PENDING)
        self._first_tally, self._tally_size = n_rows + 1 + MAX_CELLS, tally_size(n_rows) * (n_classes == 2)
        self._sample = _new_sample(self._first_tally + MOST_TALLIED * self._tally_size + 2 * n_values)
        self._extracts = np.empty((len(data.ranks), n_rows // (SHRINKAGE - 1) + 1), np.uint32)
        self._scratch = self._new_scratch(n_rows)
        self._state = np.zeros(1, layout.PROGRESS)

    def grow(
        self, rows: np.ndarray, weights: np.ndarray, growth: Growth, seed: np.uint64, advance: Callable[[float], None]
    ) -> Tree:
        """Grow on those `rows` that have weight. `advance` hears of each further share of the work."""
        progress, reported = self._state[0], 0.0
        progress["random"], progress["first_tally"] = seed, self._first_tally
        progress["tally_size"] = self._tally_size * _may_subtract(growth, weights)
        self._reset_columns(self._scratch)
        plant(rows, weights, self._labels, growth.split_weights, self._tree, self._sample, self._pending, self._state)
        while True:
            outcome = grow(self._data, growth, self._tree, self._sample, self._pending, self._state, self._scratch)
            # Along a chain no row settles until the end, but the nodes still fill their room.
            done = max(float(progress["settled"]), min(int(progress["nodes"]) / (2 * len(rows)), 1.0), reported)
            advance(done - reported)
            reported = done
            if outcome == DONE:
                return Tree(*(table[:n] for table, n in zip(self._tree, self._used(), strict=True)))
            if outcome == FULL:
                self._enlarge_full_tables()
            elif outcome == CROWDED:
                n_rows = len(self._scratch.branches)
                self._sample = np.concatenate([self._sample, self._sample[:, :n_rows]], axis=1)
                self._scratch = self._new_scratch(2 * n_rows)

    def _enlarge_full_tables(self) -> None:
        columns = self._data.columns
        most_added = len(columns) + len(self._scratch.branch_ends) + columns["n_ranks"][columns["categorical"]].sum()
        tables = zip(self._tree, self._used(), strict=True)
        self._tree = Tree(*(enlarged(t, n, 2 * len(t)) if n + most_added > len(t) else t for t, n in tables))
        if len(self._pending) < len(self._tree.nodes):
            self._pending = enlarged(self._pending, self._state[0]["pending"], len(self._tree.nodes))

    def _used(self) -> tuple[int, ...]:
        return tuple(int(self._state[0][name]) for name in ("nodes", "nodes", "splits", "levels"))

    def _new_scratch(self, n_rows: int) -> Scratch:
        # The rows that lack a column may count as one more level.
        n_columns, n_levels, n_values = len(self._data.columns), self._most_levels + 1, self._tree.values.shape[1]
        scratch = Scratch(
            sorter=new_sorter(n_rows + 1 + n_values),
            keys=np.empty(n_rows + 1 + n_values, np.int64),
            extracts=self._extracts,
            branches=np.empty(n_rows, np.int32),
            channels=np.empty(n_values, np.uint32),
            labels=np.empty(n_values, np.uint32),
            sums=np.empty((5, n_values + 1)),
            group_totals=np.empty((2, 4)),
            bounds=np.empty(MAX_BUCKETS),
            opened=np.empty(MAX_BUCKETS, np.uint64),
            level_starts=np.empty(n_levels + 1, np.int64),
            level_scores=np.empty(n_levels),
            level_keys=np.empty(n_levels, np.int64),
            level_branches=np.empty(n_levels, np.int32),
            branch_weights=np.empty(n_levels),
            branch_ends=np.empty(n_levels, np.int64),
            missing_penalties=np.full(n_columns, np.inf),
            routed=np.zeros(n_columns + 1),
            column_order=np.empty(n_columns, np.int64),
            column_gains=np.empty((2, n_columns)),
            constant_from=np.empty(n_columns, np.int64),
            split_levels=np.empty(n_levels, np.int32),
        )
        self._reset_columns(scratch)
        return scratch

    @staticmethod
    def _reset_columns(scratch: Scratch) -> None:
        scratch.column_order[:] = np.arange(len(scratch.column_order))
        scratch.constant_from[:] = np.iinfo(np.int64).max
