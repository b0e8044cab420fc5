"""Training from a given structure: an imported tree, a frozen one, and forced or removed splits."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import cart_engine
from cart_engine import structure_of
from tests.engine import oracle
from tests.engine.samples import column, fit_rows, random_rows, values

ON_X2 = [{"id": "top", "split": {"feature": "x2", "threshold": 0.5}, "children": [1, 2]}, {"id": 1}, {"id": 2}]


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_an_imported_tree_answers_as_scikit_learns_does(kind, missing):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 4)).round(2), columns=list("abcd"))
    y = X["a"] + X["b"] ** 2 + rng.normal(size=600)
    X[["a", "b"]] = X[["a", "b"]].mask(rng.random((600, 2)) < missing * (y.to_numpy()[:, None] > 1))
    y = np.digitize(y, [0, 2]) if kind is DecisionTreeClassifier else y
    theirs = kind(min_samples_leaf=2, random_state=0).fit(X, y)
    task = "classification" if kind is DecisionTreeClassifier else "regression"
    ours = cart_engine.Model.from_bytes(cart_engine.fit(X, y, task=task, structure=structure_of(theirs)).to_bytes())

    # Rows right at the thresholds show whether both round alike.
    cuts = theirs.tree_.threshold[np.isfinite(theirs.tree_.threshold)]
    at_cuts = rng.choice(cuts, (3000, 4)) * (1 + rng.choice([0, 1e-9, -1e-9, 3e-8, -3e-8, 1e-7], (3000, 4)))
    at_cuts[:, :3][rng.random((3000, 3)) < 0.1] = np.nan
    rows = pd.DataFrame(np.r_[X, at_cuts], columns=X.columns)
    predict = "predict_proba" if ours.classes else "predict"
    assert getattr(ours, predict)(rows) == approx(getattr(theirs, predict)(rows))
    alphas = theirs.cost_complexity_pruning_path(X, y).ccp_alphas
    assert all(np.isclose(alphas, alpha, rtol=1e-6, atol=1e-12).any() for alpha in column(ours, "alpha_min"))
    assert any("flatter" in note for note in ours.notes)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_models_own_nodes_give_it_back(classes):
    rows, order = random_rows(0, 300, classes, gaps=0.15, weighted=True), {"c0": ["l2", "l0", "l3", "l1"]}
    model = fit_rows(rows, order=order, cv_folds=0)
    again = fit_rows(rows, order=order, cv_folds=0, structure=model.subtree().nodes())
    assert column(again, "alpha_min") == approx(column(model, "alpha_min"))
    others = random_rows(1, 300, classes, gaps=0.3)
    assert values(again, others) == approx(values(model, others))
    assert fit_rows(rows, **again.settings.to_dict()).to_bytes() == again.to_bytes()


@pytest.mark.parametrize("n_new", [15, 600])
def test_a_frozen_tree_routes_as_before_and_takes_the_new_rates(n_new):
    nodes = fit_rows(random_rows(0, 600, 0, gaps=0.15)).subtree(max_leaves=12).nodes()
    new = random_rows(5, n_new, 0, gaps=0.15, weighted=True)
    refreshed = fit_rows(new, structure=list(map(asdict, nodes)))
    reached = oracle.rows_by_node(nodes, new)
    for inside in (reached[node.id] for node in nodes if not node.children and reached[node.id]):
        assert values(refreshed, inside) == approx(oracle.mean(inside))
    assert refreshed.subtree().step.leaves == sum(not node.children and bool(reached[node.id]) for node in nodes)


def test_a_forced_split_stays_on_top_and_growth_goes_on_below_it():
    rows = [{**row, "x2": abs(row["x2"]) % 2} for row in random_rows(0, 300, 0, levels=())]
    model = fit_rows(rows, structure=ON_X2, grow=True, cv_folds=0)
    assert model.subtree().nodes()[0].split.feature == "x2"
    for side in ([row for row in rows if (row["x2"] > 0.5) == high] for high in (False, True)):
        assert values(model, side) == approx(values(fit_rows(side, cv_folds=0), side))


def test_a_forced_split_learns_the_way_of_missing_values():
    rows = [{**row, "x2": None if at % 5 == 0 else row["x1"]} for at, row in enumerate(random_rows(0, 300, 0))]
    forced = [{**ON_X2[0], "split": {"feature": "x2", "threshold": np.median([row["x1"] for row in rows])}}, *ON_X2[1:]]
    assert fit_rows(rows, structure=forced).subtree().nodes()[0].surrogates[0].feature == "x1"


def test_a_removed_split_takes_its_branch_with_it():
    rows = random_rows(0, 400)
    nodes = fit_rows(rows).subtree(step=0).nodes()
    cut = next(node for node in nodes[1:] if node.leaves > 2)
    model = fit_rows(rows, structure=[replace(node, split=None) if node is cut else node for node in nodes])
    assert model.subtree().step.leaves == nodes[0].leaves - cut.leaves + 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"split": {"feature": "x22", "threshold": 1}}, "'x22' is not a feature. Did you mean 'x2'"),
        ({"split": {"feature": "c0", "threshold": 1}}, "needs `branches`"),
        ({"split": {"feature": "x2", "branches": [[1], [2]]}}, "needs a threshold"),
        ({"split": {"feature": "c0", "branches": [["l0"], ["l0", "l1"]]}}, "in both branches"),
        ({"split": {"feature": "x2", "threshold": [1]}}, "not like those"),
        ({"split": "x2 < 1"}, "not like those"),
        ({"children": [1, 1]}, "has two parents"),
        ({"children": [1, "top"]}, "is not in the list"),
        ({"children": [1, 2, 3]}, "two children"),
        ({"fallback": 2}, "0 or 1"),
    ],
)
def test_a_faulty_structure_is_refused_by_its_node(change, words):
    with pytest.raises(cart_engine.InputError, match=f"node 'top'.*{words}"):
        fit_rows(random_rows(0), structure=[ON_X2[0] | change, *ON_X2[1:]])


def test_a_limit_on_growth_needs_a_structure_that_grows():
    with pytest.raises(cart_engine.InputError, match="max_depth=2 does not apply to a structure that does not grow"):
        fit_rows(random_rows(0), structure=ON_X2, max_depth=2)
