"""Two teams in one registry: what a key that is limited to some models, or to a time, can see and do."""

import hashlib
import re
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from hypothesis import given, settings
from hypothesis import strategies as st

from cart_service.registry import keys
from cart_service.registry.scopes import Scope
from tests.api.samples import EXACT
from tests.harness import expect, refusal, until

TABLE = b"x,y\n1,0\n2,2\n3,10\n4,12\n"
OWN_TABLE = TABLE + b"5,13\n"
SETTINGS = EXACT | {"task": "regression"}
NO_DATASET = "0" * 64


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).isoformat()


def new_client(service, maker, name, role="admin", **limits):
    return service.client(expect(maker.post("/keys", json={"name": name, "role": role, **limits}), 201)["key"])


def store(client, table, name):
    return expect(client.post("/datasets", files={"data": (name, table)}), 201)


@pytest.fixture
def teams(service):
    """Everything of the lending team has the word `lending` in it, or is one of `hidden`."""
    root = new_client(service, service.api, "root")
    lending, ads = (new_client(service, root, f"{team}-lead", models=[f"{team}-*"]) for team in ("lending", "ads"))
    dataset = store(lending, TABLE, "lending.csv")["id"]
    version = lending.train("lending-a", **SETTINGS, dataset=dataset, note="lending")
    lending.predict(version, [{"x": 1}])
    failed = expect(lending.post("/models/lending-b/versions?wait=60", json={"dataset": dataset, "target": "z"}), 422)
    own = ads.train("ads-a", **SETTINGS, dataset=store(ads, OWN_TABLE, "ads.csv")["id"])
    ads.predict(own, [{"x": 1}])
    record = lending.read(version)
    hidden = ["lending", dataset[:8], record["job"][:8], failed["job"][:8], record["digest"][:8]]
    return SimpleNamespace(
        root=root, lending=lending, ads=ads, dataset=dataset, job=record["job"], own=own, hidden=hidden
    )


def test_no_route_shows_a_limited_key_anything_of_another_team(service, teams):
    shown = 0
    for route in service.app.url_map.iter_rules():
        path = route.rule.replace("/models/<name>", "/models/ads-a").replace("<alias>", "production")
        path = re.sub(r"<[^>]+>", "1", path)
        if "GET" in route.methods:
            answer = teams.ads.get(teams.ads.url + path)
            shown += answer.status_code == 200
            assert [word for word in teams.hidden if word in answer.text] == [], path
    assert shown > 25
    everything = teams.root.get("/audit").text
    assert all(word in everything for word in teams.hidden)


def test_another_teams_things_answer_exactly_as_those_that_do_not_exist(service, teams):
    def answers(method, path, real, made_up, **request):
        for value in real, made_up:
            filled = {how: {name: each or value for name, each in given.items()} for how, given in request.items()}
            answer = teams.ads.request(method, teams.ads.url + path.replace("{}", value), **filled)
            yield answer.status_code, re.sub(r"\b[0-9a-f]{32}\b|\b[0-9a-f]{64}\b", "", answer.text.replace(value, ""))

    things = {
        "/models/<name>": ("lending-a", "lending-z"),
        "/jobs/<id>": (teams.job, "f" * 32),
        "/datasets/<id>": (teams.dataset, NO_DATASET),
        "/keys/<name>": ("lending-lead", "lending-none"),
    }
    tried = []
    for route in service.app.url_map.iter_rules():
        for part, values in things.items():
            path = re.sub(r"<[^>]+>", "1", route.rule.replace(part, part.partition("<")[0] + "{}"))
            tried += [(method, path, values, {}) for method in route.methods - {"HEAD", "OPTIONS"} if "{}" in path]
    datasets, models, own = things["/datasets/<id>"], things["/models/<name>"], f"/api/v1{teams.own}"
    training = {"target": "y", "dataset": hashlib.sha256(OWN_TABLE).hexdigest()}
    tried += [
        ("POST", "/api/v1/models/ads-b/versions", datasets, {"json": {"target": "y", "dataset": None}}),
        ("POST", f"{own}/retrain", datasets, {"json": {"dataset": None}}),
        ("POST", "/api/v1/models/ads-b/versions", datasets, {"json": training | {"validation_dataset": None}}),
        ("POST", f"{own}/evaluate", datasets, {"json": {"dataset": None}}),
        ("POST", "/api/v1/models/ads-a/compare", datasets, {"json": {"dataset": None}}),
        ("GET", "/train/settings?dataset={}", datasets, {}),
        ("GET", f"/train/settings?dataset={training['dataset']}&parent=1&model={{}}", models, {}),
    ]
    for method, path, values, request in tried:
        real, made_up = answers(method, path, *values, **request)
        assert real == made_up and real[0] in (403, 404), (method, path, real)
    for path in "/api/v1/audit?model={}", "/api/v1/jobs?model={}", "/audit?at=2999-01-01T00:00&served_by={}":
        real, made_up = answers("GET", path, *models)
        assert real == made_up
    assert len(tried) > 50


