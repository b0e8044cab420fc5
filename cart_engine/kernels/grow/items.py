"""Items, and the keys that list them."""

from typing import Any, NamedTuple

import numpy as np

from cart_engine.kernels.compiler import inline
from cart_engine.kernels.layout import Data, Growth, Totals


class Levels(NamedTuple):
    """The `n` levels of a column that a node has, in the order of their codes."""

    n: int
    starts: np.ndarray  # where each one's keys start, and where the last one's end
    keys: np.ndarray
    items: np.ndarray


@inline
def item_of(key: int, items: np.ndarray) -> Any:
    return items[np.uint32(key)]


@inline
def ends_rank(keys: np.ndarray, i: int) -> bool:
    """Whether the key after `i` has another rank."""
    return (keys[i] ^ keys[np.uint64(i + 1)]) >> 32 != 0


@inline
def find_levels(keys: np.ndarray, items: np.ndarray, starts: np.ndarray) -> Levels:
    starts[0], n = 0, 1
    for i in range(len(keys) - 1):
        starts[np.uint64(n)] = i + 1
        n += ends_rank(keys, i)
    starts[n] = len(keys)
    return Levels(n, starts, keys, items)


@inline
def span_of(levels: Levels, level: int) -> range:
    return range(levels.starts[level], levels.starts[level + 1])


@inline
def code_of(levels: Levels, level: int) -> int:
    return levels.keys[levels.starts[level]] >> 32


@inline
def totals_of(levels: Levels, level: int, sums: np.ndarray) -> Totals:
    return add_up(levels.keys[levels.starts[level] : levels.starts[level + 1]], levels.items, sums)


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
