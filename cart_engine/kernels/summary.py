"""Sum up a node's rows, and turn them into items for the split search."""

from typing import Any

import numpy as np

from cart_engine.kernels.compiler import inline
from cart_engine.kernels.gain import class_impurity
from cart_engine.kernels.layout import GINI, Rules, Scratch, Totals


@inline
def summarise_targets(
    rows: np.ndarray, rules: Rules, scratch: Scratch, node: Any, value: np.ndarray
) -> tuple[Totals, float, float]:
    """Describe a regression node. Return its items' totals, their impurity (0 if it is pure), and a gain's unit."""
    # Measured from one of its own targets, the mean is exact in a pure node and keeps its digits in any other.
    origin, weight, offset = rows[0].target, 0.0, 0.0
    for i in range(len(rows)):
        weight += rows[i].weight
        offset += rows[i].weight * (rows[i].target - origin)
    offset /= weight
    total = impurity = 0.0
    for i in range(len(rows)):
        row, item = rows[i], scratch.items[i]
        deviation = (row.target - origin - offset) * rules.target_scale
        item.slot, item.channel, item.count, item.weight = row.slot, 0, 1.0, row.weight
        item.amount = row.weight * deviation
        total += item.amount
        impurity += item.amount * deviation
    unit = 1.0 / (rules.target_scale * rules.target_scale)
    node.rows, node.share, node.impurity, value[0] = len(rows), weight, impurity * unit, origin + offset
    scratch.sums[0, 0] = total
    return Totals(float(len(rows)), weight, scratch.sums[0, :1]), impurity, unit


@inline
def summarise_classes(
    rows: np.ndarray, rules: Rules, scratch: Scratch, node: Any, value: np.ndarray
) -> tuple[Totals, float, float]:
    """As `summarise_targets`, for classes. Only those present get a channel."""
    for label in range(len(value)):
        value[label] = 0.0
    n_rows = first = second = 0.0
    for i in range(len(rows)):
        row = rows[i]
        n_rows += row.count
        if len(value) == 2:  # a sum in a register does not wait for its last store
            first, second = first + row.weight * (1 - row.target), second + row.weight * row.target
        else:
            value[np.uint32(row.target)] += row.weight
    if len(value) == 2:
        value[0], value[1] = first, second
    sums, n_present, weight, at_stake = scratch.sums[0], 0, 0.0, 0.0
    for label in range(len(value)):
        scratch.channels[label] = n_present
        sums[n_present] = value[label] * rules.stakes[label]
        at_stake += sums[n_present]
        weight += value[label]
        n_present += value[label] > 0
    node.rows, node.share, node.impurity = n_rows, weight, class_impurity(rules.criterion, value, weight)
    for label in range(len(value)):
        value[label] /= weight
    if n_present < 2 or n_rows < rules.min_split:
        return Totals(n_rows, at_stake, sums[:n_present]), 0.0, 1.0

    # The Gini impurity of two classes is twice the squared error of one's indicator, so one channel serves.
    impurity = class_impurity(rules.criterion, sums[:n_present], at_stake)
    paired = n_present == 2 and rules.criterion == GINI
    for i in range(len(rows)):
        row, item = rows[i], scratch.items[i]
        own = np.uint32(row.target)
        channel = scratch.channels[own]
        item.slot, item.count, item.weight = row.slot, row.count, row.weight * rules.stakes[own]
        item.channel, item.amount = (0, item.weight * channel) if paired else (channel, item.weight)
    if paired:
        sums[0] = sums[1]
        return Totals(n_rows, at_stake, sums[:1]), impurity / 2, 2.0
    return Totals(n_rows, at_stake, sums[:n_present]), impurity, 1.0
