"""Tabs that are older than the browser's session."""

import pytest
from playwright.sync_api import expect

from cart_service.registry import sessions
from tests.api.samples import STAIRS
from tests.pages.browsing import press, sign_in


@pytest.fixture
def key(api, admin):
    api.train(**STAIRS)
    return admin


def test_an_older_tab_signs_out(page, site, key):
    sign_in(page, site, key)
    sign_in(newer := page.context.new_page(), site, key)
    newer.goto(f"{site}/sign-in")
    expect(newer.locator(".who")).to_contain_text("ana")
    press(page, "Sign out")
    expect(page.locator(".who")).to_have_count(0)
    assert newer.goto(f"{site}/jobs").status == 401


def test_another_site_cannot_sign_anyone_in_or_out(api, key):
    del api.headers["Authorization"]
    for path in ("/sign-in", "/sign-out"):
        assert api.post(api.url + path, data={"key": key}, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert api.post(f"{api.url}/sign-in", data={"key": key}).status_code == 403
    forged = api.post(f"{api.url}/models/m/versions/1/promote", data={"reason": "Forged"})
    assert forged.status_code == 401 and "Forged" not in forged.text


@pytest.mark.parametrize("how", ["ended", "renewed"])
def test_a_form_outlives_its_session(page, api, db, site, key, how):
    sign_in(page, site, key)
    page.goto(f"{site}/models/m/versions/1/promote?step=1")
    page.fill("[name=reason]", "A long and careful reason.")
    if how == "ended":
        sessions.end(db, page.context.cookies()[0]["value"])
        press(page, "Promote to production")
        page.fill("[name=key]", key)
        press(page, "Sign in")
    else:
        sign_in(page.context.new_page(), site, key)
        press(page, "Promote to production")
    assert api.read("/models/m/aliases/production")["revision"] == 1
    press(page, "Send it now")
    move = api.read("/models/m/aliases/production")
    assert (move["reason"], move["subtree"]["step"]) == ("A long and careful reason.", 1)
