"""Held-out scores, against refitting, pruning and predicting for each step in turn."""

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics
from sklearn.calibration import calibration_curve

import cart_engine
from cart_engine.learn.bags import Bags
from cart_engine.learn.holdout import make_folds, validation_rows
from cart_engine.trees.ensemble import Trees
from cart_engine.trees.joining import join
from tests.engine import oracle
from tests.engine.samples import column, columns_of, fit_rows, random_rows, training, values

COSTS = {"k0": {"k1": 5}, "k2": {"k0": 0.5, "k1": 3}}


def losses(answers, rows, classes, costs=None):
    """Each row's losses, by name."""
    if classes is None:
        misses = answers[:, 0] - [row["y"] for row in rows]
        return {"mse": misses**2, "mae": abs(misses)}
    true = np.array([classes.index(row["y"]) for row in rows])
    cost = np.array([[(costs or {}).get(t, {}).get(p, float(t != p)) for p in classes] for t in classes])
    labels = np.round(answers @ cost, 10).argmin(axis=1)
    return {
        "brier": ((answers - np.eye(len(classes))[true]) ** 2).sum(axis=1),
        "error": (labels != true) * 1.0,
        "log_loss": -np.log(np.maximum(answers[np.arange(len(rows)), true], 1e-15)),
        **({"cost": cost[true, labels]} if costs else {}),
    }


def assert_scored(step, answers, rows, model):
    weights, settings = np.array([row["w"] for row in rows]), model.settings
    if settings.priors:
        totals = oracle.class_weights(rows)
        weights /= [totals[row["y"]] for row in rows]
    wanted = losses(answers, rows, model.classes, settings.costs)
    for name, loss in wanted.items():
        assert step.metrics[name] == approx(np.average(loss, weights=weights), abs=1e-10), name
    loss = wanted[settings.cv_metric]
    assert step.cv_score == approx(np.average(loss, weights=weights), abs=1e-10)
    assert step.cv_se == approx(np.sqrt((weights**2 * (loss - step.cv_score) ** 2).sum()) / weights.sum(), abs=1e-7)
    if model.classes is None:
        assert step.metrics["r2"] == approx(
            metrics.r2_score([r["y"] for r in rows], answers[:, 0], sample_weight=weights)
        )


def typical_alpha(step):
    return np.inf if step.alpha_max is None else np.sqrt(step.alpha_min * step.alpha_max) * (1 + 1e-9)


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (0, {}),
        (0, {"cv_metric": "mae", "min_samples_leaf": 1}),
        (2, {}),
        (2, {"prune_by": "error", "cv_metric": "error", "priors": "balanced"}),
        (3, {"costs": COSTS, "prune_by": "error"}),
        (3, {"criterion": "entropy", "max_leaf_nodes": 9}),
        (3, {"algorithm": "c45"}),
        (3, {"algorithm": "c45", "confidence": 0.25}),
        (3, {"algorithm": "id3", "features": ["c0", "c1"]}),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_one_pass_cross_validation_equals_refitting(seed, classes, settings):
    rows = random_rows(seed, 120, classes, gaps=0.1 * seed, weighted=seed == 1)
    model = fit_rows([{**row, "fold": i % 4} for i, row in enumerate(rows)], cv_fold_column="fold", **settings)
    unscored = {name: value for name, value in settings.items() if name != "cv_metric"}
    folds = [fit_rows([r for i, r in enumerate(rows) if i % 4 != k], cv_folds=0, **unscored) for k in range(4)]
    held_out = [row for k in range(4) for row in rows[k::4]]
    for step in model.steps:
        answers = np.concatenate([values(fold, rows[k::4], alpha=typical_alpha(step)) for k, fold in enumerate(folds)])
        assert_scored(step, answers, held_out, model)


@pytest.mark.parametrize(("classes", "settings"), [(0, {}), (2, {"max_surrogates": 2}), (3, {"costs": COSTS})])
def test_out_of_bag_scores_equal_a_plain_recomputation(classes, settings):
    rows = random_rows(classes, 300, classes, gaps=0.1, weighted=True)
    model = fit_rows(rows, algorithm="forest", n_trees=7, **settings)
    matrix, bags = model.encode(columns_of(rows)), Bags(model.settings)
    out = np.array([bags.counts(tree, len(rows)) == 0 for tree in range(7)])
    scored = out.any(axis=0)
    assert f"never out of bag: {(~scored).sum()}" in model.notes[0]
    assert [model.subtree(step=0).nodes(tree)[0].rows for tree in range(7)] == (~out).sum(axis=1).tolist()
    members = [Trees(join([tree]), model.features) for tree in model.trees]
    for step in model.steps:
        each = np.array([tree.predict(matrix, tree.limits_at(np.array([step.alpha_min]))[0], 1) for tree in members])
        assert values(model, rows, step=step.step) == approx(each.mean(axis=0))
        answers = (each * out[:, :, None]).sum(axis=0)[scored] / out.sum(axis=0)[scored, None]
        assert_scored(step, answers, [row for row, kept in zip(rows, scored, strict=True) if kept], model)


