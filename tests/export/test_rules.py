import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cart_engine import Feature, fit
from cart_engine.export import Condition, Rule, list_rules, to_rules
from cart_engine.trees.conditions import comparison, within
from cart_engine.wording import shown
from tests.export.runners import follow_rules, parse_condition, unquoted
from tests.export.samples import TREES, c45, chain, hostile, new_rows, three_steps, trained

NUMBER, DATE = Feature("x", "numeric"), Feature("x", "date")
seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


@pytest.mark.parametrize("kind", TREES)
def test_the_text_alone_decides_every_row(kind):
    model, X = trained(kind), new_rows(n=300)
    for step in three_steps(model):
        answers, n_met = follow_rules(to_rules(model.subtree(step=step)), X, model.features)
        assert 0 < n_met < 300 + (step > 0)  # a small subtree may have a branch for every missing value
        read = str if model.classes else float
        assert list(map(read, answers)) == list(map(read, model.predict(X, step=step).tolist()))


def test_hostile_text_cannot_forge_a_line_or_drive_a_terminal():
    model, X = hostile()
    text = to_rules(model.subtree(step=0))
    assert text.replace("\n", "").isprintable()
    assert follow_rules(text, X, model.features)[0] == model.predict(X, step=0).tolist()


def test_conditions_on_one_feature_are_merged():
    model = fit({"age": [10, 20, 30, 40, 50]}, list("abbcc"), min_samples_leaf=1, cv_folds=0)
    assert list_rules(model.subtree(step=0)) == [
        Rule(3, (Condition("age", "age <= 15", None, 15),), "a", (1, 0, 0), 1, 0.2),
        Rule(4, (Condition("age", "15 < age <= 35", 15, 35),), "b", (0, 1, 0), 2, 0.4),
        Rule(2, (Condition("age", "age > 35", 35, None),), "c", (0, 0, 1), 2, 0.4),
    ]
    assert "Node 0: 5 training rows (100%)\n  IF   any row\n  THEN b\n" in to_rules(model.subtree(max_leaves=1))


def test_a_very_deep_tree_gives_short_rules():
    rules = list_rules(chain()[0].subtree(step=0))
    assert [(len(rule.conditions), rule.prediction) for rule in rules] == [(1, "a"), (1, "b")] * 600


def test_c45_says_that_it_blends():
    text = to_rules(c45().subtree(step=0))
    assert "every branch" in text.replace("\n", " ")
    assert text.count("  to all of node ") == text.count("Fork at node") > 0


@pytest.mark.parametrize(
    ("feature", "above", "up_to", "text"),
    [
        (NUMBER, None, 0.7499999999999999, "x < 0.75"),
        (NUMBER, 0.7499999999999999, 2.0, "0.75 <= x <= 2"),
        (NUMBER, 0.15000000000000002, None, "x > 0.15000000000000002"),
        (DATE, 0.0, 129_600.0, "1970-01-01 < x <= 1970-01-02T12:00"),
        (DATE, None, 1.5e-6, "x <= 1970-01-01T00:00:00.000001"),
    ],
)
def test_wording(feature, above, up_to, text):
    assert within(feature, above, up_to) == text


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False) | st.integers(-999, 999).map(lambda n: n / 200 + (n + 1) / 200))
def test_a_threshold_as_shown_changes_no_answer(threshold):
    low, high = parse_condition(within(NUMBER, None, threshold)), parse_condition(within(NUMBER, threshold, None))
    for x in math.nextafter(threshold, -math.inf), threshold, math.nextafter(threshold, math.inf):
        assert (low({"x": x}), high({"x": x})) == (x <= threshold, x > threshold)
    typed = float(f"{threshold:.15g}")
    assert parse_condition(" ".join(["x", *comparison(threshold, True, NUMBER, brief=True)]))({"x": typed}) == (
        typed <= threshold
    )


@seeded
@given(st.integers(-(4 * 10**15), 4 * 10**15), st.integers(1, 9))
def test_a_date_as_shown_changes_no_answer(start, length):
    threshold = start / 1e6 / 2 + (start + length) / 1e6 / 2
    low = parse_condition(within(DATE, None, threshold))
    for micro in range(start, start + length + 1):
        assert low({"x": np.datetime64(micro, "us").item()}) == (micro / 1e6 <= threshold)


@seeded
@given(st.text(st.characters()))
def test_any_text_is_shown_on_one_line_and_can_be_read_back(text):
    assert shown(text).isprintable()
    assert unquoted(shown(text)) == text


def test_the_samples_hold_every_kind_of_branch_for_missing_values():
    kinds = set()
    for kind in ("telling missing values", "telling forest"):
        model = trained(kind)
        types = {feature.name: feature.type for feature in model.features}
        splits = [node.split for tree in range(model.n_trees) for node in model.subtree().nodes(tree) if node.split]
        kinds |= {(types[each.feature], each.asks_if_missing) for each in splits if each.missing_branch is not None}
    assert kinds >= {("numeric", True), ("numeric", False), ("categorical", True), ("categorical", False)}


def test_rules_say_where_missing_values_go():
    X = {"score": [*range(40), *[None] * 20], "one": [1] * 60}
    y = [0.0] * 20 + [9.0] * 20 + [10.0] * 20
    rules = list_rules(fit(X, y, task="regression", cv_folds=0).subtree())
    assert [rule.conditions[0].text for rule in rules] == ["score <= 19.5", "score > 19.5", "score is missing"]
    rules = list_rules(fit(X, y, task="regression", cv_folds=0).subtree(step=1))
    assert rules[1].conditions == (Condition("score", "score > 19.5 or score is missing", 19.5, missing=True),)
