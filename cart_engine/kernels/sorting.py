"""Sort keys by rank, stably, with no branch that depends on the data."""

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.layout import Sorter
from cart_engine.kernels.machine import LANES, bit_length, count_smaller

_FEW_BITS = 6
_FEW = 1 << _FEW_BITS
_DIGIT_BITS = 11


def new_sorter(capacity: int) -> Sorter:
    spare, places = np.empty(capacity, np.int64), np.empty(capacity, np.uint32)
    return Sorter(spare, places, np.empty(1 << _DIGIT_BITS, np.uint32), np.empty(_FEW + LANES, np.int32))


@inline
def sort_keys(keys: np.ndarray, low: int, high: int, sorter: Sorter) -> None:
    """Sort `keys`, whose ranks lie from `low` to `high`."""
    span = high - low
    if len(keys) <= _FEW and span < 1 << (30 - _FEW_BITS):
        _sort_by_counting_smaller(keys, low, sorter.spare, sorter.narrow, sorter.places)
    else:
        _sort_by_digits(keys, low, span, sorter.spare, sorter.places, sorter.counts)


@inline
def _sort_by_counting_smaller(
    keys: np.ndarray, low: int, spare: np.ndarray, narrow: np.ndarray, places: np.ndarray
) -> None:
    # Quadratic, but eight comparisons take one instruction.
    n = len(keys)
    for i in range(n):
        spare[i] = keys[i]
        narrow[i] = ((keys[i] >> 32) - low) << _FEW_BITS | i
    for lane in range(LANES):
        narrow[np.uint64(n + lane)] = 2**31 - 1
    for i in range(n):
        smaller = first = 0
        while first < n:
            smaller += count_smaller(narrow, first, narrow[i])
            first += LANES
        places[i] = smaller
    for i in range(n):
        keys[places[i]] = spare[i]


@routine
def _sort_by_digits(
    keys: np.ndarray, low: int, span: int, spare: np.ndarray, places: np.ndarray, counts: np.ndarray
) -> None:
    n = len(keys)
    widest = min(_DIGIT_BITS, bit_length(n) + 2)
    bits = max(1, bit_length(span))
    n_passes = (bits + widest - 1) // widest
    width = (bits + n_passes - 1) // n_passes
    mask, base = (1 << width) - 1, low << 32
    source, target = keys, spare[:n]
    for shift in range(32, 32 + n_passes * width, width):
        for digit in range(mask + 1):
            counts[digit] = 0
        for i in range(n):
            bucket = np.uint64((source[i] - base) >> (shift & 63) & mask)
            places[i] = place = counts[bucket]
            counts[bucket] = place + 1
        before = 0
        for digit in range(mask + 1):
            before, counts[digit] = before + counts[digit], before
        for i in range(n):
            key = source[i]
            target[counts[np.uint64((key - base) >> (shift & 63) & mask)] + places[i]] = key
        source, target = target, source
    if n_passes % 2:
        for i in range(n):
            keys[i] = spare[i]
