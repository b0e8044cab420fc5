import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import cart_engine
from cart_engine.sklearn import CartClassifier, CartRegressor, ForestClassifier, ForestRegressor
from tests.engine.samples import random_rows

ESTIMATORS = [CartClassifier(), CartRegressor(), ForestClassifier(n_trees=10), ForestRegressor(n_trees=10)]
WEIGHTS_AS_ROWS = CartRegressor(min_samples_leaf=1, max_surrogates=0, cv_folds=0)


def expected_failures(estimator):
    reason = "Leaf sizes, folds and bootstraps count rows, so a weight of 2 is not the same as two rows."
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return {} if estimator.cv_folds == 0 else dict.fromkeys(checks, reason)


@parametrize_with_checks([*ESTIMATORS, WEIGHTS_AS_ROWS], expected_failed_checks=expected_failures, xfail_strict=True)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_grid_search_over_a_pipeline():
    X, y = load_breast_cancer(return_X_y=True)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), CartClassifier()), {"cartclassifier__max_leaves": [1, 8]}, cv=3
    )
    assert search.fit(X, y).best_params_ == {"cartclassifier__max_leaves": 8}
    assert search.best_score_ > 0.9
    assert (
        cross_val_score(make_pipeline(StandardScaler(), ForestRegressor()), *load_diabetes(return_X_y=True)).mean()
        > 0.4
    )


def test_a_frame_keeps_its_categories_and_missing_values():
    X = pd.DataFrame(random_rows(0, 200, 3, gaps=0.1))
    y = X.pop("y")
    estimator, model = CartClassifier().fit(X, y), cart_engine.fit(X, y)
    assert estimator.model_.to_bytes() == model.to_bytes()
    assert np.array_equal(estimator.set_params(alpha=0.01).predict_proba(X), model.predict_proba(X, alpha=0.01))


@pytest.mark.parametrize(("n_jobs", "threads"), [(None, None), (3, 3), (-1, 8), (-2, 7), (-20, 1)])
def test_a_negative_n_jobs_leaves_cores_free(monkeypatch, n_jobs, threads):
    asked = []
    monkeypatch.setattr("os.sched_getaffinity", lambda process: range(8), raising=False)
    monkeypatch.setattr(cart_engine, "fit", lambda *table, threads, **settings: asked.append(threads))
    CartRegressor(n_jobs=n_jobs).fit([[0], [1]], [0.5, 1.5])
    assert asked == [threads]


def test_a_threshold_needs_no_new_fit():
    X, y = load_breast_cancer(return_X_y=True)
    estimator = CartClassifier(positive=0, min_samples_leaf=20, rule="unpruned").fit(X, y)
    flagged = estimator.set_params(threshold=0.04).predict(X) == 0
    assert np.array_equal(flagged, estimator.predict_proba(X)[:, 0] >= 0.04)
    assert flagged.sum() > (estimator.set_params(threshold=None).predict(X) == 0).sum()


@pytest.mark.parametrize("kind", [CartRegressor, ForestRegressor])
def test_rates_for_each_unit_of_exposure_that_never_fall(kind):
    rng = np.random.default_rng(0)
    X, years = rng.uniform(size=(3000, 1)), rng.uniform(5, 15, 3000)
    estimator = kind(criterion="poisson", monotone={"x0": "increasing"}, min_samples_leaf=100)
    estimator.fit(X, rng.poisson(years * (1 + (X[:, 0] > 0.5))), exposure=years)
    rates = estimator.predict(np.linspace(0.1, 0.9, 50)[:, None])
    assert (np.diff(rates) >= -1e-12).all()
    assert rates[[0, -1]] == pytest.approx([1, 2], rel=0.05)
