"""A stored forest that reads only what is used: a step's hot nodes to predict, and all its tables for anything else."""

from collections.abc import Callable
from functools import cached_property
from threading import Lock

import numpy as np

from cart_engine.artifact.container import require
from cart_engine.artifact.packing import Packed
from cart_engine.artifact.steps import check_steps
from cart_engine.kernels.layout import Forest, Hot, Tree
from cart_engine.kernels.prune.steps import find_limits
from cart_engine.losses import Loss
from cart_engine.parallel import in_order, thread_count
from cart_engine.trees.ensemble import Trees, threads_for
from cart_engine.trees.hot import HotBuilder, bytes_in
from cart_engine.trees.joining import join
from cart_engine.trees.steps import Steps


class TreesOnDemand(Trees):
    def __init__(
        self, packed: Packed, steps: Steps, loss: Loss, limits: np.ndarray, on_load: Callable[[], None]
    ) -> None:
        """`limits` are the stored ones, by step and tree. `on_load` is called whenever `nbytes` has grown."""
        shape = packed.shape
        self._describe(shape.n_trees, shape.features, shape.n_values, shape.blends, shape.keeps_empty_rows)
        require(((limits >= 1) & (limits <= packed.ends[-1, :, 0])).all(), "limits")
        self._packed, self._alphas, self._limits = packed, steps.columns["alpha_min"], limits
        self._steps, self._loss, self._on_load = steps, loss, on_load
        self._whole: Trees | None = None
        self._reach = np.zeros(shape.n_trees, np.int64)  # by tree: how many hot nodes are loaded
        self._loading = Lock()

    @cached_property
    def forest(self) -> Forest:  # type: ignore[override]
        return self._load_whole().forest

    @cached_property
    def observed(self) -> np.ndarray | None:  # type: ignore[override]
        return self._load_whole().observed

    def serving(self, values: np.ndarray) -> Trees:
        return self._load_whole().serving(values)

    def limits_at(self, alphas: np.ndarray) -> np.ndarray:
        return self._limits if np.array_equal(alphas, self._alphas) else super().limits_at(alphas)

    def hot(self, limits: np.ndarray, threads: int = 1) -> Hot:
        if self._falls_short(limits):
            with self._loading:
                if self._falls_short(limits):
                    sizes = self._packed.ends[..., 0]
                    layer = int((limits <= sizes[:, : len(limits)]).all(axis=1).argmax())
                    self._hot = self._load_hot(layer)
                    self._reach = sizes[layer]  # set last, since other threads read it without the lock
            self._on_load()
        assert self._hot
        return self._hot

    @property
    def nbytes(self) -> int:
        whole = self._whole and (self._whole.forest, self._whole.observed)
        return bytes_in(self._hot, whole, self._packed.ends)

    def _falls_short(self, limits: np.ndarray) -> bool:
        """Say whether more hot nodes are needed. `limits` may cover only the first trees."""
        return bool((limits > self._reach[: len(limits)]).any())

    def _load_hot(self, layer: int) -> Hot:
        sizes, pieces = self._packed.ends[layer, :, 0], self._packed.fetch(layer)
        builder = HotBuilder(sizes, self.n_levels)
        values = np.empty((sizes.sum(), self.n_values))

        def read(index: int) -> Tree:
            tree = self._packed.tree(pieces, layer, index)
            self._check_limits(index, tree)
            values[builder.place_of(index)] = tree.values
            return _for_routing(tree, builder.add(index, tree))

        cold = join(in_order(read, range(len(self)), threads_for(sizes, thread_count(None))), len(self))
        return builder.finish(values, cold)

    def _load_whole(self) -> Trees:
        if self._whole is None:
            with self._loading:
                if self._whole is None:
                    check_steps(self._steps, self._loss, whole := self._packed.whole(), self._limits)
                    self._whole = whole
            self._on_load()
        return self._whole

    def _check_limits(self, index: int, tree: Tree) -> None:
        found = np.empty(len(self._alphas), np.int64)
        find_limits(tree.nodes, self._alphas, found)
        require((found == np.minimum(self._limits[:, index], len(tree.nodes))).all(), "limits")


def _for_routing(tree: Tree, n_nodes: int) -> Tree:
    """Return the first nodes, without their values, and the splits and levels that they refer to."""
    splits = tree.splits[: (tree.first_splits[:n_nodes] + tree.n_splits[:n_nodes]).max()]
    n_levels = (splits["first_level"][-1:] + splits["n_levels"][-1:]).sum()
    return Tree(tree.nodes[:n_nodes], tree.values[:0], splits, tree.levels[:n_levels])
