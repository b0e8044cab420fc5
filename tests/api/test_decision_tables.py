"""Outcomes, and a window of decisions as a table: to evaluate, compare, train and append to."""

import io

import pandas as pd
import pyarrow.parquet
import pytest

from cart_service.registry import datasets, keys
from tests.api.recorded import (
    DECISIONS,
    FEATURES,
    MODEL,
    customers,
    post_outcomes,
    recorded,
    serve,
    set_policy,
    start_recording,
)
from tests.api.samples import EXACT, noisy_table
from tests.harness import expect, refusal

on_sqlite = pytest.mark.database("sqlite")
ALL = {"decisions": {}}


def labelled(api, n_rows, **how):
    serve(api, sent := customers(n_rows, **how))
    assert post_outcomes(api, {name: sent[name] for name in ("customer", "y")})["matched"] == n_rows
    return sent


def stored(db, version):
    return pyarrow.parquet.read_table(io.BytesIO(datasets.read(db, version["dataset"]))).to_pydict()


def test_an_outcome_goes_to_the_last_decision_before_it_and_a_later_one_replaces_it(api):
    start_recording(api)
    serve(api, customers(3))
    serve(api, customers(2))
    file = "Y;Customer\nbad;c2\ngood;c0\nBAD;c0\ngood;nobody\n;c1\ngood;\n"
    posted = expect(api.post(f"{MODEL}/outcomes", content=file, headers={"Content-Type": "text/csv"}))
    assert [posted[name] for name in ("matched", "unmatched", "unmatched_ids", "empty")] == [3, 1, ["nobody"], 2]
    serve(api, customers(1) | {"customer": ["nobody"]})
    post_outcomes(api, {"customer": ["c2"], "y": ["good"]})
    assert recorded(api)["outcome"].to_pylist() == [None, None, "good", "bad", None, None]
    assert [each["unmatched"] for each in api.read(f"{MODEL}/outcomes")["postings"]] == [0, 1]


@on_sqlite
def test_outcomes_that_could_not_be_scored_are_refused_whole(api):
    start_recording(api, id=None)
    assert "names no `id`" in refusal(api.post(f"{MODEL}/outcomes", json={"rows": [{"y": "bad"}]}), 409)
    set_policy(api, id="customer")
    serve(api, customers(2))
    for columns, words in [
        ({"customer": ["c0", "c1"], "y": ["bad", "goood"]}, "'goood', in row 2"),
        ({"client": ["c0"], "y": ["bad"]}, "no column 'customer'"),
        ({"customer": ["c0"], "label": ["bad"]}, "no column 'y'"),
    ]:
        assert words in refusal(api.post(f"{MODEL}/outcomes", json={"columns": columns}))
    assert recorded(api)["outcome"].null_count == 2


def test_a_window_is_evaluated_compared_and_checked_for_drift_as_its_file_would_be(api):
    version = start_recording(api, keep_columns=["region"])
    labelled(api, 50, seed=5, first=5000)
    since = serve(api, unlabelled := customers(7, seed=6, first=6000))["request_id"]
    sent = labelled(api, 1300)
    sent = {name: [None] * 7 + values if name == "y" else unlabelled[name] + values for name, values in sent.items()}
    window = {
        "decisions": {"since": api.read(DECISIONS, request_id=since)["decisions"][0]["at"], "alias": "production"}
    }
    api.retrain(version, max_depth=1)
    for path in (f"{version}/evaluate?by=region", f"{MODEL}/compare", f"{version}/drift"):
        of_window, of_file = (expect(api.post(path, json=table)) for table in (window, {"columns": sent}))
        assert of_window | {"request_id": 0, "decided": 0} == of_file | {"request_id": 0, "decided": 0}
    assert "No recorded decision" in refusal(api.post(f"{version}/evaluate", json={"decisions": {"version": 2}}))
    assert "Did you mean 'since'" in refusal(api.post(f"{version}/evaluate", json={"decisions": {"sinse": "2020"}}))
    assert "not both" in refusal(api.post(f"{version}/evaluate", json=window | {"columns": sent}))


