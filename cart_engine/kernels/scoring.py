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
from cart_engine.kernels.routing import reach
from cart_engine.kernels.sorting import sort_keys
from cart_engine.kernels.tables import add_values, member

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
    roots: np.ndarray
    shares: np.ndarray
    next: np.ndarray
    changes: np.ndarray  # (steps + 1, values): zeros between rows
    is_changed: np.ndarray  # by step: false between rows
    changed: np.ndarray
    answer: np.ndarray
    sorter: Sorter


@kernel
def score_steps(
    forest: Forest, climbs: np.ndarray, limits: np.ndarray, matrix: np.ndarray, at: np.ndarray, targets: np.ndarray,
    weights: np.ndarray, judge: Judge, work: Climbers, sums: np.ndarray,
) -> None:  # fmt: skip
    """Add to `sums` how each step's losses differ from the step before. `at` is (rows, trees): the leaves."""
    for row in range(len(matrix)):
        n, n_trees = _start_climb(forest, limits, matrix[row], at[row], work)
        if n == 0:
            continue
        changed = work.changed[: _climb(forest.tables.values, climbs, n, 1.0 / n_trees, work)]
        for channel in range(len(work.answer)):
            work.answer[channel] = 0.0
        weight, before = weights[row], (0.0, 0.0, 0.0, 0.0)
        for key in changed:
            step = np.uint64(key >> 32)
            work.is_changed[step] = False
            for channel in range(len(work.answer)):
                work.answer[channel] += work.changes[step, channel]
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
    forest: Forest, limits: np.ndarray, row: np.ndarray, at: np.ndarray, work: Climbers
) -> tuple[int, int]:
    """List the row's leaves, and return how many they are and in how many trees."""
    n = 0
    if forest.tables.nodes[0].fallback == BLEND:  # C4.5, which is always one tree
        n = reach(member(forest, 0), row, at[0], limits[0], work.nodes, work.shares)
        for i in range(n):
            work.roots[i] = 0
        return n, 1
    for index in range(len(at)):
        work.nodes[n], work.roots[n], work.shares[n] = at[index], forest.starts[index, 0], 1.0
        n += at[index] != LEFT_OUT
    return n, n


@inline
def _climb(values: np.ndarray, climbs: np.ndarray, n: int, part: float, work: Climbers) -> int:
    """Note in `changes` how each step changes the row's answer, list those steps in order, and count them."""
    n_steps = len(work.changes) - 1
    work.changed[0], n_changed = 0, 1
    work.is_changed[n_steps] = True  # where roots are "cut off": never read
    for i in range(n):
        work.shares[i] *= part
        add_values(work.changes[0], work.shares[i], values[np.uint64(work.roots[i] + work.nodes[i])])
    # The climbers take turns, and first only read, so that their waits for memory overlap.
    while n:
        for i in range(n):
            climb = climbs[np.uint64(work.roots[i] + work.nodes[i])]
            work.next[i].until, work.next[i].to = climb.until, climb.to
        n_before, n = n, 0
        for i in range(n_before):
            root, share, step, to = work.roots[i], work.shares[i], work.next[i].until, work.next[i].to
            below, above = values[np.uint64(root + work.nodes[i])], values[np.uint64(root + to)]
            add_values(work.changes[step], share, above)
            add_values(work.changes[step], -share, below)
            work.changed[np.uint64(n_changed)] = np.int64(step) << 32
            n_changed += not work.is_changed[step]
            work.is_changed[step] = True
            work.nodes[np.uint64(n)], work.roots[np.uint64(n)], work.shares[np.uint64(n)] = to, root, share
            n += to > 0
    sort_keys(work.changed[:n_changed], 0, n_steps, work.sorter)
    return n_changed


@inline
def _losses(answer: np.ndarray, target: float, judge: Judge) -> tuple[float, float, float, float]:
    if not judge.classify:
        miss = (answer[0] - target) * judge.target_scale
        return miss * miss, abs(miss), 0.0, 0.0
    true, label, brier = int(target), decide(answer, judge.costs), 0.0
    for other in range(len(answer)):
        miss = answer[other] - (other == true)
        brier += miss * miss
    wrong = 0.0 if label == true else 1.0
    surprise = -log(min(max(answer[true], LEAST_PROBABILITY), 1.0))
    return brier, wrong, surprise, judge.costs[label, true] if len(judge.costs) else wrong
