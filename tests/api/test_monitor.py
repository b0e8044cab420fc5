"""The monitor: by period and subtree, from totals that it keeps, and with no more than a `read` key may learn."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

from cart_service.monitoring import gauges, tallying
from cart_service.registry import keys
from cart_service.registry.decisions import reading
from cart_service.registry.decisions.schema import tallies
from tests.harness import expect, refusal
from tests.months import POLICY, applicants, as_file, month, post_outcomes, serve, start_recording

MONITOR, PRODUCTION = "/models/loans/monitor", "/models/loans/aliases/production"
sqlite_only = pytest.mark.database("sqlite")


def summary(records):
    return [(each["since"][:10], each["version"], each["step"], each["side"], each["decisions"]) for each in records]


def scraped(api):
    families = text_string_to_metric_families(api.get(f"{api.url}/metrics").text)
    samples = (each for family in families for each in family.samples if each.name.startswith("cart_monitor_"))
    return {(each.name.removeprefix("cart_monitor_"), *sorted(each.labels.values())): each.value for each in samples}


@sqlite_only
def test_before_any_decision_it_says_what_is_missing(api):
    refusal(api.get(MONITOR), 404)
    expect(api.upload("/models/loans/versions?wait=120", as_file(applicants(200, 0)), target="status"), 201)
    assert api.read(MONITOR)["recommendation"] == {
        "action": "wait",
        "text": "Recording is off for this model.",
        "step": None,
    }
    expect(api.put("/models/loans/policy", json=POLICY))
    found = api.read(MONITOR, since="9999-12-31T23:00:00", until="0001-01-01T00:00:00")
    assert (found["decisions"], found["status"], found["current"], found["periods"]) == (0, "unknown", None, [])
    refusal(api.get(MONITOR, params={"alias": "staging"}), 404)
    assert "day, week, month" in refusal(api.get(MONITOR, params={"period": "year"}))


@sqlite_only
def test_its_scores_are_those_of_evaluate_and_compare_on_the_same_decisions(api, db):
    start_recording(api, priors="balanced")
    for number in (1, 2):
        serve(api, db, frame := applicants(1500, number, drift=1), month(number))
        post_outcomes(api, frame[::2])
    live, window = api.read(MONITOR)["current"]["outcomes"], {"decisions": {"alias": "production"}}
    whole = expect(api.post("/models/loans/versions/production/evaluate", json=window))
    sides = {"baseline": {"ref": "production"}, "candidate": {"ref": 1, "step": live["best_step"]}}
    paired = expect(api.post("/models/loans/compare", json=window | sides))["scores"]
    for name in ("rows", "score", "se", "predicted", "observed", "best_step"):
        assert live[name] == pytest.approx(whole[name]), name
    assert live["leaves"] == [pytest.approx(leaf) for leaf in whole["leaves"]]
    assert [step["score"] for step in live["steps"]] == pytest.approx([step["score"] for step in whole["steps"]])
    assert (live["gain"], live["gain_se"]) == pytest.approx((-paired["difference"], paired["se"]), rel=1e-5)
    assert live["gain"] > 0


@sqlite_only
def test_each_subtree_that_served_has_its_own_figures(api, db):
    start_recording(api)
    first = api.read(PRODUCTION)["subtree"]["step"]
    serve(api, db, applicants(300, 1), month(1, 31))
    api.retrain("/models/loans/versions/1", max_depth=2)
    expect(api.put(PRODUCTION, json={"version": 2, "step": 0, "reason": "Smaller."}))
    assert "now points at version 2, step 0" in api.read(MONITOR)["recommendation"]["text"]
    serve(api, db, applicants(200, 2), month(1, 31) + timedelta(hours=1))
    challenger = {"version": 1, "step": 1, "share": 0.5}
    expect(api.put(PRODUCTION, json={"version": 2, "step": 0, "challenger": challenger, "reason": "A trial."}))
    frames = [applicants(50, seed) for seed in range(3, 15)]
    sides = [serve(api, db, frame, month(3), route=str(at))["side"] for at, frame in enumerate(frames)]
    post_outcomes(api, pd.concat(frames))
    found, n_challenged = api.read(MONITOR), 50 * sides.count("challenger")
    assert summary(found["periods"]) == [
        ("2024-01-01", 1, first, None, 300),
        ("2024-01-01", 2, 0, None, 200),
        ("2024-03-01", 2, 0, "champion", 600 - n_challenged),
        ("2024-03-01", 1, 1, "challenger", n_challenged),
    ]
    assert [each["side"] for each in found["subtrees"][:2]] == ["champion", "challenger"]
    for each in found["subtrees"][:2]:
        own = pd.concat(frame for frame, side in zip(frames, sides, strict=True) if side == each["side"])
        assert each["outcomes"]["observed"] == pytest.approx(np.mean(own.status == "bad"))
    assert summary([found["current"]]) == [("2024-01-01", 2, 0, None, 800 - n_challenged)]
    assert (found["decisions"], found["without_outcome"]) == (1100, 500)

    assert [each["since"][:10] for each in api.read(MONITOR, period="week")["periods"]][1:3] == [
        "2024-01-29",
        "2024-03-11",
    ]
    assert api.read(MONITOR, period="day", since="2024-01-31T23:00:00", until="2024-03-14")["decisions"] == 500
    assert api.read(MONITOR, version=1)["decisions"] == 300 + n_challenged

    for action in ("archive", "purge"):
        expect(api.put(PRODUCTION, json={"version": 2, "step": 0, "reason": "It won."}))
        expect(api.post(f"/models/loans/versions/1/{action}", json={"reason": "Old."}))
    after = api.read(MONITOR)
    assert summary(after["periods"]) == summary(found["periods"])
    assert [each["drift"] is None for each in after["periods"]] == [True, False, False, True]
    assert "Version 1 has been purged" in after["notes"][0]


def test_a_later_visit_reads_only_what_has_changed(api, db, monkeypatch):
    def visit():
        read.clear()
        return api.read(MONITOR), sum(read)

    def counting(*arguments, original=reading.read):
        for batch in original(*arguments):
            read.append(len(batch))
            yield batch

    start_recording(api)
    read, frames = [], [applicants(100 * number, number) for number in (1, 2, 3)]
    monkeypatch.setattr(reading, "read", counting)
    serve(api, db, frames[0], month(1))
    serve(api, db, frames[1], month(2))
    first, n_read = visit()
    assert (n_read, visit()) == (300, (first, 0))
    serve(api, db, frames[2], month(2, 20))
    assert visit()[1] == 300
    post_outcomes(api, frames[0])
    found, n_read = visit()
    assert (n_read, found["decisions"], found["without_outcome"]) == (100, 600, 500)
    serve(api, db, applicants(7, 4))  # not yet packed, so not yet kept
    assert [visit()[1], visit()[0]["decisions"]] == [7, 607]

    expect(api.post("/models/loans/decisions/erase", json={"id": "C1-0", "reason": "Asked to."}))
    with db.decision_log.read() as connection:
        assert connection.execute(tallies.select()).all() == []
    assert visit()[0]["current"]["outcomes"]["rows"] == 99


@sqlite_only
def test_the_recommendation_follows_the_evidence_and_moves_nothing(api, db):
    start_recording(api)
    before = api.read(PRODUCTION)
    serve(api, db, frame := applicants(2000, 1), month(1))
    assert api.read(MONITOR)["recommendation"]["action"] == "wait"
    post_outcomes(api, frame)
    assert api.read(MONITOR)["recommendation"]["action"] == "keep"
    serve(api, db, applicants(2000, 2, drift=1), month(2))
    found = api.read(MONITOR)["recommendation"]
    assert found["action"] == "retrain" and "drifted in: income" in found["text"]
    serve(api, db, applicants(3, 3, drift=1), month(3))  # a month that has just begun does not end the alarm
    assert api.read(MONITOR)["status"] == "drifted"
    assert api.read(PRODUCTION) == before


@sqlite_only
def test_callers_own_thresholds_are_studied_up_to_a_limit(api, db, monkeypatch):
    start_recording(api)
    monkeypatch.setattr(tallying, "MOST_SUBTREES", 2)
    for at, threshold in enumerate([0.1, 0.2, 0.3, 0.4, 0.1]):
        serve(api, db, applicants(10, at + 1), threshold=threshold)
    found = api.read(MONITOR)
    assert {each["threshold"]: each["decisions"] for each in found["periods"]} == {0.1: 20, 0.2: 10, None: 20}
    assert "only counted: 20" in found["notes"][0]


@sqlite_only
@pytest.mark.parametrize(
    "settings", [{"weight": "w"}, {"criterion": "poisson", "exposure": "w"}, {"algorithm": "forest", "n_trees": 3}]
)
def test_numbers_are_scored_with_the_weight_or_exposure_that_comes_with_their_outcome(api, db, settings):
    old, new = (applicants(500, seed).assign(status=lambda rows: rows.debt // 4 * 1.0) for seed in (0, 1))
    old["w"] = new["w"] = 1 + np.arange(500) % 3
    ignored = {"ignore": ["w"]} if "algorithm" in settings else {}
    expect(
        api.upload(
            "/models/loans/versions?wait=120", as_file(old), target="status", task="regression", **settings, **ignored
        ),
        201,
    )
    expect(api.put("/models/loans/policy", json=POLICY))
    serve(api, db, new.drop(columns="w"))
    expect(api.upload("/models/loans/outcomes", as_file(new[["customer", "status", "w"]])))
    live, whole = (
        api.read(MONITOR)["current"]["outcomes"],
        expect(api.upload("/models/loans/versions/1/evaluate", as_file(new))),
    )
    assert [live[name] for name in ("score", "se", "observed")] == pytest.approx(
        [whole[name] for name in ("score", "se", "observed")]
    )


@sqlite_only
def test_a_read_key_learns_nothing_of_small_groups(service, api, db):
    start_recording(api)
    for number, n_rows in ((1, 120), (2, 9)):
        serve(api, db, frame := applicants(n_rows, number), month(number))
        post_outcomes(api, frame)
    whole = api.read(MONITOR)
    found = service.client(keys.create(db, "guest", "read", "test")[1]).read(MONITOR)
    assert [(each["decisions"], bool(each["drift"]), bool(each["outcomes"])) for each in found["periods"]] == [
        (120, True, True),
        (9, False, False),
    ]
    assert [answer["current"][part]["rows"] for answer in (whole, found) for part in ("drift", "outcomes")] == [
        129,
        129,
        120,
        120,
    ]

    def fewest_rows(answer):
        current = answer["current"]
        bins = [each for part in current["drift"]["features"] for each in part["bins"]]
        leaves = [
            leaf
            for each in (current, *answer["subtrees"], *answer["periods"])
            for leaf in (each["outcomes"] or {}).get("leaves", ())
        ]
        return [min(each["rows"] for each in groups) for groups in (bins, leaves)]

    assert max(fewest_rows(whole)) < 10 <= min(fewest_rows(found))


def test_the_headline_figures_are_gauges(service, api, db):
    start_recording(api)
    serve(api, db, frame := applicants(1000, 1, drift=1), month(1))
    post_outcomes(api, pd.concat([frame[:600], applicants(5, 99)]))
    assert scraped(api) == {}
    gauges.refresh(service.runtime)
    found, own = scraped(api), ("loans", "production")
    current = api.read(MONITOR)["current"]
    assert [found[name, *own] for name in ("decisions", "without_outcome", "unmatched_outcomes")] == [1000, 400, 5]
    assert found["net_psi", "feature", "income", *own] == current["drift"]["features"][0]["net_psi"] > 0.25
    assert found["score", "brier", *own] == current["outcomes"]["score"]
    expect(api.put("/models/loans/policy", json={"record": False, "reason": "Enough."}))
    assert scraped(service.client(keys.create(db, "other", "read", "test", models=["other-*"])[1])) == {}
    gauges.refresh(service.runtime)
    assert scraped(service.client(keys.create(db, "guest", "read", "test")[1])) == {}
