"""From class shares to the class of least expected cost.

`costs[predicted, true]` is empty where every mistake costs 1.
"""

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.machine import bits_of, pick

EQUAL_COST = 1e-12  # so that rounding cannot take a tie from the first class


@inline
def expected_cost(shares: np.ndarray, label: int, costs: np.ndarray) -> float:
    total = 0.0
    for true in range(len(shares)):
        total += shares[true] * (costs[label, true] if len(costs) else true != label)
    return total


@inline
def decide(shares: np.ndarray, costs: np.ndarray) -> int:
    best, bar = 0, np.inf
    if len(costs) == 0:  # the greatest share
        least = -1
        for label in range(len(shares)):
            is_more = bits_of(shares[label]) > least
            best, least = pick(is_more, label, best), pick(is_more, bits_of(shares[label] * (1 + EQUAL_COST)), least)
        return best
    for label in range(len(shares)):
        cost = expected_cost(shares, label, costs)
        best, bar = pick(cost < bar, label, best), pick(cost < bar, cost - EQUAL_COST * abs(cost), bar)
    return best


@kernel
def decide_all(shares: np.ndarray, costs: np.ndarray, labels: np.ndarray) -> None:
    for row in range(len(shares)):
        labels[row] = decide(shares[row], costs)


@kernel
def error_risks(nodes: np.ndarray, values: np.ndarray, costs: np.ndarray, risks: np.ndarray) -> None:
    for i in range(len(nodes)):
        risks[i] = nodes[i].share * expected_cost(values[i], decide(values[i], costs), costs)
