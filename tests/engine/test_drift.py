"""Drift equals a recomputation in pandas, stays quiet on the training population, and sees a real change."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import cart_engine
from cart_engine import InputError, Model
from tests.engine.psi import psi, psi_of_numbers

KINDS = {
    "tree": ({}, {}),
    "unpruned": ({"min_samples_leaf": 1}, {"step": 0}),
    "priors": ({"priors": "balanced"}, {}),
    "c45": ({"algorithm": "c45"}, {}),
    "forest": ({"algorithm": "forest", "n_trees": 20}, {}),
    "regression": ({"target": "loss"}, {"step": 0}),
    "regression forest": ({"target": "loss", "algorithm": "forest", "n_trees": 5}, {"max_leaves": 60}),
    "forest with folds": ({"algorithm": "forest", "n_trees": 3, "cv_folds": 2}, {}),
    "classes": ({"target": "grade"}, {}),
}


def population(n, seed, shift=0.0):
    rng = np.random.default_rng(seed)
    income, debt = rng.normal(-shift, 1, n), rng.exponential(size=n)
    region = rng.choice(["north", "south", "west", "isles"], n, p=[0.5, 0.3, 0.19, 0.01])
    risk = debt - income + (region == "south") + rng.normal(size=n)
    table = {
        "income": np.where(rng.random(n) < 0.05, np.nan, income),
        "debt": debt,
        "arrears": rng.poisson(0.1, n),
        "region": region,
        "branch": np.char.add("b", (rng.zipf(1.3, n) % 300).astype(str)),
    }
    targets = {"bad": np.where(risk > 2.5, "yes", "no"), "loss": risk, "grade": np.digitize(risk, [0, 2]).astype(str)}
    return pd.DataFrame(table), targets


@cache
def subtree_of(kind):
    (settings, selector), (X, targets) = KINDS[kind], population(3000, 0)
    settings = dict(settings)
    y = targets[settings.pop("target", "bad")]
    return cart_engine.Training(X, y, **settings).run().subtree(**selector)


def drift(kind, X):
    subtree = subtree_of(kind)
    return subtree.model.drift(X, step=subtree.step.step)


def test_each_psi_equals_that_of_pandas():
    old, new, subtree = population(3000, 0)[0], population(2000, 1, shift=0.6)[0], subtree_of("priors")
    new.loc[:99, "region"] = "abroad"
    found, model = drift("priors", new), subtree.model
    income, debt, _, region, _ = found.features
    assert income.psi == pytest.approx(psi_of_numbers(old.income, new.income))
    assert debt.psi == pytest.approx(psi_of_numbers(old.debt, new.debt))
    assert region.psi == pytest.approx(psi(old.region, new.region))
    assert (income.missing_share, region.missing_share, region.unseen_share) == (new.income.isna().mean(), 0, 0.05)
    before, after = model.encode(old), model.encode(new)
    assert found.leaves.psi == pytest.approx(psi(subtree.leaves(before), subtree.leaves(after)))
    reached = {each.node: each.rows for each in found.leaves.bins if each.rows}
    assert reached == dict(pd.Series(subtree.leaves(after)).value_counts())
    assert [each.status for each in found.features] == ["drifted", "stable", "stable", "drifted", "stable"]
    assert [each.label for each in region.bins if each.drifted] == ["a level not seen in training"]


def test_predictions_are_binned_by_their_deciles_or_their_class():
    old, new = population(3000, 0)[0], population(2000, 1, shift=0.6)[0]
    numbers, classes = subtree_of("regression").model, subtree_of("classes").model
    expected = psi_of_numbers(numbers.predict(old, step=0), numbers.predict(new, step=0))
    assert drift("regression", new).predictions.psi == pytest.approx(expected)
    assert drift("classes", new).predictions.psi == pytest.approx(psi(classes.predict(old), classes.predict(new)))


@pytest.mark.parametrize("kind", KINDS)
def test_the_training_population_raises_no_alarm_at_any_size(kind):
    subtree, (rows, _) = subtree_of(kind), population(30_000, 1)
    matrix, rng = subtree.model.encode(rows), np.random.default_rng(0)
    unseen = np.isnan(matrix[:, 4])
    for size in [1, 3, 10, 30, 100, 300, 1000] * 8 + [30_000]:
        some = rng.choice(len(matrix), size, replace=False)
        assert subtree.drift(matrix[some], {"branch": unseen[some].sum()}).status == "stable", size


@pytest.mark.parametrize("kind", KINDS)
def test_a_shift_shows_in_its_feature_the_leaves_and_the_predictions(kind):
    found = drift(kind, population(1000, 1, shift=1.5)[0])
    assert [each.status for each in found.features] == ["drifted", *["stable"] * 4]
    assert (found.status, found.leaves.status, found.predictions.status) == ("drifted",) * 3


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_a_forests_predictions_drift_about_as_its_answers_to_fresh_rows_do(positive):
    (X, targets), same, new = population(3000, 0), population(8000, 1)[0], population(8000, 2, shift=0.6)[0]
    model = Model.from_bytes(
        cart_engine.Training(X, targets["bad"], algorithm="forest", positive=positive).run().to_bytes()
    )
    for step in (0, len(model.steps) // 2, len(model.steps) - 3):
        before, after = (model.predict_proba(rows, step=step)[:, model.positive] for rows in (same, new))
        assert model.drift(new, step=step).predictions.psi == pytest.approx(psi_of_numbers(before, after), abs=0.05)
        assert model.drift(same, step=step).predictions.psi < 0.02


def test_a_hundred_rows_show_a_shift_of_one_standard_deviation():
    assert all(drift("tree", population(100, seed, shift=1)[0]).status == "drifted" for seed in range(1, 21))


def test_a_few_rows_show_a_column_that_has_gone_missing():
    found = drift("tree", population(8, 1)[0].assign(debt=np.nan))
    assert (found.features[1].status, found.features[1].missing_share) == ("drifted", 1)


@pytest.mark.parametrize("usual", [0, 1])
def test_a_rare_value_beside_a_usual_one_has_its_own_bin(usual):
    flags = np.where(np.arange(1000) % 25, usual, 1 - usual)
    model = cart_engine.Training({"flag": flags}, np.arange(1000) % 2).run()
    (flag,) = model.drift({"flag": np.arange(500) % 2}).features
    assert [(each.label, each.share) for each in flag.bins] == [("flag <= 0", 0.5), ("flag > 0", 0.5)]
    assert flag.status == "drifted"


def test_ordered_levels_dates_and_empty_columns_have_a_profile():
    days = np.datetime64("2024-01-01") + np.arange(200)
    X = {"grade": ["A", "C"] * 100, "day": days, "nothing": np.full(200, np.nan)}
    model = cart_engine.Training(X, np.arange(200) > 90, order={"grade": ["A", "B", "C"]}, features=list(X)).run()
    same = Model.from_bytes(model.to_bytes()).drift(X)
    assert [each.psi for each in (*same.features, same.leaves, same.predictions)] == [0] * 5
    assert same.features[1].bins[0].label == "day <= 2024-01-20"
    assert [each.status for each in model.drift(X | {"day": days + 100}).features] == ["stable", "drifted", "stable"]
    with pytest.raises(InputError, match="no rows"):
        model.subtree().drift(np.empty((0, 3)))


def test_without_a_profile_the_leaves_and_predictions_still_tell():
    model, new = subtree_of("tree").model, population(1000, 1, shift=1.5)[0]
    bare = Model.from_bytes(replace(model, profile=None).to_bytes())
    found, whole = bare.drift(new), model.drift(new)
    assert (found.status, found.leaves, found.predictions) == ("drifted", whole.leaves, whole.predictions)
    assert {(each.psi, each.status) for each in found.features} == {(None, "unknown")}
    assert [each.missing_share for each in found.features] == [each.missing_share for each in whole.features]
    assert bare.fingerprint == model.fingerprint
