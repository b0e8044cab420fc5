"""Poisson trees, against a search of all possibilities, scikit-learn and rpart."""

import shutil
import subprocess
from math import log

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import mean_poisson_deviance
from sklearn.tree import DecisionTreeRegressor

import cart_engine
from tests.engine import oracle
from tests.engine.samples import TEXTBOOK, column, feature_names, fit_rows, random_rows
from tests.engine.test_splits import sides_of

RPART = """
rows <- read.csv(file("stdin"))
control <- rpart::rpart.control(minbucket = 40, minsplit = 80, cp = 0, maxdepth = 3, xval = 0)
cat(sprintf("%.17g", predict(rpart::rpart(cbind(years, y) ~ ., rows, method = "poisson", control = control))))
"""


def policies(seed, n=1500, rate=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)).astype(np.float32).astype(float), columns=list("abc"))
    years = rng.uniform(0.1, 2, n)
    return X, rng.poisson(rate * years * np.exp(0.8 * X["a"] - 0.6 * np.abs(X["b"]))), years


def deviance(rows):
    rate = sum(row["w"] * row["y"] for row in rows) / sum(row["w"] * row["e"] for row in rows)
    return 2 * sum(row["w"] * row["y"] * log(row["y"] / row["e"] / rate) for row in rows if row["y"])


@pytest.mark.parametrize("seed", range(6))
def test_no_split_lowers_the_deviance_more(seed):
    rng, rows = np.random.default_rng(seed), random_rows(seed, 70, 0, gaps=0.1 * (seed % 2), weighted=seed > 2)
    rows = [{**row, "e": (e := rng.uniform(0.2, 2)), "y": rng.poisson(e * np.exp(row["y"] / 2))} for row in rows]
    model = fit_rows(rows, criterion="poisson", exposure="e", min_samples_leaf=1, cv_folds=0, **TEXTBOOK)
    nodes, total = model.subtree().nodes(), sum(row["w"] * row["e"] for row in rows)
    reached = oracle.rows_by_node(nodes, rows)

    def gain(sides):
        return deviance(sides[0] + sides[1]) - deviance(sides[0]) - deviance(sides[1])

    assert len(nodes) > 20
    for node in nodes:
        inside = reached[node.id]
        assert node.risk == approx(deviance(inside) / total, abs=1e-12)
        assert node.prediction > 0
        if node.split:
            best = max(gain(sides) for name in feature_names(rows) for sides in oracle.two_way_splits(inside, name))
            assert gain(sides_of(node.split, inside)) == approx(best, abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_tree_is_scikit_learns(seed):
    X, y, years = policies(seed, rate=3)  # so that no side has no event, which scikit-learn forbids
    limits = {"criterion": "poisson", "min_samples_leaf": 60, "max_depth": 4}
    theirs = DecisionTreeRegressor(**limits).fit(X, y / years, sample_weight=years)
    ours = cart_engine.fit(X, y, exposure=years, cv_folds=0, **limits)
    rates = [node.observed[0] for node in ours.subtree().nodes() if not node.children]
    assert sorted(rates) == approx(np.unique(theirs.predict(X)))
    assert ours.steps[0].risk == approx(mean_poisson_deviance(y / years, theirs.predict(X), sample_weight=years))


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R, with rpart")
@pytest.mark.parametrize("rate", [0.2, 2])
def test_the_rates_are_rparts(rate):
    X, y, years = policies(0, rate=rate)
    table = X.assign(y=y, years=years).to_csv(index=False)
    theirs = subprocess.run(["Rscript", "-e", RPART], input=table, capture_output=True, text=True, check=True).stdout
    ours = cart_engine.fit(X, y, criterion="poisson", exposure=years, min_samples_leaf=40, max_depth=3, cv_folds=0)
    assert ours.predict(X) == approx(np.array(theirs.split(), float))


@pytest.mark.parametrize("settings", [{}, {"algorithm": "forest", "n_trees": 5}, {"shrinkage": "auto"}])
def test_the_held_out_score_is_the_deviance_of_the_served_rates(settings):
    (X, y, years), (later, counts, later_years) = policies(0, rate=0.1), policies(1, rate=0.1)
    held_out = later.assign(years=later_years), counts
    model = cart_engine.fit(
        X.assign(years=years), y, criterion="poisson", exposure="years", validation_dataset=held_out, **settings
    )
    assert (model.settings.cv_metric, [each.name for each in model.features]) == ("deviance", list("abc"))
    rates = [model.predict(later, step=step) for step in range(len(model.steps))]
    wanted = [mean_poisson_deviance(counts / later_years, each, sample_weight=later_years) for each in rates]
    assert column(model, "cv_score") == approx(wanted)
    assert model.subtree().step.cv_score < 0.95 * wanted[-1]


@pytest.mark.parametrize(
    ("y", "settings", "words"),
    [
        ([1, -1], {}, "negative in row 2"),
        ([1, 2], {"exposure": [1, 0]}, "Row 2 has a count above 0, but no exposure"),
        ([1, 2], {"exposure": [1, None]}, "row 2, is missing"),
        ([1, 2], {"task": "classification"}, "does not apply to classification"),
        ([1, 2], {"criterion": None, "exposure": [1, 1]}, "does not apply without criterion=poisson"),
    ],
)
def test_what_is_no_count_or_exposure_is_refused(y, settings, words):
    with pytest.raises(cart_engine.InputError, match=words):
        cart_engine.fit({"x": [1.5, 2.5]}, y, **{"criterion": "poisson", **settings})


def test_a_table_with_no_events_trains():
    model = cart_engine.fit({"x": np.arange(30) / 2}, [0] * 30, criterion="poisson")
    assert cart_engine.Model.from_bytes(model.to_bytes()).predict({"x": [1]}).tolist() == [0]
