"""Columns with many levels win where they matter, and not by luck."""

import numpy as np
import pytest
from pytest import approx

import cart_engine
from tests.engine import oracle
from tests.engine.samples import feature_names, fit_rows, random_rows
from tests.engine.test_splits import forks_with_rows, sides_of

KINDS = [
    {},
    {"algorithm": "forest"},
    {"criterion": "entropy"},
    {"priors": "balanced"},
    {"categorical_split": "one_vs_rest"},
]


def coded(codes):
    return cart_engine.Coded(codes.astype(np.int32), tuple(f"T{code}" for code in range(codes.max() + 1)))


@pytest.mark.parametrize("settings", KINDS)
@pytest.mark.parametrize("n_tickets", [100, 400, 900])
def test_a_ticket_number_does_not_hide_the_real_column(settings, n_tickets):
    rng = np.random.default_rng(n_tickets)
    member = rng.random(1200) < 0.5
    X = {"ticket": coded(rng.integers(n_tickets, size=1200)), "member": member}
    model = cart_engine.fit(X, rng.random(1200) < np.where(member, 0.7, 0.3), **settings)
    assert model.subtree().importances()["member"] > 0.95
    assert model.predict_proba(X)[:, 1] == approx(np.where(member, 0.7, 0.3), abs=0.1)


@pytest.mark.parametrize("classes", [0, 2, 30])
def test_many_levels_that_matter_still_win(classes):
    rng = np.random.default_rng(0)
    zone = rng.integers(300, size=3000)
    truth = np.where(rng.random(3000) < 0.8, zone, rng.integers(300, size=3000)) % (classes or 7)
    X = {"age": rng.normal(size=3000), "zone": coded(zone)}
    settings = {"task": "classification" if classes else "regression"}
    penalised, free = (cart_engine.fit(X, truth, level_penalty=penalty, **settings) for penalty in (None, 0))
    assert penalised.subtree().importances()["zone"] > 0.95
    assert penalised.subtree().step.cv_score < 1.1 * free.subtree().step.cv_score


def test_a_ticket_number_is_no_surrogate():
    rng = np.random.default_rng(0)
    income = rng.normal(size=1000)
    X = {"income": income, "ticket": coded(rng.integers(700, size=1000)), "rent": income + rng.normal(size=1000)}
    roots = [cart_engine.fit(X, income > 0, level_penalty=penalty).subtree().nodes()[0] for penalty in (0, None)]
    assert [[split.feature for split in root.surrogates] for root in roots] == [["ticket", "rent"], ["rent"]]


def luck(rows, name, criterion):
    levels = [[row for row in rows if row[name] == level] for level in {row[name] for row in rows}]
    if name[0] != "c" or len(levels) <= 12:
        return 0
    total, n = oracle.impurity(rows, criterion), len(rows)
    within = sum(oracle.impurity(level, criterion) for level in levels) / total
    noise = min(1, (within * n + 4) / (n - len(levels) + 4))
    return 2 * (len(levels) - 12) * noise * total * sum(row["w"] ** 2 for row in rows) / oracle.weight(rows) ** 2


def best_gain(rows, name, criterion):
    """Levels in the order of their means are cut like numbers."""
    if name[0] == "c":
        means = {}
        for level in {row[name] for row in rows}:
            own = [
                {**row, "y": row["y"] == "k1" if criterion == "gini" else row["y"]}
                for row in rows
                if row[name] == level
            ]
            means[level] = oracle.mean(own)
        rows = [{**row, name: means[row[name]]} for row in rows]
    return max((oracle.gain(sides, criterion) for sides in oracle.two_way_splits(rows, name)), default=-np.inf)


@pytest.mark.parametrize(("classes", "criterion"), [(0, "squared_error"), (2, "gini")])
@pytest.mark.parametrize("seed", range(3))
def test_the_chosen_split_has_the_greatest_gain_less_luck(seed, classes, criterion):
    rows = random_rows(seed, 150, classes, levels=(16, 40), numbers=(3,), weighted=seed > 0)
    for node, inside in forks_with_rows(fit_rows(rows, min_samples_leaf=1, cv_folds=0), rows):
        lucks = {name: luck(inside, name, criterion) for name in feature_names(rows)}
        scores = {name: best_gain(inside, name, criterion) - lucks[name] for name in lucks}
        best = max(score for name, score in scores.items() if score > 0 or not lucks[name])
        assert oracle.gain(sides_of(node.split, inside), criterion) - lucks[node.split.feature] == approx(
            best, abs=1e-9
        )