def test_totals_and_hints_count_only_its_own(service, teams):
    ads = teams.ads
    totals = {path: ads.read(f"/{path}")["total"] for path in ("models", "jobs", "datasets", "keys")}
    assert totals == dict.fromkeys(totals, 1)
    actions = [event["action"] for event in ads.read("/audit", after=0)["events"]]
    assert actions == ["key.created", "dataset.stored", "version.trained", "alias.moved"]
    assert ads.read("/audit/verify") == teams.root.read("/audit/verify") | {"events": 4}
    samples = [line for line in ads.get(f"{ads.url}/metrics").text.splitlines() if not line.startswith("#")]
    assert samples and all('model="ads-a"' in line for line in samples)
    neighbour = new_client(service, teams.root, "neighbour", models=["lending-aa"])
    assert "lending-a'" not in refusal(neighbour.get("/models/lending-aa"), 404)
    assert "lending-a'" in refusal(teams.lending.get("/models/lending-aa"), 404)


def test_the_same_bytes_appear_as_each_teams_own_upload(teams):
    ads, before = teams.ads, teams.lending.read(f"/datasets/{teams.dataset}")
    held_out = TABLE + b"2,3\n" * 10
    store(teams.lending, held_out, "lending-2.csv")
    expect(ads.upload(f"{teams.own}/evaluate?save=true", held_out))
    for page in "", "/record", "/export?format=report":
        assert "lending" not in ads.get(ads.url + teams.own + page).raise_for_status().text
    stored = store(ads, TABLE, "bought.csv")
    assert (stored["name"], stored["created_by"]) == ("bought.csv", "ads-lead")
    assert stored["created_at"] > before["created_at"]
    assert ads.read("/datasets")["datasets"][0] == stored == store(ads, TABLE, "again.csv")
    shared, alone = ads.read("/audit", action="dataset.stored")["events"]
    assert shared["seal_before"] == alone["seal_before"]
    version = ads.train("ads-b", **SETTINGS, dataset=teams.dataset)
    for page in f"{version}/record", f"{version}/export?format=report":
        text = ads.get(ads.url + page).text
        assert "bought.csv" in text and "lending" not in text
    refusal(ads.post(f"/datasets/{teams.dataset}/erase"), 403)
    assert teams.lending.read(f"/datasets/{teams.dataset}") == before
    assert teams.root.read("/audit/verify")["intact"]


def test_a_dataset_is_shared_within_a_team_once_one_of_its_models_reads_it(service, teams):
    colleague = new_client(service, teams.ads, "colleague", "train")
    held_out = store(teams.ads, OWN_TABLE + b"6,14\n", "held.csv")["id"]
    expect(teams.ads.post(f"{teams.own}/retrain?wait=60", json={"note": f"{held_out} {teams.dataset}"}), 201)
    for dataset in held_out, teams.dataset:
        refusal(colleague.get(f"/datasets/{dataset}/data"), 404)
    teams.ads.retrain(teams.own, validation_dataset=held_out, cv_folds=None)
    assert colleague.get(f"/datasets/{held_out}/data").content == OWN_TABLE + b"6,14\n"


def test_no_form_puts_a_version_into_another_teams_model(teams):
    ads, bundle = teams.ads, teams.ads.get(f"{teams.own}/export?format=bundle").content
    dataset, form = ads.read(teams.own)["dataset"], {"model": "lending-a"}
    trained = ads.post(f"{ads.url}/train/settings?dataset={dataset}", data=form)
    imported = ads.post(f"{ads.url}/import", data=form, files={"data": ("m.bundle", bundle)})
    for answer in trained, imported:
        assert answer.status_code == 403 and "is limited to the models" in answer.text
    assert teams.lending.read("/models/lending-a")["last_version"] == 1


def test_a_bundle_that_claims_another_teams_rows_does_not_open_them(teams):
    bundle = teams.lending.get("/models/lending-a/versions/1/export?format=bundle").content
    assert expect(teams.ads.post("/models/ads-b/import", content=bundle), 201)["origin"]["dataset"] == teams.dataset
    refusal(teams.ads.get(f"/datasets/{teams.dataset}"), 404)
    refusal(teams.ads.post("/models/ads-b/versions/1/retrain"), 410)


