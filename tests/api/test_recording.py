"""What is recorded of an answer, by every way to predict, and that no answer goes out without its record."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy as sa

from cart_service.errors import Unavailable
from cart_service.registry import keys
from cart_service.registry.decisions import blocks
from tests.api.recorded import (
    ARROW,
    DECISIONS,
    FEATURES,
    MODEL,
    PREDICT,
    as_arrow,
    customers,
    recorded,
    rows_of,
    serve,
    set_policy,
    start_recording,
)
from tests.api.samples import EXACT, STAIRS
from tests.harness import expect, refusal

on_sqlite = pytest.mark.database("sqlite")


def test_the_policy_is_off_until_set_and_is_audited_and_sealed(api, db):
    assert api.get(f"{MODEL}/policy").status_code == 404
    assert api.put(f"{MODEL}/policy", json={"record": True, "reason": "a typo"}).status_code == 404
    api.predict(api.train(**STAIRS), [{"x": 1}])
    assert not api.read(f"{MODEL}/policy")["record"] and api.read(DECISIONS)["total"] == 0
    assert "Say why" in refusal(api.put(f"{MODEL}/policy", json={"record": True}))
    set_policy(api, record=True, keep_days=30)
    assert set_policy(api, keep_columns=["region"]) == api.read(f"{MODEL}/policy")
    last, _ = api.read("/audit", action="policy.changed")["events"]
    assert (last["details"]["keep_days"], last["details"]["previous"]["keep_columns"]) == (30, [])
    api.predict(f"{MODEL}/versions/1", [{"x": 4}])
    set_policy(api, record=False)
    api.predict(f"{MODEL}/versions/1", [{"x": 1}])
    (decision,) = api.read(DECISIONS)["decisions"]
    assert (decision["prediction"], decision["probabilities"], decision["kept"]) == (12, None, {"region": None})
    assert api.read("/audit/verify")["intact"]
    with db.write() as connection:
        connection.execute(sa.text("UPDATE policies SET keep_days = 1"))
    assert api.read("/audit/verify")["problems"] == ["Policy m of 'm' was changed outside the service."]


@pytest.mark.parametrize("n_rows", [3, 1500])
def test_every_way_to_predict_leaves_the_same_record(api, n_rows):
    start_recording(api, keep_columns=["region"])
    sent = customers(n_rows) | {"password": ["hunter2"] * n_rows}
    sent["x"][0], sent["group"][1], sent["group"][2] = None, "east", None
    tensors = [
        {"name": name, "shape": [n_rows], "datatype": "FP64" if name in "xz" else "BYTES", "data": values}
        for name, values in sent.items()
    ]
    csv = pd.DataFrame(sent).to_csv(index=False)
    answer = serve(api, sent)
    responses = [
        api.post(PREDICT, json={"rows": rows_of(sent)}),
        api.post(PREDICT, content=csv, headers={"Content-Type": "text/csv", "Accept": "text/csv"}),
        api.post(PREDICT, content=as_arrow(sent), headers={"Content-Type": ARROW, "Accept": ARROW}),
        api.post(f"{api.url}/v2/models/m/infer", json={"inputs": tensors}),
    ]
    assert api.read(DECISIONS, limit=0)["total"] == 5 * n_rows
    for request_id in (answer["request_id"], *(response.headers["X-Request-Id"] for response in responses)):
        table = recorded(api, request_id=request_id)
        found = table.to_pydict()
        assert (found["id"], found["row"]) == (sent["customer"], list(range(1, n_rows + 1)))
        assert all(found[name] == sent[name] for name in (*FEATURES, "region"))
        assert found["prediction"] == answer["predictions"]
        assert found["probability_good"] == [shares[1] for shares in answer["probabilities"]]
        assert set(found["alias"]) == {"production"} and set(found["step"]) == {answer["subtree"]["step"]}
        assert not {"password", "y"} & set(table.column_names)


@on_sqlite
@pytest.mark.parametrize("n_rows", [1, 1200])
def test_inputs_are_recorded_as_read(api, n_rows):
    table = "Born;Amount;Kind;y\n" + "".join(f"{day}.01.2020;{day},5;Car;{day % 2}\n" for day in range(1, 30))
    expect(api.upload(f"{MODEL}/versions?wait=60", table.encode(), **EXACT), 201)
    set_policy(api, record=True, id="customer")
    sent = "CUSTOMER;born;amount;kind\n" + " 7.0;02.03.2021;1.234,5;CAR\n" * n_rows
    expect(api.post(PREDICT, content=sent, headers={"Content-Type": "text/csv"}))
    (decision,) = api.read(DECISIONS, id="7", limit=1, explain=True)["decisions"]
    assert decision["inputs"] == {"Born": "2021-03-02", "Amount": 1234.5, "Kind": "Car"} and decision["same"]
    assert decision["prediction"] in (0, 1) and decision["classes"] == [0, 1]


@on_sqlite
def test_a_prediction_must_name_its_id_and_a_matrix_may_bring_it_along(api):
    api.train(**EXACT, columns={"a": [1, 2], "b": [1, 2], "y": ["n", "p"]})
    set_policy(api, record=True, id="customer")
    problem = expect(api.post(PREDICT, json={"rows": [{"a": 1, "b": 1}]}), 422)
    assert (problem["code"], problem["column"]) == ("missing_column", "customer") and "policy" in problem["detail"]
    assert "Row 2" in refusal(api.post(PREDICT, json={"rows": [{"a": 1, "b": 1, "customer": 1}, {"a": 1, "b": 1}]}))
    assert "single value" in refusal(api.post(PREDICT, json={"rows": [{"a": 1, "b": 1, "customer": [1]}]}))
    expect(api.post(PREDICT, json={"rows": [{"a": 1, "b": 1, "customer": None}]}))
    matrix = {"name": "x", "shape": [1, 2], "datatype": "FP64", "data": [2, 2]}
    ids = {"name": "customer", "shape": [1], "datatype": "INT64", "data": [5]}
    expect(api.post(f"{api.url}/v2/models/m/infer", json={"inputs": [matrix, ids]}))
    assert [(each["id"], each["prediction"]) for each in api.read(DECISIONS)["decisions"]] == [("5", "p"), (None, "n")]
    assert expect(api.get(f"{api.url}/v2/models/m"))["inputs"][-1]["name"] == "customer"


@on_sqlite
def test_explanations_are_recorded_apart_and_refusals_not_at_all(api):
    version = start_recording(api)
    expect(api.post(f"{version}/explain", json={"rows": [{"x": 1, "z": 1, "group": "west"}]}))
    clash = customers(2) | {"prediction": [1, 2]}
    refusal(api.post(PREDICT, params={"id": "prediction"}, json={"columns": clash}, headers={"Accept": ARROW}))
    assert api.read(DECISIONS)["total"] == 0 and api.read(DECISIONS, kind="explanation")["total"] == 1


@on_sqlite
def test_a_full_disk_gives_no_answer(api, db):
    start_recording(api)
    serve(api, customers(1))
    db.decision_log.close()
    sa.event.listen(db.decision_log.engine, "connect", lambda driver, _: driver.execute("PRAGMA max_page_count = 1"))
    for n_rows in (500, 5000):
        assert "disk is full" in refusal(api.post(PREDICT, json={"columns": customers(n_rows)}), 507)
    assert api.read(DECISIONS)["total"] == 1


def test_what_cannot_be_recorded_is_not_answered(service, api, monkeypatch):
    start_recording(api)

    def fail(*_):
        raise Unavailable("The database cannot be used right now.")

    def send(_):
        return service.client().post(PREDICT, json={"columns": customers(1)}, headers={"Idempotency-Key": "k"})

    with monkeypatch.context() as patch, ThreadPoolExecutor(6) as pool:
        patch.setattr(blocks, "insert", fail)
        assert {response.status_code for response in pool.map(send, range(12))} == {503}
    serve(api, customers(1), headers={"Idempotency-Key": "k"})
    assert api.read(DECISIONS)["total"] == 1


def test_a_retry_gets_the_first_answer_and_is_recorded_once(service, api, db):
    first_version, sent, retried = start_recording(api), customers(5), {"Idempotency-Key": "order 17"}
    with ThreadPoolExecutor(8) as pool:
        first, *others = pool.map(lambda _: serve(service.client(), sent, headers=retried), range(8))
    api.retrain(first_version, max_depth=1)
    expect(api.put(f"{MODEL}/aliases/production", json={"version": 2, "reason": "newer"}))
    assert [*others, serve(api, sent, headers=retried)] == [first] * 8 and first["version"] == 1
    assert api.read(DECISIONS)["total"] == api.read(DECISIONS, request_id=first["request_id"])["total"] == 5
    for path, columns in [
        (PREDICT, customers(5, seed=2)),
        (PREDICT, customers(5, first=1)),
        (f"{PREDICT}?step=0", sent),
    ]:
        assert "different request" in refusal(api.post(path, json={"columns": columns}, headers=retried))
    another = service.client(keys.create(db, "another", "train", "test")[1])
    assert serve(another, sent, headers=retried)["version"] == 2 and another.read(DECISIONS)["total"] == 10


def test_a_look_up_explains_each_decision_after_its_version_is_archived(api):
    version, sent = start_recording(api), customers(4)
    answers = [serve(api, sent, params=query) for query in ({}, {"threshold": 0.99}, {"step": 0})]
    why = serve(api, sent, f"{version}/explain", params={"threshold": 0.99})["explanations"][2]
    api.retrain(version, max_depth=1)
    expect(api.put(f"{MODEL}/aliases/production", json={"version": 2, "reason": "newer"}))
    expect(api.post(f"{version}/archive"))
    serve(api, sent)
    found = api.read(DECISIONS, id="c2", explain=True)["decisions"]
    assert [each["version"] for each in found] == [2, 1, 1, 1] and all(each["same"] for each in found)
    assert [each["request_id"] for each in found[:0:-1]] == [answer["request_id"] for answer in answers]
    assert (found[2]["threshold"], found[2]["explanation"]) == (0.99, why)
    response = api.get(DECISIONS, params={"id": "c2", "explain": True}, headers={"Accept": "text/csv"})
    frame = pd.read_csv(io.BytesIO(response.content))
    assert response.headers["Cart-Total"] == "4" and frame["same"].all()
    assert frame["request_id"].tolist() == [each["request_id"] for each in found]
    assert frame["contribution_x"].tolist() == pytest.approx(
        [each["explanation"]["contributions"].get("x", 0) for each in found]
    )


@on_sqlite
def test_an_edited_answer_is_no_longer_the_same(api, db):
    start_recording(api)
    told = serve(api, customers(1))["predictions"][0]
    edit = "UPDATE decision_blocks SET data = CAST(replace(data, :told, '[\"other\"]') AS BLOB)"
    with db.decision_log.write() as connection:
        connection.execute(sa.text(edit), {"told": f'["{told}"]'})
    assert api.read(DECISIONS, explain=True)["decisions"][0]["same"] is False


@on_sqlite
def test_a_long_text_in_every_row_is_refused_before_it_is_unpacked(api):
    start_recording(api)
    long = pa.DictionaryArray.from_arrays([0] * 1000, ["x" * 2**20])
    for name in ("customer", "group"):
        content = as_arrow(customers(1000) | {name: long})
        assert "text takes" in refusal(api.post(PREDICT, content=content, headers={"Content-Type": ARROW}), 413)


@on_sqlite
@pytest.mark.parametrize("repeats", [1, 40])
def test_columns_of_every_kind_give_the_same_answers_from_the_record(api, repeats):
    rng = np.random.default_rng(0)
    columns = {
        "moment": pd.Timestamp("1960-01-01") + pd.to_timedelta(rng.integers(3 * 10**15, size=30), "us"),
        "length": pd.to_timedelta(rng.integers(10**6, size=30), "s"),
        "share": [f"{number}%" for number in rng.integers(90, size=30)],
        "flag": rng.random(30) < 0.5,
        "code": pd.Categorical(rng.choice(["1", "02", "NA"], 30)),
        "single": rng.normal(size=30).astype(np.float32),
        "version": rng.normal(size=30),
        "y": rng.normal(size=30),
    }
    frame = pd.DataFrame(columns).mask(rng.random((30, 8)) < 0.1)
    settings = {
        "target": "y",
        "algorithm": "forest",
        "n_trees": 20,
        "min_samples_leaf": 1,
        "features": list(columns)[:-1],
    }
    expect(api.upload(f"{MODEL}/versions?wait=60", frame.to_parquet(), **settings), 201)
    set_policy(api, record=True, id="customer")
    sent = pd.concat([frame] * repeats).assign(customer=[*map(str, range(30 * repeats - 1)), "Total"]).to_parquet()
    predictions = expect(api.upload(PREDICT, sent))["predictions"]
    found = recorded(api, explain=True).to_pydict()
    assert found["prediction"] == predictions and all(found["same"]) and "input_version" in found
    assert api.read(DECISIONS, limit=30, explain=True)["decisions"][0]["same"]
    expect(api.upload(f"{MODEL}/outcomes", sent))
    dataset = expect(api.upload("/datasets", sent), 201)["id"]
    of_record, of_file = (
        api.retrain(f"{MODEL}/versions/1", **each) for each in ({"decisions": {}}, {"dataset": dataset})
    )
    assert api.read(of_record)["fingerprint"] == api.read(of_file)["fingerprint"]
