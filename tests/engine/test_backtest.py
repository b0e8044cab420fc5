"""Sums over batches give what `evaluate` and `compare` give on all the rows at once."""

from dataclasses import astuple

import numpy as np
import pytest

from cart_engine.analysis import backtest as backtesting
from cart_engine.analysis.backtest import Backtest
from tests.engine.samples import columns_of, fit_rows, random_rows

KINDS = {
    "two classes": (2, {}, {}),
    "priors and a threshold": (2, {"priors": "balanced", "cv_metric": "error"}, {"threshold": 0.3}),
    "three classes, blended": (3, {"algorithm": "c45", "priors": {"k0": 0.2, "k1": 0.3, "k2": 0.5}}, {}),
    "a forest": (2, {"algorithm": "forest", "n_trees": 4, "cv_metric": "log_loss"}, {}),
    "numbers": (0, {}, {}),
    "counts": (0, {"criterion": "poisson", "exposure": "years"}, {}),
}


def rows_of(seed, classes, settings):
    rows, rng = random_rows(seed, 400, classes, gaps=0.1, weighted=True), np.random.default_rng(seed)
    if "exposure" in settings:
        return [row | {"y": int(rng.poisson(np.exp(row["y"] / 2))), "years": rng.uniform(0.5, 9)} for row in rows]
    return rows if classes else [row | {"y": 1e6 + 50 * row["y"]} for row in rows]


@pytest.mark.parametrize("kind", KINDS)
def test_batches_add_up_to_the_whole(kind):
    classes, settings, choice = KINDS[kind]
    model = fit_rows(rows_of(0, classes, settings), **settings)
    served, rows = model.subtree(step=2, **choice), rows_of(1, classes, settings)
    rows.sort(key=lambda row: (row["w"] > 1, row["y"]))  # so that the batches differ in weights, classes and range
    new = columns_of(rows)
    new["y"][5] = None
    matrix, labels = model.encode(new), {"y": new["y"], "weight": new["w"], "exposure": new.get("years")}
    backtest, batches = Backtest(served), (slice(0, 1), slice(1, 150), slice(150, None))
    sums = sum(backtest.add_up(matrix[at], **{k: v and v[at] for k, v in labels.items()}) for at in batches)
    found, whole = backtest.judge(sums, 1000, with_steps=True), served.evaluate(matrix, **labels)

    for name in ("rows", "metric", "score", "se", "predicted", "observed", "best_step"):
        assert getattr(found, name) == pytest.approx(getattr(whole, name)), name
    assert [astuple(leaf) for leaf in found.leaves] == [pytest.approx(astuple(leaf)) for leaf in whole.leaves or ()]
    for step, expected in zip(found.steps, whole.steps, strict=True):
        assert (step.score, step.se) == pytest.approx((expected.score, expected.se))
    for step in (found.steps[0], found.steps[2], found.steps[-1], found.steps[found.best_step]):
        paired = served.compare(model.subtree(step=step.step, **choice), (matrix, matrix), **labels)
        assert (step.gain, step.gain_se) == pytest.approx((-paired.difference, paired.se), rel=1e-5, abs=1e-8)
    assert (found.gain, found.gain_se, found.is_better) == (step.gain, step.gain_se, step.gain > step.gain_se)


def test_a_long_sequence_lists_its_ends_with_the_served_and_the_best_step(monkeypatch):
    model, new = fit_rows(random_rows(0, 400, 0), min_samples_leaf=1), columns_of(random_rows(1, 400, 0))
    backtest = Backtest(model.subtree(step=7))
    sums = backtest.add_up(model.encode(new), new["y"])
    whole = backtest.judge(sums, 0, with_steps=True)
    monkeypatch.setattr(backtesting, "MAX_STEPS", 10)
    listed = backtest.judge(sums, 0, with_steps=True).steps
    assert len(listed) <= 12 < len(whole.steps)
    assert {whole.steps[step] for step in (0, 7, whole.best_step, -1)} <= set(listed) <= set(whole.steps)
