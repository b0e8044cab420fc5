"""Shrinkage, repeats, paired errors and the held-out AUC, against plain recomputations from each fold's own model."""

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

import cart_engine
from cart_engine.learn.bags import Bags
from cart_engine.learn.holdout import make_folds
from tests.engine.samples import column, columns_of, fit_rows, random_rows, training, values


def held_out_values(model, rows, settings, repeat=0):
    """Return (steps, rows, values): each row's answer from a model that is fitted without its fold."""
    planned = training(rows, **settings)
    folds = make_folds(planned._table, planned.settings, repeat).of_row
    alphas = np.array(column(model, "alpha_min"))
    typical, found = (
        [*np.sqrt(alphas[:-1] * alphas[1:]), np.inf],
        np.zeros((len(alphas), len(rows), model.loss.n_values)),
    )
    own = {**settings, "cv_folds": 0, "cv_repeats": None, "cv_metric": None, "shrinkage": model.settings.shrinkage}
    for fold in np.unique(folds):
        learnt, held = ([row for row, at in zip(rows, folds, strict=True) if (at == fold) == side] for side in (0, 1))
        other = fit_rows(learnt, **own)
        found[:, folds == fold] = [values(other, held, alpha=alpha) for alpha in typical]
    return found


def losses(model, rows, found):
    y = np.array([row["y"] for row in rows])
    truth = y[:, None] == np.array(model.classes) if model.classes else y[:, None]
    if model.settings.cv_metric == "log_loss":
        return -np.log(np.maximum((found * truth).sum(axis=-1), 1e-15))
    return np.square(found - truth).sum(axis=-1)


def mean_and_error(by_row, weights):
    mean = by_row @ weights / weights.sum()
    return mean, np.sqrt(np.square(by_row - mean[:, None]) @ weights**2) / weights.sum()


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (0, {}),
        (2, {}),
        (0, {"cv_repeats": 3}),
        (2, {"cv_repeats": 2, "shrinkage": 10, "cv_metric": "log_loss"}),
        (3, {"shrinkage": "auto"}),
        (2, {"monotone": {"x2": "increasing"}}),
        (2, {"algorithm": "c45"}),
    ],
)
def test_the_scores_equal_those_of_each_folds_own_model(classes, settings):
    rows, settings = random_rows(3, 240, classes, levels=(3,), weighted=True), {"cv_folds": 4, **settings}
    model = cart_engine.Model.from_bytes(fit_rows(rows, **settings).to_bytes())
    steps, weights = model.steps, np.array(columns_of(rows)["w"])
    found = np.array(
        [held_out_values(model, rows, settings, repeat) for repeat in range(settings.get("cv_repeats", 1))]
    )
    by_repeat = losses(model, rows, found)
    by_row = by_repeat.mean(axis=0)
    mean, error = mean_and_error(by_row, weights)
    assert (column(model, "cv_score"), column(model, "cv_se")) == (approx(mean), approx(error, rel=1e-5))

    excess, paired_error = mean_and_error(by_row - by_row[steps.cv_min], weights)
    assert steps.scores.paired_error == approx(paired_error, abs=1e-6)
    assert model.subtree(rule="cv_paired").step.step == np.flatnonzero(excess <= paired_error + 1e-12)[-1]
    if len(by_repeat) > 1:
        best = [np.flatnonzero(scores <= scores.min() * (1 + 1e-9))[-1] for scores in by_repeat @ weights]
        assert steps.repeat_leaves == [steps[step].leaves for step in best]
    if classes == 2:
        scored, y = [step.step for step in steps if step.metrics["auc"] is not None], columns_of(rows)["y"]
        assert {0, steps.cv_min, steps.cv_1se, steps.cv_paired} <= set(scored)
        for step in scored:
            areas = [roc_auc_score(y, each[step, :, 1].round(9), sample_weight=weights) for each in found]
            assert steps[step].metrics["auc"] == approx(np.mean(areas), abs=1e-4)


def test_a_forests_auc_and_paired_errors_are_out_of_bag():
    rows = random_rows(0, 300, 2)
    model = fit_rows(rows, algorithm="forest", n_trees=25)
    out = np.array([Bags(model.settings).counts(tree, 300) == 0 for tree in range(25)])
    matrix, y, kept = model.encode(columns_of(rows)), np.array(columns_of(rows)["y"]) == "k1", out.any(axis=0)

    def shares(step):
        limits, by_tree = model.subtree(step=step).limits, []
        for tree in range(25):
            others_at_root = np.where(np.arange(25) == tree, limits, 1)
            roots = sum(model.trees[other].values[0, 1] for other in range(25) if other != tree)
            by_tree.append(25 * model.trees.predict(matrix, others_at_root, 1)[:, 1] - roots)
        return ((np.array(by_tree) * out).sum(axis=0) / np.maximum(out.sum(axis=0), 1))[kept]

    best, paired = shares(model.steps.cv_min), shares(len(model.steps) - 2)
    assert model.subtree().step.metrics["auc"] == approx(roc_auc_score(y[kept], best.round(9)), abs=1e-4)
    excess = 2 * (paired - y[kept]) ** 2 - 2 * (best - y[kept]) ** 2
    assert model.steps.scores.paired_error[-2] == approx(excess.std() / kept.sum() ** 0.5, rel=1e-4)