def test_a_key_makes_none_wider_or_longer_lived_than_itself(service, api):
    root = new_client(service, api, "root")
    lead = new_client(service, root, "lead", models=["lending-*", "fraud"], expires_at=in_days(10))
    request = {"name": "new", "role": "read"}
    for wider in ["*"], ["lending*"], ["Lending-a"], ["fraud*"], ["lending-a", "ads"]:
        assert "no wider" in refusal(lead.post("/keys", json=request | {"models": wider}), 403)
    assert "lasts longer" in refusal(lead.post("/keys", json=request | {"expires_at": in_days(11)}), 403)
    for wrong in {"models": []}, {"models": ["a*b"]}, {"models": "lending-*"}, {"expires_at": in_days(-1)}:
        refusal(lead.post("/keys", json=request | wrong))
    expect(lead.post("/keys", json=request | {"models": None, "expires_at": None}), 201)
    new_client(service, lead, "narrow", models=["lending-eu-*"], expires_at=in_days(1))
    limits = {key["name"]: (key["models"], key["expires_at"]) for key in lead.read("/keys")["keys"]}
    assert limits.keys() == {"lead", "new", "narrow"}
    assert limits["new"] == limits["lead"] and limits["narrow"][0] == ["lending-eu-*"]
    refusal(lead.delete("/keys/root"), 404)


def test_an_expired_key_ends_its_calls_and_its_sessions(service, db):
    expiry = datetime.now(UTC) + timedelta(days=1)
    secret = expect(service.api.post("/keys", json={"name": "a", "role": "admin", "expires_at": str(expiry)}), 201)[
        "key"
    ]
    client, browser = service.client(secret), service.client()

    def sign_in():
        token = re.search(r'name="csrf_token" value="(\w+)"', browser.get(f"{browser.url}/sign-in").text)[1]
        return browser.post(f"{browser.url}/sign-in", data={"key": secret, "csrf_token": token})

    assert sign_in().status_code == 303 and browser.get(f"{browser.url}/").status_code == 200
    expect(client.get("/models"))
    with db.write() as connection:
        connection.execute(sa.text("UPDATE api_keys SET expires_at = '2001-01-01T00:00:00.000000Z'"))
    until(lambda: client.get("/models").status_code == 401)
    assert "expired at 2001" in refusal(client.get("/models"), 401)
    assert browser.get(f"{browser.url}/").status_code == 401 and "expired" in sign_in().text


def test_the_last_admin_for_all_models_and_for_good_stays(service, api):
    root = new_client(service, api, "root")
    new_client(service, root, "team", models=["lending-*"])
    passing = new_client(service, root, "passing", expires_at=in_days(1))
    for client in root, passing:
        assert "only admin key for all models" in refusal(client.delete("/keys/root"), 409)
    expect(passing.delete("/keys/team"))
    new_client(service, root, "heir")
    expect(passing.delete("/keys/root"))


@pytest.mark.parametrize("edit", ["models = NULL", 'models = \'["ads-*","c*"]\'', "expires_at = '2999'"])
def test_verification_finds_an_edited_scope_and_tells_a_limited_key_no_names(service, db, edit):
    root = service.client(keys.create(db, "root", "admin", "test")[1])
    new_client(service, root, "ads", models=["ads-*"])
    other = new_client(service, root, "other", models=["other"])
    with db.write() as connection:
        connection.execute(sa.text(f"UPDATE api_keys SET {edit} WHERE name = 'ads'"))
    assert root.read("/audit/verify")["problems"] == ["Key ads was changed outside the service."]
    assert not (verdict := other.read("/audit/verify"))["intact"] and "ads" not in str(verdict["problems"])


def test_the_database_and_python_agree_on_what_a_scope_covers(db):
    names = st.text("aA_-", min_size=1, max_size=3)

    @settings(max_examples=60, deadline=None, derandomize=True)
    @given(st.lists(names | names.map("{}*".format), min_size=1, max_size=3), names)
    def check(patterns, name):
        right = any(re.fullmatch(pattern.replace("*", ".*"), name) for pattern in patterns)
        with db.read() as connection:
            selected = connection.scalar(sa.select(1).where(*Scope("", patterns).on(sa.literal(name))))
        assert Scope("", patterns).covers(name) == bool(selected) == right

    check()
