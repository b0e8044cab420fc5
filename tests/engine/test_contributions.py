"""SHAP values against the shap package and against their definition, and the reasons that follow from them."""

from functools import cache
from itertools import combinations
from math import comb

import numpy as np
import pytest
from pytest import approx

from benchmarks.explanations import plain_trees
from cart_engine import METHODS, InputError, fit
from tests.export.samples import KINDS, c45, chain, new_rows, table, thirds, three_steps, trained


@cache
def numeric(n_classes, algorithm="cart", n_features=12):
    rng = np.random.default_rng(n_classes)
    X = rng.normal(size=(600, n_features))
    y = np.sin(3 * X).sum(axis=1) + X[:, 0] * X[:, 1]
    y = np.digitize(y, np.linspace(-2, 2, n_classes + 1)[1:-1]).astype(str) if n_classes else y
    settings = {"n_trees": 4} if algorithm == "forest" else {"cv_folds": 0}
    model = fit(X, y, algorithm=algorithm, min_samples_leaf=1, weight=rng.uniform(0.1, 3, 600), **settings)
    return model, rng.normal(size=(37, n_features))


@pytest.mark.parametrize("kind", [(0,), (2,), (3,), (0, "forest"), (3, "forest"), (2, "cart", 3), (5, "cart", 60)])
def test_shap_values_are_the_shap_packages(kind):
    shap = pytest.importorskip("shap")
    model, X = numeric(*kind)
    for step in three_steps(model):
        subtree = model.subtree(step=step)
        for index, label in enumerate(model.classes or [None]):
            peer = shap.TreeExplainer({"trees": plain_trees(subtree, index)})
            found = subtree.contributions(X, method="shap", class_=label)
            assert found.by_feature == approx(peer.shap_values(X), abs=1e-9)
            assert found.base == approx(np.full(len(X), peer.expected_value))


def branch_taken(node, row):
    """Route a row of plain values by the documented rule."""
    for split in (node.split, *node.surrogates):
        value = row[split.feature]
        if value is None:
            branch = split.missing_branch
        elif split.branches is not None:
            branch = next((i for i, levels in enumerate(split.branches) if value in levels), None)
        else:
            branch = 0 if split.threshold is None else split.low_branch ^ (value > split.threshold)
        if branch is not None:
            return branch
    return node.fallback


def shapley_by_definition(subtree, cells, channel):
    """Average each feature's effect over every set of the others. An unknown feature's splits are taken by share."""
    model = subtree.model
    row = {
        feature.name: None if np.isnan(cell) else feature.levels[int(cell)] if feature.levels else cell
        for feature, cell in zip(model.features, cells.tolist(), strict=True)
    }
    trees = [{node.id: node for node in subtree.nodes(index)} for index in range(model.n_trees)]

    def below(nodes, node, known):
        if not node.children:
            return (node.probabilities or [node.prediction])[channel]
        if node.split.feature in known and (branch := branch_taken(node, row)) is not None:
            return below(nodes, nodes[node.children[branch]], known)
        return sum(nodes[child].share / node.share * below(nodes, nodes[child], known) for child in node.children)

    worth = cache(lambda known: np.mean([below(nodes, nodes[0], known) for nodes in trees]))
    return [
        sum(
            (worth(frozenset({*others, name})) - worth(frozenset(others))) / (len(row) * comb(len(row) - 1, size))
            for size in range(len(row))
            for others in combinations(row.keys() - {name}, size)
        )
        for name in row
    ]


@pytest.mark.parametrize(
    "kind", ["text classes", "telling missing values", "id3", "ordered levels", "shrunk and monotone", "forest", "c45"]
)
def test_rows_with_missing_values_and_unseen_levels_get_their_shapley_values(kind):
    model = c45() if kind == "c45" else trained(kind)
    subtree, matrix = model.subtree(max_leaves=40), model.encode(new_rows(n=7))[1:]
    found = subtree.contributions(matrix, method="shap")
    for cells, channel, amounts in zip(matrix, found.classes, found.by_feature, strict=True):
        assert amounts == approx(shapley_by_definition(subtree, cells, channel), abs=1e-12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", [*KINDS, "c45"])
def test_contributions_add_up_at_every_step(kind, method):
    model = c45() if kind == "c45" else trained(kind)
    matrix = model.encode(new_rows(n=150))
    for step in range(len(model.steps)):
        found = model.subtree(step=step).contributions(matrix, method=method)
        explained = found.values[np.arange(len(matrix)), found.classes]
        assert np.abs(found.base + found.by_feature.sum(axis=1) - explained).max() < 1e-12


def test_a_row_with_no_value_has_no_contributions():
    subtree = trained("forest").subtree()
    found = subtree.contributions(np.full((1, 8), np.nan), method="shap")
    assert not found.by_feature.any()
    assert found.base.item() == approx(found.values.max())


def test_a_tree_a_thousand_deep_loses_no_precision():
    model, X = chain()
    found = model.subtree(step=0).contributions(model.encode(X)[::50], method="shap", class_="a")
    assert found.by_feature[:, 0] == approx(found.values[:, 0] - 0.5, abs=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_a_row_gets_the_same_values_in_any_batch_on_any_threads(method):
    model, X = numeric(3, "forest")
    subtree, X = model.subtree(step=0), np.tile(X.astype(np.float32), (100, 1))
    together = subtree.contributions(X, method=method, threads=3).by_feature
    assert (together == np.tile(subtree.contributions(X[:37].astype(float), method=method).by_feature, (100, 1))).all()
    assert (together[5] == subtree.contributions(X[5:6], method=method).by_feature).all()
    assert subtree.explain(X[:0], method=method) == []


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("features", [None, ["income", "home"]])
def test_reasons_push_toward_the_positive_class_whichever_is_explained(method, features):
    X, signal = table(0, 300)
    model = fit(X, thirds(signal, ["no", "yes"]), algorithm="forest", n_trees=5, positive="no", features=features)
    subtree, matrix = model.subtree(step=0, threshold=0.3), model.encode(new_rows(n=60))
    toward, away, own = (subtree.explain(matrix, method=method, class_=label) for label in ("no", "yes", None))
    for why, *others in zip(toward, away, own, strict=True):
        pushes = [name for name, amount in why.contributions.items() if amount > 1e-12]
        assert [why.reasons] * 3 == [tuple(pushes[:4]), *(other.reasons for other in others)]
        assert why.base + sum(why.contributions.values()) == approx(why.probabilities[0])
        assert (why.explained_class, others[1].explained_class) == ("no", why.prediction)
    assert {len(why.reasons) for why in own} == set(range(min(4, len(model.features)) + 1))


def test_a_class_is_found_in_any_spelling_and_only_two_classes_have_reasons():
    model = trained("numbered classes")
    (why,) = model.subtree().explain(model.encode(new_rows(n=1)), class_="5")
    assert (why.explained_class, why.reasons) == (5, None)


@pytest.mark.parametrize(
    ("kind", "options", "reason"),
    [
        ("regression", {"class_": "low"}, "predicts a number"),
        ("text classes", {"class_": "hihg"}, "Did you mean 'high'"),
        ("text classes", {"method": "lime"}, "one of path, shap"),
    ],
)
def test_what_does_not_apply_is_refused(kind, options, reason):
    with pytest.raises(InputError, match=reason):
        trained(kind).subtree().explain(np.zeros((1, 8)), **options)
