"""Replace a numeric column's values with their ranks."""

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.layout import MISSING, Sorter
from cart_engine.kernels.machine import bits_of
from cart_engine.kernels.sorting import sort_keys

_LOW_HALF = 2**32 - 1


@kernel
def rank_numbers(
    numbers: np.ndarray, ranks: np.ndarray, distinct: np.ndarray, keys: np.ndarray, sorter: Sorter
) -> tuple[int, int, int]:
    """Fill in `ranks`, and `distinct` in rising order. Return their number, the commonest rank, and its rows."""
    n = 0
    for row in range(len(numbers)):
        ranks[row], keys[np.uint64(n)] = MISSING, _in_order(numbers[row]) & ~_LOW_HALF | row
        n += not np.isnan(numbers[row])
    # Sorted by the high halves of their bits, the numbers are in order but for runs that differ only in the low ones.
    sort_keys(keys[:n], -(2**31), 2**31 - 1, sorter)
    n_ranks = commonest = most = end = 0
    while end < n:
        start, first, mixed = end, numbers[np.uint32(keys[end])], False
        while end < n and (keys[end] ^ keys[start]) >> 32 == 0:
            mixed |= numbers[np.uint32(keys[end])] != first
            end += 1
        if mixed:
            for i in range(start, end):
                keys[i] = (_in_order(numbers[np.uint32(keys[i])]) - 2**31) << 32 | keys[i] & _LOW_HALF
            sort_keys(keys[start:end], -(2**31), 2**31 - 1, sorter)
        for i in range(start, end):
            row = np.uint32(keys[i])
            if i == start or (keys[i] ^ keys[i - 1]) >> 32:
                distinct[n_ranks], n_ranks, since = numbers[row] + 0.0, n_ranks + 1, i
            ranks[row] = n_ranks - 1
            if i - since >= most:
                commonest, most = n_ranks - 1, i - since + 1
    return n_ranks, commonest, most


@inline
def _in_order(number: float) -> int:
    """Return an integer that sorts as the number does. -0.0 and 0.0 are one value."""
    bits: int = bits_of(number + 0.0)
    return bits ^ (bits >> 63 & 2**63 - 1)
