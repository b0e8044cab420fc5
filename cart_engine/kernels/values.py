"""Arithmetic on a node's values. Where there are one or two, setting a loop up would cost more than the work."""

import numpy as np

from cart_engine.kernels.compiler import wide


@wide
def add_values(total: np.ndarray, share: float, values: np.ndarray) -> None:
    if len(total) > 2:
        for channel in range(len(total)):
            total[channel] += share * values[channel]
    elif len(total) == 2:
        total[0], total[1] = total[0] + share * values[0], total[1] + share * values[1]
    else:
        total[0] += share * values[0]


@wide
def add_change(total: np.ndarray, share: float, old: np.ndarray, new: np.ndarray) -> None:
    if len(total) > 2:
        for channel in range(len(total)):
            total[channel] += share * (new[channel] - old[channel])
    elif len(total) == 2:
        total[0], total[1] = total[0] + share * (new[0] - old[0]), total[1] + share * (new[1] - old[1])
    else:
        total[0] += share * (new[0] - old[0])


@wide
def copy_values(target: np.ndarray, values: np.ndarray) -> None:
    if len(target) > 2:
        for channel in range(len(target)):
            target[channel] = values[channel]
    else:
        target[0], target[-1] = values[0], values[-1]


@wide
def move_values(total: np.ndarray, values: np.ndarray) -> None:
    add_values(total, 1.0, values)
    if len(total) > 2:
        for channel in range(len(total)):
            values[channel] = 0.0
    else:
        values[0] = values[-1] = 0.0
