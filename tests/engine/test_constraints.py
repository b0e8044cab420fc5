"""`monotone` and `order`: against a search of all possibilities, and as a property at every step."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import cart_engine
from tests.engine import oracle
from tests.engine.samples import TEXTBOOK, feature_names, fit_rows, random_rows
from tests.engine.test_splits import forks_with_rows, sides_of

GRADES = ["E", "A", "D", "B", "C"]  # an order that is not the alphabet's
DIRECTIONS = {"increasing": 1, "decreasing": -1}


@pytest.mark.parametrize(("classes", "criterion"), [(0, "squared_error"), (2, "gini"), (2, "entropy")])
@pytest.mark.parametrize("seed", range(4))
def test_no_allowed_split_gains_more_than_the_chosen_one(seed, classes, criterion):
    rows = random_rows(seed, 80, classes, levels=(5,), gaps=0.1 * (seed % 2), weighted=seed > 1)
    order, monotone = ["l3", "l0", "l4", "l1", "l2"], {"x1": "increasing", "x2": "decreasing"}
    more = {"positive": "k0"} if classes else {}
    model = fit_rows(rows, criterion=criterion, monotone=monotone, order={"c0": order}, cv_folds=0, **TEXTBOOK, **more)

    def mean(side):
        return oracle.mean([{**row, "y": row["y"] == "k0"} for row in side] if classes else side)

    for node, inside in forks_with_rows(model, rows):
        ranked = [{**row, "c0": row["c0"] and order.index(row["c0"])} for row in inside]
        gains = [
            oracle.gain((low, high), criterion)
            for name in feature_names(rows)
            for low, high in oracle.two_way_splits(ranked, name)
            if min(len(low), len(high)) >= 3
            and (mean(high) - mean(low)) * DIRECTIONS.get(monotone.get(name), 0) >= -1e-12
        ]
        assert oracle.gain(sides_of(node.split, inside), criterion) == approx(max(gains), abs=1e-9)
        for split in (node.split, *node.surrogates):
            assert split is node.split or split.feature not in monotone
            assert split.feature != "c0" or order in ([*a, *b] for a, b in (split.branches, split.branches[::-1]))


@settings(derandomize=True, deadline=None, max_examples=120, database=None)
@given(
    seed=st.integers(0, 10_000),
    target=st.sampled_from(["number", "count", "first class", "second class"]),
    directions=st.tuples(*[st.sampled_from(list(DIRECTIONS))] * 2),
    missing=st.sampled_from([0, 0.1, 0.4]),
    shrinkage=st.sampled_from([None, 3, 100, "auto"]),
    forest=st.booleans(),
    rule=st.sampled_from(["learned", "surrogates"]),
)
def test_the_answer_never_moves_against_its_direction(seed, target, directions, missing, shrinkage, forest, rule):
    rng, n = np.random.default_rng(seed), 150
    hidden = rng.normal(size=n)
    matrix = hidden[:, None] + rng.normal(size=(n, 4))
    matrix[:, 1] = np.clip(matrix[:, 1] + 2, 0, 4).round()
    signal = np.sin(2 * matrix[:, 0]) + np.cos(matrix[:, 1] * 2) + hidden
    matrix[rng.random(matrix.shape) < missing * (0.5 + (signal[:, None] > 0))] = np.nan
    grade = cart_engine.Coded(np.nan_to_num(matrix[:, 1], nan=-1).astype(np.int32), tuple(GRADES))
    X = {"amount": matrix[:, 0], "grade": grade, "a": matrix[:, 2], "b": matrix[:, 3]}
    y, more = {
        "number": (signal, {}),
        "count": (rng.poisson(np.exp(signal / 2)), {"criterion": "poisson"}),
        "first class": (signal > 0, {"positive": False, "costs": {"true": {"false": 3}}}),
        "second class": (signal > 0, {"positive": True, "priors": "balanced"}),
    }[target]
    more |= {"algorithm": "forest", "n_trees": 3, "max_surrogates": 2} if forest else {"cv_folds": 3}
    monotone = dict(zip(X, directions, strict=False))
    model = cart_engine.fit(
        X, y, monotone=monotone, order={"grade": GRADES}, shrinkage=shrinkage, missing_rule=rule, **more
    )
    model, rows = cart_engine.Model.from_bytes(model.to_bytes()), matrix[:40].copy()
    rows[:10, 2:] = np.nan
    for place, grid in enumerate([np.linspace(-4, 4, 30), np.arange(5.0)]):
        varied = np.repeat(rows, len(grid), axis=0)
        varied[:, place] = np.tile(grid, len(rows))
        for step in range(len(model.steps)):
            answers = model.subtree(step=step).values(varied)[:, model.positive or 0].reshape(len(rows), -1)
            assert (np.diff(answers) * DIRECTIONS[directions[place]] >= -1e-15).all()


def test_a_constraint_that_the_data_keep_costs_nothing():
    x = np.arange(200.0) / 3
    free, bound = (cart_engine.fit({"x": x}, np.sqrt(x), monotone=monotone) for monotone in (None, {"x": "increasing"}))
    assert (bound.predict({"x": x}) == free.predict({"x": x})).all()


def test_a_level_that_no_row_has_takes_its_place_in_the_order():
    X, y = {"grade": list("AAABBBDDDEEE")}, [1.5] * 6 + [9.5] * 6
    for order, answer in (("ABDCE", 9.5), ("ACBDE", 1.5)):
        model = cart_engine.fit(X, y, order={"grade": list(order)}, task="regression", cv_folds=0)
        assert model.predict({"grade": ["C"]}, strict=True).tolist() == [answer]


def test_an_ordered_category_implies_its_order():
    grade = pd.Categorical(GRADES * 10, GRADES, ordered=True)
    model = cart_engine.fit(pd.DataFrame({"grade": grade}), [0.5, 3.5, 0.5, 3.5, 4.5] * 10)
    assert model.settings.order == {"grade": GRADES}
    assert model.subtree().nodes()[0].split.branches == (("E", "A", "D"), ("B", "C"))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"monotone": {"c0": "increasing"}}, "levels of 'c0' to have an order"),
        ({"monotone": {"x9": "increasing"}}, "'x9', which is not a feature"),
        ({"monotone": {"x0": "up"}}, "monotone must be like"),
        ({"monotone": {"x0": "increasing"}, "algorithm": "c45"}, "monotone does not apply to c45"),
        ({"order": {"c0": ["l0", "l1"]}}, "every level of 'c0', and 'l2' is missing"),
        ({"order": {"c0": ["l0", "l0"]}}, "no level twice"),
        ({"order": {"c9": ["a"]}}, "'c9', which is not a feature"),
        ({"positive": "k7"}, "'k7', which is not a class"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(given, words):
    with pytest.raises(cart_engine.InputError, match=words):
        fit_rows(random_rows(0, 80), **given)


def test_three_classes_have_no_direction_and_no_positive_one():
    for given_ in ({"monotone": {"x0": "increasing"}}, {"positive": "k0"}):
        with pytest.raises(cart_engine.InputError, match="two classes") as caught:
            fit_rows(random_rows(0, 80, 3), **given_)
        assert caught.value.code == "does_not_apply"