def test_a_sample_of_a_large_table_stands_for_all_of_it(monkeypatch):
    rows = random_rows(0, 6000, 2)
    whole = fit_rows(rows, min_samples_leaf=30).steps
    monkeypatch.setattr("cart_engine.analysis.scoring._MOST_HISTORIES", 2000)
    sampled = fit_rows(rows, min_samples_leaf=30).steps
    assert sampled.columns["cv_score"] == approx(whole.columns["cv_score"])
    assert sampled.scores.paired_error[-1] == approx(whole.scores.paired_error[-1], rel=0.05)
    assert 0 < abs(sampled[0].metrics["auc"] - whole[0].metrics["auc"]) < 0.03


def test_with_a_rare_class_the_paired_rule_keeps_what_one_standard_error_loses():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 3))
    model = cart_engine.fit(X, rng.random(10_000) < np.where(X[:, 0] > 1, 0.13, 0.035), rule="cv_paired")
    assert model.subtree(rule="cv_1se").step.leaves == 1
    assert model.subtree().nodes()[0].split.feature == "x0"


@pytest.mark.parametrize(("classes", "settings"), [(0, {}), (3, {}), (2, {"algorithm": "forest", "n_trees": 3})])
def test_shrinkage_moves_each_value_from_its_parents_and_changes_no_split(classes, settings):
    rows = random_rows(0, 200, classes, gaps=0.1)
    plain, shrunk = fit_rows(rows, **settings), fit_rows(rows, shrinkage=20, **settings)
    shrunk = cart_engine.Model.from_bytes(shrunk.to_bytes())
    assert all(column(shrunk, name) == column(plain, name) for name in ("alpha_min", "leaves", "risk"))
    nodes = {node.id: node for node in shrunk.subtree(step=0).nodes(shrunk.n_trees - 1)}
    for node, before in zip(nodes.values(), plain.subtree(step=0).nodes(plain.n_trees - 1), strict=True):
        assert (node.split, node.observed) == (before.split, before.probabilities or (before.prediction,))
        wanted, parent = np.array(node.observed), nodes.get(node.parent)
        if parent:
            wanted = (parent.probabilities or parent.prediction) + (wanted - parent.observed) / (1 + 20 / parent.rows)
        assert (node.probabilities or (node.prediction,)) == approx(wanted)


@pytest.mark.parametrize("settings", [{}, {"validation_fraction": 0.3}, {"algorithm": "forest", "n_trees": 5}])
def test_auto_shrinkage_scores_about_as_well_as_the_best_strength(settings):
    rows = random_rows(1, 1500, 0)
    auto = fit_rows(rows, shrinkage="auto", **settings)
    scores = [fit_rows(rows, shrinkage=strength, **settings).subtree().step.cv_score for strength in (0, 5, 30, 200)]
    assert auto.subtree().step.cv_score <= min(1.01 * min(scores), 0.999 * scores[0])
    assert fit_rows(rows, **{"weight": "w", **auto.settings.to_dict()}).to_bytes() == auto.to_bytes()


def test_repeats_of_group_folds_differ_and_keep_each_group_whole():
    rows = [{**row, "g": at % 40} for at, row in enumerate(random_rows(0, 300))]
    planned = training(rows, cv_group_column="g", cv_repeats=2, cv_folds=4)
    one, other = (make_folds(planned._table, planned.settings, repeat).of_row for repeat in range(2))
    assert (other[:40] == other[40:80]).all()
    assert len(set(zip(one, other, strict=True))) > 8
    assert len(planned.run().steps.repeat_leaves) == 2


@pytest.mark.parametrize(
    "settings",
    [
        {"cv_repeats": 2, "validation_fraction": 0.3},
        {"cv_repeats": 2, "algorithm": "forest"},
        {"cv_repeats": 2, "cv_time_column": "x2"},
        {"shrinkage": "auto", "cv_folds": 0},
        {"rule": "cv_paired", "cv_folds": 0},
        {"shrinkage": 3, "algorithm": "c45"},
        {"grow": True},
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(settings):
    with pytest.raises(cart_engine.InputError, match="does not apply") as caught:
        fit_rows(random_rows(0), **settings)
    assert caught.value.setting == next(iter(settings))
