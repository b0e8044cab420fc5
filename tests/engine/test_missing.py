"""Missing values that carry risk: against a search of all possibilities, and on tables like a lender's."""

import numpy as np
import pytest
from pytest import approx

import cart_engine
from tests.engine import oracle
from tests.engine.samples import feature_names, fit_rows, random_rows
from tests.engine.test_splits import best_cut, forks_with_rows

ALGORITHMS = [{}, {"algorithm": "forest"}]


def telling_rows(seed, classes):
    """Two columns are missing more often for some targets, and the others by chance."""
    rows, rng = random_rows(seed, 130, classes, gaps=0.1, weighted=seed % 2 == 0), np.random.default_rng(seed)
    for row in rows:
        for name in ("x1", "c0"):
            if rng.random() < 0.7 and (row["y"] == "k0" if classes else row["y"] > 0.5):
                row[name] = None
    return [row for row in rows if any(row[name] is not None for name in feature_names(rows))]


def per_row(rows, criterion):
    return oracle.impurity(rows, criterion) * sum(row["w"] ** 2 for row in rows) / oracle.weight(rows) ** 2


def present_and_missing(rows, name):
    return oracle.having(rows, name), [row for row in rows if row[name] is None]


def gain_alone(rows, name, criterion):
    sides = present_and_missing(rows, name)
    return oracle.gain(sides, criterion) if all(sides) else 0


def ways_to_part(sides, missing, luck, criterion, min_leaf):
    """Yield the score of each way to treat the missing rows, given the sides of those that have the column."""
    left, right = sides
    options = [(sides, 0)]
    if luck is not None:
        options += [((left + missing, right), luck), ((left, right + missing), luck)]
    yield from (oracle.gain(both, criterion) - cost for both, cost in options if min(map(len, both)) >= min_leaf)


def rating_alone(rows, name, luck, criterion, min_leaf):
    sides, gain = present_and_missing(rows, name), gain_alone(rows, name, criterion)
    if gain <= 10 * per_row(rows, criterion) or min(map(len, sides)) < min_leaf:
        return -np.inf
    shares = np.array([oracle.weight(side) for side in sides]) / oracle.weight(rows)
    return min((gain - luck) / -(shares @ np.log2(shares)), oracle.impurity(rows, criterion))


