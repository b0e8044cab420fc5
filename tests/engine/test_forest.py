from itertools import pairwise
from threading import Thread

import numpy as np
import pytest
from pytest import approx

import cart_engine
from tests.engine.samples import column, fit_rows, random_rows, training


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"algorithm": "c45"},
        {"algorithm": "forest", "n_trees": 9},
        {"algorithm": "forest", "n_trees": 3, "cv_folds": 3},
    ],
)
def test_the_bytes_do_not_depend_on_threads(settings):
    rows = random_rows(0, 9000 if "n_trees" in settings else 500, 3, gaps=0.1, weighted=True)
    one, two, five = (fit_rows(rows, threads, **settings).to_bytes() for threads in (1, 2, 5))
    assert one == two == five
    assert one != fit_rows(rows, seed=1, **settings).to_bytes()


@pytest.mark.parametrize("cv_folds", [None, 2])
def test_a_forest_grown_in_parts_has_the_same_bytes(cv_folds):
    rows = random_rows(0, 200, 3, gaps=0.1)
    settings = {"algorithm": "forest", "n_trees": 7, "max_surrogates": 1, "cv_folds": cv_folds}
    parts = [training(rows, **settings).grow_part(trees) for trees in (range(3), range(3, 4), range(4, 7))]
    assert training(rows, **settings).run(parts=parts).to_bytes() == fit_rows(rows, **settings).to_bytes()


def test_a_forests_steps_prune_every_member_at_one_alpha():
    model = fit_rows(random_rows(0, 600, 0), algorithm="forest", n_trees=10)
    leaves, members = column(model, "leaves"), [model.member_steps(tree) for tree in range(10)]
    assert len(leaves) in range(55, 65)
    assert (leaves[0], leaves[-1]) == (sum(steps[0].leaves for steps in members), 10)
    assert all(1 < more / fewer < 1.25 for more, fewer in pairwise(leaves))
    for step in model.steps:
        own = [steps[steps.select("unpruned", {"alpha": step.alpha_min * (1 + 1e-9)})[0]] for steps in members]
        assert (step.leaves, step.depth) == (sum(s.leaves for s in own), max(s.depth for s in own))
        assert step.risk == approx(np.mean([s.risk for s in own]), abs=1e-12)


def test_a_small_forest_has_a_step_at_every_breakpoint():
    model = fit_rows(random_rows(0, 12, 0), algorithm="forest", n_trees=3)
    breakpoints = {round(step.alpha_min, 10) for tree in range(3) for step in model.member_steps(tree)}
    assert column(model, "alpha_min") == approx(sorted(breakpoints), abs=1e-9)


def test_max_features_and_sample_fraction_shape_the_members():
    rows = [{**row, "x0": row["y"]} for row in random_rows(0, 400, 0)]

    def roots(**settings):
        subtree = fit_rows(rows, algorithm="forest", n_trees=40, max_depth=1, **settings).subtree(step=0)
        return [subtree.nodes(tree)[0] for tree in range(40)]

    assert {root.split.feature for root in roots(max_features="all")} == {"x0"}
    assert len({root.split.feature for root in roots(max_features=1)}) == 5
    assert np.mean([root.rows for root in roots()]) == approx(400 * (1 - np.exp(-1)), rel=0.02)
    assert np.mean([root.rows for root in roots(sample_fraction=0.25)]) == approx(400 * (1 - np.exp(-0.25)), rel=0.02)


def test_permutation_importance_tells_signal_from_noise():
    X = np.random.default_rng(0).random((1500, 3))
    planned = cart_engine.Training(X, 4 * X[:, 0] + X[:, 1], algorithm="forest", n_trees=30, max_features="all")
    found = planned.permutation_importances(planned.run().subtree())
    # Shuffling a uniform column with slope b adds twice its variance, b² / 6, to the squared error.
    assert list(found.values()) == approx([16 / 6, 1 / 6, 0], rel=0.15, abs=0.005)


def test_planning_a_training_costs_nothing_and_foresees_what_running_it_would():
    rows = random_rows(0, 2000, 3, levels=(1500,), gaps=0.4)
    assert training(rows, algorithm="forest", n_trees=2**31 - 1).estimated_bytes() > 2**45
    # Each of the 800 rows with a gap may be copied into some 800 branches, at 32 bytes in each of two layers.
    assert training(rows, algorithm="c45").estimated_bytes(1) > 800 * 800 * 64


def test_a_training_reports_progress_and_can_be_cancelled():
    X, monitor, seen = np.random.default_rng(0).random((5000, 5)), cart_engine.Monitor(), []

    def cancel_once_under_way():
        while not monitor.progress:
            pass
        seen.append(monitor.progress)
        monitor.cancel()

    Thread(target=cancel_once_under_way, daemon=True).start()
    with pytest.raises(cart_engine.Cancelled):
        cart_engine.fit(X, X[:, 0], algorithm="forest", n_trees=3000, monitor=monitor)
    assert 0 < seen[0] <= monitor.progress < 0.5


def test_the_steps_of_a_large_forest_thin_its_leaves_evenly():
    leaves = column(fit_rows(random_rows(0, 6000, 0), algorithm="forest", n_trees=8), "leaves")
    even = np.geomspace(leaves[0], 8, 64)
    assert leaves[:45] == approx(even[:45], rel=0.05)


def test_a_forest_draws_more_columns_only_where_few_of_them_matter():
    X = np.random.default_rng(0).normal(size=(3000, 60))
    few, all_of_them = (X[:, 0] > 0) & (X[:, 1] > -0.5), X.sum(axis=1) > 0
    assert cart_engine.Training(X, all_of_them, algorithm="forest").settings.max_features == 8
    chosen, given = (cart_engine.fit(X, few, algorithm="forest", n_trees=30, max_features=n) for n in (None, "sqrt"))
    assert (chosen.settings.max_features, given.settings.max_features) == (30, 8)
    assert chosen.subtree().step.cv_score < given.subtree().step.cv_score / 2


def test_the_memory_estimate_covers_a_chain_of_one_level_against_the_rest():
    levels = np.arange(4500) % 1500
    planned = cart_engine.Training(
        {"x": levels}, np.sin(levels), types={"x": "categorical"}, categorical_split="one_vs_rest", cv_folds=0
    )
    size = planned.run(1).nbytes
    assert size > 5_000_000
    assert size < planned.estimated_bytes(1) < 20 * size


def test_progress_moves_along_a_chain():
    x, seen = np.arange(12_000), []

    class Watcher(cart_engine.Monitor):
        def advance(self, part=0.0):
            super().advance(part)
            seen.append(self.progress)

    cart_engine.fit(x[:, None], x % 2, min_samples_leaf=1, cv_folds=0, monitor=Watcher())
    assert len({round(progress, 1) for progress in seen}) > 5


@pytest.mark.parametrize("seed", range(40))
def test_a_forest_loads_whatever_its_weights_and_targets(seed):
    rng = np.random.default_rng(seed)
    X, y, weights = rng.normal(size=(70, 2)), 1e139 * rng.normal(size=70), 10.0 ** rng.uniform(190, 287, 70)
    settings = {"algorithm": "forest", "n_trees": 4, "sample_fraction": 0.3, "max_leaf_nodes": 7, "seed": seed}
    model = cart_engine.fit(X, y, weight=weights, task="regression", **settings)
    assert np.isfinite(model.trees.forest.tables.splits["merit"]).all()
    assert cart_engine.Model.from_bytes(model.to_bytes()).fingerprint == model.fingerprint
