"""A challenger on an alias: which side answers, and how it is moved, kept and checked."""

import hashlib

import httpx
import pandas as pd
import pytest
import sqlalchemy as sa

from cart_service.client import Client, batches
from cart_service.prediction import routing
from tests.api.samples import EXACT, STAIRS
from tests.harness import expect, refusal

pytestmark = [pytest.mark.database("sqlite"), pytest.mark.usefixtures("no_leases")]

PRODUCTION = "/models/m/aliases/production"
SERVED = "/models/m/versions/production"
ROW = {"rows": [{"x": 4}]}
ANSWERS = {"champion": 12, "challenger": 112}


@pytest.fixture
def contest(api):
    """Version 1 is the champion. Version 2 answers 100 more, and takes half of the requests."""
    api.train(**STAIRS)
    api.train(**STAIRS | {"columns": {"x": [1, 2, 3, 4], "y": [100, 102, 110, 112]}})
    return expect(challenge(api, version=2, share=0.5))


def challenge(api, more=None, **challenger):
    return api.put(PRODUCTION, json={"challenger": challenger or None, "reason": "a trial", **(more or {})})


def side_of(route, share=0.5):
    """The rule as docs/approvals.md gives it."""
    place = int(hashlib.sha256(f"m/{route}".encode()).hexdigest()[:12], 16) / 16**12
    return "challenger" if place < share else "champion"


def test_a_route_takes_one_side_in_every_process_and_every_form_of_answer(api, contest, start_service):
    other, routes = start_service(worker=False).api, ["ana", "bé n&route=1", "007", "7", "x", "y"]
    assert {side_of(route) for route in routes} == set(ANSWERS)
    for route in routes:
        side, query = side_of(route), {"route": route}
        answer = other.predict(SERVED, ROW["rows"], **query)
        assert (answer["side"], answer["alias"], answer["predictions"]) == (side, "production", [ANSWERS[side]])
        explained = expect(api.post(f"{SERVED}/explain", json=ROW, params=query))
        assert (explained["side"], explained["version"]) == (side, answer["version"])
        table = api.post("/models/m/predict", json=ROW, params=query, headers={"Accept": "text/csv"})
        assert (table.headers["Cart-Side"], table.text.split()[1]) == (side, str(ANSWERS[side]))
        inputs = [{"name": "x", "datatype": "FP64", "shape": [1], "data": [4]}]
        inferred = expect(api.post(f"{api.url}/v2/models/m/infer", json={"inputs": inputs, "parameters": query}))
        assert (inferred["parameters"]["side"], inferred["outputs"][0]["data"]) == (side, [ANSWERS[side]])


def test_the_share_of_routes_is_as_asked():
    places = [routing.position("m", f"customer-{number}") for number in range(20_000)]
    for share in (0.01, 0.1, 0.5):
        taken = sum(place < share for place in places) / len(places)
        assert taken == pytest.approx(share, abs=4 * (share * (1 - share) / len(places)) ** 0.5)


def test_with_no_route_each_request_is_drawn_but_a_retry_keeps_its_side(api, contest):
    def sides(**headers):
        return {expect(api.post("/models/m/predict", json=ROW, headers=headers))["side"] for _ in range(30)}

    assert sides() == set(ANSWERS)
    assert len(sides(**{"Idempotency-Key": "one"})) == 1


def test_a_decision_records_its_side_and_a_retry_keeps_it_when_the_share_changes(api, contest):
    expect(api.put("/models/m/policy", json={"record": True, "reason": "to compare the sides"}))
    routes = [f"customer-{number}" for number in range(12)]
    for share in (0.2, 0.7):
        expect(challenge(api, version=2, share=share))
        sides = [api.predict(SERVED, ROW["rows"], route=route)["side"] for route in routes]
        recorded = api.read("/models/m/decisions", limit=len(routes))["decisions"]
        assert sides == [each["side"] for each in reversed(recorded)] == [side_of(route, share) for route in routes]
    answers = []
    for share in (1, 0):
        expect(challenge(api, version=2, share=share))
        answers.append(expect(api.post("/models/m/predict", json=ROW, headers={"Idempotency-Key": "one"})))
    assert answers[0] == answers[1] and answers[0]["side"] == "challenger"


def test_a_selector_or_a_number_never_reaches_the_challenger(api, contest):
    expect(challenge(api, version=2, step=1, share=1))
    assert api.predict(SERVED, ROW["rows"])["predictions"] == [111]
    chosen = api.predict(SERVED, ROW["rows"], step=2)
    assert (chosen["side"], chosen["predictions"]) == ("champion", [6])
    assert api.predict("/models/m/versions/2", ROW["rows"])["side"] is None
    for claim, counted in [({"side": "challenger"}, ("production", "challenger")), ({}, (None, None))]:
        answer = api.predict("/models/m/versions/2", ROW["rows"], alias="production", **claim)
        assert (answer["alias"], answer["side"]) == counted


