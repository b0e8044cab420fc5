"""Trees as tapes of bits, and back.

Each tree's tape is cut at some of the steps. The pieces are stored in layers, from the roots on, so that a step needs
only the start of the file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import safetensors.numpy

from cart_engine.artifact.container import Container, require
from cart_engine.data.columns import Feature
from cart_engine.kernels.layout import LEVEL, NO_CHILD, NODE, SPLIT, Forest, Tree
from cart_engine.kernels.store.linking import has_sound_values, link
from cart_engine.kernels.store.tape import SPARE_WORDS, Tape
from cart_engine.kernels.store.transcription import most_bits, transcribe
from cart_engine.parallel import each, in_order, thread_count
from cart_engine.trees.ensemble import Trees, count_levels, threads_for
from cart_engine.trees.joining import member

_LEAST_LAYER = 256  # nodes of each tree, on average
_LEAST_GROWTH = 1.1  # from one layer to the next
_SHARES_SAMPLED = 256
_MOST_DRAWS = 2**31


@dataclass(frozen=True)
class Shape:
    """What a reader knows about trees before it reads them."""

    features: Sequence[Feature]
    n_trees: int
    n_values: int
    blends: bool = False
    keeps_empty_rows: bool = False
    serves_estimates: bool = False  # nodes serve other values than they observed

    @cached_property
    def n_levels(self) -> np.ndarray:
        return count_levels(self.features)


def pack(trees: Trees, limits: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """Return the arrays to store. With the `limits` of a forest's steps, each step can be read by itself.

    Trees that would be refused when they are read are refused here.
    """
    sizes, observed = trees.sizes, trees.as_observed()
    layers = np.array([*([] if limits is None or len(trees) == 1 else _inner_layers(limits)), sizes])
    ends = np.empty((len(trees), len(layers), 4), np.int64)

    def write(index: int) -> list[np.ndarray]:
        _check(trees[index], observed[index].values, trees.n_levels, trees.blends)
        tree, served = observed[index], trees[index].values[: 0 if trees.observed is None else None]
        tape = Tape(np.zeros(most_bits(tree) // 64 + SPARE_WORDS, np.uint64), np.zeros(1, np.int64), True)
        transcribe(tape, tree, served, _draws(tree), layers[:, index].copy(), ends[index])
        written = tape.words.view(np.uint8)[: ends[index, -1, 3]].copy()
        return [written[start:end] for start, end in pairwise([0, *ends[index, :, 3].tolist()])]

    pieces = in_order(write, range(len(trees)), threads_for(sizes, thread_count(None)))
    tape = np.concatenate([piece for layer in zip(*pieces, strict=True) for piece in layer])
    return {"layers": np.ascontiguousarray(ends.transpose(1, 0, 2)), "tape": tape}


def _inner_layers(limits: np.ndarray) -> list[np.ndarray]:
    """Return the limits of the steps after step 0 that add enough nodes to be worth a layer, from the roots on."""
    layers, reached = [], 0.0
    for step in limits[:0:-1]:
        if step.mean() >= max(reached + _LEAST_LAYER, reached * _LEAST_GROWTH):
            layers.append(step)
            reached = step.mean()
    return layers


def _draws(tree: Tree) -> int:
    """Guess how many rows of equal weight the tree learnt from, taking the closest shares to differ by one row."""
    least = np.diff(np.unique(np.append(0.0, tree.shares[-_SHARES_SAMPLED:]))).min(initial=1.0)
    return round(1 / least if least * _MOST_DRAWS > 1 else tree.rows[0])


def _check(tree: Tree, observed: np.ndarray, n_levels: np.ndarray, blends: bool) -> None:
    require(link(tree, n_levels, blends), "nodes or splits")
    require(has_sound_values(tree.values) and np.isfinite(observed).all(), "values")


def link_and_check(tree: Tree, observed: np.ndarray, shape: Shape) -> None:
    """Finish a tree that was read, and refuse it unless kernels can trust it."""
    tree.first_children[:] = NO_CHILD
    _check(tree, observed, shape.n_levels, shape.blends)
    if shape.keeps_empty_rows:
        tree.keep_empty_rows()


class Packed:
    """The trees in a file. `ends[layer, tree]` counts the nodes, splits, levels and bytes up to a layer's end."""

    def __init__(self, file: Container, shape: Shape) -> None:
        self._file, self.shape = file, shape
        self.ends = ends = file.array("layers", np.int64)
        require(ends.shape[1:] == (shape.n_trees, 4) and len(ends), "layers")
        n_bytes, growth = file.n_bytes("tape"), np.diff(ends, axis=0, prepend=0)
        require(((ends >= (1, 0, 0, 0)) & (ends <= 8 * n_bytes) & (growth >= 0)).all(), "layers")
        # Each number takes a bit at least, so the file's size bounds the memory that it can ask for.
        least_bits = ends[..., :3] @ (5 + shape.n_values, 5, 2)
        require(ends[-1, :, 3].sum() == n_bytes and (least_bits <= 8 * ends[..., 3]).all(), "tree sizes")
        self._piece_ends = np.cumsum(growth[..., 3]).reshape(growth.shape[:2])
        self._piece_starts = self._piece_ends - growth[..., 3]

    def fetch(self, layer: int) -> np.ndarray:
        """Return the stored bytes up to the end of a layer."""
        pieces = self._file.bytes_of("tape", int(self._piece_ends[layer, -1]))
        self._file.release()
        return pieces

    def tree(self, pieces: np.ndarray, layer: int, index: int) -> Tree:
        """Read one tree as far as a layer, with the values that it serves."""
        tree, observed = self._room(*self.ends[layer, index, :3])
        self._read(pieces, layer, index, tree, observed)
        return tree

    def whole(self) -> Trees:
        last, shape = len(self.ends) - 1, self.shape
        starts = np.cumsum([(0, 0, 0), *self.ends[last, :, :3]], axis=0)
        pieces, (tables, observed) = self.fetch(last), self._room(*starts[-1])
        forest = Forest(tables, starts)

        def read(index: int) -> None:
            self._read(pieces, last, index, member(forest, index), observed[starts[index, 0] : starts[index + 1, 0]])

        each(read, range(shape.n_trees), threads_for(self.ends[last, :, 0], thread_count(None)))
        trees = Trees(forest, shape.features, shape.keeps_empty_rows)
        trees.observed = observed if shape.serves_estimates else None
        return trees

    def _room(self, n_nodes: int, n_splits: int, n_levels: int) -> tuple[Tree, np.ndarray]:
        """Return zeroed tables, and the place for the observed values."""
        values = np.zeros((n_nodes, self.shape.n_values))
        tables = Tree(np.zeros(n_nodes, NODE), values, np.zeros(n_splits, SPLIT), np.zeros(n_levels, LEVEL))
        return tables, np.zeros_like(values) if self.shape.serves_estimates else values

    def _read(self, pieces: np.ndarray, layer: int, index: int, tree: Tree, observed: np.ndarray) -> None:
        stored, found = self.ends[: layer + 1, index], np.zeros((layer + 1, 4), np.int64)
        spans = zip(self._piece_starts[: layer + 1, index], self._piece_ends[: layer + 1, index], strict=True)
        padding = np.zeros(-stored[-1, 3] % 8 + 8 * SPARE_WORDS, np.uint8)
        words = np.concatenate([*(pieces[start:end] for start, end in spans), padding]).view(np.uint64)
        served = tree.values[: None if self.shape.serves_estimates else 0]
        tape = Tape(words, np.zeros(1, np.int64), False)
        fits = transcribe(tape, tree._replace(values=observed), served, 0, stored[:, 0].copy(), found)
        require(fits and (found == stored).all(), "tape")
        link_and_check(tree, observed, self.shape)


def write_part(trees: Trees) -> bytes:
    """Write some of a forest's trees, for the process that joins them."""
    return safetensors.numpy.save(pack(trees))


def read_part(part: bytes, features: Sequence[Feature], n_values: int) -> Trees:
    file = Container(lambda size: part)
    return Packed(file, Shape(features, file.array("layers", np.int64).shape[1], n_values)).whole()
