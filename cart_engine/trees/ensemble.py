"""A model's trees, and the ways to run rows through them."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from cart_engine.data.columns import Feature
from cart_engine.errors import InputError
from cart_engine.kernels.layout import BLEND, CURSOR, Forest, Hot, Tree
from cart_engine.kernels.predict import descent
from cart_engine.kernels.prune.steps import find_limits
from cart_engine.parallel import each, shared_blocks, thread_count
from cart_engine.trees.hot import HotBuilder, bytes_in
from cart_engine.trees.joining import member

_BYTES_A_BLOCK = 500_000  # of rows and their answers, which stay in the cache from tree to tree
_BYTES_FOR_ONE_TREE = 4_000_000
_NODES_FOR_THREADS = 4_000
_DESCENTS_A_THREAD = 8_192  # fewer than this are done before a new thread would wake


def read_only(matrix: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """Give every matrix one layout, so that no kernel is compiled for another."""
    view: np.ndarray = np.ascontiguousarray(matrix, dtype).view()
    view.flags.writeable = False
    return view


def count_levels(features: Sequence[Feature]) -> np.ndarray:
    return np.array([len(feature.levels) for feature in features])


def threads_for(sizes: np.ndarray, threads: int) -> int:
    """Return how many threads to use for one pass over trees of these sizes. On small trees they wait for the GIL."""
    return threads if sizes.sum() > _NODES_FOR_THREADS * len(sizes) else 1


class Trees(Sequence[Tree]):
    """One tree or many. `limits`, one a tree, say how much of each is left at a step."""

    def __init__(self, forest: Forest, features: Sequence[Feature], keeps_empty_rows: bool = False) -> None:
        """With `keeps_empty_rows`, a row that has no value at all gets the roots' answer."""
        self.forest = forest
        self.observed: np.ndarray | None = None  # what the nodes observed, if they serve other values
        blends = bool(forest.tables.fallbacks[0] == BLEND)
        self._describe(len(forest.starts) - 1, features, forest.tables.values.shape[1], blends, keeps_empty_rows)
        for tree in self if keeps_empty_rows else ():
            tree.keep_empty_rows()

    def _describe(
        self, n_trees: int, features: Sequence[Feature], n_values: int, blends: bool, keeps_empty_rows: bool
    ) -> None:
        """Set all that is known of the trees without their tables."""
        self.n_features, self.n_values = len(features), n_values
        self.blends, self.keeps_empty_rows = blends, keeps_empty_rows
        self._n_trees, self.n_levels = n_trees, count_levels(features)
        self._members: dict[int, Tree] = {}
        self._hot: Hot | None = None

    def serving(self, values: np.ndarray) -> "Trees":
        """Return these trees with other values to serve."""
        served = copy(self)
        served._members, served._hot = {}, self._hot and self._hot._replace(values=values)
        served.forest = self.forest._replace(tables=self.forest.tables._replace(values=values))
        served.observed = self.forest.tables.values if self.observed is None else self.observed
        return served

    def as_observed(self) -> "Trees":
        return self if self.observed is None else self.serving(self.observed)

    def __len__(self) -> int:
        return self._n_trees

    def __getitem__(self, index: int) -> Tree:  # type: ignore[override]
        if index not in self._members:
            self._members[index] = member(self.forest, range(len(self))[index])
        return self._members[index]

    def check_member(self, index: int) -> None:
        if not 0 <= index < len(self):
            raise InputError(f"tree must be from 0 to {len(self) - 1}, not {index}.", setting="tree")

    def check_matrix(self, matrix: np.ndarray) -> None:
        if not isinstance(matrix, np.ndarray):
            raise InputError(f"A subtree takes the array that `model.encode(X)` gives, not a {type(matrix).__name__}.")
        if matrix.shape[1:] != (self.n_features,):
            raise InputError(f"The rows must have {self.n_features} columns, but their shape is {matrix.shape}.")

    @property
    def sizes(self) -> np.ndarray:
        """Each tree's number of nodes."""
        return self.forest.starts[1:, 0] - self.forest.starts[:-1, 0]

    def threads_for_members(self, threads: int) -> int:
        return threads_for(self.sizes, threads)

    def hot(self, limits: np.ndarray, threads: int = 1) -> Hot:
        """Return hot tables that reach at least to `limits`. They are built when first asked for."""
        if self._hot is None:
            builder = HotBuilder(self.sizes, self.n_levels)
            each(lambda index: builder.add(index, self[index]), range(len(self)), self.threads_for_members(threads))
            self._hot = builder.finish(self.forest.tables.values, self.forest)
        return self._hot

    @property
    def nbytes(self) -> int:
        hot = self.hot(self.sizes)
        return bytes_in(self.forest, self.observed, hot.nodes, hot.branches)

    def limits_at(self, alphas: np.ndarray) -> np.ndarray:
        """Return the limits for each alpha: (alphas, trees)."""
        limits = np.empty((len(self), len(alphas)), np.int64)
        for tree, out in zip(self, limits, strict=True):
            find_limits(tree.nodes, alphas, out)
        return np.ascontiguousarray(limits.T)

    def room_to_reach(self) -> tuple[np.ndarray, np.ndarray]:
        """Return room for the leaves that one row reaches in one tree, and for its shares in them."""
        size = len(self.forest.tables.nodes) if self.blends else 1
        return np.empty(size, np.uint32), np.empty(size)

    def find_leaves(self, matrix: np.ndarray, limits: np.ndarray, at: np.ndarray) -> None:
        """Write into `at`, by tree and row, the node where the row stops. Places that hold LEFT_OUT are skipped."""
        descent.find_leaves(self.hot(limits), _rows_of(matrix), limits, at, np.empty(descent.WAVE, CURSOR))

    def predict(self, matrix: np.ndarray, limits: np.ndarray, threads: int | None) -> np.ndarray:
        self.check_matrix(matrix)
        out, worth_sharing = np.empty((len(matrix), self.n_values)), len(matrix) * len(self) // _DESCENTS_A_THREAD
        if not worth_sharing and threads in (None, 1):
            self._fill(self.hot(limits), _rows_of(matrix), limits, out)
            return out
        threads = thread_count(threads)
        hot, threads = self.hot(limits, threads), min(threads, worth_sharing or 1)
        # Large trees are slow to pull into the cache, so their blocks get enough rows to repay that.
        most_bytes = _BYTES_A_BLOCK if len(self) > 1 else _BYTES_FOR_ONE_TREE
        most_rows = max(most_bytes // (matrix[:1].nbytes + 8 * self.n_values), 2 * int(limits.sum()) // len(self))
        parts = shared_blocks(len(matrix), most_rows, threads)
        each(lambda block: self._fill(hot, _rows_of(matrix, block), limits, out[block]), parts, threads)
        return out

    def _fill(self, hot: Hot, rows: descent.Rows, limits: np.ndarray, out: np.ndarray) -> None:
        at, wave = np.zeros(len(out), np.int32), np.empty(descent.WAVE, CURSOR)
        descent.predict(hot, rows, limits, out, at, wave, *self.room_to_reach())


def _rows_of(matrix: np.ndarray, block: slice = slice(0, None)) -> descent.Rows:
    """Describe a block of rows to the kernels. A matrix of floats is read where it lies, by rows or by columns."""
    dtype, width = np.float32 if matrix.dtype == np.float32 else np.float64, matrix.shape[1]
    if matrix.dtype == dtype and not matrix.flags.c_contiguous and matrix.flags.f_contiguous:
        return descent.Rows(read_only(matrix.T, dtype).ravel()[block.start :], 1, len(matrix), width)
    return descent.Rows(read_only(matrix[block], dtype).ravel(), width, 1, width)
