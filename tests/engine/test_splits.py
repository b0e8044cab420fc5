"""Every node's split and surrogates, against a search of all possibilities."""

import numpy as np
import pytest
from pytest import approx

import cart_engine
from tests.engine import oracle
from tests.engine.samples import TEXTBOOK, column, feature_names, fit_rows, random_rows, values

KINDS = [(0, "squared_error"), (2, "gini"), (2, "entropy"), (2, "error"), (3, "gini"), (5, "entropy"), (5, "error")]


def forks_with_rows(model, rows):
    nodes = model.subtree(step=0).nodes()
    reached = oracle.rows_by_node(nodes, rows)
    for node in nodes:
        assert node.rows == approx(sum(row["n"] for row in reached[node.id]))
        assert node.share == approx(oracle.weight(reached[node.id]) / oracle.weight(rows))
    return [(node, reached[node.id]) for node in nodes if node.split]


def sides_of(split, rows, n=2):
    return [[row for row in rows if oracle.branch_of(split, row) == branch] for branch in range(n)]


@pytest.mark.parametrize(("classes", "criterion"), KINDS)
@pytest.mark.parametrize("seed", range(6))
def test_no_split_gains_more_than_the_chosen_one(seed, classes, criterion):
    rows = random_rows(seed, 70, classes, gaps=0.15 * (seed % 2), weighted=seed % 3 == 0)
    one_vs_rest = seed == 4
    # With two classes or numbers, only prefixes are tried, and those are the best of all subsets at a leaf size of 1.
    min_leaf = 3 if classes > 2 or one_vs_rest else 1
    how = "one_vs_rest" if one_vs_rest else "subset"
    model = fit_rows(
        rows, criterion=criterion, min_samples_leaf=min_leaf, categorical_split=how, cv_folds=0, **TEXTBOOK
    )
    forks = forks_with_rows(model, rows)
    assert forks
    for node, inside in forks:
        options = [sides for name in feature_names(rows) for sides in oracle.two_way_splits(inside, name, one_vs_rest)]
        best = max(oracle.gain(sides, criterion) for sides in options if min(map(len, sides)) >= min_leaf)
        chosen = sides_of(node.split, inside)
        assert min(map(len, chosen)) >= min_leaf
        assert oracle.gain(chosen, criterion) == approx(best, abs=1e-9)
        if node.split.threshold is not None:
            assert node.split.threshold in oracle.thresholds(inside, node.split.feature)


def skewed_rows(seed):
    return [row | {"y": np.exp(row["y"])} for row in random_rows(seed, 200, 0, levels=(), weighted=seed % 2 == 0)]


@pytest.mark.parametrize(("least", "most"), [(None, None), (1, 6)])
@pytest.mark.parametrize("seed", range(4))
def test_a_node_that_varies_more_than_the_table_needs_larger_leaves(seed, least, most):
    rows, needed = skewed_rows(seed), []
    model = fit_rows(rows, min_samples_leaf=least, min_samples_noisy_leaf=most, cv_folds=0)
    for node, inside in forks_with_rows(model, rows):
        variance, overall = (oracle.impurity(part, "squared_error") / oracle.weight(part) for part in (inside, rows))
        needed.append(min((least or 3) * max(variance / overall, 1), most or 10))
        options = [sides for name in feature_names(rows) for sides in oracle.two_way_splits(inside, name)]
        gains = [oracle.gain(sides, "squared_error") for sides in options if min(map(len, sides)) >= needed[-1] - 1e-9]
        assert oracle.gain(sides_of(node.split, inside), "squared_error") == approx(max(gains))
    assert max(needed) > (least or 3) + 1


@pytest.mark.parametrize("settings", [TEXTBOOK, {"min_samples_leaf": 3}, {"criterion": "poisson"}])
def test_a_given_leaf_size_the_textbook_and_counts_have_one_leaf_size(settings):
    assert fit_rows(skewed_rows(0), cv_folds=0, **settings).settings.min_samples_noisy_leaf is None


def best_cut(x, targets, weights, min_leaf):
    """The greatest fall in squared error of `targets`, which has a column for each class, and its threshold."""
    order = np.argsort(x)[: np.count_nonzero(~np.isnan(x))]
    x, weights, sums = x[order], np.cumsum(weights[order]), np.cumsum((targets * weights[:, None])[order], axis=0)
    cuts = np.flatnonzero(np.diff(x))
    cuts = cuts[np.minimum(cuts + 1, len(x) - cuts - 1) >= min_leaf]
    if len(cuts) == 0:
        return 0, None
    gains = (sums[cuts] ** 2).sum(axis=1) / weights[cuts] - (sums[-1] ** 2).sum() / weights[-1]
    gains += ((sums[-1] - sums[cuts]) ** 2).sum(axis=1) / (weights[-1] - weights[cuts])
    return max(zip(gains, x[cuts] / 2 + x[cuts + 1] / 2, strict=True))


