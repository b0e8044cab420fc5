"""Thresholds, the figures of `evaluate` and paired comparisons, against scikit-learn, SciPy and plain sums."""

import json
from dataclasses import asdict, fields
from functools import cache

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics

from cart_engine import InputError, fit
from cart_engine.analysis import evaluation

KINDS = {
    "tree": {"min_samples_leaf": 15},
    "costs": {"min_samples_leaf": 15, "costs": {"bad": {"good": 4}}},
    "second is positive": {"min_samples_leaf": 15, "positive": "good"},
    "c45": {"algorithm": "c45", "min_samples_leaf": 15},
    "forest": {"algorithm": "forest", "n_trees": 7, "min_samples_leaf": 4},
}


def applicants(seed, n=500):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    risk = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n)
    X[rng.random(X.shape) < 0.15] = np.nan
    return X, np.where(risk > 1, "bad", "good"), risk


@cache
def trained(kind):
    X, y, risk = applicants(0)
    return fit(X, risk if kind == "regression" else y, cv_folds=0, **KINDS.get(kind, KINDS["tree"]))


def judged(kind, **selector):
    """Return a subtree, new rows, their labels, their probabilities of the positive class, and who is of it."""
    subtree, (X, y, _) = trained(kind).subtree(**selector), applicants(1)
    positive = subtree.model.positive
    return subtree, X, y, subtree.values(X)[:, positive], y == subtree.model.classes[positive]


@pytest.mark.parametrize("kind", KINDS)
def test_a_threshold_is_one_rule_everywhere(kind):
    model, (X, y, _) = trained(kind), applicants(1)
    positive, other = model.classes[model.positive], model.classes[1 - model.positive]
    for threshold in (0, 0.2, np.sort(model.predict_proba(X, step=1)[:, model.positive])[300], 1):
        subtree = model.subtree(step=1, threshold=threshold)
        found = subtree.evaluate(X, y)
        for step in found.steps:
            labels = np.where(model.predict_proba(X, step=step.step)[:, model.positive] >= threshold, positive, other)
            assert (model.predict(X, step=step.step, threshold=threshold) == labels).all()
            assert step.metrics["error"] == approx(np.mean(labels != y))
            if kind == "costs":
                assert step.score == approx(np.mean((labels != y) * np.where(y == "bad", 4, 1)))
        labels = model.predict(X, step=1, threshold=threshold)
        assert found.confusion_matrix == metrics.confusion_matrix(y, labels).tolist()
        assert [why.prediction for why in subtree.explain(X)] == labels.tolist()
        assert [row.flagged for row in found.cutoffs if row.threshold == threshold] == approx(
            [np.mean(labels == positive)]
        )
        for node in subtree.nodes():
            assert (node.prediction == positive) == (node.probabilities[model.positive] >= threshold)


@pytest.mark.parametrize("threshold", [-0.1, 20, float("nan"), "0.2", True])
def test_a_threshold_is_a_probability(threshold):
    with pytest.raises(InputError, match="from 0 to 1") as refusal:
        trained("tree").subtree(threshold=threshold)
    assert refusal.value.setting == "threshold"


def test_what_does_not_apply_is_refused():
    X, _, risk = applicants(0)
    with pytest.raises(InputError, match="this one predicts a number"):
        trained("regression").predict(X, threshold=0.5)
    with pytest.raises(InputError, match="this one has 3"):
        fit(X, np.digitize(risk, [-1, 1]), task="classification", cv_folds=0).subtree(threshold=0.5)
    with pytest.raises(InputError, match="changes no probability"):
        trained("tree").predict_proba(X, threshold=0.5)
    with pytest.raises(InputError, match="forest of 7"):
        trained("forest").subtree().leaves(X)


@pytest.mark.parametrize("kind", ["tree", "c45"])
def test_a_rows_leaf_is_where_its_path_ends(kind):
    subtree, X, *_ = judged(kind, step=2)
    assert subtree.leaves(X).tolist() == [why.leaf.node for why in subtree.explain(X)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("weighted", [False, True])
def test_ranking_figures_are_scikit_learns(kind, weighted):
    subtree, X, y, scores, truth = judged(kind, step=1)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y)) if weighted else np.ones(len(y))
    found = subtree.evaluate(X, y, weights)
    false_rate, true_rate, thresholds = metrics.roc_curve(truth, scores, sample_weight=weights, drop_intermediate=False)
    assert found.auc == approx(metrics.roc_auc_score(truth, scores, sample_weight=weights))
    assert found.ks == approx(np.abs(true_rate - false_rate).max())
    listed = [row.threshold for row in found.cutoffs]
    assert listed == thresholds[1:].tolist() if len(thresholds) <= 101 else 40 < len(listed) <= 100
    assert (found.cutoffs[-1].flagged, found.cutoffs[-1].rate_in_rest) == (1, None)
    for row in found.cutoffs[:-1:7]:
        flagged = scores >= row.threshold
        assert row.flagged == approx(np.average(flagged, weights=weights))
        assert row.precision == approx(metrics.precision_score(truth, flagged, sample_weight=weights))
        assert row.recall == approx(true_rate[thresholds == row.threshold].item())
        assert row.lift == approx(row.precision / np.average(truth, weights=weights))
        assert row.rate_in_rest == approx(np.average(truth[~flagged], weights=weights[~flagged]))


