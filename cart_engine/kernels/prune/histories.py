"""Read held-out rows' histories: for each row in turn, its loss and answer from each step at which they change."""

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.layout import Sorter
from cart_engine.kernels.sorting import sort_keys

_SHARE_RANKS = 2**22 - 1  # probabilities closer than one over this tie, which also hides a running sum's rounding


@inline
def _end_of_row(history: np.ndarray, start: int) -> int:
    end = start + 1
    while end < len(history) and history[end].step:
        end += 1
    return end


@kernel
def add_excesses(history: np.ndarray, weights: np.ndarray, reference: int, sums: np.ndarray) -> None:
    """Add to `sums` how the rows' excess losses over those at step `reference` change from step to step.

    Its columns are the weighted excess, and by squared weight the excess and its square. Step -1 has no loss.
    """
    end = 0
    for weight in weights:
        start, end, base, before = end, _end_of_row(history, end), 0.0, 0.0
        for change in history[start:end]:
            base = np.float64(change.loss) if change.step <= reference else base
        for change in history[start:end]:
            now = change.loss - base
            sums[change.step, 0] += weight * (now - before)
            sums[change.step, 1] += weight * weight * (now - before)
            sums[change.step, 2] += weight * weight * (now * now - before * before)
            before = now


@kernel
def list_shares(history: np.ndarray, steps: np.ndarray, first_row: int, n_rows: int, keys: np.ndarray) -> None:
    """For each of the rising `steps`, write a key for each row that ranks it by its share of the second class."""
    end = 0
    for row in range(first_row, first_row + n_rows):
        at, end = end, _end_of_row(history, end)
        for place in range(len(steps)):
            while at + 1 < end and history[at + 1].step <= steps[place]:
                at += 1
            keys[place, row] = np.int64(min(max(history[at].share, 0.0), 1.0) * _SHARE_RANKS + 0.5) << 32 | row


@kernel
def rank_sum(keys: np.ndarray, signed_weights: np.ndarray, sorter: Sorter) -> float:
    """Return the weight of the pairs in which a row of positive weight outranks one of negative; a tie counts half."""
    sort_keys(keys, 0, _SHARE_RANKS, sorter)
    total = below = first = second = 0.0
    for i in range(len(keys)):
        weight = signed_weights[np.uint32(keys[i])]
        first, second = first + max(-weight, 0.0), second + max(weight, 0.0)
        if i + 1 == len(keys) or (keys[i] ^ keys[i + 1]) >> 32:
            total, below, first, second = total + second * (below + first / 2), below + first, 0.0, 0.0
    return total
