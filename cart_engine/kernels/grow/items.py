"""Items, and the keys that list them."""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline
from cart_engine.kernels.layout import Data, Growth, Totals


@inline
def item_of(key: int, items: np.ndarray) -> Any:
    return items[np.uint32(key)]


@inline
def ends_rank(keys: np.ndarray, i: int) -> bool:
    """Whether the key after `i` has another rank."""
    return (keys[i] ^ keys[np.uint64(i + 1)]) >> 32 != 0


@inline
def find_levels(keys: np.ndarray, starts: np.ndarray) -> int:
    """Note where the keys of each rank start, and where the last ones end. Return how many places that is."""
    starts[0], n = 0, 1
    for i in range(len(keys) - 1):
        starts[np.uint64(n)] = i + 1
        n += ends_rank(keys, i)
    starts[n] = len(keys)
    return n + 1


@inline
def row_of(item: Any, data: Data) -> np.uint32:
    return data.ranks[len(data.columns), item.slot]


@inline
def plain_weight(item: Any, growth: Growth) -> float:
    """Return a row's weight without the split weight of its class."""
    return item.weight * growth.inverse_split_weights[item.label]


@inline
def add_up(keys: np.ndarray, items: np.ndarray, sums: np.ndarray) -> Totals:
    for channel in range(len(sums)):
        sums[channel] = 0.0
    n_rows = weight = amount = 0.0
    for i in range(len(keys)):
        item = item_of(keys[i], items)
        n_rows += item.count
        weight += item.weight
        amount += item.amount
        if len(sums) > 1:
            sums[item.channel] += item.amount
    if len(sums) == 1:  # a sum in a register does not wait for its last store
        sums[0] = amount
    return Totals(n_rows, weight, sums)
