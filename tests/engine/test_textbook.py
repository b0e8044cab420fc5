"""Worked examples from the literature."""

import numpy as np
import pytest
from pytest import approx

import cart_engine

# Li Hang, Statistical Learning Methods, table 5.1.
LOANS = {
    "age": ["young"] * 5 + ["middle"] * 5 + ["old"] * 5,
    "has_job": list("nnyynnnynnnnyyn"),
    "owns_house": list("nnnynnnyyyyynnn"),
    "credit": list("fggfffgg" + "eeeggef"),
}
APPROVED = list("nnyynnnyyyyyyyn")

# Quinlan, C4.5: Programs for Machine Learning, figure 2-1.
WEATHER = {
    "outlook": ["sunny"] * 5 + ["overcast"] * 4 + ["rainy"] * 5,
    "temperature": [75, 80, 85, 72, 69, 72, 83, 64, 81, 71, 65, 75, 68, 70],
    "humidity": [70, 90, 85, 95, 70, 90, 78, 65, 75, 80, 70, 80, 80, 96],
    "windy": list("yynnnynynyynnn"),
}
PLAY = list("ynnnyyyyynnyyy")


def split_features(model):
    return [node.split.feature for node in model.subtree(step=0).nodes() if node.split]


@pytest.mark.parametrize(
    ("name", "gain"), [("age", 0.083), ("has_job", 0.324), ("owns_house", 0.420), ("credit", 0.363)]
)
def test_information_gains_of_the_loan_table(name, gain):
    steps = cart_engine.fit(LOANS, APPROVED, algorithm="id3", features=[name], cv_folds=0).steps
    assert steps[-1].risk == approx(0.971, abs=5e-4)
    assert steps[-1].risk - steps[0].risk == approx(gain, abs=5e-4)


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
def test_every_algorithm_finds_the_loan_tree(algorithm):
    model = cart_engine.fit(LOANS, APPROVED, algorithm=algorithm, cv_folds=0)
    assert (split_features(model), model.steps[0].leaves) == (["owns_house", "has_job"], 3)


def test_c45_finds_the_weather_tree():
    model = cart_engine.fit(WEATHER, PLAY, algorithm="c45", cv_folds=0)
    assert (split_features(model), model.steps[0].leaves) == (["outlook", "windy", "humidity"], 5)


def test_error_based_pruning_drops_quinlans_example_subtree():
    # Leaves of 6, 9 and 1 rows with no errors are estimated at 3.27 errors; one leaf of 16 with one error at 2.5.
    X, y = {"x": ["n"] * 6 + ["y"] * 9 + ["u"]}, ["democrat"] * 15 + ["republican"]
    assert cart_engine.fit(X, y, algorithm="c45", cv_folds=0).steps[0].leaves == 3
    assert cart_engine.fit(X, y, algorithm="c45", cv_folds=0, confidence=0.25).steps[0].leaves == 1
    assert cart_engine.fit(WEATHER, PLAY, algorithm="c45", cv_folds=0, confidence=0.25).steps[0].leaves == 5


def test_a_gap_takes_the_heaviest_branch_in_id3_and_every_branch_in_c45():
    X, y, unknown = {"x": list("ppppqqqrrr")}, list("aaabbbbbbb"), {"x": [None, "new"]}
    id3, c45 = (cart_engine.fit(X, y, algorithm=algorithm, cv_folds=0) for algorithm in ("id3", "c45"))
    assert id3.predict_proba(unknown) == approx(np.array([[0.75, 0.25]] * 2))
    assert c45.predict_proba(unknown) == approx(np.array([[0.3, 0.7]] * 2))
