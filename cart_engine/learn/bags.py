"""Which rows each of a forest's trees learns from."""

from functools import cached_property

import numpy as np

from cart_engine.learn.seeds import BAGS, bootstrap, random_words
from cart_engine.settings import Settings


class Bags:
    """A bag follows from the seed and the tree's number, so it is drawn again when needed and never stored."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @cached_property
    def _seeds(self) -> np.ndarray:  # not sooner: a caller may yet refuse this many trees
        return random_words(self._settings.seed, BAGS, self._settings.n_trees or 1)

    def counts(self, tree: int, n_rows: int) -> np.ndarray:
        return bootstrap(self._seeds[tree], n_rows, self._settings.sample_fraction or 1.0)

    def membership(self, n_rows: int) -> "Membership":
        bits = [np.packbits(self.counts(tree, n_rows) > 0) for tree in range(len(self._seeds))]
        return Membership(np.array(bits), n_rows)


class Membership:
    """One bit for each tree and row: whether the row is in the tree's bag."""

    def __init__(self, bits: np.ndarray, n_rows: int) -> None:
        self._bits = bits
        self.ever_out = np.unpackbits(np.bitwise_and.reduce(bits), count=n_rows) == 0

    def in_bag(self, rows: np.ndarray) -> np.ndarray:
        """Return (trees, rows) zeros and ones."""
        return self._bits.take(rows >> 3, axis=1) >> (~rows & 7).astype(np.uint8) & 1
