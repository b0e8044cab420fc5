from dataclasses import replace

import numpy as np
import pytest

from cart_engine import Model
from tests.engine.samples import fit_rows, random_rows

KINDS = [(0, {}), (3, {}), (2, {"algorithm": "c45"}), (0, {"algorithm": "forest", "n_trees": 20})]


@pytest.mark.parametrize(("classes", "settings"), KINDS)
def test_noise_in_the_last_digits_leaves_the_fingerprint(classes, settings):
    model, rng = fit_rows(random_rows(0, 300, classes, gaps=0.1), **settings), np.random.default_rng(0)
    for _ in range(20):
        noisy = Model.from_bytes(model.to_bytes())
        nodes, values, splits, _ = noisy.trees.forest.tables
        for numbers in (values, nodes["share"], splits["threshold"], noisy.steps.columns["cv_score"]):
            numbers *= 1 + 4e-16 * rng.integers(-2, 3, numbers.shape)
        assert replace(noisy, notes=("Reworded.",)).fingerprint == model.fingerprint


@pytest.mark.parametrize(("classes", "settings"), KINDS)
def test_any_real_change_alters_the_fingerprint(classes, settings):
    model, rng = fit_rows(random_rows(0, 300, classes, gaps=0.1), **settings), np.random.default_rng(0)
    changes = {
        "values": (lambda tables: tables.values, lambda value: value + 1e-4),
        "threshold": (lambda tables: tables.splits["threshold"], lambda value: value + 0.25),
        "feature": (lambda tables: tables.splits["feature"], lambda value: (value + 1) % 5),
        "branch": (lambda tables: tables.levels["branch"], lambda value: value ^ 1),
    }
    for name, (part, change) in changes.items():
        for _ in range(5):
            changed = Model.from_bytes(model.to_bytes())
            numbers = part(changed.trees.forest.tables)
            place = tuple(rng.integers(numbers.shape))
            numbers[place] = change(numbers[place])
            assert changed.fingerprint != model.fingerprint, name


def test_other_folds_or_costs_are_another_model():
    rows = random_rows(0, 200)
    models = [fit_rows(rows), fit_rows(rows, seed=1), fit_rows(rows, costs={"k0": {"k1": 3}})]
    assert len({model.fingerprint for model in models}) == 3


def test_scaled_weights_give_the_same_model():
    rows = random_rows(0, 200, 0, weighted=True)
    scaled = [{**row, "w": row["w"] * 0.37} for row in rows]
    assert fit_rows(scaled).to_bytes() != fit_rows(rows).to_bytes()
    assert fit_rows(scaled).fingerprint == fit_rows(rows).fingerprint
