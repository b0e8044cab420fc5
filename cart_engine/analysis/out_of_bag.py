"""A forest's answers, for drift.

A forest is surer of its training rows than of any others, so the reference is their out-of-bag answers. Those come from
fewer trees and scatter more. To match them, each new row is answered by a similar share of the trees, drawn at random.
"""

import zlib
from collections.abc import Sequence
from math import exp

import numpy as np

from cart_engine.analysis.scoring import History
from cart_engine.data.profile import Histogram
from cart_engine.kernels.predict.descent import LEFT_OUT
from cart_engine.losses import Loss
from cart_engine.parallel import blocks
from cart_engine.trees.predictor import Predictor

_MOST_ROWS = 4_000
_GRAIN = 1e-6  # of the largest answer; closer ones differ only by the rounding of a running sum
_DESCENTS_A_BLOCK = 500_000


def answers_by_step(histories: Sequence[History], n_steps: int, loss: Loss) -> list[Histogram]:
    """Bin the out-of-bag numbers, or probabilities of the positive class. A forest's histories hold every step."""
    stride = sum(len(history.rows) for history in histories) // _MOST_ROWS + 1
    shares = np.concatenate([history.changes["share"].reshape(-1, n_steps)[::stride] for history in histories])
    answers = np.nan_to_num(1 - shares if loss.positive == 0 else shares)  # a history's float32 may have overflowed
    grain, histograms = _GRAIN * float(np.abs(answers).max()) or 1.0, []
    for column in np.rint(answers.T / np.float64(grain), order="C"):
        binned = Histogram.of_deciles(*np.unique(column, return_counts=True))
        histograms.append(Histogram((binned.edges + 0.5) * grain, binned.counts))
    return histograms


def answers_of_some_trees(predictor: Predictor, matrix: np.ndarray) -> np.ndarray:
    """Answer each row as if it were out of bag. A row for which no tree is drawn is left out, as in training."""
    model, trees = predictor.model, predictor.model.trees
    # Seeding by the rows gives the same figures each time, and other draws to the next batch.
    rng = np.random.default_rng(zlib.crc32(matrix[:100].tobytes()))
    values, found = trees.forest.tables.values[:, model.positive or 0], []
    for block in blocks(len(matrix), _DESCENTS_A_BLOCK // len(trees) + 1):
        draws = rng.random((len(trees), len(matrix[block])), np.float32)
        is_out = draws < exp(-(model.settings.sample_fraction or 1.0))
        nodes = np.where(is_out, np.int32(0), np.int32(LEFT_OUT))
        trees.find_leaves(matrix[block], predictor.limits, nodes)
        totals, n_trees = (values[nodes + trees.forest.starts[:-1, :1]] * is_out).sum(axis=0), is_out.sum(axis=0)
        found.append(totals[n_trees > 0] / n_trees[n_trees > 0])
    return np.concatenate(found)
