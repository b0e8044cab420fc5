"""Tables and models that reach every way of routing a row."""

from functools import cache

import numpy as np

from cart_engine import Coded, fit

HOSTILE = [
    "it's",
    'say "hi"',
    "'); DROP TABLE t; --",
    "<script>alert(1)</script>",
    "a, b}",
    "back\\slash\\",
    "line\nTHEN x",
    "\x1b[31m\u202e",
    "%s :x ? &amp; \\N ]]>",
    "北京 é 🌲",
]


def coded(codes, levels):
    return Coded(np.asarray(codes, np.int32), tuple(levels))


def table(seed, n, gaps=0.1, unseen=False, telling=False):
    """Return correlated columns of every type, and the signal behind them. If `telling`, so is what is missing."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=n)

    if telling:
        gaps = gaps * (0.2 + 4 * (np.sin(4 * signal) > 0.3))

    def noisy(spread=0.7):
        return signal + spread * rng.normal(size=n)

    def levels(names, new):
        codes = np.clip((noisy() + 2) / 4 * len(names), 0, len(names) - 1).astype(int)
        if unseen and new is not None:
            codes, names = np.where(rng.random(n) < 0.1, len(names), codes), [*names, new]
        return coded(np.where(rng.random(n) < gaps, -1, codes), names)

    def holed(values, gap=np.nan):
        return np.where(rng.random(n) < gaps, gap, values)

    days = np.datetime64("2020-01-01") + (noisy() * 20).astype("timedelta64[D]")
    moments = np.datetime64("1969-12-31T12:00", "us") + (noisy() * 4e10).astype("timedelta64[us]")
    X = {
        "income": holed(noisy() * 1e4),
        "ratio": holed(np.round(-noisy(), 2 if unseen else 1)),  # new rows fall right on the thresholds
        "opened": holed(days, np.datetime64("NaT", "D")),
        "seen at": holed(moments, np.datetime64("NaT", "us")),
        "home": levels(["rent", "own", "other", "parents", "NA", "priv", "ignore"], "boat"),
        "zip": levels([7, 10, 200, -3], 99),
        "rate": levels([0.1, 2.5, 3.0], 4.5),
        "insured": levels([False, True], None),
    }
    return X, noisy(0.5)


def thirds(signal, labels):
    return coded(np.digitize(signal, np.linspace(-1, 1, len(labels) + 1)[1:-1]), labels)


KINDS = {
    "text classes": (["low", "mid", "high"], {}),
    "booleans with costs": ([False, True], {"costs": {"true": {"false": 3}}}),
    "numbered classes": ([-1, 0, 5], {"task": "classification", "max_surrogates": 0}),
    "regression": (None, {}),
    "telling missing values": (None, {"min_samples_leaf": 2}),
    "surrogates only": (["no", "yes"], {"missing_rule": "surrogates"}),
    "ordered levels": (None, {"order": {"home": ["rent", "own", "other", "parents", "NA", "priv", "ignore"]}}),
    "shrunk and monotone": (["no", "yes"], {"shrinkage": 20, "positive": "yes", "monotone": {"income": "increasing"}}),
    "poisson": (None, {"criterion": "poisson", "min_samples_leaf": 10}),
    "telling forest": (["low", "mid", "high"], {"algorithm": "forest", "n_trees": 5, "max_surrogates": 0}),
    "id3": (["no", "yes"], {"algorithm": "id3", "features": ["home", "zip", "rate", "insured"]}),
    "forest": (["low", "mid", "high"], {"algorithm": "forest", "n_trees": 6, "max_surrogates": 2}),
    "forest with costs": (["a", "b", "c"], {"algorithm": "forest", "n_trees": 4, "costs": {"a": {"b": 3, "c": 0.5}}}),
    "regression forest": (None, {"algorithm": "forest", "n_trees": 7, "max_surrogates": 1}),
}
TREES = [kind for kind in KINDS if "forest" not in kind]


@cache
def trained(kind, seed=0, n=300):
    labels, settings = KINDS[kind]
    X, signal = table(seed, n, telling="telling" in kind)
    if "telling" in kind:
        signal = signal + 3 * np.isnan(X["income"]) - 2 * (X["home"].codes < 0) + np.isnan(X["opened"])
    if kind == "poisson":
        signal = np.floor(np.exp(signal))
    return fit(X, signal if labels is None else thirds(signal, labels), cv_folds=0, **settings)


@cache
def c45():
    X, signal = table(0, 200)
    return fit(X, thirds(signal, ["no", "yes"]), algorithm="c45", cv_folds=0)


def new_rows(seed=100, n=500):
    return table(seed, n, gaps=np.where(np.arange(n) % 10, 0.3, 0.95), unseen=True)[0]  # some have no value at all


def three_steps(model):
    return [0, len(model.steps) // 2, max(0, len(model.steps) - 2)]


@cache
def hostile():
    """Return a model whose names, levels and classes are all hostile, and its table."""
    rng = np.random.default_rng(0)
    y = rng.integers(len(HOSTILE), size=300)
    X = {name: coded(np.where(rng.random(300) < 0.4, y, rng.integers(-1, 10, 300)), HOSTILE) for name in HOSTILE}
    X |= {name: y + rng.normal(size=300) * 3 for name in ("select", "true", "prediction", "v0", "p0")}
    return fit(X, coded(y, HOSTILE), cv_folds=0), X


@cache
def chain():
    """Return a tree over 1,000 forks deep, and its table."""
    X = {"x": np.arange(1200.0)}
    model = fit(X, coded(np.arange(1200) % 2, "ab"), min_samples_leaf=1, cv_folds=0)
    assert model.steps[0].depth > 1000
    return model, X
