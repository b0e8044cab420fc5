"""The risk modeller's settings through the service: each is served, reproduced and inherited."""

import numpy as np
import pytest
from sklearn.metrics import mean_poisson_deviance

from tests.api.samples import STAIRS, noisy_table
from tests.harness import expect

pytestmark = pytest.mark.database("sqlite")
TABLE = noisy_table(300)


def reproduces(api, version):
    return expect(api.post(f"{version}/reproduce"))["same"]


def splits(api, version, **query):
    return [node["condition"] for node in api.read(f"{version}/tree", **query)["nodes"]]


def test_a_structure_that_names_an_alias_is_pinned_to_the_step_that_it_served(api):
    first = api.train(target="y", columns=TABLE, max_depth=3, min_samples_leaf=20)
    step = api.predict(first, [{"x": 0, "z": 0, "group": "west"}], max_leaves=4)["subtree"]["step"]
    expect(api.put("/models/m/aliases/production", json={"version": 1, "step": step, "reason": "Small."}))
    refreshed = api.retrain(first, columns=noisy_table(400, seed=3), structure="production")
    assert api.read(refreshed)["requested_settings"]["structure"] == {"ref": 1, "step": step}
    assert splits(api, refreshed) == splits(api, first, step=step)

    expect(api.put("/models/m/aliases/production", json={"version": 1, "cp": 1, "reason": "The root."}))
    assert reproduces(api, refreshed)
    assert splits(api, api.retrain(refreshed, columns=noisy_table(400, seed=4))) == splits(api, refreshed)
    nodes = api.read(f"{first}/tree", step=step)["nodes"]
    for structure in (nodes, {"ref": 1, "max_leaves": 4}, 2):
        assert splits(api, api.train(target="y", columns=TABLE, structure=structure)) == splits(api, refreshed)
    for page in (f"{refreshed}/record", refreshed, f"{refreshed}/promote", f"{refreshed}/export?format=report"):
        assert api.get(api.url + page).status_code == 200


def test_a_structure_that_cannot_serve_is_refused_before_a_job_is_made(api):
    forest = api.retrain(api.train(**STAIRS), algorithm="forest", n_trees=2)
    for structure in ("staging", 9, 2, {"ref": 1, "step": 99}, {"step": 1}, True, []):
        problem = expect(
            api.post("/models/m/versions", json={**STAIRS, "min_samples_leaf": None, "structure": structure}), 422
        )
        assert problem["setting"] == "structure", structure
    assert expect(api.post(f"{forest}/retrain", json={"structure": 1}), 422)["code"] == "does_not_apply"
    assert api.read("/jobs")["total"] == 2


def test_constraints_and_estimates_reproduce_and_a_child_keeps_the_class_that_a_direction_refers_to(api):
    settings = {"monotone": {"X": "decreasing"}, "order": {"group": ["west", "north", "south"]}, "shrinkage": "auto"}
    scoring = {"cv_folds": 3, "cv_repeats": 2, "cv_metric": "log_loss", "rule": "cv_paired"}
    mostly = {
        label: ["bad" if x < cut else "good" for x in TABLE["x"]] for label, cut in (("good", -0.5), ("bad", 0.5))
    }
    version = api.train(target="y", columns=TABLE | {"y": mostly["good"]}, **settings, **scoring)
    steps = api.read(f"{version}/steps")
    assert (steps["cv_paired"], len(steps["repeat_leaves"])) == (api.read(version)["subtree"]["step"], 2)
    assert steps["steps"][steps["cv_min"]]["metrics"]["auc"] > 0.9
    assert reproduces(api, version)
    assert api.read(api.retrain(version, columns=TABLE | {"y": mostly["bad"]}))["settings"]["positive"] == "bad"
    assert "monotone" not in api.read(api.retrain(version, target="z", cv_metric=None))["settings"]
    assert api.get(api.url + version).status_code == 200


def test_a_rate_is_evaluated_and_compared_per_exposure(api):
    rng = np.random.default_rng(0)
    x, years = rng.integers(0, 3, 300), rng.uniform(0.2, 3, 300).round(2)
    claims = rng.poisson(years * (1 + x))
    columns = {"x": x.tolist(), "years": years.tolist(), "claims": claims.tolist()}
    version = api.train(target="claims", columns=columns, criterion="poisson", exposure="years", cv_folds=3)
    rates = np.array(api.predict(version, [{"x": each} for each in x.tolist()])["predictions"])
    found = expect(api.post(f"{version}/evaluate", json={"columns": columns}))
    assert found["observed"] == pytest.approx(claims.sum() / years.sum())
    assert found["score"] == pytest.approx(mean_poisson_deviance(claims / years, rates, sample_weight=years))
    scores = expect(api.post("/models/m/compare", json={"candidate": {"ref": 1, "cp": 1}, "columns": columns}))[
        "scores"
    ]
    assert (scores["metric"], scores["baseline"]) == ("deviance", pytest.approx(found["score"]))
    del columns["years"]
    assert expect(api.post(f"{version}/evaluate", json={"columns": columns}), 422)["column"] == "years"
    assert reproduces(api, version)
