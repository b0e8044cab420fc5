"""One seed gives a stream for each use, so that no draw depends on the order in which threads work."""

import numpy as np

from cart_engine.kernels.random import count_draws, fill_words

FOLDS, BAGS, COLUMNS, PERMUTATIONS, PILOT = range(5)
FURTHER_FOLDS = 100  # and on: a stream for each repeat of a cross-validation


def random_words(seed: int, use: int, n: int) -> np.ndarray:
    """Return `n` different 64-bit words."""
    streams, words = np.empty(use + 1, np.uint64), np.empty(n, np.uint64)
    fill_words(np.uint64(seed), streams)
    fill_words(streams[use], words)
    return words


def bootstrap(seed: np.uint64, n_rows: int, fraction: float) -> np.ndarray:
    """Return how often each row is drawn."""
    counts = np.zeros(n_rows, np.int32)
    count_draws(seed, max(1, round(fraction * n_rows)), counts)
    return counts
