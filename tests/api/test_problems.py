"""A problem says in members what its detail says in words."""

import pytest

from tests.api.samples import STAIRS
from tests.harness import expect

NEGATIVE_WEIGHT = {**STAIRS, "weight": "w", "columns": {**STAIRS["columns"], "w": [1, 1, -1, 1]}}


def facts(content, prefix=""):
    found = {name: content.get(prefix + name) for name in ("code", "setting", "column", "row")}
    return {name: value for name, value in found.items() if value is not None}


@pytest.mark.database("sqlite")
def test_each_refusal_has_its_code_and_names_its_setting(api):
    version, alias = api.train(**STAIRS), "/models/m/aliases/production"
    stale = {"version": 1, "reason": "Again.", "expected_revision": 7}
    for response, code, setting in [
        (api.get("/models/none"), "not_found", None),
        (api.get("/nowhere"), "not_found", None),
        (api.patch("/models"), "method_not_allowed", None),
        (api.get("/models", headers={"Authorization": "Bearer wrong"}), "unauthenticated", None),
        (api.get("/models?limit=many"), "bad_setting", "limit"),
        (api.get("/models?limt=1"), "bad_setting", "limt"),
        (api.post(f"{version}/retrain", json={"max_depth": 0}), "bad_setting", "max_depth"),
        (api.post(f"{version}/retrain", json={"n_trees": 5}), "does_not_apply", "n_trees"),
        (api.put(alias, json=stale), "stale_revision", "expected_revision"),
        (api.post(f"{version}/archive"), "conflict", None),
        (api.post(f"{api.url}/v2/models/m/infer", json={"parameters": {"step": "x"}}), "bad_setting", "step"),
    ]:
        assert (response.json()["code"], response.json().get("setting")) == (code, setting), response.text


def test_a_failed_job_says_where_only_to_those_who_may_read_its_rows_and_only_until_they_are_erased(service):
    admin = service.client(expect(service.api.post("/keys", json={"name": "a", "role": "admin"}), 201)["key"])
    reader = service.client(expect(admin.post("/keys", json={"name": "r", "role": "read"}), 201)["key"])
    problem = expect(admin.post("/models/m/versions?wait=60", json=NEGATIVE_WEIGHT), 422)
    job = f"/jobs/{problem['job']}"
    assert (problem["code"], problem["column"], problem["row"]) == ("bad_value", "w", 3)
    assert facts(admin.read(job), "error_") == facts(problem)
    assert facts(reader.read(job), "error_") == facts(reader.read("/jobs")["jobs"][0], "error_") == {"code": "withheld"}

    version = admin.train(**NEGATIVE_WEIGHT | {"columns": NEGATIVE_WEIGHT["columns"] | {"w": [1] * 4}})
    stored = {"dataset": problem["dataset"]}
    assert facts(expect(admin.post(f"{version}/evaluate", json=stored), 422))["row"] == 3
    assert facts(expect(reader.post(f"{version}/evaluate", json=stored), 422)) == {"code": "withheld"}

    expect(admin.post(f"/datasets/{problem['dataset']}/erase"))
    assert facts(admin.read(job), "error_") == {"code": "erased"}
