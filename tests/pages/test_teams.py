"""Keys with limits, the audit log, bundles and purging, in a browser and signed in."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from cart_service.registry import keys
from tests import harness
from tests.api.samples import STAIRS
from tests.pages.browsing import press, sign_in


@pytest.fixture
def admin(page, service, db, site):
    """Sign the browser in, and return a client with the same key."""
    sign_in(page, site, secret := keys.create(db, "ana", "admin", "test")[1])
    return service.client(secret)


def test_a_key_is_made_for_some_models_until_a_time_and_sees_only_those(page, admin, site):
    for model in "credit-a", "ads":
        admin.train(model, **STAIRS)
    page.goto(f"{site}/keys")
    page.get_by_label("Name").first.fill("lead")
    page.select_option("[name=role]", "admin")
    page.fill("[name=models]", "credit-*, fr*ud")
    page.fill("[name=expires_at]", "2999-01-31T09:30")
    press(page, "Make the key")
    expect(page.get_by_role("alert")).to_contain_text("'fr*ud' is neither")
    page.fill("[name=models]", "credit-*, fraud")
    press(page, "Make the key")
    made = admin.read("/keys")["keys"][1]
    assert (made["models"], made["expires_at"]) == (["credit-*", "fraud"], "2999-01-31T09:30:00.000000Z")
    expect(page.get_by_role("row", name="lead")).to_contain_text("for credit-*, fraud expires on 2999-01-31")

    sign_in(page, site, page.locator("#secret").inner_text())
    expect(page.locator("tbody th")).to_have_text(["credit-a"])
    page.goto(f"{site}/keys")
    expect(page.locator("tbody th")).to_have_text(["lead"])
    page.fill("[name=name]", "wider")
    page.fill("[name=models]", "ads")
    press(page, "Make the key")
    expect(page.get_by_role("alert")).to_contain_text("can make no wider one")
    expect(page.locator("[name=name]")).to_have_value("wider")


def test_the_log_is_filtered_says_what_served_at_a_time_and_checks_a_kept_head(page, admin, site):
    admin.train("other", **STAIRS)
    admin.train(**STAIRS)
    page.goto(f"{site}/audit")
    head = page.locator("#head").inner_text()
    assert head == admin.read("/audit/verify")["head"]
    page.fill("[name=model]", "m")
    page.select_option("[name=action]", "alias.moved")
    press(page, "Filter")
    expect(page.locator(".timeline li")).to_have_count(1)

    for days, served in (1, "production version 1, step 0"), (-1, "no alias then"):
        page.fill("[name=at]", (datetime.now(UTC) + timedelta(days=days)).strftime("%Y-%m-%dT%H:%M"))
        press(page, "Look up")
        expect(page.locator("#in-force")).to_contain_text(served)
    page.fill("[name=served_by]", "none")
    press(page, "Look up")
    expect(page.get_by_role("alert")).to_contain_text("no model 'none'")

    admin.retrain("/models/m/versions/1")
    for kept, verdict in (head, "passes through the head that you kept"), ("0" * 63 + "1", "Not intact"):
        page.fill("[name=head]", kept)
        press(page, "Verify the registry")
        expect(page.get_by_role("status")).to_contain_text(verdict)


def test_a_bundle_is_downloaded_imported_and_purged(page, admin, site):
    version = admin.train("trained", **STAIRS)
    page.goto(f"{site}{version}/record")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download bundle").click()
    assert download.value.suggested_filename == "trained-v1.bundle"
    page.goto(site)
    page.get_by_role("link", name="Import a bundle").click()
    page.fill("[name=model]", "m")
    page.set_input_files("[name=data]", {"name": "loans.csv", "mimeType": "text/csv", "buffer": b"x,y\n"})
    press(page, "Import")
    expect(page.get_by_role("alert")).to_contain_text("not a bundle")
    page.set_input_files("[name=data]", download.value.path())
    press(page, "Import")
    expect(page.locator("main")).to_contain_text("Version 1 of trained in another registry, trained by ana")
    expect(page.get_by_role("button", name="Reproduce")).to_have_count(0)
    assert admin.read("/models/m/versions/1")["digest"] == admin.read(version)["digest"]
    page.get_by_role("link", name="Explorer").click()
    page.get_by_role("link", name="Retrain…").click()
    expect(page.locator("[name=data]")).to_be_visible()

    harness.expect(admin.post("/models/m/versions/1/archive"))
    page.goto(f"{site}/models/m/versions/1/record")
    page.get_by_text("Purge…").click()
    page.locator("form[action$=purge] [name=reason]").fill("Only a trial.")
    press(page, "Purge version 1")
    expect(page.locator("#purged")).to_be_visible()
    expect(page.get_by_role("link", name="Explorer")).to_have_count(0)
    page.goto(site)
    expect(page.locator("tbody th")).to_have_text(["trained"])
    page.get_by_role("link", name="Show 1 model with only archived versions").click()
    page.get_by_role("row", name="m Version 1").first.get_by_role("link", name="Version 1").click()
    expect(page.locator("#purged")).to_be_visible()