@pytest.mark.parametrize("kind", ["tree", "forest"])
def test_the_standard_error_of_the_auc_is_delongs(kind):
    subtree, X, y, scores, truth = judged(kind)
    wins = (1 + np.sign(scores[truth, None] - scores[~truth])) / 2
    variance = wins.mean(axis=1).var(ddof=1) / truth.sum() + wins.mean(axis=0).var(ddof=1) / (~truth).sum()
    assert subtree.evaluate(X, y).auc_se == approx(variance**0.5)
    assert subtree.evaluate(X, y, np.full(len(y), 1e200)).auc_se == approx(variance**0.5)


def test_leaves_have_wilsons_interval():
    subtree, X, y, scores, truth = judged("tree", step=1)
    nodes, leaves = subtree.leaves(X), subtree.evaluate(X, y).leaves
    assert [leaf.node for leaf in leaves] == np.unique(nodes).tolist()
    for leaf in leaves:
        inside = nodes == leaf.node
        test = stats.binomtest(truth[inside].sum(), inside.sum())
        assert (leaf.rows, leaf.predicted, leaf.observed) == (test.n, scores[inside][0], approx(test.statistic))
        assert (leaf.low, leaf.high) == approx(tuple(test.proportion_ci(method="wilson")))


def test_weighted_leaves_count_their_effective_rows():
    subtree, X, y, _, truth = judged("tree", max_leaves=1)
    weights = np.random.default_rng(0).exponential(size=len(y))
    (leaf,), n = subtree.evaluate(X, y, weights).leaves, weights.sum() ** 2 / (weights**2).sum()
    assert leaf.observed == approx(np.average(truth, weights=weights))
    for end in (leaf.low, leaf.high):  # Wilson's ends are the rates from which the observed one is 1.96 errors away
        assert abs(leaf.observed - end) / np.sqrt(end * (1 - end) / n) == approx(stats.norm.ppf(0.975))


@pytest.mark.parametrize("n", [40, 500])
def test_leaves_of_numbers_have_students_interval(n):
    subtree, (X, _, y) = trained("regression").subtree(step=0), applicants(1, n)
    for leaf in subtree.evaluate(X, y).leaves:
        inside = y[subtree.leaves(X) == leaf.node]
        assert leaf.observed == approx(inside.mean())
        if len(inside) == 1:
            assert leaf.low is leaf.high is None
        else:
            radius = stats.t.ppf(0.975, len(inside) - 1) * stats.sem(inside)
            assert (leaf.observed - leaf.low, leaf.high - leaf.observed) == approx((radius, radius), rel=1e-3)


def test_counts_are_judged_as_rates_per_exposure():
    rng = np.random.default_rng(0)
    X, years = rng.normal(size=(600, 2)), rng.uniform(0.1, 3, 600)
    claims = rng.poisson(years * np.exp(X[:, 0] - 1))
    model = fit(X, claims, criterion="poisson", exposure=years, min_samples_leaf=20, cv_folds=0)
    subtree, root = model.subtree(step=0), model.subtree(max_leaves=1)
    found = subtree.evaluate(X, claims, exposure=years)
    assert found.score == approx(metrics.mean_poisson_deviance(claims / years, subtree.values(X), sample_weight=years))
    assert [step.score for step in found.steps] == approx(
        [s.score for s in root.evaluate(X, claims, exposure=years).steps]
    )
    assert root.compare(subtree, (X, X), claims, exposure=years).difference == approx(
        found.score - found.steps[-1].score
    )
    for leaf in found.leaves:
        count, exposure = (column[subtree.leaves(X) == leaf.node].sum() for column in (claims, years))
        assert leaf.low <= leaf.observed == approx(count / exposure)
        for expected in (leaf.low * exposure, leaf.high * exposure):
            assert (count - expected) ** 2 == approx(stats.norm.ppf(0.975) ** 2 * expected)
    with pytest.raises(InputError, match="Give each row's `exposure`"):
        subtree.evaluate(X, claims)
    with pytest.raises(InputError, match="trained with one"):
        fit(X, claims, criterion="poisson", cv_folds=0).subtree().evaluate(X, claims, exposure=years)


