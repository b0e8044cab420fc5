"""What a new model's notes say, and when they stay silent."""

import warnings

import numpy as np
import pytest

import cart_engine

ALGORITHMS = [{}, {"algorithm": "forest", "n_trees": 30}]


def loans(n=1500, rate=0.25):
    rng = np.random.default_rng(0)
    X = {f"x{i}": rng.normal(size=n) for i in range(6)}
    return X, np.where(rng.random(n) < rate * (1 + 0.9 * np.tanh(3 * X["x0"])), "bad", "good"), rng


def notes_about(word, X, y, **settings):
    return [note for note in cart_engine.fit(X, y, **settings).notes if word in note]


@pytest.mark.parametrize(
    ("y", "settings", "advice"),
    [
        (["a"] * 40, {}, "the same target"),
        (["a"] * 20 + ["b"] * 20, {"min_samples_leaf": 30}, "min_samples_leaf=30"),
        (["a"] * 20 + ["b"] + ["a"] * 19, {"prune_by": "error"}, "Try prune_by=impurity"),
        (["a", "b"] * 20, {}, "no split scored better on held-out rows"),
    ],
)
def test_a_bare_root_is_explained(y, settings, advice):
    (note,) = cart_engine.fit({"x": np.arange(40)}, y, **settings).notes
    assert "only the root" in note
    assert advice in note


def test_a_useful_tree_has_no_notes():
    assert cart_engine.fit({"x": np.arange(40)}, ["a"] * 20 + ["b"] * 20).notes == ()


@pytest.mark.parametrize("settings", [*ALGORITHMS, {"cv_folds": 0}])
def test_a_column_known_only_after_the_outcome_is_named(settings):
    X, y, rng = loans()
    bad = y == "bad"
    leaks = {
        "a flag": bad ^ (rng.random(len(y)) < 0.005),
        "an amount": bad * rng.exponential(size=len(y)),
        "only being there": np.where(bad, rng.normal(size=len(y)), np.nan),
    }
    for name, column in leaks.items():
        (note,) = notes_about("leak", X | {name: column}, y, **settings)
        assert repr(name) in note
    assert notes_about("'logged'", X | {"logged": np.log(10 + X["x1"])}, X["x1"] + 0.0, ignore=["x1"], **settings)
    assert not notes_about("leak", X, y, **settings)
    assert not notes_about("leak", X, X["x0"] + X["x1"], **settings)


@pytest.mark.parametrize("settings", ALGORITHMS)
def test_a_date_under_random_folds_points_to_folds_in_time(settings):
    X, y, _ = loans()
    X["opened"] = np.datetime64("2020-01-01") + (X.pop("x0") * 100).astype("timedelta64[D]")
    (note,) = notes_about("cv_time_column", X, y, **settings)
    assert "'opened'" in note
    assert not notes_about("cv_time_column", X, y, cv_time_column="opened", features=list(X), **settings)
    assert not notes_about("cv_time_column", X, y, ignore=["opened"], **settings)


@pytest.mark.parametrize("settings", [{}, {"algorithm": "forest", "max_depth": 2}])
def test_a_class_that_is_never_predicted_is_named(settings):
    X, y, _ = loans(4000, rate=0.06)
    (note,) = notes_about("predicts 'bad'", X, y, **settings)
    assert "priors" in note
    assert not notes_about("predicts", X, y, priors="balanced", **settings)


def test_one_small_leaf_that_predicts_a_class_is_enough():
    x = np.arange(5000.0) / 7
    assert not notes_about("predicts", {"x": x}, np.where((x > 100.1) & (x < 101), "bad", "good"))


def test_each_note_is_a_warning_at_the_line_that_trained():
    X, y, _ = loans(4000, rate=0.06)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = cart_engine.fit(X, y)
    assert [str(each.message) for each in caught] == list(model.notes) != []
    assert {(each.category, each.filename) for each in caught} == {(cart_engine.TrainingNote, __file__)}


def test_validation_rows_without_the_weight_column_are_said_to_weigh_alike():
    X, y, _ = loans(200)
    weighted = X | {"w": np.arange(1.0, 201)}
    assert notes_about("weigh the same", weighted, y, weight="w", validation_dataset=(X, y))
    assert not notes_about("weigh the same", weighted, y, weight="w", validation_dataset=(weighted, y))
