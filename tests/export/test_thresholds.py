"""A threshold gives the same answers in every export, and SQL can give the probability or the leaf."""

from functools import cache

import numpy as np
import pytest

from cart_engine import InputError, fit
from cart_engine.export import export, to_dot, to_onnx, to_rules, to_sql, to_svg
from tests.export.runners import follow_rules, run_onnx
from tests.export.samples import new_rows, table, thirds, trained

KINDS = {
    "tree": {"min_samples_leaf": 10, "positive": "no"},
    "tree with costs": {"min_samples_leaf": 10, "positive": "yes", "costs": {"no": {"yes": 5}}},
    "forest": {"algorithm": "forest", "n_trees": 5, "min_samples_leaf": 8, "positive": "yes"},
}


@cache
def scored(kind):
    """Return a model, new rows, their probabilities, and thresholds on and just above one of those."""
    X, signal = table(0, 300)
    model, rows = fit(X, thirds(signal, ["no", "yes"]), cv_folds=0, **KINDS[kind]), new_rows(n=200)
    probabilities = model.predict_proba(rows, step=1)[:, model.positive]
    on_a_leaf = np.unique(probabilities)[2]
    return model, rows, probabilities, [0, on_a_leaf, np.nextafter(on_a_leaf, 1), 1]


def expected(model, flagged):
    return np.where(flagged, model.classes[model.positive], model.classes[1 - model.positive]).tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_sql_follows_the_threshold_and_gives_the_probability(database, kind):
    model, rows, probabilities, thresholds = scored(kind)
    database.load(rows)
    assert database.select(to_sql(model.subtree(step=1), output="probability")) == probabilities.tolist()
    for threshold in thresholds:
        found = database.select(to_sql(model.subtree(step=1, threshold=threshold)))
        assert found == expected(model, probabilities >= threshold)


@pytest.mark.parametrize("kind", ["text classes", "telling missing values", "id3"])
def test_sql_gives_each_rows_leaf(database, kind):
    model, rows = trained(kind), new_rows()
    database.load(rows)
    for step in (0, len(model.steps) // 2, len(model.steps) - 1):
        subtree = model.subtree(step=step)
        assert database.select(to_sql(subtree, output="node")) == subtree.leaves(model.encode(rows)).tolist()


def test_sql_gives_the_leaf_of_a_forests_member(database):
    subtree, rows = trained("forest").subtree(), new_rows(n=100)
    database.load(rows)
    ends = [why.leaf.node for why in subtree.explain(subtree.model.encode(rows), tree=2)]
    assert database.select(to_sql(subtree, 2, "node")) == ends


@pytest.mark.parametrize("kind", KINDS)
def test_onnx_follows_the_threshold(kind):
    model, rows, probabilities, thresholds = scored(kind)
    for threshold in thresholds:
        labels, _ = run_onnx(to_onnx(model.subtree(step=1, threshold=threshold)), rows)
        assert labels.tolist() == expected(model, probabilities >= threshold)


def test_rules_follow_the_threshold():
    model, rows, probabilities, thresholds = scored("tree")
    for threshold in thresholds:
        answers, _ = follow_rules(to_rules(model.subtree(step=1, threshold=threshold)), rows, model.features)
        assert answers == expected(model, probabilities >= threshold)


@pytest.mark.parametrize("write", [to_rules, to_svg, to_dot])
def test_what_people_read_states_the_threshold(write):
    assert "no from a probability of 0.2" in write(scored("tree")[0].subtree(threshold=0.2))


@pytest.mark.parametrize(
    ("kind", "format", "output", "reason"),
    [
        ("regression", "sql", "probability", "two classes, and this one predicts a number"),
        ("text classes", "sql", "probability", "two classes, and this one has 3"),
        ("forest", "sql", "node", "Set tree"),
        ("forest", "sql", "leaf", "one of label, probability, node"),
        ("forest", "onnx", "label", "applies to format=sql"),
    ],
)
def test_an_output_that_does_not_apply_is_refused(kind, format, output, reason):
    with pytest.raises(InputError, match=reason):
        export(trained(kind).subtree(), format, output=output)