@pytest.mark.parametrize(("classes", "criterion"), [(0, "squared_error"), (2, "gini"), (2, "entropy"), (3, "gini")])
@pytest.mark.parametrize("seed", range(4))
def test_no_way_of_treating_missing_values_scores_better(seed, classes, criterion):
    rows, min_leaf = telling_rows(seed, classes), 3 if classes > 2 else 1
    names = feature_names(rows)
    penalties = {name: 4 if gain_alone(rows, name, criterion) > 10 * per_row(rows, criterion) else 8 for name in names}
    forks = forks_with_rows(fit_rows(rows, criterion=criterion, min_samples_leaf=min_leaf, cv_folds=0), rows)
    assert any(node.split.missing_branch is not None for node, _ in forks)
    assert any(node.surrogates for node, _ in forks)
    for node, inside in forks:
        scores = {}
        for name in names:
            present, missing = present_and_missing(inside, name)
            luck = penalties[name] * per_row(inside, criterion)
            luck = luck if gain_alone(inside, name, criterion) > luck else None
            for sides in [*oracle.two_way_splits(inside, name), (present, [])]:
                ways = list(ways_to_part(sides, missing, luck, criterion, min_leaf))
                if not sides[1]:
                    ways.append(rating_alone(inside, name, luck, criterion, min_leaf))
                scores[name, frozenset(frozenset(map(id, side)) for side in sides)] = max(ways, default=-np.inf)
        present, missing = present_and_missing(inside, node.split.feature)
        chosen = [[row for row in present if oracle.branch_of(node.split, row) == branch] for branch in (0, 1)]
        key = node.split.feature, frozenset(frozenset(map(id, side)) for side in chosen)
        assert scores[key] == approx(max(scores.values()), abs=1e-9)

        routed = [[row for row in inside if oracle.route(node, row) == branch] for branch in (0, 1)]
        assert min(map(len, routed)) >= min_leaf
        blocks = [(chosen[0] + missing, chosen[1]), (chosen[0], chosen[1] + missing)]
        as_block = max(oracle.gain(both, criterion) for both in blocks if min(map(len, both)) >= min_leaf)
        if node.split.missing_branch is None:
            margin = penalties[node.split.feature] * per_row(inside, criterion)
            assert as_block <= oracle.gain(routed, criterion) + margin
        else:
            assert missing
            assert not node.surrogates
            assert oracle.gain(routed, criterion) == approx(as_block)


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("seed", range(4))
def test_a_large_node_finds_the_best_cut_with_the_block_on_either_side(seed, classes):
    rng, n = np.random.default_rng(seed), 20_000
    x = rng.normal(size=n)
    y = 0.2 * np.sin(2 * x + seed) + rng.normal(size=n)
    x[rng.random(n) < np.where(y > 0, 0.12, 0.08)] = np.nan
    y = np.argsort(np.argsort(y)) * classes // n if classes else y
    settings = {"task": "classification" if classes else "regression", "max_depth": 1, "cv_folds": 0}
    split = cart_engine.fit({"x": x}, y, **settings).subtree().nodes()[0].split
    targets, ones = np.eye(classes)[y] if classes else y[:, None], np.ones(n)
    luck = 4 * targets.var(axis=0).sum()
    cuts = [best_cut(np.nan_to_num(x, nan=fill), targets, ones, 3) for fill in (-9, 9)]
    options = [best_cut(x, targets, ones, 3), *((gain - luck, threshold) for gain, threshold in cuts)]
    assert split.threshold == approx(max(options)[1])


def bureau(n=4000):
    rng = np.random.default_rng(0)
    score, no_file = rng.normal(650, 80, n), rng.random(n) < 0.12
    X = {"score": np.where(no_file, np.nan, score), "age": rng.integers(20, 70, n)}
    X["job"] = np.where(rng.random(n) < 0.1, None, rng.choice(["fixed", "free", "none"], n))
    return X, rng.random(n) < np.where(no_file, 0.46, np.where(score < 560, 0.3, 0.04)), no_file


@pytest.mark.parametrize("settings", ALGORITHMS)
def test_applicants_with_no_score_get_their_own_risk(settings):
    X, bad, no_file = bureau()
    learned, textbook = (cart_engine.fit(X, bad, missing_rule=rule, **settings) for rule in (None, "surrogates"))
    assert learned.predict_proba(X)[no_file, 1].mean() == approx(bad[no_file].mean(), abs=0.03)
    assert textbook.predict_proba(X)[no_file, 1].mean() < 0.35


@pytest.mark.parametrize("seed", range(5))
def test_a_small_group_keeps_its_risk_among_stronger_columns(seed):
    rng, n = np.random.default_rng(seed), 5000
    X = {f"x{i}": rng.normal(size=n) for i in range(5)}
    no_income = rng.random(n) < 0.05
    bad = rng.logistic(size=n) + 0.6 * sum(X.values()) + 1.8 * no_income > 1.3
    X["income"] = np.where(no_income, np.nan, rng.lognormal(size=n))
    assert bad[no_income].mean() > bad.mean() + 0.2
    assert cart_engine.fit(X, bad).predict_proba(X)[no_income, 1].mean() == approx(bad[no_income].mean(), abs=0.03)


def test_values_missing_by_chance_still_follow_their_surrogate():
    rng = np.random.default_rng(0)
    income = rng.normal(size=3000)
    X = {"income": np.where(rng.random(3000) < 0.2, np.nan, income), "rent": income + 0.5 * rng.normal(size=3000)}
    model = cart_engine.fit(X, (income > 0) ^ (rng.random(3000) < 0.05))
    assert model.predict({"income": [None, None], "rent": [-2, 2]}).tolist() == [False, True]