@pytest.mark.parametrize("classes", [0, 2, 3, 7])
@pytest.mark.parametrize("signal", [0, 1, 10])
def test_large_nodes_are_searched_as_exactly_as_small_ones(classes, signal):
    """Large nodes take histograms, bounds, extracts and a radix sort, and mostly-zero columns a subtraction."""
    rng, n, min_leaf = np.random.default_rng(classes + signal), 12_000, 1 + 20 * (signal == 1)
    X, weights = rng.normal(size=(n, 6)), rng.exponential(size=n) ** 2
    y = signal * np.sin(3 * X).sum(axis=1) + rng.standard_t(3, n)
    X[:, 1], X[:, 2] = X[:, 1].round(1), X[:, 2].round(3)
    X[:, 3] *= rng.random(n) < 0.3
    X[X[:, 0] > 0.5, 4] = np.nan
    y = np.argsort(np.argsort(y)) * classes // n if classes else y
    targets = np.eye(classes)[y] if classes else y[:, None]
    settings = {
        "min_samples_leaf": min_leaf,
        "min_samples_split": 100,
        "max_depth": 12,
        "max_surrogates": 0,
        "cv_folds": 0,
        **TEXTBOOK,
    }
    model = cart_engine.fit(X, y, weight=weights, task="classification" if classes else "regression", **settings)
    inside = {0: np.arange(n)}
    for node in model.subtree().nodes():
        if node.split:
            rows, chosen = inside[node.id], int(node.split.feature[1:])
            cuts = [best_cut(x, targets[rows], weights[rows], min_leaf) for x in X[rows].T]
            assert (max(gain for gain, _ in cuts), node.split.threshold) == approx(cuts[chosen])
            high = np.where(np.isnan(X[rows, chosen]), node.fallback, X[rows, chosen] > node.split.threshold) == 1
            inside |= zip(node.children, (rows[~high], rows[high]), strict=True)
    assert len(inside) > 20


@pytest.mark.parametrize("settings", [{}, {"min_samples_leaf": 1, "max_surrogates": 0}, {"missing_rule": "surrogates"}])
def test_histograms_found_by_subtraction_give_the_same_tree(settings):
    """Only whole weights are subtracted, so a third for every row has each histogram added up."""
    rows = random_rows(0, 12_000, levels=(2, 6, 30), numbers=(4, 12, 100, 1000, 3, 8))
    for row in rows[::7]:
        row["x1"] = row["c1"] = None
    for row in rows:
        row["x4"] *= row["c2"] < "l16"  # mostly zeros
    subtracted = fit_rows(rows, cv_folds=2, **settings)
    added = fit_rows([row | {"w": 1 / 3} for row in rows], cv_folds=2, **settings)
    assert subtracted.steps[0].leaves > 300
    assert subtracted.fingerprint == added.fingerprint


@pytest.mark.parametrize("seed", range(8))
def test_surrogates_are_the_best_mimics_in_order(seed):
    rows = random_rows(seed, 80, [0, 2, 3][seed % 3], gaps=0.1 * (seed % 4), weighted=seed % 2 == 0)
    for node, inside in forks_with_rows(fit_rows(rows, max_surrogates=3, cv_folds=0, **TEXTBOOK), rows):
        left, right = sides_of(node.split, inside)
        placed, heavier = left + right, max(oracle.weight(left), oracle.weight(right))
        assert node.fallback == (oracle.weight(right) > oracle.weight(left))

        def side(row, split=node.split):
            return oracle.branch_of(split, row)

        others = [name for name in feature_names(rows) if name != node.split.feature]
        agreements = {name: round(oracle.best_surrogate(placed, name, side), 9) for name in others}
        wanted = sorted((name for name in others if agreements[name] > heavier + 1e-8), key=lambda n: -agreements[n])
        assert [surrogate.feature for surrogate in node.surrogates] == wanted[:3]
        for surrogate in node.surrogates:
            agreeing = oracle.weight([row for row in placed if oracle.branch_of(surrogate, row) == side(row)])
            assert agreeing == approx(agreements[surrogate.feature])
            assert surrogate.agreement == approx(agreeing / oracle.weight(placed))


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
@pytest.mark.parametrize("seed", range(6))
def test_id3_and_c45_choose_by_gain_and_gain_ratio(seed, algorithm):
    numbers = (6, 50) if algorithm == "c45" else ()
    rows = random_rows(seed, 70, 3, levels=(2, 3, 5), numbers=numbers, gaps=0.1 * (seed % 3), weighted=seed > 3)
    forks = forks_with_rows(fit_rows(rows, algorithm=algorithm, min_samples_leaf=2, cv_folds=0), rows)
    assert max(len(node.children) for node, _ in forks) > 2
    for node, inside in forks:
        best = {}
        for name in feature_names(rows):
            levels = {row[name] for row in oracle.having(inside, name)}
            by_level = [[[row for row in inside if row[name] == level] for level in levels]]
            options = by_level if name[0] == "c" else oracle.two_way_splits(inside, name)
            options = [sides for sides in options if sum(sum(row["n"] for row in s) > 2 - 1e-9 for s in sides) >= 2]
            if options:
                best[name] = max(options, key=lambda sides: round(oracle.gain(sides, "entropy"), 9))
        merits = gains = {name: oracle.gain(sides, "entropy") for name, sides in best.items()}
        if algorithm == "c45":
            average = np.mean(list(gains.values()))
            merits = {n: gains[n] / split_information(best[n], inside, n) for n in gains if gains[n] > average - 1e-9}
        assert merits[node.split.feature] == approx(max(merits.values()), abs=1e-9)
        chosen = sides_of(node.split, inside, len(node.children))
        assert oracle.gain(chosen, "entropy") == approx(gains[node.split.feature], abs=1e-9)


