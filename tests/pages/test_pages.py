"""Sessions, forms and the pages of every kind of model, with no browser."""

import re
from datetime import timedelta

import pytest

from cart_service.registry import keys, sessions

URL = "http://127.0.0.1"


def send(browser, path, **form):
    token = re.search(r'name="csrf_token" value="(\w+)"', browser.get(f"{URL}/sign-in").text)[1]
    return browser.post(URL + path, data={"csrf_token": token, **form})


def signed_in(service, name, role="admin"):
    browser = service.client()
    assert send(browser, "/sign-in", key=keys.create(service.runtime.db, name, role, "test")[1]).status_code == 303
    return browser


def test_a_session_serves_in_any_process_until_it_is_ended(service, start_service, db, monkeypatch):
    other = start_service(worker=False).client()

    def status(browser, path="/"):
        return other.get(URL + path, headers={"Cookie": f"cart_session={browser.cookies['cart_session']}"}).status_code

    ana, ben = signed_in(service, "ana"), signed_in(service, "ben", "read")
    assert (status(ana), status(ben), status(ben, "/train"), status(ana, "/api/v1/models")) == (200, 200, 403, 401)
    keys.revoke(db, "ben", "test")
    assert (status(ana), status(ben)) == (200, 401)
    send(ana, "/sign-out")
    assert status(ana) == 401
    monkeypatch.setattr(sessions, "LIFETIME", timedelta(0))
    assert status(signed_in(service, "eve")) == 401


def test_signing_in_leads_only_to_this_service(api, db):
    key = keys.create(db, "ana", "read", "test")[1]
    assert 'value="/jobs?status=failed"' in api.get(f"{URL}/jobs?status=failed").text
    assert "unknown or revoked" in send(api, "/sign-in", key="wrong").text
    for asked, given in {
        "/jobs": "/jobs",
        "//a.test": "/",
        "/\\a.test": "/",
        "/\t/a.test": "/",
        "http://a": "/",
    }.items():
        assert send(api, "/sign-in", key=key, destination=asked).headers["Location"] == given


def test_a_promotion_needs_its_token_a_reason_and_an_unmoved_alias(service, api):
    path, ana = f"{api.train_penguins()}/promote?step=1", signed_in(service, "ana")
    token = re.search(r'name="csrf_token" value="(\w+)"', ana.get(URL + path).text)[1]
    for sent, site in (("", "same-origin"), ("0" * 64, "same-origin"), (token, "same-site")):
        form = {"csrf_token": sent, "reason": "why"}
        assert ana.post(URL + path, data=form, headers={"Sec-Fetch-Site": site}).status_code == 403
    assert send(ana, path, reason=" ").status_code == 422
    assert [send(ana, path, reason="why", expected_revision="1").status_code for _ in range(2)] == [303, 303]
    assert send(ana, "/models/penguins/aliases/production/rollback", reason="undo").status_code == 303


@pytest.mark.parametrize(
    "settings",
    [{}, {"cv_folds": 0}, {"algorithm": "forest", "n_trees": 3}, {"algorithm": "c45"}, {"target": "body_mass_g"},
     {"min_samples_leaf": 300}],
)  # fmt: skip
def test_every_page_and_the_report_of_each_kind_of_model(api, settings):
    version = api.train_penguins(**settings)
    about = api.read(version)
    for path in ("/", "/jobs", "/audit?verify=1", "/models/penguins", f"{version}/record", f"{version}/promote?step=0"):
        answer = api.get(URL + path)
        assert answer.status_code == 200 and "default-src 'none'" in answer.headers["Content-Security-Policy"], path
    for query, step in (("step=0&zoom=1&depth=9", 0), ("by=cp&value=2", about["n_steps"] - 1)):
        assert f'id="chosen">Step {step}:' in api.get(f"{URL}{version}?{query}").text
    report = api.get(f"{version}/export?format=report").text
    assert about["digest"] in report and about["dataset"] in report and "The first version of the model." in report
    assert not re.search(r"<script|<link|\bsrc=|\bhref=.[^#]", report)


def test_retraining_from_the_form_changes_only_what_was_changed(api):
    dataset = api.read(api.train_penguins())["dataset"]
    path = f"/train/settings?model=penguins&parent=1&dataset={dataset}"
    assert "selected>leave out" in api.get(URL + path).text
    form = {"target": '"species"', "task": "classification", "missing": "NA", '["use","year"]': "ignore"}
    assert "max_depth must be" in send(api, path, **form, max_depth="0").text
    for _ in range(2):  # a double click
        assert send(api, path, **form, max_depth="2").status_code == 303
    job, first = api.read("/jobs")["jobs"]
    assert job["settings"].pop("max_depth") == 2 and first["settings"].pop("note") and job["parent"] == 1
    assert job["settings"] == first["settings"] | {"task": "classification"}