def test_a_level_that_a_node_never_saw_is_not_missing():
    X = {"job": ["a"] * 30 + ["b"] * 10 + [None] * 20 + ["c"] * 30, "far": [0] * 60 + [1] * 30}
    y = [0.0] * 30 + [9.0] * 30 + [99.0] * 30
    model = cart_engine.fit(X, y, task="regression", features=["far", "job"], cv_folds=0)
    assert model.predict({"job": ["a", "b", None, "c"], "far": [0] * 4}).tolist() == [0, 9, 9, 0]


def test_infinity_is_a_value_that_is_present():
    model = cart_engine.fit({"x": [7] * 20 + [None] * 20}, ["lo"] * 20 + ["hi"] * 20)
    assert model.predict({"x": [-np.inf, 7, np.inf, None]}).tolist() == ["lo", "lo", "lo", "hi"]


@pytest.mark.parametrize("settings", ALGORITHMS)
def test_a_row_with_no_values_gets_the_roots_answer_everywhere(settings):
    X, bad, _ = bureau()
    model = cart_engine.Model.from_bytes(cart_engine.fit(X, bad, **settings).to_bytes())
    matrix, root = np.full((40, 3), np.nan), model.predict_proba(X, alpha=np.inf)[0]
    assert root[1] == approx(bad.mean(), abs=0.002)
    subtree = model.subtree(step=0)
    assert (subtree.values(matrix) == root).all()
    (why,) = subtree.explain(matrix[:1], tree=0)
    assert (why.contributions, why.path, why.leaf.node) == ({}, (), 0)
    scores = [step.score for step in subtree.evaluate(matrix, [True] * 40).steps]
    assert scores == approx([2 * root[0] ** 2] * len(scores))


def test_rows_with_no_values_are_learnt_if_training_had_them():
    X = {"a": [1.5, 2.5] * 20 + [None] * 20, "b": ["x", "y"] * 20 + [None] * 20}
    model = cart_engine.Model.from_bytes(cart_engine.fit(X, ["good"] * 40 + ["bad"] * 20).to_bytes())
    assert model.predict({"a": [None], "b": [None]}, strict=True).tolist() == ["bad"]


def test_reasons_name_the_column_that_routed_the_row():
    rng = np.random.default_rng(0)
    income = rng.normal(size=3000)
    X = {"income": np.where(rng.random(3000) < 0.2, np.nan, income), "married": income + rng.normal(size=3000) > 0}
    model = cart_engine.fit(X, income > 0, max_depth=1)
    (why,) = model.subtree().explain(model.encode({"income": [None], "married": [False]}))
    assert list(why.contributions) == ["married"]
    assert (why.path[0].feature, why.path[0].value, why.path[0].in_place_of) == ("married", False, "income")
    assert model.subtree().importances() == {"income": 1, "married": 0}
    assert model.subtree().surrogate_use() == approx({"income": 0, "married": np.isnan(X["income"]).mean()})


@pytest.mark.parametrize("seed", range(3))
def test_surrogate_use_equals_a_plain_count(seed):
    rows = random_rows(seed, 200, 3, gaps=0.2, weighted=True)
    subtree = fit_rows(rows, cv_folds=0).subtree(step=2)
    nodes, use = {node.id: node for node in subtree.nodes()}, dict.fromkeys(feature_names(rows), 0)
    for place, inside in oracle.rows_by_node(list(nodes.values()), rows).items():
        node = nodes[place]
        gain = node.risk - sum(nodes[child].risk for child in node.children)
        for row in inside if node.split else ():
            placing = [split for split in (node.split, *node.surrogates) if oracle.branch_of(split, row) is not None]
            if placing and placing[0] is not node.split:
                use[placing[0].feature] += gain * row["w"] / oracle.weight(inside)
    removed = nodes[0].risk - subtree.step.risk
    assert subtree.surrogate_use() == approx({name: part / removed for name, part in use.items()}, rel=1e-5)
