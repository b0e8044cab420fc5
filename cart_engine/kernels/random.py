"""Seeded draws. The generator (SplitMix64) is spelt out so that no library release can change a model."""

import numpy as np

from cart_engine.kernels.compiler import inline, kernel


@inline
def word(seed: np.uint64, index: int | np.int64) -> np.uint64:
    """Return word `index` of the stream that `seed` names."""
    z = seed + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def below(bits: np.uint64, n: int) -> np.int64:
    return np.int64(((bits >> np.uint64(32)) * np.uint64(n)) >> np.uint64(32))


@kernel
def fill_words(seed: np.uint64, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = word(seed, i)


@kernel
def count_draws(seed: np.uint64, n_draws: int, counts: np.ndarray) -> None:
    """Draw places of `counts` with replacement, adding one to each as it is drawn."""
    for i in range(n_draws):
        counts[below(word(seed, i), len(counts))] += 1
