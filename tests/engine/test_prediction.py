"""The fast descent and explanations, against a plain walk of the listed nodes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import cart_engine
from cart_engine.kernels.compiler import KERNELS
from tests.engine import oracle
from tests.engine.samples import columns_of, fit_rows, random_rows, values

MODELS = [
    (0, {}),
    (2, {"max_surrogates": 0}),
    (5, {"algorithm": "forest", "n_trees": 4, "max_surrogates": 2}),
    (3, {"algorithm": "c45"}),
    (3, {"algorithm": "id3", "features": ["c0", "c1"]}),
]


def plain_values(subtree, rows):
    total, features = 0, subtree.model.features
    rows = [row | {f.name: None for f in features if f.levels and row[f.name] not in f.levels} for row in rows]
    for tree in range(subtree.model.n_trees):
        nodes = subtree.nodes(tree)
        reached = oracle.rows_by_node(nodes, [{**row, "i": i} for i, row in enumerate(rows)])
        answers = np.zeros((len(rows), len(nodes[0].probabilities or [0])))
        for leaf in (node for node in nodes if not node.children):
            for row in reached[leaf.id]:
                answers[row["i"]] += row["n"] * np.array(leaf.probabilities or leaf.prediction)
        if subtree.model.settings.missing_rule == "learned":
            empty = [all(row[feature.name] is None for feature in features) for row in rows]
            answers[empty] = nodes[0].probabilities or nodes[0].prediction
        total += answers
    return total / subtree.model.n_trees


@pytest.mark.parametrize(("classes", "settings"), MODELS)
@pytest.mark.parametrize("levels", [(3, 7), (40, 4000)])
def test_predictions_equal_a_plain_walk(classes, settings, levels):
    model = fit_rows(random_rows(0, 2500 if levels[1] > 1000 else 300, classes, levels, gaps=0.05), **settings)
    rows = random_rows(1, 300, classes, (levels[0] + 2, levels[1]), gaps=0.2) + random_rows(2, 30, classes, gaps=0.9)
    for step in (0, len(model.steps) // 2, len(model.steps) - 1):
        assert values(model, rows, step=step) == approx(plain_values(model.subtree(step=step), rows))


@pytest.mark.parametrize(("classes", "settings"), MODELS)
def test_a_row_gets_the_same_answer_alone_and_in_any_batch(classes, settings):
    model, rows = fit_rows(random_rows(0, 300, classes), **settings), random_rows(1, 50, classes, gaps=0.2)
    alone = np.concatenate([values(model, [row], step=0) for row in rows])
    many = model.subtree(step=0).values(np.tile(model.encode(columns_of(rows)), (900, 1)), threads=3)
    assert (many == np.tile(alone, (900, 1))).all()


@pytest.mark.parametrize(("classes", "settings"), [*MODELS, (0, {"features": ["x0", "x1"]})])
def test_the_layout_of_a_matrix_and_where_it_lacks_values_change_no_answer(classes, settings):
    """Rows are taken to be whole until one is not, and the wave then starts again."""
    model = fit_rows(random_rows(0, 300, classes), **settings)
    whole, lacking = (model.encode(columns_of(random_rows(1, 40, classes, gaps=gaps))) for gaps in (0, 0.3))
    rows, subtree = np.concatenate([whole, lacking]).astype(np.float32), model.subtree(step=0)
    alone = np.concatenate([subtree.values(row[None]) for row in rows])
    order = np.r_[np.arange(20_000) % 40, 79, np.arange(500) % 40, np.arange(80)]
    for dtype in (np.float32, np.float64):
        matrix = rows[order].astype(dtype)
        for laid_out in (matrix, np.asfortranarray(matrix), np.asfortranarray(np.repeat(matrix, 2, axis=0))[::2]):
            assert (subtree.values(laid_out, threads=2) == alone[order]).all()


def test_float32_rows_are_compared_with_the_float64_thresholds():
    cut = float(np.float32(0.1))
    for nudge, answers in ((1e-12, [0, 0, 1]), (-1e-12, [0, 1, 1])):
        x = cut + nudge + np.array([[-0.05], [0.05]])
        model = cart_engine.fit(x, [0.0, 1.0], task="regression", min_samples_leaf=1, cv_folds=0)
        assert model.predict(np.float32([[0.09], [0.1], [0.11]])).tolist() == answers


@pytest.mark.parametrize(("classes", "settings"), MODELS)
def test_contributions_add_up_to_the_prediction(classes, settings):
    model, rows = fit_rows(random_rows(0, 300, classes), **settings), random_rows(1, 60, classes, gaps=0.25)
    subtree = model.subtree(step=1)
    nodes = {node.id: node for node in subtree.nodes()}
    for row, why in zip(rows, subtree.explain(model.encode(columns_of(rows)), tree=0), strict=True):
        wanted = why.probabilities[model.classes.index(why.prediction)] if classes else why.prediction
        assert why.base + sum(why.contributions.values()) == approx(wanted)
        if model.n_trees == 1 and not model.trees.blends:
            assert why.contributions.keys() <= {turn.feature for turn in why.path}
        node = nodes[0]
        for turn in why.path:
            placing = [split for split in (node.split, *node.surrogates) if oracle.branch_of(split, row) is not None]
            decider = [*placing, node.split][0]
            assert (turn.node, turn.feature, turn.branch) == (node.id, decider.feature, oracle.route(node, row))
            assert (turn.by in ("split", "missing")) == (node.split in placing)
            assert turn.in_place_of == (node.split.feature if turn.by == "surrogate" else None)
            node = node if turn.by == "blend" else nodes[node.children[turn.branch]]
        assert (why.leaf.node, why.leaf.rows) == (node.id, node.rows)


def test_a_path_speaks_in_the_users_terms():
    opened = np.array(["2024-01-01", "2024-01-02", "2024-03-01", "2024-03-03", "2024-03-04"], "datetime64[D]")
    X = {"opened": opened, "town": ["Bern", "Chur", "Sion", "Sion", "Sion"]}
    model = cart_engine.fit(X, [0.5, 0.5, 9.5, 9.5, 9.5], min_samples_leaf=1, cv_folds=0, missing_rule="surrogates")
    rows = {"opened": np.array(["2024-01-05", "NaT", "NaT"], "datetime64[D]"), "town": ["Sion", "Chur", None]}
    turns = [why.path[0] for why in model.subtree().explain(model.encode(rows))]
    assert [(turn.value, turn.by) for turn in turns] == [
        ("2024-01-05", "split"),
        ("Chur", "surrogate"),
        (None, "fallback"),
    ]
    assert turns[0].condition.startswith("opened <= 2024-01-31")
    assert turns[1].condition == "town in {Bern, Chur}"


def test_a_paths_threshold_is_brief_unless_that_would_misstate_the_row():
    model = cart_engine.fit({"x": [0.1] * 3 + [0.2] * 3}, [0.5] * 3 + [9.5] * 3, cv_folds=0)
    whys = model.subtree().explain(model.encode({"x": [0.2, 0.15000000000000002]}))
    assert [why.path[0].condition for why in whys] == ["x > 0.15", "x <= 0.15000000000000002"]


def test_dicts_and_frames_give_one_model():
    X = columns_of(random_rows(0, 100, 3, gaps=0.1))
    y = X.pop("y")
    wanted = cart_engine.fit(X, y)
    frame = pd.DataFrame(X)
    typed = frame.astype({"c0": "category", "c1": object, "x0": "Float64"})
    for table, target in ((frame, pd.Series(y)), (typed, np.array(y)), (pl.DataFrame(X), pl.Series(y))):
        model = cart_engine.fit(table, target)
        assert model.to_bytes() == wanted.to_bytes()
        assert (model.predict(table[list(reversed(X))]) == wanted.predict(X)).all()


@pytest.mark.parametrize("labels", [[False, True], [3, 7], [0.5, 1.5], ["no", "yes"]])
def test_labels_keep_their_type(labels):
    model = cart_engine.fit([[0], [1]], labels, min_samples_leaf=1, cv_folds=0)
    answers = cart_engine.Model.from_bytes(model.to_bytes()).predict([[0], [1]]).tolist()
    assert [(answer, type(answer)) for answer in answers] == [(label, type(label)) for label in labels]


def test_a_number_finds_its_level_whatever_else_is_in_the_batch():
    model = cart_engine.fit({"x": ["7", "8", "8"]}, ["a", "b", "b"], min_samples_leaf=1, cv_folds=0)
    assert [model.predict({"x": batch})[0] for batch in ([7], [7.0], [7, None], [7, 2.5])] == ["a"] * 4


def test_infinity_is_ordered_unless_strict():
    model = cart_engine.fit({"x": [1, 2], "g": ["a", "a"]}, ["low", "high"], min_samples_leaf=1, cv_folds=0)
    assert model.predict({"x": [-np.inf, np.inf], "g": ["a", "b"]}).tolist() == ["low", "high"]
    with pytest.raises(cart_engine.InputError, match="'x', row 2: inf is outside the training range"):
        model.predict({"x": [1, np.inf], "g": ["a", "a"]}, strict=True)
    with pytest.raises(cart_engine.InputError, match="row 1: 'b' is a level that training never saw"):
        model.predict({"x": [1], "g": ["b"]}, strict=True)
    with pytest.raises(cart_engine.InputError, match="row 1 holds 'ten'"):
        model.predict({"x": ["ten"], "g": ["a"]})
    assert model.predict({"x": [], "g": []}).tolist() == []


def test_warming_up_leaves_nothing_to_compile():
    cart_engine.warm_up()
    assert cart_engine.kernels_are_cached()
    not_once = {kernel.__name__: len(kernel.signatures) for kernel in KERNELS if len(kernel.signatures) != 1}
    assert not_once == {"predict": 2}  # for float64 and float32
    X = np.random.default_rng(0).random((40, 3))
    for table in (X.astype(np.float32), np.asfortranarray(X), X[:, :1], (X * 9).astype(int)):
        for settings in ({}, {"algorithm": "forest", "n_trees": 1}, {"validation_fraction": 0.5}):
            model = cart_engine.Model.from_bytes(cart_engine.fit(table, X[:, 0] > 0.5, **settings).to_bytes())
            subtree, matrix = model.subtree(), model.encode(table)
            subtree.explain(matrix), subtree.evaluate(matrix, X[:, 0] > 0.5), subtree.nodes(), model.member_steps(0)
            subtree.values(matrix)
    assert {kernel.__name__: len(kernel.signatures) for kernel in KERNELS if len(kernel.signatures) != 1} == not_once


def test_a_subtree_refuses_a_table_that_is_not_encoded():
    """Taken by place, a frame's columns could be the wrong features."""
    X = pd.DataFrame({"a": np.arange(20.0), "b": np.arange(20.0) % 3})
    subtree = cart_engine.fit(X, y := X["a"] > 9, features=["b", "a"]).subtree()
    judging = (lambda rows: subtree.evaluate(rows, y)), (lambda rows: subtree.compare(subtree, (rows, rows), y))
    for call in subtree.values, subtree.leaves, subtree.explain, subtree.drift, *judging:
        for rows in X, X.to_numpy().tolist():
            with pytest.raises(cart_engine.InputError, match=r"model\.encode\(X\)"):
                call(rows)