def split_information(sides, rows, name):
    groups = [*sides, [row for row in rows if row[name] is None]]
    return oracle.impurity([{"y": i, "w": oracle.weight(group)} for i, group in enumerate(groups) if group], "entropy")


def test_costs_alter_the_priors_of_the_split_search_only():
    rows = random_rows(3, 120, 3, levels=())
    costs = {"k0": {"k1": 9, "k2": 4}, "k1": {"k0": 2}}
    stakes = {"k0": 13, "k1": 3, "k2": 2}
    model = fit_rows(rows, costs=costs, min_samples_leaf=1, max_depth=3, cv_folds=0)
    for node, inside in forks_with_rows(model, rows):
        altered = [{**row, "w": stakes[row["y"]]} for row in inside]
        best = max(oracle.gain(s, "gini") for name in feature_names(rows) for s in oracle.two_way_splits(altered, name))
        assert oracle.gain(sides_of(node.split, altered), "gini") == approx(best)
        assert node.probabilities == approx([oracle.class_weights(inside).get(k, 0) / len(inside) for k in stakes])
        assert node.risk == approx(oracle.impurity(inside, "gini") / len(rows))


def test_many_levels_of_many_classes_are_parted_cleanly():
    levels = np.arange(3000) % 300
    model = cart_engine.fit({"x": levels}, levels % 6, task="classification", types={"x": "categorical"}, cv_folds=0)
    assert (model.steps[0].leaves, model.steps[0].risk) == (6, 0)


def test_an_outlying_level_does_not_blur_the_order_of_the_others():
    means = {"far": 1e9, "a": 3.0, "b": 0.0, "c": 2.9, "d": 0.1}
    x = ["far", *"abcd" * 3]
    model = cart_engine.fit({"x": x}, [means[level] for level in x], min_samples_leaf=5, cv_folds=0)
    assert model.subtree().nodes()[0].split.branches == (("b", "d"), ("a", "c", "far"))


@pytest.mark.parametrize(("scale", "shift"), [(1e-100, 0), (1e100, 0), (1, 1e8), (-4, 3)])
def test_scaling_or_shifting_the_target_changes_no_split(scale, shift):
    rows = [{**row, "y": round(row["y"] * 1024) / 1024} for row in random_rows(0, 150, 0, levels=(), gaps=0.1)]
    plain, moved = fit_rows(rows), fit_rows([{**row, "y": row["y"] * scale + shift} for row in rows])
    assert column(moved, "leaves") == column(plain, "leaves")
    for name in ("alpha_min", "cv_score", "cv_se"):
        assert np.array(column(moved, name)) / scale**2 == approx(column(plain, name), rel=1e-6)
    assert (values(moved, rows, step=0) - shift) / scale == approx(values(plain, rows, step=0), abs=1e-6)


