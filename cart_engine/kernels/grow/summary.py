"""Sum up a node's rows, and set the amounts and channels that its split search adds up."""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline
from cart_engine.kernels.grow.gain import class_impurity, deviance
from cart_engine.kernels.grow.items import row_of
from cart_engine.kernels.layout import GINI, POISSON, Data, Growth, Scratch, Totals

_OFF_CENTRE = 0.99  # the most of a sum of squares that may be the centre's distance from the mean
_MOST_PASSES = 20  # each brings the centre some 15 digits nearer


@inline
def summarise_targets(
    rows: np.ndarray, data: Data, growth: Growth, scratch: Scratch, node: Any, value: np.ndarray
) -> tuple[Totals, float, float]:
    """Describe a regression node. Return its items' totals, their impurity (0 if it is pure), and a gain's unit."""
    # Deviations are measured from one of the node's own targets, which makes a pure node's mean exact. If that target
    # is far from the mean, the sums lose digits, and are taken again from nearer.
    centre, unit = data.targets[row_of(rows[0], data)], 1.0 / growth.target_scale
    for _ in range(_MOST_PASSES):
        weight = total = squares = 0.0
        for i in range(len(rows)):
            row = rows[i]
            deviation = (data.targets[row_of(row, data)] - centre) * growth.target_scale
            row.amount = amount = row.weight * deviation
            weight, total, squares = weight + row.weight, total + amount, squares + amount * deviation
        mean = total / weight
        centre += mean * unit
        if total * mean <= _OFF_CENTRE * squares:
            break
    impurity = max(squares - total * mean, 0.0)
    if growth.criterion == POISSON and impurity > 0:
        total, impurity = _summarise_rates(rows, data, centre, growth.target_scale)
    else:
        unit *= unit
    node.rows, node.share, node.impurity, value[0] = len(rows), weight, impurity * unit, centre
    scratch.sums[0, 0] = total
    return Totals(float(len(rows)), weight, scratch.sums[0, :1]), impurity, unit


@inline
def _summarise_rates(rows: np.ndarray, data: Data, mean: float, scale: float) -> tuple[float, float]:
    """Make each row's amount its count. Return their total, and their Poisson deviance."""
    total = impurity = 0.0
    for i in range(len(rows)):
        row = rows[i]
        row.amount = row.weight * data.targets[row_of(row, data)] * scale
        total, impurity = total + row.amount, impurity + deviance(row.amount, row.weight * mean * scale)
    return total, max(impurity, 0.0)


@inline
def summarise_classes(
    rows: np.ndarray, task: Any, growth: Growth, scratch: Scratch, node: Any, value: np.ndarray
) -> tuple[Totals, float, float]:
    """As `summarise_targets`, for classes. Only those present get a channel."""
    if len(value) == 2 == task.classes_above and growth.criterion == GINI:  # the amounts are the second class's weights
        first = second = 0.0
        for i in range(len(rows)):
            first, second = first + (rows[i].weight - rows[i].amount), second + rows[i].amount
        value[0], value[1] = first, second
    else:
        for label in range(len(value)):
            value[label] = 0.0
        for i in range(len(rows)):
            value[rows[i].label] += rows[i].weight
    n_rows = 0.0 if growth.c45 else float(len(rows))
    for i in range(len(rows) if growth.c45 else 0):
        n_rows += rows[i].count

    labels, n_present = scratch.labels, 0
    for label in range(len(value)):
        labels[np.uint64(n_present)] = label
        n_present += value[label] > 0
    sums, plain, weight, split_weight = scratch.sums[0, :n_present], scratch.sums[1, :n_present], 0.0, 0.0
    for channel in range(n_present):
        own = labels[channel]
        scratch.channels[own], sums[channel], plain[channel] = (
            channel,
            value[own],
            value[own] * growth.inverse_split_weights[own],
        )
        weight, split_weight = weight + plain[channel], split_weight + sums[channel]
    for channel in range(n_present):
        value[labels[channel]] = plain[channel] / weight
    node.rows, node.share, node.impurity = n_rows, weight, class_impurity(growth.criterion, plain, weight)
    if n_present < 2 or n_rows < growth.min_split:
        return Totals(n_rows, split_weight, sums), 0.0, 1.0

    # The Gini impurity of two classes is twice the squared error of one's indicator, so one channel serves.
    impurity, paired = class_impurity(growth.criterion, sums, split_weight), n_present == 2 and growth.criterion == GINI
    if n_present != task.classes_above:
        task.classes_above = n_present
        for i in range(len(rows)):
            row, channel = rows[i], scratch.channels[rows[i].label]
            row.channel, row.amount = (0, row.weight * channel) if paired else (channel, row.weight)
    if paired:
        sums[0] = sums[1]
        return Totals(n_rows, split_weight, sums[:1]), impurity / 2, 2.0
    return Totals(n_rows, split_weight, sums), impurity, 1.0
