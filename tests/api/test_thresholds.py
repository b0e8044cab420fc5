"""A threshold gives the same answers through every call, whether a request gives it or an alias pins it."""

import csv
import io
import sqlite3
from contextlib import closing

import pytest

from tests.api.samples import STAIRS
from tests.harness import expect

# One leaf for each x, in which 10%, 30% and 60% of the rows are bad.
LOANS = {
    "target": "y",
    "cv_folds": 0,
    "columns": {
        "x": [1] * 10 + [2] * 10 + [3] * 10,
        "y": ["bad" if i < n else "good" for n in (1, 3, 6) for i in range(10)],
    },
}
ROWS = [{"x": 1}, {"x": 2}, {"x": 3}]
USUAL, STRICT = ["good", "good", "bad"], ["good", "bad", "bad"]
ALIAS, LIVE = "/models/m/aliases/production", "/models/m/versions/production"
pytestmark = pytest.mark.usefixtures("no_leases")


def pin(api, **more):
    return expect(api.put(ALIAS, json={"version": 1, "reason": "The policy.", **more}))


def by_sql(api, version, **query):
    export = api.get(f"{version}/export", params={"format": "sql", **query})
    assert export.status_code == 200, export.text
    with closing(sqlite3.connect(":memory:")) as db:
        return [db.execute(f"SELECT {export.text}\nFROM (SELECT :x AS x)", row).fetchone()[0] for row in ROWS]


def answers_everywhere(api, ref, **query):
    version, rows = f"/models/m/versions/{ref}", {"rows": ROWS}
    table = api.post(f"{version}/predict", params=query, json=rows, headers={"Accept": "text/csv"})
    explained = expect(api.post(f"{version}/explain", params=query, json=rows))["explanations"]
    request = {"inputs": [{"name": "x", "datatype": "FP64", "shape": [3], "data": [1, 2, 3]}], "parameters": query}
    nodes = {node["id"]: node["prediction"] for node in api.read(f"{version}/tree", **query)["nodes"]}
    return [
        api.predict(version, ROWS, **query)["predictions"],
        [row["prediction"] for row in csv.DictReader(io.StringIO(table.text))],
        [each["prediction"] for each in explained],
        expect(api.post(f"{api.url}/v2{version}/infer", json=request))["outputs"][0]["data"],
        by_sql(api, version, **query),
        [nodes[leaf] for leaf in api.predict(version, ROWS, nodes=True)["nodes"]],
    ]


@pytest.mark.database("sqlite")
def test_every_call_decides_by_the_threshold_of_the_request_or_else_of_the_alias(api):
    version = api.train(**LOANS)
    assert answers_everywhere(api, 1, threshold=0.2) == [STRICT] * 6
    pin(api, threshold=0.2)
    assert answers_everywhere(api, "production") == answers_everywhere(api, "production", step=0) == [STRICT] * 6
    assert answers_everywhere(api, 1) == answers_everywhere(api, "production", threshold=0.5) == [USUAL] * 6
    assert api.predict(LIVE, ROWS, threshold="null")["predictions"] == USUAL
    assert [api.predict(each, ROWS)["subtree"]["threshold"] for each in (LIVE, version)] == [0.2, None]
    assert api.get(f"{LIVE}/export?format=rules").headers["Cart-Threshold"] == "0.2"
    assert expect(api.post(f"{LIVE}/evaluate", json={"columns": LOANS["columns"]}))["confusion_matrix"] == [
        [9, 1],
        [11, 9],
    ]
    compared = expect(api.post("/models/m/compare", json={"candidate": {"ref": 1, "threshold": 0.9}}))
    assert [compared[side]["subtree"]["threshold"] for side in ("baseline", "candidate")] == [0.2, 0.9]
    assert compared["decisions"]["flips"] == [{"baseline": "bad", "candidate": "good", "count": 20}]
    assert by_sql(api, LIVE, output="probability") == pytest.approx([0.1, 0.3, 0.6])
    assert by_sql(api, LIVE, output="node") == api.predict(LIVE, ROWS, nodes=True)["nodes"]


def test_a_pinned_threshold_is_audited_and_comes_back_with_a_rollback(api):
    api.train(**LOANS)
    pin(api, threshold=0.2, expected_revision=1)
    assert (
        api.put(
            ALIAS, json={"version": 1, "reason": "The policy.", "threshold": 0.3, "expected_revision": 1}
        ).status_code
        == 409
    )
    assert api.read("/audit", limit=1)["events"][0]["details"]["subtree"]["threshold"] == 0.2
    staging = expect(api.put("/models/m/aliases/staging", json={"version": "production", "reason": "A copy."}))
    assert staging["subtree"]["threshold"] == 0.2
    assert pin(api)["previous"] == {"version": 1, "step": 0, "threshold": 0.2, "challenger": None}
    assert api.predict(LIVE, ROWS)["predictions"] == USUAL
    assert expect(api.post(f"{ALIAS}/rollback", json={"reason": "Too lax."}))["subtree"]["threshold"] == 0.2
    assert api.predict(LIVE, ROWS)["predictions"] == STRICT
    assert api.read("/models/m")["aliases"]["production"]["threshold"] == 0.2
    assert api.read("/audit/verify")["intact"]


@pytest.mark.database("sqlite")
def test_what_does_not_apply_is_refused_by_name(api):
    loans, numbers, forest = api.train(**LOANS), api.train("n", **STAIRS), api.train("f", **LOANS, algorithm="forest")
    for response, setting in [
        (api.post(f"{numbers}/predict?threshold=0.2", json={"rows": ROWS}), "threshold"),
        (api.put("/models/n/aliases/production", json={"version": 1, "threshold": 0.2, "reason": "No."}), "threshold"),
        (api.post(f"{loans}/predict?threshold=1.5", json={"rows": ROWS}), "threshold"),
        (api.post(f"{loans}/predict?threshold=nan", json={"rows": ROWS}), "threshold"),
        (api.post(f"{loans}/predict", json={"rows": ROWS, "threshold": 0.2}), "threshold"),
        (api.get(f"{loans}/export?format=artifact&threshold=0.2"), "threshold"),
        (api.get(f"{loans}/export?format=rules&output=node"), "output"),
        (api.get(f"{loans}/export?format=report&output=node"), "output"),
        (api.post(f"{forest}/predict?nodes=true", json={"rows": ROWS}), "nodes"),
    ]:
        assert expect(response, 422)["setting"] == setting


@pytest.mark.database("sqlite")
def test_the_pages_state_the_threshold_and_a_promotion_from_them_keeps_it(api):
    api.retrain(api.train(**LOANS), seed=1)
    pin(api, threshold=0.2)
    review = "/models/m/versions/2/promote"
    for path in ("/", "/models/m", "/audit", LIVE, f"{LIVE}/try", f"{LIVE}/export?format=report", review):
        assert "threshold 0.2" in api.get(api.url + path).text, path
    assert "threshold 0.2" not in api.get(f"{api.url}/models/m/versions/1").text
    assert f'action="{review}?alias=production&amp;threshold=0.2&amp;rule=unpruned"' in api.get(api.url + review).text
    assert "it would pin none" in api.get(f"{api.url}{review}?threshold=null").text