@pytest.mark.parametrize("algorithm", ["cart", "forest", "c45"])
def test_a_validation_set_scores_the_models_own_steps(algorithm):
    rows = random_rows(1, 200, 3, gaps=0.1, weighted=True)
    split = training(rows, algorithm=algorithm, validation_fraction=0.3)
    held = validation_rows(split._table, split.settings)
    learnt, validation = ([row for row, h in zip(rows, held, strict=True) if h == side] for side in (False, True))
    assert len(validation) == 60
    X = columns_of(validation)
    by_dataset = fit_rows(learnt, algorithm=algorithm, validation_dataset=(X, X["y"]))
    model = split.run()
    assert column(model, "cv_score") == approx(column(by_dataset, "cv_score"))
    for step in model.steps:
        assert_scored(step, values(model, validation, step=step.step), validation, model)


def folds_of(rows, **settings):
    planned = training(rows, **settings)
    return make_folds(planned._table, planned.settings)


def test_folds_are_stratified_and_seeded():
    rows = random_rows(0, 203, 3)
    folds = folds_of(rows)
    for label in ("k0", "k1", "k2"):
        assert np.ptp(np.bincount(folds.of_row[[row["y"] == label for row in rows]])) <= 1
    assert (folds.of_row == folds_of(rows).of_row).all()
    assert (folds.of_row != folds_of(rows, seed=1).of_row).mean() > 0.8
    assert folds_of(rows[:4]).count == 4


def test_grouped_folds_expose_a_leak_that_plain_folds_reward():
    rng = np.random.default_rng(0)
    rows = [
        {"x": x, "y": y, "w": 1, "group": f"g{g}"} for g, (x, y) in enumerate(rng.random((60, 2))) for _ in range(6)
    ]
    folds = folds_of(rows, cv_group_column="group", cv_folds=5)
    assert np.ptp(folds.of_row.reshape(60, 6), axis=1).max() == 0
    assert np.bincount(folds.of_row).tolist() == [72] * 5
    assert fit_rows(rows, ignore=["group"]).steps[0].metrics["r2"] > 0.9
    assert fit_rows(rows, cv_group_column="group").steps[0].metrics["r2"] < 0


def test_time_folds_score_only_later_rows():
    days = np.random.default_rng(0).integers(0, 30, 150)
    rows = [
        {**row, "day": np.datetime64("2024-01-01") + day} for row, day in zip(random_rows(0, 150, 0), days, strict=True)
    ]
    folds, model = folds_of(rows, cv_time_column="day", cv_folds=4), fit_rows(rows, cv_time_column="day", cv_folds=4)
    assert folds.count == 4
    assert "day" not in [feature.name for feature in model.features]
    later = [[rows[i] for i in folds.held_out_rows(k)] for k in range(4)]
    earlier = [[row for row in rows if row["day"] < min(r["day"] for r in held)] for held in later]
    refits = [fit_rows(past, ignore=["day"], cv_folds=0) for past in earlier]
    for step in model.steps:
        answers = [values(refit, held, alpha=typical_alpha(step)) for refit, held in zip(refits, later, strict=True)]
        assert_scored(step, np.concatenate(answers), [row for held in later for row in held], model)


@pytest.mark.parametrize(("classes", "algorithm"), [(2, "cart"), (3, "forest"), (3, "c45")])
def test_evaluate_agrees_with_scikit_learn(classes, algorithm):
    model = fit_rows(random_rows(0, 300, classes, gaps=0.1), algorithm=algorithm)
    X = columns_of(random_rows(0, 300, classes, gaps=0.2)[:200])
    found = model.subtree().evaluate(model.encode(X), X["y"], X["w"])
    shares, labels = model.predict_proba(X), model.predict(X)
    assert found.confusion_matrix == metrics.confusion_matrix(X["y"], labels).tolist()
    assert found.auc == approx(
        metrics.roc_auc_score(X["y"], shares[:, 1] if classes == 2 else shares, multi_class="ovr")
    )
    assert found.metrics["error"] == approx(1 - metrics.accuracy_score(X["y"], labels))
    for step in found.steps:
        brier = metrics.brier_score_loss(X["y"], model.predict_proba(X, step=step.step), scale_by_half=False)
        assert step.score == approx(brier)
    assert sum(part.rows for part in found.calibration) == found.rows == 200
    if classes == 2:
        observed, predicted = calibration_curve(X["y"], np.minimum(shares[:, 1] + 1e-12, 1), pos_label="k1", n_bins=10)
        assert [(part.observed, part.predicted) for part in found.calibration] == approx(np.c_[observed, predicted])


def test_evaluate_names_an_unknown_class():
    model = fit_rows(rows := random_rows(0))
    with pytest.raises(cart_engine.InputError, match="'other', in row 2"):
        model.subtree().evaluate(model.encode(columns_of(rows[:2])), ["k0", "other"], [1, 1])


def test_a_weighted_model_is_never_scored_unweighted_unasked():
    model = fit_rows(rows := random_rows(0, weighted=True))
    with pytest.raises(cart_engine.InputError, match="trained with weights"):
        model.subtree().evaluate(model.encode(columns_of(rows)), columns_of(rows)["y"])


def test_priors_leave_the_observed_rates_as_they_were_observed():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    y = rng.random(3000) < 0.05 + 0.1 * (x > 0)
    model = cart_engine.fit({"x": x}, y, priors="balanced")
    found, shares = model.subtree().evaluate(model.encode({"x": x}), y), model.predict_proba({"x": x})[:, 1]
    assert len(found.calibration) > 1
    for part in found.calibration:
        assert part.observed == approx(y[(part.low <= shares) & (shares < part.high)].mean())
