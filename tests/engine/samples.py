"""Seeded random tables for the engine's tests."""

import numpy as np

import cart_engine

TEXTBOOK = {"missing_rule": "surrogates", "level_penalty": 0}


def random_rows(seed, n=40, classes=2, levels=(4, 6), gaps=0.0, weighted=False, numbers=(4, 12, 1000)):
    """Rows whose target depends on their columns. `numbers` and `levels` give each column's distinct values."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=n)

    def related(size):
        return ((np.tanh(hidden + rng.normal(size=n)) + 1) / 2 * size).astype(int)

    columns = {f"x{i}": (related(size) * rng.choice([-0.5, 1.0])).tolist() for i, size in enumerate(numbers)}
    columns |= {f"c{i}": [f"l{k}" for k in rng.permutation(size)[related(size)]] for i, size in enumerate(levels)}
    columns = {name: [None if rng.random() < gaps else value for value in column] for name, column in columns.items()}
    columns["y"] = [f"k{k}" for k in related(classes)] if classes else (hidden + rng.normal(size=n)).tolist()
    columns["w"] = rng.uniform(0.2, 3, n).tolist() if weighted else [1.0] * n
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def feature_names(rows):
    return [name for name in rows[0] if name[0] in "xc"]


def columns_of(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def training(rows, **settings):
    X = columns_of(rows)
    y = X.pop("y")
    task = "classification" if isinstance(y[0], str) else "regression"
    return cart_engine.Training(X, y, **{"weight": "w", "task": task, **settings})


def fit_rows(rows, threads=1, **settings):
    return training(rows, **settings).run(threads)


def values(model, rows, **selector):
    return model.subtree(**selector).values(model.encode(columns_of(rows)))


def column(model, name):
    return [getattr(step, name) for step in model.steps]
