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
from cart_engine.kernels.layout import BLEND, Forest, Sorter, Tree
from cart_engine.kernels.routing import reach
from cart_engine.kernels.sorting import sort_keys
from cart_engine.kernels.tables import add_values, member

CLASS_LOSSES = ("brier", "error", "log_loss", "cost")
TARGET_LOSSES = ("mse", "mae")
N_SUMS = 6  # the weighted losses; then the chosen loss and its square, by squared weight, for the standard error
LEAST_PROBABILITY = 1e-15  # log loss is clipped here
_TOP = -1  # where a hop leads to a root


class Judge(NamedTuple):
    classify: bool
    costs: np.ndarray
    target_scale: float
    chosen: int  # among the losses


class Climbs(NamedTuple):
    """By node: the step at which it is cut off, the ancestor that then takes its rows, and how their value changes."""

    hops: np.ndarray
    changes: np.ndarray


class Climbers(NamedTuple):
    """Working space for one row's climb."""

    nodes: np.ndarray
    shares: np.ndarray
    hops: np.ndarray
    changes: np.ndarray  # (steps + 1, values): zeros between rows. The last is for nodes that no step cuts off
    is_changed: np.ndarray  # by step: false between rows
    changed: np.ndarray
    answer: np.ndarray
    sorter: Sorter


@kernel
def plan_climbs(tree: Tree, root: int, limits: np.ndarray, climbs: Climbs) -> None:
    """Fill in one tree's part of `climbs`, which starts at `root`."""
    hops, changes, until = climbs.hops[root:], climbs.changes[root:], len(limits)
    hops[0].until = until
    for index in range(1, limits[0]):
        while limits[until - 1] <= index:
            until -= 1
        parent = tree.nodes[index].parent
        to = parent if parent == 0 or hops[parent].until > until else max(hops[parent].to - root, 0)
        hops[index].until, hops[index].to = until, root + to if to else _TOP
        for channel in range(changes.shape[1]):
            changes[index, channel] = tree.values[to, channel] - tree.values[index, channel]


@kernel
def score_steps(
    forest: Forest, climbs: Climbs, limits: np.ndarray, matrix: np.ndarray, at: np.ndarray, targets: np.ndarray,
    weights: np.ndarray, judge: Judge, work: Climbers, sums: np.ndarray,
) -> None:  # fmt: skip
    """Add to `sums` how each step's losses differ from the step before. `at` is (trees, rows): the leaves."""
    for row in range(len(matrix)):
        n = _start_climb(forest, limits, matrix[row], at[:, row], work)
        changed = work.changed[: _climb(climbs, n, len(at) > 1, work)]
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
def _start_climb(forest: Forest, limits: np.ndarray, row: np.ndarray, at: np.ndarray, work: Climbers) -> int:
    """Note the row's answer at step 0. List its leaves that are not roots, and return how many they are."""
    values = forest.tables.values
    if forest.tables.nodes[0].fallback == BLEND:  # C4.5, which is always one tree
        n = reach(member(forest, 0), row, at[0], limits[0], work.nodes, work.shares)
        for i in range(n):
            add_values(work.changes[0], work.shares[i], values[work.nodes[i]])
        return n if work.nodes[0] else 0
    n_trees = n = 0
    for index in range(len(at)):
        work.nodes[np.uint64(n_trees)] = forest.starts[index, 0] + at[index]
        work.hops[np.uint64(n_trees)].to = at[index]
        n_trees += at[index] != LEFT_OUT
    for i in range(n_trees):
        node = work.nodes[i]
        add_values(work.changes[0], 1.0 / n_trees, values[np.uint32(node)])
        work.nodes[np.uint64(n)], work.shares[np.uint64(n)] = node, 1.0 / n_trees
        n += work.hops[i].to > 0
    return n


@inline
def _climb(climbs: Climbs, n: int, every_step: bool, work: Climbers) -> int:
    """Note in `changes` how each step changes the row's answer, list those steps in order, and count them."""
    n_steps, n_changed = len(work.changes) - 1, 1
    work.changed[0], work.is_changed[n_steps] = 0, True
    # The climbers take turns, and first only read, so that their waits for memory overlap.
    while n:
        for i in range(n):
            hop = climbs.hops[np.uint32(work.nodes[i])]
            work.hops[i].until, work.hops[i].to = hop.until, hop.to
        for i in range(n):
            add_values(work.changes[work.hops[i].until], work.shares[i], climbs.changes[np.uint32(work.nodes[i])])
        n_before, n = n, 0
        for i in range(n_before):
            hop = work.hops[i]
            if not every_step:
                work.changed[np.uint64(n_changed)] = np.int64(hop.until) << 32
                n_changed += not work.is_changed[hop.until]
                work.is_changed[hop.until] = True
            work.nodes[np.uint64(n)], work.shares[np.uint64(n)] = hop.to, work.shares[i]
            n += hop.to != _TOP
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
    for other in range(len(answer)):
        miss = answer[other] - (other == true)
        brier += miss * miss
    wrong = 0.0 if label == true else 1.0
    surprise = -log(min(max(answer[true], LEAST_PROBABILITY), 1.0))
    return brier, wrong, surprise, judge.costs[label, true] if len(judge.costs) else wrong
