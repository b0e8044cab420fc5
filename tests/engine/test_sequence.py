"""The pruning sequence, against all subtrees and against scikit-learn."""

import numpy as np
import pytest
from pytest import approx
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import cart_engine
from tests.engine import oracle
from tests.engine.samples import column, feature_names, fit_rows, random_rows


@pytest.mark.parametrize(
    ("classes", "criterion", "prune_by"),
    [
        (0, "squared_error", "impurity"),
        (2, "gini", "impurity"),
        (2, "gini", "error"),
        (3, "entropy", "impurity"),
        (3, "error", "impurity"),
        (5, "gini", "error"),
    ],
)
@pytest.mark.parametrize("seed", range(12))
def test_the_sequence_is_the_hull_of_all_subtrees(seed, classes, criterion, prune_by):
    rows, min_leaf = random_rows(seed, 45, classes, levels=(), weighted=seed % 3 == 0), 1 + seed % 2
    model = fit_rows(rows, criterion=criterion, prune_by=prune_by, min_samples_leaf=min_leaf, cv_folds=0)
    tree = oracle.grow(rows, feature_names(rows), criterion, min_leaf)
    measure = criterion if prune_by == "impurity" else "error"
    wanted = oracle.sequence(tree, lambda inside: oracle.impurity(inside, measure) / oracle.weight(rows))
    alphas, leaves, risks = zip(*wanted, strict=True)
    assert column(model, "leaves") == list(leaves)
    assert column(model, "alpha_min") == approx(alphas)
    assert column(model, "risk") == approx(risks, abs=1e-12)
    assert column(model, "alpha_max") == [*column(model, "alpha_min")[1:], None]


@pytest.mark.parametrize("seed", range(4))
def test_multiway_trees_have_the_same_kind_of_sequence(seed):
    rows = random_rows(seed, 120, 3, levels=(2, 3, 4, 5), numbers=(), gaps=0.1, weighted=True)
    model = fit_rows(rows, algorithm=["id3", "c45"][seed % 2], cv_folds=0)
    nodes = model.subtree(step=0).nodes()
    trees = {index: oracle.Tree(inside) for index, inside in oracle.rows_by_node(nodes, rows).items()}
    for node in nodes:
        trees[node.id].children = [trees[child] for child in node.children]
    wanted = oracle.sequence(trees[0], lambda inside: oracle.impurity(inside, "entropy") / oracle.weight(rows))
    assert np.array([(s.alpha_min, s.leaves, s.risk) for s in model.steps]) == approx(np.array(wanted))


@pytest.mark.parametrize(
    "limits",
    [
        {"min_samples_leaf": 8},
        {"min_samples_leaf": 6, "max_depth": 4},
        {"min_samples_leaf": 6, "max_leaf_nodes": 13},
        {"min_samples_leaf": 6, "min_samples_split": 60},
        {"min_samples_leaf": 6, "min_impurity_decrease": 0.004},
    ],
)
@pytest.mark.parametrize("criterion", ["squared_error", "gini", "entropy"])
def test_the_sequence_is_scikit_learns_path(criterion, limits):
    rng = np.random.default_rng(5)
    X, weights = rng.integers(0, 2**20, (600, 4)).astype(float), rng.uniform(0.5, 2, 600)  # weights prevent ties
    y = np.sin(X[:, 0] / 2**18) + X[:, 1] / 2**20 + rng.normal(0, 0.4, 600)
    y, peer = (y, DecisionTreeRegressor) if criterion == "squared_error" else (y > 1, DecisionTreeClassifier)
    model = cart_engine.fit(X, y, criterion=criterion, weight=weights, cv_folds=0, **limits)
    path = peer(criterion=criterion, **limits).cost_complexity_pruning_path(X, y, weights)
    last_of_tie = np.append(np.diff(path.ccp_alphas) > 1e-12, True)
    assert column(model, "alpha_min") == approx(path.ccp_alphas[last_of_tie], abs=1e-12)
    assert column(model, "risk") == approx(path.impurities[last_of_tie])
    middle = model.steps[len(model.steps) // 2]
    alpha = (middle.alpha_min + middle.alpha_max) / 2
    pruned = peer(criterion=criterion, ccp_alpha=alpha, **limits).fit(X, y, weights)
    assert (middle.leaves, middle.depth) == (pruned.get_n_leaves(), pruned.get_depth())
    assert model.predict(X, alpha=alpha).astype(float) == approx(pruned.predict(X).astype(float))
    assert list(model.subtree(alpha=alpha).importances().values()) == approx(pruned.feature_importances_)


def test_each_selector_picks_its_step():
    model = fit_rows(random_rows(0, 400, 0))
    steps, scores = model.steps, np.array(column(model, "cv_score"))
    assert steps.cv_min == np.flatnonzero(scores == scores.min())[-1]
    assert steps.cv_1se == np.flatnonzero(scores <= scores.min() + steps[steps.cv_min].cv_se)[-1]
    assert (model.subtree().step.step, model.subtree().chosen_by) == (steps.cv_min, "cv_min")
    for step in steps:
        assert model.subtree(alpha=step.alpha_min).step == model.subtree(cp=step.cp).step == step
        assert model.subtree(alpha=np.nextafter(step.alpha_max or np.inf, 0)).step == step
        assert sum(not node.children for node in model.subtree(step=step.step).nodes()) == step.leaves
        assert model.subtree(max_leaves=step.leaves).step.cv_score == approx(scores[step.step :].min())


@pytest.mark.parametrize(
    ("selector", "cause"),
    [
        ({"step": -1}, "step must be from 0"),
        ({"step": 1.0}, "whole number"),
        ({"alpha": float("nan")}, "alpha"),
        ({"max_leaves": 0}, "at least 1"),
        ({"rule": "cv_min"}, "needs held-out scores"),
        ({"rule": "best"}, "one of"),
        ({"step": 0, "cp": 0.1}, "step and cp"),
        ({"alhpa": 1}, "Did you mean 'alpha'"),
    ],
)
def test_a_bad_selector_is_named(selector, cause):
    with pytest.raises(cart_engine.InputError, match=cause):
        fit_rows(random_rows(0), cv_folds=0).subtree(**selector)