@on_sqlite
def test_a_read_key_learns_only_totals_of_whole_days_of_decisions(service, api, db):
    version = start_recording(api)
    labelled(api, 5)
    reader, trainer = (service.client(keys.create(db, role, role, "test")[1]) for role in ("read", "train"))
    assert "fewer than 10" in refusal(reader.post(f"{version}/evaluate", json=ALL), 403)
    labelled(trainer, 60, first=5)
    assert "needs the role" in refusal(reader.post(f"{version}/evaluate?missing=north", json=ALL), 403)
    assert expect(reader.post(f"{version}/evaluate?by=customer", json=ALL))["segments"] == []
    compared = expect(reader.post(f"{MODEL}/compare", json=ALL | {"candidate": {"ref": 1, "step": 0}}))
    assert compared["decisions"]["changed_rows"] == []
    for call in (f"{version}/evaluate", f"{version}/drift", f"{MODEL}/compare"):
        expect(reader.post(call, json={"decisions": {"since": "2020-01-01", "until": "2999-01-01"}}))
        for window in ({"since": "2020-01-01T00:00:01Z"}, {"until": "2999-01-01T00:00:00+00:01"}):
            expect(trainer.post(call, json={"decisions": window}))
            assert "as dates" in refusal(reader.post(call, json={"decisions": window}), 403)


@on_sqlite
def test_a_saved_evaluation_of_decisions_keeps_no_small_group(service, api, db):
    version = start_recording(api)
    labelled(api, 65)
    api = service.client(keys.create(db, "ana", "train", "test")[1])
    assert api.post(f"{api.url}{version}/evaluations?step=0&rows=decisions").status_code == 303  # the page's Save
    by_the_page = api.read(f"{version}/evaluations/{api.read(f'{version}/evaluations')['evaluations'][0]['id']}")
    assert all(leaf["rows"] >= 10 for leaf in by_the_page["leaves"])
    saved = expect(api.post(f"{version}/evaluate?by=customer&save=true", json=ALL))
    assert len(saved["segments"]) == 65 and api.read(f"{version}/evaluations/{saved['id']}")["segments"] == []


def test_a_training_on_decisions_uses_only_the_inputs_and_can_be_reproduced(api, db):
    version = start_recording(api, keep_columns=["region"])
    sent = labelled(api, 200)
    retried = {"Idempotency-Key": "once"}
    job = expect(api.post(f"{MODEL}/versions?wait=60", json=ALL, headers=retried), 201)
    serve(api, customers(1))
    assert expect(api.post(f"{MODEL}/versions?wait=60", json=ALL, headers=retried), 201) == job
    trained, from_file = (
        api.read(f"{MODEL}/versions/2"),
        api.read(api.train(columns=sent, target="y", features=FEATURES)),
    )
    assert trained["fingerprint"] == from_file["fingerprint"]
    assert list(stored(db, trained)) == ["customer", *FEATURES, "region", "decided_at", "y"]
    widened = api.read(api.retrain(version, **ALL, features=[*FEATURES, "region"]))
    assert [feature["name"] for feature in widened["features"]] == [*FEATURES, "region"]
    erased = expect(api.post(f"{DECISIONS}/erase", json={"id": "c7", "reason": "asked to"}))
    assert set(erased["datasets"]) == {each["dataset"] for each in (trained, from_file, widened)}
    assert expect(api.post(f"{MODEL}/versions/2/reproduce"))["same"]
    erased = expect(api.post(f"{DECISIONS}/erase", json={"until": "2999-01-01T00:00:00Z", "reason": "all"}))
    assert (erased["erased"], set(erased["datasets"])) == (200, {trained["dataset"], widened["dataset"]})
    assert api.read("/audit/verify")["intact"]


@on_sqlite
def test_appending_decisions_twice_takes_each_once(api, db):
    version = start_recording(api, keep_columns=["region"])
    first = labelled(api, 80)
    child = api.retrain(version, **ALL, append=True)
    second = labelled(api, 40, seed=2, first=80)
    grandchild = api.read(api.retrain(child, **ALL, append=True))
    together = {name: values + first[name] + second[name] for name, values in noisy_table(300).items()}
    assert grandchild["fingerprint"] == api.read(api.retrain(version, columns=together))["fingerprint"]
    assert stored(db, grandchild)["customer"] == [None] * 300 + first["customer"] + second["customer"]
    notes = expect(api.post(f"{MODEL}/compare", json=ALL | {"candidate": {"ref": 3}}))["notes"]
    assert any("Version 3 was trained on decisions" in note for note in notes)
    assert "for a retraining" in refusal(api.post(f"{MODEL}/versions", json=ALL | {"append": True}))
    assert "needs new rows" in refusal(api.post(f"{version}/retrain", json={"append": True}))


