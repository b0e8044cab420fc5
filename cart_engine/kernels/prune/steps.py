"""Read a tree at a rising series of alphas, its steps."""

import numpy as np

from cart_engine.kernels.compiler import kernel
from cart_engine.kernels.layout import EQUAL_ALPHA


@kernel
def find_limits(nodes: np.ndarray, alphas: np.ndarray, limits: np.ndarray) -> None:
    """Count the nodes that are left at each alpha."""
    for step in range(len(alphas)):
        low, high = 1, len(nodes)
        while low < high:
            middle = (low + high) // 2
            if nodes[middle].alpha > alphas[step] * (1 + EQUAL_ALPHA):
                low = middle + 1
            else:
                high = middle
        limits[step] = low


@kernel
def measure(nodes: np.ndarray, risks: np.ndarray, limits: np.ndarray, depths: np.ndarray, out: np.ndarray) -> None:
    """Fill in the leaves, depth and risk of each step: the rows of `out`."""
    depths[0], end, leaves, deepest = 0, 1, 1, 0
    for step in range(len(limits) - 1, -1, -1):
        for index in range(end, limits[step]):
            parent = nodes[index].parent
            depths[index] = depths[parent] + 1
            deepest = max(deepest, depths[index])
            leaves += index != nodes[parent].first_child
        out[0, step], out[1, step], end = leaves, deepest, limits[step]
    # Risk is summed upwards from the largest subtree, where it is least, so that it keeps its digits.
    risk = 0.0
    for index in range(end):
        if nodes[index].first_child >= end:
            risk += risks[index]
    for step in range(len(limits)):
        for index in range(limits[step], end):
            parent = nodes[index].parent
            risk += (risks[parent] if index == nodes[parent].first_child else 0.0) - risks[index]
        out[2, step], end = risk, limits[step]
