"""Settings that do not apply and tables that cannot be learnt from are refused by name; a bare root is explained."""

import numpy as np
import pytest

import cart_engine
from tests.engine.samples import TEXTBOOK, fit_rows, random_rows


@pytest.mark.parametrize(
    ("classes", "settings", "cause"),
    [
        (2, {"n_trees": 5}, "n_trees does not apply to cart"),
        (2, {"algorithm": "forest", "confidence": 0.25}, "confidence does not apply to forest"),
        (2, {"algorithm": "c45", "max_surrogates": 0}, "max_surrogates does not apply to c45"),
        (2, {"algorithm": "c45", "criterion": "gini"}, "criterion=gini does not apply to c45"),
        (2, {"algorithm": "id3"}, "id3 takes categorical columns only, and these are not: 'x0'"),
        (0, {"algorithm": "c45"}, "task=regression does not apply to c45"),
        (0, {"task": None, "priors": "balanced"}, "priors does not apply to regression"),
        (0, {"prune_by": "error"}, "prune_by=error does not apply to regression"),
        (2, {"cv_metric": "mse"}, "cv_metric=mse does not apply to classification"),
        (2, {"cv_metric": "cost"}, "without costs"),
        (2, {"cv_folds": 0, "rule": "cv_1se"}, "rule=cv_1se does not apply with cv_folds=0"),
        (2, {"cv_folds": 5, "validation_fraction": 0.2}, "cv_folds=5 does not apply with validation_fraction"),
        (2, {"cv_group_column": "c0", "cv_time_column": "x0"}, "at most one"),
        (2, {"cv_group_column": "w"}, "at least two different values"),
        (2, {"cv_time_column": "c0"}, "is date, but row"),
        (2, {"validation_fraction": 0.001}, "leaves one side empty"),
        (2, {"cv_folds": 1}, "cv_folds must be"),
        (2, {"max_depth": True}, "max_depth must be a whole number"),
        (2, {"min_sample_leaf": 2}, "Did you mean 'min_samples_leaf'"),
        (2, {"algorithm": "forest", "max_features": 9}, "only 5 features"),
        (2, {"features": ["X0"]}, "Did you mean 'x0'"),
        (2, {"priors": {"k0": 1}}, "'k1' is missing"),
        (2, {"costs": {"k9": {"k0": 1}}}, "'k9', which is not a class"),
        (2, {"costs": {"k0": {"k0": 1}}}, "must cost 0"),
        (2, {"costs": {"k0": {"k1": 0}}}, "must cost more than 0"),
        (2, {"costs": {"k0": {"k1": -1}}}, "no negative cost"),
    ],
)
def test_a_bad_setting_is_named(classes, settings, cause):
    with pytest.raises(cart_engine.InputError, match=cause):
        fit_rows(random_rows(0, 40, classes), **settings)


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ({"x": [1, np.inf]}, "ab", "'x' holds infinity in row 2"),
        ({"x": [1, "one"]}, "ab", "row 2 is 'one'"),
        ({"x": [1, 2]}, [1, True], "mixes booleans and numbers"),
        ({"x": [1, 2, 3]}, "ab", "'x' has 3 rows"),
        ({"x": [1, 2, 3]}, [1, 2, 3], "Set task"),
        ({"x": [1, 2]}, [None, None], "No row has"),
        ({"x": []}, [], "no rows"),
        ({}, "ab", "leaves 0"),
        ({"x": [1, 2, 3]}, [1e200, 0.5, 0], "Rescale"),
        ({"x": [1, 2], "w": [1, -1]}, "ab", "'w', row 2, is negative"),
        ({"x": [1, 2], "w": [1, None]}, "ab", "'w', row 2, is missing"),
        ({"x": [1, 2], "w": [0, 0]}, "ab", "is zero"),
    ],
)
def test_a_bad_table_is_named(X, y, cause):
    with pytest.raises(cart_engine.InputError, match=cause):
        cart_engine.fit(X, list(y), weight="w" if "w" in X else None)


def test_rows_with_no_target_are_dropped_and_counted():
    model = cart_engine.fit({"x": [1, 2, 3], "empty": [None] * 3}, [None, 10.5, 10.5])
    assert model.notes[0] == "Rows dropped because their target is missing: 1."
    assert model.predict({"x": [1], "empty": [4]}).tolist() == [10.5]


def test_one_row_trains_with_no_scores():
    for algorithm in ("cart", "forest", "c45"):
        model = cart_engine.fit({"x": [1]}, ["a"], algorithm=algorithm)
        assert (model.steps.cv_min, model.subtree().chosen_by) == (None, "unpruned")
        assert cart_engine.Model.from_bytes(model.to_bytes()).predict({"x": [5]}).tolist() == ["a"]


@pytest.mark.parametrize(("algorithm", "added"), [("cart", TEXTBOOK), ("forest", TEXTBOOK), ("c45", {})])
def test_a_setting_that_a_stored_model_lacks_means_what_it_did(algorithm, added):
    stored = {"algorithm": algorithm, "min_samples_leaf": 7, "seed": 0}
    assert cart_engine.Settings.as_stored(**stored).to_dict() == stored | added


def test_a_stored_model_loads_whatever_the_defaults_have_become(monkeypatch):
    data = cart_engine.fit({"x": [1, 2]}, ["a", "b"]).to_bytes()
    monkeypatch.setattr("cart_engine.settings.training._defaults", lambda *_: {"max_depth": 30})
    assert cart_engine.Model.from_bytes(data).settings.max_depth is None