@pytest.mark.parametrize("kind", ["tree", "forest", "regression"])
def test_a_segment_is_its_own_rows_evaluated_alone(kind):
    subtree, (X, labels, risk) = trained(kind).subtree(step=2), applicants(1)
    y, weights = risk if kind == "regression" else labels, np.arange(500) % 4
    by = np.array(["south", None, "north", "", "south"] * 100, object)
    found = subtree.evaluate(X, y, weights, by=by)
    assert [segment.value for segment in found.segments] == ["north", "south", None]
    assert sum(segment.rows for segment in found.segments) == found.rows == 375
    for segment in found.segments:
        inside = np.array([(value or None) == segment.value for value in by])
        alone = subtree.evaluate(X[inside], y[inside], weights[inside])
        for field in fields(evaluation.Performance):
            assert field.name == "cutoffs" or getattr(segment, field.name) == getattr(alone, field.name)
        assert [row.threshold for row in segment.cutoffs or ()] == [row.threshold for row in found.cutoffs or ()]


@pytest.mark.parametrize("kind", ["datetime64[us]", str])
def test_dates_are_segmented_by_month(kind):
    subtree, X, y, *_ = judged("tree")
    days = np.array(["2024-01-31T23:59", "2023-12-01", "", "2024-01-01"] * 125, kind)
    found = subtree.evaluate(X, y, by=days).segments
    assert [(segment.value, segment.rows) for segment in found] == [("2023-12", 125), ("2024-01", 250), (None, 125)]


def test_segments_of_one_row_or_one_class_have_no_figure_that_is_not_a_number():
    subtree, X, y, *_ = judged("tree")
    for by in (np.arange(500) % 250, y):
        found = subtree.evaluate(X, y, by=by)
        json.dumps(asdict(found), allow_nan=False)
        assert {segment.auc_se for segment in found.segments} == {None}


def test_an_evaluation_has_a_bounded_size(monkeypatch):
    subtree, X, y, *_ = judged("tree", step=0)
    with pytest.raises(InputError, match="at most 250 segments"):
        subtree.evaluate(X, y, by=np.arange(500))
    monkeypatch.setattr(evaluation, "MAX_LEAVES", 5)
    monkeypatch.setattr(evaluation, "MAX_SEGMENT_LEAVES", 6)
    found = subtree.evaluate(X, y, by=np.arange(500) % 2)
    assert sorted(leaf.rows for leaf in found.leaves) == sorted(np.bincount(subtree.leaves(X)))[-5:]
    assert [len(segment.leaves) for segment in found.segments] == [3, 3]


def test_a_comparison_pairs_the_rows():
    (baseline, X, y, before, truth), (candidate, _, _, after, _) = judged("tree"), judged("forest", threshold=0.2)
    found = baseline.compare(candidate, (X, X), y)
    losses = {
        "brier": (2 * (before - truth) ** 2, 2 * (after - truth) ** 2),
        "error": (1.0 * ((before >= 0.5) != truth), 1.0 * ((after >= 0.2) != truth)),
    }
    for name, (first, second) in losses.items():
        change = second - first
        expected = first.mean(), second.mean(), change.mean(), stats.sem(change, ddof=0)
        assert tuple(vars(found.metrics[name]).values()) == approx(expected)
    assert (found.metric, found.rows, found.difference) == ("brier", 500, found.metrics["brier"].difference)


def test_a_comparison_of_numbers_agrees_with_evaluate():
    model, (X, _, y) = trained("regression"), applicants(1)
    y, weights = np.where(np.arange(500) % 9, 1e100 * y, np.nan), np.arange(500) % 3
    found = model.subtree(step=0).compare(model.subtree(step=3), (X, X), y, weights)
    steps = model.subtree(step=1).evaluate(X, y, weights).steps
    assert (found.baseline, found.candidate) == approx((steps[0].score, steps[3].score))
    assert np.isfinite(found.se)


def test_a_comparison_uses_one_yardstick():
    _, X, y, *_ = judged("tree")
    found = trained("costs").subtree().compare(trained("tree").subtree(), (X, X), y)
    assert (found.metric, "cost" in found.metrics) == ("brier", False)
    with pytest.raises(InputError, match="different kinds of target"):
        trained("tree").subtree().compare(trained("regression").subtree(), (X, X), y)
