"""Choosing a subtree, and the forms that rows and answers take."""

import csv
import io
from datetime import date
from decimal import Decimal

import orjson
import pyarrow as pa
import pyarrow.parquet
import pytest
from pytest import approx

from tests.api.samples import EXACT, GENTOO, STAIRS, noisy_table
from tests.harness import expect, refusal

ARROW = "application/vnd.apache.arrow.stream"
ENDS = [{"x": 1}, {"x": 4}]


def test_each_selector_picks_its_step(api):
    version = api.train(**STAIRS)
    for query, step, predictions in [
        ({}, 0, [0, 12]),
        ({"alpha": 0.4999}, 0, [0, 12]),
        ({"alpha": 0.5}, 1, [1, 11]),
        ({"step": 1}, 1, [1, 11]),
        ({"max_leaves": 3}, 1, [1, 11]),
        ({"cp": 1}, 2, [6, 6]),
    ]:
        answer = api.predict(version, ENDS, **query)
        assert (answer["subtree"]["step"], answer["predictions"]) == (step, predictions)
        assert answer["subtree"]["chosen_by"] == next(iter(query), "unpruned")
        assert answer.keys().isdisjoint({"classes", "probabilities"})
        leaves = [node for node in api.read(f"{version}/tree", **query)["nodes"] if not node["children"]]
        assert len(leaves) == answer["subtree"]["leaves"]


def test_a_selector_is_never_misread(api):
    version = api.train(**STAIRS)
    for query, cause in [
        ("step=0&alpha=1", "at most one"),
        ("step=0&step=1", "2 times"),
        ("alhpa=1", "'alpha'"),
        ("alpha=-1", "alpha"),
        ("alpha=nan", "alpha"),
        ("alpha=", "alpha"),
        ("alpha=null", "alpha"),
        ("step=3", "from 0 to 2"),
        ("step=1.5", "step"),
        ("step=true", "step"),
        ("rule=cv_min", "no"),
    ]:
        assert cause in refusal(api.post(f"{version}/predict?{query}", json={"rows": ENDS})), query
    assert "?alpha=" in refusal(api.post(f"{version}/predict", json={"rows": ENDS, "alpha": 1}))
    assert "?step=" in refusal(api.upload(f"{version}/predict", b"x\n1\n", step=1))
    assert "Unknown query parameter" in refusal(api.get(f"{version}/steps?alpha=1"))


def test_the_rules_follow_the_listed_scores(api):
    version = api.train_penguins()
    steps = api.read(f"{version}/steps")["steps"]
    best = min(reversed(steps), key=lambda step: step["cv_score"])
    near = [step for step in steps if step["cv_score"] <= best["cv_score"] + best["cv_se"]][-1]
    assert api.predict(version, [GENTOO])["subtree"]["step"] == best["step"]
    assert api.predict(version, [GENTOO], rule="cv_1se")["subtree"]["step"] == near["step"]
    assert api.read(f"{version}/steps", limit=2, offset=1)["steps"] == steps[1:3]