@pytest.mark.parametrize(("classes", "algorithm"), [(0, "cart"), (2, "cart"), (5, "cart"), (3, "id3")])
@pytest.mark.parametrize("seed", range(4))
def test_whole_weights_equal_repeated_rows(seed, classes, algorithm):
    rows = random_rows(seed, 90, classes, gaps=0.1, numbers=() if algorithm == "id3" else (4, 1000))
    counts = np.random.default_rng(seed).integers(0, 4, len(rows)).tolist()
    settings = {"algorithm": algorithm, "min_samples_leaf": 1, "cv_folds": 0}
    settings |= {"max_surrogates": 0, **TEXTBOOK} if algorithm == "cart" else {}
    weighted = fit_rows([{**row, "w": count} for row, count in zip(rows, counts, strict=True)], **settings)
    repeated = fit_rows([row for row, count in zip(rows, counts, strict=True) for _ in range(count)], **settings)
    assert column(weighted, "leaves") == column(repeated, "leaves")
    assert column(weighted, "alpha_min") == approx(column(repeated, "alpha_min"))
    assert values(weighted, rows) == approx(values(repeated, rows))


def test_priors_equal_weights_that_give_each_class_its_prior():
    rows, priors = random_rows(2, 120, 3, gaps=0.1, weighted=True), {"k0": 0.6, "k1": 0.1, "k2": 0.3}
    totals = oracle.class_weights(rows)
    weighted = fit_rows([{**row, "w": row["w"] * priors[row["y"]] / totals[row["y"]]} for row in rows], cv_folds=0)
    model = fit_rows(rows, priors=priors, cv_folds=0)
    assert column(model, "risk") == approx(column(weighted, "risk"))
    assert values(model, rows) == approx(values(weighted, rows))
    assert values(model, rows[:1], alpha=np.inf)[0] == approx(list(priors.values()))


def test_a_tree_may_be_thousands_deep():
    x = np.arange(3000)
    model = cart_engine.fit({"x": x}, x % 2, min_samples_leaf=1, cv_folds=0)
    assert model.steps[0].depth == 2999
    assert len(model.subtree().nodes()) == 5999
    assert (model.predict({"x": x}) == x % 2).all()


@pytest.mark.parametrize("seed", range(6))
def test_every_distinct_number_can_be_cut_off_however_close_the_next(seed):
    rng = np.random.default_rng(seed)
    centres = rng.choice([-1e300, -3.0, -5e-324, 0.0, 1e-310, 1.0, 2.0**31, 1e300], 400)
    x = (centres.view(np.int64) + rng.integers(2 ** rng.integers(1, 36), size=400)).view(np.float64)
    x[:2], x[2:6] = (0.0, -0.0), np.nan
    distinct, ranks = np.unique(x, return_inverse=True)
    model = cart_engine.fit({"x": x}, ranks, task="regression", min_samples_leaf=1, cv_folds=0, **TEXTBOOK)
    assert model.steps[0].leaves == len(distinct) - 1  # but for NaN
    cuts = sorted(node.split.threshold for node in model.subtree().nodes() if node.split)
    assert ((distinct[:-2] <= cuts) & (cuts < distinct[1:-1])).all()


@pytest.mark.parametrize("place", [0, -1])
@pytest.mark.parametrize("far", [1e9, 1e40])
def test_a_light_outlier_costs_a_node_none_of_its_digits(place, far):
    x = np.arange(40.0)
    y, weights = np.sin(x), np.ones(40)
    y[place], weights[place] = far, 1e-6 / far**2
    root = cart_engine.fit({"x": x}, y, weight=weights, cv_folds=0).subtree().nodes()[0]
    mean = np.average(y, weights=weights)
    assert root.prediction == approx(mean, abs=1e-14)
    assert root.risk == approx(np.average((y - mean) ** 2, weights=weights), rel=1e-9)


def test_thousands_of_levels_are_still_parted_cleanly_among_many_classes():
    levels = np.arange(9000) % 1500
    model = cart_engine.fit({"x": levels}, levels % 40, task="classification", types={"x": "categorical"}, cv_folds=0)
    assert (model.steps[0].leaves, model.steps[0].risk) == (40, 0)


def test_the_rows_of_a_columns_usual_value_count_however_light_they_are():
    x = np.r_[np.zeros(60), np.arange(1.0, 13).repeat(3)]
    y, weights = np.r_[np.zeros(94), 9, 9], np.where(x == 0, 1e-30, 0.1)
    model = cart_engine.fit({"x": x}, y, task="regression", weight=weights, min_samples_leaf=7, cv_folds=0)
    assert [node.rows for node in model.subtree().nodes()] == [96, 87, 9]


def test_of_two_splits_that_remove_every_error_the_purer_wins():
    X = {"gappy": [1, 1, None, 2], "whole": [1, 1, 1, 2]}
    model = cart_engine.fit(X, list("aaab"), criterion="error", min_samples_leaf=1, cv_folds=0)
    assert model.subtree().nodes()[0].split.feature == "whole"
