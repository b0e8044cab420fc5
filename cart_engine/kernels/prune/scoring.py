"""Score every step on labelled rows, with one descent of each row.

As the steps prune, a row climbs from its leaves to the roots, and its answer changes only a few times. Its losses
are noted at those steps alone, as differences, and a running sum over the steps then gives every score.
"""

from math import log
from typing import NamedTuple

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.grow.gain import deviance
from cart_engine.kernels.layout import Forest
from cart_engine.kernels.predict.decision import decide
from cart_engine.kernels.prune.climbing import Climb, climb
from cart_engine.kernels.sorting import sort_keys
from cart_engine.kernels.tables import member
from cart_engine.kernels.values import move_values

N_SUMS = 6  # the weighted losses; then the chosen loss and its square, by squared weight, for the standard error
LEAST_PROBABILITY = 1e-15  # log loss and the deviance are clipped here


class Scoring(NamedTuple):
    classify: bool
    poisson: bool
    costs: np.ndarray
    target_scale: float
    chosen: int  # among the losses
    positive: int  # the class that `threshold` decides about, or -1 where the costs decide
    threshold: float


class ScoredRows(NamedTuple):
    matrix: np.ndarray
    leaves: np.ndarray  # (trees, rows): where each row stops at step 0
    tree_shares: np.ndarray  # by row: one over the number of trees that answer for it
    targets: np.ndarray
    weights: np.ndarray


@kernel
def score_steps(
    forest: Forest,
    hops: np.ndarray,
    limits: np.ndarray,
    rows: ScoredRows,
    scoring: Scoring,
    work: Climb,
    sums: np.ndarray,
    history: np.ndarray,
) -> int:
    """Add to `sums` how each step's losses differ from those of the step before.

    Also note each row's changes in `history`, as far as there is room, and return how much room they need.
    """
    n_noted = 0
    matrix, at, tree_shares, targets, weights = rows
    group = len(work.changes)
    for first in range(0, len(matrix), group):
        last, n_changed = min(first + group, len(matrix)), 0
        for index in range(len(at)):
            tree, own_hops = member(forest, index), hops[forest.starts[index, 0] :]
            n_changed = climb(
                tree, own_hops, limits[index], matrix[first:], at[index, first:last], tree_shares[first:], work
            )
        if group == 1:
            sort_keys(work.changed[:n_changed], 0, len(sums), work.sorter)
        else:  # among many trees, nearly each step changes something
            n_changed = len(sums)
            for step in range(n_changed):
                work.changed[step] = step << 32
        for row in range(first, last):
            changes = work.changes[row - first]
            notes = history[n_noted:] if n_noted + n_changed <= len(history) else history[:0]
            _add_losses(
                work.changed[:n_changed], changes, targets[row], weights[row], scoring, work.answer, sums, notes
            )
            n_noted += n_changed
        for key in work.changed[:n_changed]:
            work.is_changed[key >> 32] = False
    return n_noted


@kernel
def find_losses(values: np.ndarray, targets: np.ndarray, scoring: Scoring, out: np.ndarray) -> None:
    for row in range(len(values)):
        out[row, 0], out[row, 1], out[row, 2], out[row, 3] = losses_of(values[row], targets[row], scoring)


@inline
def _add_losses(
    changed: np.ndarray,
    changes: np.ndarray,
    target: float,
    weight: float,
    scoring: Scoring,
    answer: np.ndarray,
    sums: np.ndarray,
    notes: np.ndarray,
) -> None:
    """Take one row through the steps that change its answer, and clear those changes."""
    for channel in range(len(answer)):
        answer[channel] = 0.0
    before = (0.0, 0.0, 0.0, 0.0)
    for i in range(len(changed)):
        step = np.uint64(changed[i] >> 32)
        move_values(answer, changes[step])
        now = losses_of(answer, target, scoring)
        new, old = now[scoring.chosen], before[scoring.chosen]
        sums[step, 0] += weight * (now[0] - before[0])
        sums[step, 1] += weight * (now[1] - before[1])
        sums[step, 2] += weight * (now[2] - before[2])
        sums[step, 3] += weight * (now[3] - before[3])
        sums[step, 4] += weight * weight * (new - old)
        sums[step, 5] += weight * weight * (new * new - old * old)
        before = now
        if len(notes):
            notes[i].step, notes[i].loss, notes[i].share = step, new, answer[-1]


@inline
def losses_of(answer: np.ndarray, target: float, scoring: Scoring) -> tuple[float, float, float, float]:
    """Return a row's losses, in the order of its loss's `metrics`."""
    if not scoring.classify:
        miss = (answer[0] - target) * scoring.target_scale
        rate = max(answer[0] * scoring.target_scale, LEAST_PROBABILITY)
        return miss * miss, abs(miss), deviance(target * scoring.target_scale, rate) if scoring.poisson else 0.0, 0.0
    true, label = np.uint32(target), decide(answer, scoring.costs)
    if scoring.positive >= 0:
        label = scoring.positive if answer[scoring.positive] >= scoring.threshold else 1 - scoring.positive
    share, answer[true] = answer[true], answer[true] - 1.0
    even, odd = len(answer) % 2 * answer[-1] ** 2, 0.0  # two sums, so that neither waits for the other
    for pair in range(len(answer) // 2):
        even, odd = even + answer[2 * pair] ** 2, odd + answer[2 * pair + 1] ** 2
    answer[true], brier = share, even + odd
    wrong = 0.0 if label == true else 1.0
    surprise = -log(min(max(share, LEAST_PROBABILITY), 1.0))
    return brier, wrong, surprise, scoring.costs[label, true] if len(scoring.costs) else wrong