def test_every_form_of_a_table_gets_the_same_answer(api):
    version = api.train(target="y", columns=noisy_table(300))
    table = pa.table(noisy_table(50, seed=1))
    wanted = api.predict(version, table.to_pylist())
    text = "\n".join(";".join(map(str, row)) for row in [table.column_names, *(r.values() for r in table.to_pylist())])
    pyarrow.parquet.write_table(table, parquet := io.BytesIO())
    with pa.ipc.new_stream(arrow := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    path = f"{version}/predict"
    for response in [
        api.post(path, json={"columns": table.to_pydict()}),
        api.post(path, content=orjson.dumps({"rows": table.to_pylist()})),
        api.upload(path, text.encode(), decimal="."),
        api.post(f"{path}?decimal=,", content=text.replace(".", ","), headers={"Content-Type": "text/csv"}),
        api.post(path, content=parquet.getvalue(), headers={"Content-Type": "application/vnd.apache.parquet"}),
        api.post(path, content=arrow.getvalue(), headers={"Content-Type": ARROW}),
    ]:
        assert expect(response) | {"request_id": None} == wanted | {"request_id": None}


def test_answers_come_as_csv_or_arrow_with_the_id_echoed(api):
    version = api.train(**EXACT, columns={"x": [1, 2, 3, 4], "y": ["=1+1", "=1+1", "ok", "ok"]})

    def ask(accept):
        headers = {"Content-Type": "text/csv", "Accept": accept}
        return api.post(f"{version}/predict?id=customer", content="customer,x\n007,1\n8,9\n", headers=headers)

    assert expect(ask("application/json"))["ids"] == ["007", "8"]
    assert pa.ipc.open_stream(ask(ARROW).content).read_all().to_pydict() == {
        "customer": ["007", "8"],
        "prediction": ["=1+1", "ok"],
        "probability_=1+1": [1, 0],
        "probability_ok": [0, 1],
    }
    as_csv = ask("text/csv")
    assert list(csv.reader(as_csv.text.splitlines()))[1:] == [["007", "'=1+1", "1", "0"], ["8", "ok", "0", "1"]]
    assert (as_csv.headers["Cart-Version"], as_csv.headers["Cart-Step"]) == ("1", "0")
    assert orjson.loads(as_csv.headers["Cart-Warnings"]) == [{"code": "out_of_range", "column": "x", "count": 1}]


@pytest.mark.parametrize("ids", [[Decimal("7"), Decimal("12345678901234567890")], [date(2030, 1, 2), None], [1.5, 2.0]])
def test_an_id_of_any_type_comes_back_in_json(api, ids):
    pyarrow.parquet.write_table(pa.table({"id": ids, "x": [1, 4]}), parquet := io.BytesIO())
    answer = expect(api.upload(f"{api.train(**STAIRS)}/predict?id=id", parquet.getvalue()))
    assert list(map(str, answer["ids"])) == list(map(str, ids))


def test_an_unseen_level_is_a_warning_unless_strict(api):
    version, rows = api.train_penguins(), [GENTOO, {**GENTOO, "island": "Atlantis"}]
    warning = {"code": "unseen_level", "column": "island", "count": 1, "rows": [1]}
    assert api.predict(version, rows)["warnings"] == [warning]
    assert "Atlantis" in refusal(api.post(f"{version}/predict?strict=true", json={"rows": rows}))


@pytest.mark.parametrize(
    ("content", "content_type", "status", "cause"),
    [
        ('{"rows": [{"x": NaN}]}', "application/json", 422, "null"),
        ('{"rows": [{"z": 1}]}', "application/json", 422, "'x'"),
        ('{"row": [{"x": 1}]}', "application/json", 422, "'rows'"),
        ('[{"x": 1}]', "application/json", 422, "object"),
        ("", "application/json", 422, "no table"),
        ("x\n1\n", "application/x-www-form-urlencoded", 415, "Content-Type"),
    ],
)
def test_a_bad_body_is_explained(api, content, content_type, status, cause):
    response = api.post(f"{api.train(**STAIRS)}/predict", content=content, headers={"Content-Type": content_type})
    assert cause in refusal(response, status)


def test_a_prediction_logs_one_line_and_no_input(api, capfd):
    api.train_penguins()
    capfd.readouterr()
    answered = api.post("/models/penguins/predict", json={"rows": [GENTOO] * 2})
    refused = api.post("/models/penguins/predict", json={"rows": [{**GENTOO, "body_mass_g": "secret"}]})
    text = capfd.readouterr().err
    lines = {line.get("request_id"): line for line in map(orjson.loads, text.splitlines())}
    line, step = lines[answered.headers["X-Request-Id"]], answered.json()["subtree"]["step"]
    wanted = {"key": "local", "model": "penguins", "alias": "production", "version": 1, "step": step, "rows": 2}
    assert line.items() >= wanted.items()
    assert lines[refused.json()["request_id"]]["status"] == 422
    assert "secret" in refused.text and "secret" not in text and "Biscoe" not in text


def test_explanations_add_up_to_the_prediction(api):
    for settings in ({}, {"algorithm": "forest", "n_trees": 5}):
        version = api.train_penguins(**settings)
        (why,) = expect(api.post(f"{version}/explain?tree=0", json={"rows": [GENTOO]}))["explanations"]
        assert why["path"]
        (shares,) = api.predict(version, [GENTOO])["probabilities"]
        assert why["base"] + sum(why["contributions"].values()) == approx(max(shares))


def test_evaluation_counts_what_predict_answers(api):
    version, table = api.train(target="y", columns=noisy_table(300)), noisy_table(100, seed=1)
    predictions = expect(api.post(f"{version}/predict?max_leaves=3", json={"columns": table}))["predictions"]
    evaluation = expect(api.post(f"{version}/evaluate?max_leaves=3", json={"columns": table}))
    pairs, classes = list(zip(table.pop("y"), predictions, strict=True)), evaluation["classes"]
    assert evaluation["confusion_matrix"] == [[pairs.count((true, said)) for said in classes] for true in classes]
    assert "'y'" in refusal(api.post(f"{version}/evaluate", json={"columns": table}))


def test_a_forest_shows_its_members_and_importances(api):
    version = api.train(target="y", algorithm="forest", n_trees=10, columns=noisy_table(300))
    members = [api.read(f"{version}/steps", tree=tree)["steps"] for tree in range(10)]
    assert sum(steps[0]["leaves"] for steps in members) == api.read(f"{version}/steps")["steps"][0]["leaves"]
    assert "tree" in refusal(api.get(f"{version}/tree?tree=10"))
    assert len(api.read(f"{version}/tree", tree=9, max_depth=1)["nodes"]) == 3
    for method in ("impurity", "permutation"):
        assert next(iter(api.read(f"{version}/importances", method=method)["importances"])) == "x"
    assert "needs a forest" in refusal(api.get(f"{api.train(**STAIRS)}/importances?method=permutation"))