@on_sqlite
def test_an_appended_file_may_be_written_in_another_way(api):
    def table(days):
        rows = [(f"2020-01-{day:02}", day + 0.5, f"0{day % 3}", f"n{day}", day % 2 + (day > 25)) for day in days]
        return pd.DataFrame(rows, columns=["Day", "Amount", "Code", "Note", "y"])

    old, new = table(range(1, 20)), table(range(13, 31))
    german = old.assign(Day=pd.to_datetime(old["Day"]).dt.strftime("%d.%m.%Y")).to_csv(
        sep=";", decimal=",", index=False
    )
    settings = EXACT | {"ignore": ["Note"], "task": "classification"}
    expect(api.upload(f"{MODEL}/versions?wait=60", german.encode(), **settings), 201)
    later = new.drop(columns="Note").rename(columns=str.lower).assign(extra=range(18)).to_csv(index=False)
    expect(api.upload(f"{MODEL}/versions/1/retrain?wait=60", later.encode(), append=True), 201)
    expect(
        api.upload("/models/whole/versions?wait=60", pd.concat([old, new]).to_csv(index=False).encode(), **settings),
        201,
    )
    appended, whole = api.read(f"{MODEL}/versions/2"), api.read("/models/whole/versions/1")
    assert all(appended[name] == whole[name] for name in ("fingerprint", "features", "classes", "n_rows"))
    assert expect(api.post(f"{MODEL}/versions/2/reproduce"))["same"]
    lacking = new.drop(columns="Amount").to_csv(index=False).encode()
    assert "no column 'Amount'" in refusal(api.upload(f"{MODEL}/versions/1/retrain", lacking, append=True))


@on_sqlite
def test_an_input_that_only_some_versions_had_is_not_taken_for_missing(api):
    version = start_recording(api)
    narrow = api.retrain(version, features=["x"])
    serve(api, customers(20), f"{narrow}/predict")
    labelled(api, 20)
    assert "Only some of these decisions have 'z'" in refusal(api.post(f"{version}/evaluate", json=ALL))
    assert "Only some" in refusal(api.post(f"{version}/retrain", json=ALL))
    assert expect(api.post(f"{narrow}/evaluate", json=ALL))["rows"] == 20
    assert expect(api.post(f"{version}/evaluate", json={"decisions": {"version": 1}}))["rows"] == 20


@on_sqlite
def test_an_exposure_may_come_with_the_outcome(api):
    table = {"x": list(range(40)), "years": [1, 2] * 20, "y": [0, 1, 0, 3] * 10}
    version = api.train(columns=table, target="y", criterion="poisson", exposure="years", cv_folds=0)
    set_policy(api, record=True, id="customer")
    serve(api, {"customer": table["x"], "x": table["x"]})
    post_outcomes(api, {"customer": list(map(float, table["x"])), "years": table["years"], "y": table["y"]})
    of_window, of_file = (expect(api.post(f"{version}/evaluate", json=each)) for each in (ALL, {"columns": table}))
    assert of_window["steps"] == of_file["steps"]
    assert "negative" in refusal(api.post(f"{MODEL}/outcomes", json={"rows": [{"customer": 1, "y": -1}]}))


@on_sqlite
def test_an_id_is_one_however_it_is_spelled(api):
    start_recording(api)
    serve(api, customers(3) | {"customer": ["Mu\u0308ller", "7.0", "007"]})
    posted = post_outcomes(api, {"customer": [" M\xfcller", 7, "07"], "y": ["bad"] * 3})
    assert (posted["matched"], posted["unmatched_ids"]) == (2, ["07"])
    for id in ("Mu\u0308ller", 7):
        assert expect(api.post(f"{DECISIONS}/erase", json={"id": id, "reason": "asked to"}))["erased"] == 1
    assert recorded(api)["id"].to_pylist() == ["007"]