def test_a_file_in_pieces_stays_on_one_side_and_counts_as_the_aliases(service, contest, monkeypatch):
    monkeypatch.setattr(batches, "FIRST_PIECE_BYTES", 80)
    monkeypatch.setattr(batches, "CALL_BYTES", 160)
    said = []
    hooks = {"response": [lambda answer: said.append((answer.headers["Cart-Alias"], answer.headers["Cart-Side"]))]}
    client = Client("http://127.0.0.1", transport=httpx.WSGITransport(service.app), event_hooks=hooks)
    for route in ("ana", "x", "y", None):
        said.clear()
        scored = client.predict("m", pd.DataFrame({"x": [4.0] * 50}), route=route, stamp=True)
        (side,) = set(scored["model_side"])
        assert len(said) > 2 and set(said) == {("production", side)} and set(scored["prediction"]) == {ANSWERS[side]}
        assert route is None or side == side_of(route)


def test_a_matrix_has_the_champions_columns_on_both_sides(api):
    a, b, y = [1, 2, 3, 4], [0, 1, 0, 1], [0, 0, 9, 9]
    for columns in ({"a": a, "b": b}, {"b": b, "a": a}):
        api.train(**EXACT, task="regression", columns=columns | {"y": y}, types={"b": "numeric"})
    expect(challenge(api, version=2, share=1))
    inputs = [{"name": "rows", "datatype": "FP64", "shape": [1, 2], "data": [4, 0]}]
    assert expect(api.post(f"{api.url}/v2/models/m/infer", json={"inputs": inputs}))["outputs"][0]["data"] == [9]


@pytest.mark.database("sqlite", "postgres")
def test_a_challenger_is_part_of_the_target_in_history_rollback_and_archiving(api, contest):
    half = {"version": 2, "step": 0, "threshold": None, "share": 0.5}
    assert contest["challenger"] == api.read("/models/m")["aliases"]["production"]["challenger"] == half
    assert contest["subtree"] == api.read(f"{PRODUCTION}/history")["history"][1]["subtree"]
    assert "'production'" in refusal(api.post("/models/m/versions/2/archive"), 409)
    ended = expect(challenge(api))
    assert (ended["version"], ended["challenger"], ended["previous"]["challenger"]) == (1, None, half)
    assert api.predict(SERVED, ROW["rows"])["side"] is None
    assert expect(api.post(f"{PRODUCTION}/rollback", json={"reason": "go on"}))["challenger"] == half
    assert expect(api.put(PRODUCTION, json={"version": 1, "step": 1, "reason": "smaller"}))["challenger"] is None
    expect(api.post("/models/m/versions/2/archive"))
    assert "archived" in refusal(challenge(api, version=2, share=0.1), 409)
    back = expect(api.post(f"{PRODUCTION}/rollback", json={"reason": "undo"}))
    assert (back["version"], back["subtree"]["step"], back["challenger"]) == (1, 0, None)
    assert api.read("/audit/verify")["intact"]


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE aliases SET challenger_share = 1",
        "UPDATE alias_moves SET challenger_step = 1 WHERE revision = 2",
    ],
)
def test_verification_finds_an_edited_challenger(api, db, contest, edit):
    with db.write() as connection:
        connection.execute(sa.text(edit))
    assert "production" in api.read("/audit/verify")["problems"][0]


def test_a_challenger_must_suit_the_champions_callers(api):
    columns = {"x": [1, 2, 3, 4], "y": ["a", "a", "a", "b"]}
    api.train(**EXACT, columns=columns)
    api.train(**EXACT, columns=columns | {"y": ["a", "a", "c", "b"]})
    api.train(**EXACT, columns=columns, positive="a")
    api.train(**EXACT, columns=columns | {"z": [1, 1, 2, 5]})
    anyway = {"allow_incompatible": True}
    assert "must predict what its champion does" in refusal(challenge(api, anyway, version=2, share=0.1), 409)
    assert "positive class" in refusal(challenge(api, anyway, version=3, share=0.1), 409)
    assert "the very subtree" in refusal(challenge(api, version=1, share=0.1), 409)
    assert 'needs the columns "z"' in refusal(challenge(api, version=4, share=0.1), 409)
    expect(challenge(api, anyway, version=4, share=0.1))
    expect(challenge(api, version=4, share=0.2))
    expect(challenge(api, version=1, step=1, threshold=0.2, share=1))
    assert api.predict(SERVED, [{"x": 1}])["predictions"] == ["b"]
    assert api.predict(SERVED, [{"x": 1}], threshold=0.3)["predictions"] == ["a"]


def test_a_request_that_is_unclear_names_its_fault(api, contest):
    assert "such as 0.1" in refusal(challenge(api, version=2, share=10))
    assert "challenger.share" in refusal(challenge(api, version=2))
    assert "'share'" in refusal(challenge(api, version=2, shares=0.1))
    assert "Say which version" in refusal(challenge(api, {"step": 1}, version=2, share=0.1))
    assert "Say which version" in refusal(api.put(PRODUCTION, json={"reason": "none"}))
    refusal(api.put("/models/m/aliases/new", json={"challenger": {"version": 2, "share": 0.1}, "reason": "r"}), 404)
