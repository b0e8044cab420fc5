"""Score every step on labelled rows, with one descent of each row.

As the steps prune, a row climbs from its leaves to the roots, and its answer changes only a few times. Its losses
are noted at those steps alone, as differences, and a running sum over the steps then gives every score.
"""

from math import log
from typing import NamedTuple

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.decision import decide
from cart_engine.kernels.descent import LEFT_OUT
from cart_engine.kernels.layout import BLEND, Forest, Sorter
from cart_engine.kernels.machine import LINE, pick, prefetch
from cart_engine.kernels.routing import reach
from cart_engine.kernels.sorting import sort_keys
from cart_engine.kernels.tables import add_change, add_values, member

CLASS_LOSSES = ("brier", "error", "log_loss", "cost")
TARGET_LOSSES = ("mse", "mae")
N_SUMS = 6  # the weighted losses; then the chosen loss and its square, by squared weight, for the standard error
LEAST_PROBABILITY = 1e-15  # log loss is clipped here


class Judge(NamedTuple):
    classify: bool
    costs: np.ndarray
    target_scale: float
    chosen: int  # among the losses


class Climbers(NamedTuple):
    """Working space for one row's climb."""

    nodes: np.ndarray
    shares: np.ndarray
    changes: np.ndarray  # (steps + 1, values): zeros between rows. The last is for nodes that no step cuts off
    is_changed: np.ndarray  # by step: false between rows
    changed: np.ndarray
    answer: np.ndarray
    sorter: Sorter


@kernel
def plan_hops(nodes: np.ndarray, root: int, limits: np.ndarray, hops: np.ndarray) -> None:
    """Note the step at which each node is cut off, and the ancestor that then takes its rows, counted from `root`."""
    until = hops[0].until = len(limits)
    hops[0].to = root
    for index in range(1, limits[0]):
        while limits[until - 1] <= index:
            until -= 1
        parent = nodes[index].parent
        hops[index].until, hops[index].to = until, pick(hops[parent].until > until, root + parent, hops[parent].to)


@kernel
def score_steps(
    forest: Forest, hops: np.ndarray, limits: np.ndarray, matrix: np.ndarray, at: np.ndarray, targets: np.ndarray,
    weights: np.ndarray, judge: Judge, work: Climbers, sums: np.ndarray,
) -> None:  # fmt: skip
    """Add to `sums` how each step's losses differ from the step before. `at` is (trees, rows): the leaves."""
    for row in range(len(matrix)):
        n = _start_climb(forest, hops, limits, matrix[row], at[:, row], work)
        changed = work.changed[: _climb(hops, forest.tables.values, n, len(at) > 1, work)]
        for channel in range(len(work.answer)):
            work.answer[channel] = 0.0
        weight, before = weights[row], (0.0, 0.0, 0.0, 0.0)
        for key in changed:
            step = np.uint64(key >> 32)
            work.is_changed[step] = False
            add_values(work.answer, 1.0, work.changes[step])
            for channel in range(len(work.answer)):
                work.changes[step, channel] = 0.0
            now = _losses(work.answer, targets[row], judge)
            for loss in range(4):
                sums[step, loss] += weight * (now[loss] - before[loss])
            new, old = now[judge.chosen], before[judge.chosen]
            sums[step, 4] += weight * weight * (new - old)
            sums[step, 5] += weight * weight * (new * new - old * old)
            before = now


@inline
def _start_climb(
    forest: Forest, hops: np.ndarray, limits: np.ndarray, row: np.ndarray, at: np.ndarray, work: Climbers
) -> int:  # fmt: skip
    """List the row's leaves at step 0, note their answer, and return how many they are."""
    values, n = forest.tables.values, 0
    if forest.tables.nodes[0].fallback == BLEND:  # C4.5, which is always one tree
        n = reach(member(forest, 0), row, at[0], limits[0], work.nodes, work.shares)
    else:
        for index in range(len(at)):
            work.nodes[np.uint64(n)] = forest.starts[index, 0] + at[index]
            n += at[index] != LEFT_OUT
        for i in range(n):
            _fetch(hops, values, work.nodes[i])
            work.shares[i] = 1.0 / n
    for i in range(n):
        _fetch(hops, values, hops[work.nodes[i]].to)
        add_values(work.changes[0], work.shares[i], values[work.nodes[i]])
    return n


@inline
def _fetch(hops: np.ndarray, values: np.ndarray, node: np.uint32) -> None:
    prefetch(hops, node)
    prefetch(values, node * values.shape[1])
    if values.shape[1] > 2:
        for channel in range(values.shape[1] - 1, 0, -LINE // 8):
            prefetch(values, node * values.shape[1] + channel)


@inline
def _climb(hops: np.ndarray, values: np.ndarray, n: int, every_step: bool, work: Climbers) -> int:
    """Note in `changes` how each step changes the row's answer, list those steps in order, and count them."""
    n_steps, n_changed = len(work.changes) - 1, 1
    work.changed[0], work.is_changed[n_steps] = 0, True
    while n:  # the climbers take turns, each asking for what its next turn will read
        n_before, n = n, 0
        for i in range(n_before):
            node, share = work.nodes[i], work.shares[i]
            until, to = hops[node].until, hops[node].to
            _fetch(hops, values, hops[to].to)
            add_change(work.changes[until], share, values[node], values[to])
            if not every_step:
                work.changed[np.uint64(n_changed)] = np.int64(until) << 32
                n_changed += not work.is_changed[until]
                work.is_changed[until] = True
            work.nodes[np.uint64(n)], work.shares[np.uint64(n)] = to, share
            n += until < n_steps
    if every_step:  # among many trees, nearly each one changes something
        for step in range(n_steps):
            work.changed[step] = step << 32
        return n_steps
    sort_keys(work.changed[:n_changed], 0, n_steps, work.sorter)
    return n_changed


@inline
def _losses(answer: np.ndarray, target: float, judge: Judge) -> tuple[float, float, float, float]:
    if not judge.classify:
        miss = (answer[0] - target) * judge.target_scale
        return miss * miss, abs(miss), 0.0, 0.0
    true, label, brier = int(target), decide(answer, judge.costs), 0.0
    share, answer[true] = answer[true], answer[true] - 1.0
    for other in range(len(answer)):
        brier += answer[other] * answer[other]
    answer[true] = share
    wrong = 0.0 if label == true else 1.0
    surprise = -log(min(max(share, LEAST_PROBABILITY), 1.0))
    return brier, wrong, surprise, judge.costs[label, true] if len(judge.costs) else wrong
