"""A model's trees, and the ways to run rows through them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cart_engine.columns import Feature
from cart_engine.errors import InputError
from cart_engine.kernels import descent
from cart_engine.kernels.layout import BLEND, HOT_NODE, Forest, Hot, Tree
from cart_engine.kernels.steps import find_limits
from cart_engine.parallel import blocks, in_order

_ROWS_A_BLOCK = 16_384  # enough to pay for pulling a large tree into the cache
_DESCENTS_A_THREAD = 8_192  # fewer are done before a thread has started


def join(members: list[Tree]) -> Forest:
    """Lay trees end to end. The list is emptied as they are copied, so that no tree is held twice."""
    sizes = [(len(tree.nodes), len(tree.splits), len(tree.levels)) for tree in members]
    starts = np.cumsum([(0, 0, 0), *sizes], axis=0)
    if len(members) == 1:
        return Forest(members.pop(), starts)
    lengths = starts[-1, [0, 0, 1, 2]]
    tables = [np.empty((n, *table.shape[1:]), table.dtype) for n, table in zip(lengths, members[0], strict=True)]
    forest = Forest(Tree(*tables), starts)
    while members:
        for table, part in zip(member(forest, len(members) - 1), members.pop(), strict=True):
            table.view(np.uint8)[...] = part.view(np.uint8)  # numpy copies records field by field
    return forest


def member(forest: Forest, index: int) -> Tree:
    nodes, splits, levels = map(slice, forest.starts[index], forest.starts[index + 1])
    tables = forest.tables
    return Tree(tables.nodes[nodes], tables.values[nodes], tables.splits[splits], tables.levels[levels])


def read_only(matrix: np.ndarray) -> np.ndarray:
    """Give every matrix one type, so that no kernel is compiled twice."""
    view = np.ascontiguousarray(matrix, np.float64).view()
    view.flags.writeable = False
    return view


class Trees(Sequence[Tree]):
    """One tree or many. `limits`, one a tree, say how much of each is left at a step."""

    def __init__(self, forest: Forest, features: Sequence[Feature]) -> None:
        self.forest = forest
        self.n_features = len(features)
        self.n_values = forest.tables.values.shape[1]
        self.blends = bool(forest.tables.nodes[0]["fallback"] == BLEND)
        self._n_levels = np.array([len(feature.levels) for feature in features])

    def __len__(self) -> int:
        return len(self.forest.starts) - 1

    def __getitem__(self, index: int) -> Tree:  # type: ignore[override]
        return member(self.forest, range(len(self))[index])

    def check_member(self, index: int) -> None:
        if not 0 <= index < len(self):
            raise InputError(f"tree must be from 0 to {len(self) - 1}, not {index}.")

    def check_matrix(self, matrix: np.ndarray) -> None:
        if matrix.shape[1:] != (self.n_features,):
            raise InputError(f"The rows must have {self.n_features} columns, but their shape is {matrix.shape}.")

    @cached_property
    def hot(self) -> Hot:
        nodes, branches = np.empty(len(self.forest.tables.nodes), HOT_NODE), np.empty(1, np.uint8)
        while (needed := descent.heat(self.forest, self._n_levels, nodes, branches)) > len(branches):
            branches = np.empty(needed, np.uint8)
        return Hot(nodes, branches)

    @property
    def nbytes(self) -> int:
        return sum(table.nbytes for table in (*self.forest.tables, *self.hot))

    def limits_at(self, alphas: np.ndarray) -> np.ndarray:
        """Return the limits for each alpha: (alphas, trees)."""
        limits = np.empty((len(self), len(alphas)), np.int64)
        for tree, out in zip(self, limits, strict=True):
            find_limits(tree.nodes, alphas, out)
        return np.ascontiguousarray(limits.T)

    def room_to_reach(self) -> tuple[np.ndarray, np.ndarray]:
        """Return room for the leaves that one row reaches in one tree, and for its shares in them."""
        size = len(self.forest.tables.nodes) if self.blends else 1
        return np.empty(size, np.int32), np.empty(size)

    def find_leaves(self, matrix: np.ndarray, limits: np.ndarray, at: np.ndarray) -> None:
        descent.find_leaves(self.forest, self.hot, matrix, limits, at, np.empty(descent.SWEEP, np.uint32))

    def predict(self, matrix: np.ndarray, limits: np.ndarray, threads: int) -> np.ndarray:
        self.check_matrix(matrix)
        out, hot = np.empty((len(matrix), self.n_values)), self.hot

        def fill(rows: slice) -> None:
            at, moving = np.empty(len(out[rows]), np.int32), np.empty(descent.SWEEP, np.uint32)
            block = read_only(matrix[rows])
            descent.predict(self.forest, hot, block, limits, out[rows], at, moving, *self.room_to_reach())

        threads = max(1, min(threads, len(matrix) * len(self) // _DESCENTS_A_THREAD))
        n_blocks = threads * (len(matrix) // (threads * _ROWS_A_BLOCK) + 1)
        for _ in in_order(fill, blocks(len(matrix), len(matrix) // n_blocks + 1), threads):
            pass
        return out
