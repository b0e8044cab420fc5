"""The Monitor and Decisions pages, as a signed-in user meets them."""

import re

import pytest
from playwright.sync_api import expect

from tests.months import applicants, month, post_outcomes, serve, start_recording
from tests.pages.browsing import press

pytestmark = pytest.mark.usefixtures("signed_in")


def test_the_monitor_leads_from_drift_to_the_better_step(page, site, api, db):
    start_recording(api, rule="unpruned", max_depth=6)
    page.goto(f"{site}/models/loans")
    page.get_by_role("link", name="Monitor").click()
    expect(page.locator(".empty")).to_contain_text("No decision of production has been recorded yet")
    for number, drift in ((1, 0), (3, 1)):
        serve(api, db, frame := applicants(3000, number, drift), month(number))
        post_outcomes(api, frame[:2500])
    page.reload()
    expect(page.locator("#totals")).to_contain_text("6,000 decisions, of which 1,000")
    assert page.locator("#periods .badge").all_inner_texts() == ["drifted", "stable"]
    assert page.locator("h2:text-is('Decisions') + figure").get_by_text("2024-02", exact=True).count() == 1

    page.get_by_label("From, in UTC").fill("2024-03-10")
    press(page, "Show")
    found = api.read("/models/loans/monitor", since="2024-03-10")
    better, bins = found["recommendation"]["step"], found["current"]["drift"]["leaves"]["bins"]
    assert f"step {better} " in page.inner_text("#recommendation")
    expect(page.locator("#live-curve")).to_contain_text("Live")
    expect(page.locator("#drift tr", has_text="income").first).to_contain_text("drifted")
    assert page.locator("#tree .node.marked").count() == min(sum(each["drifted"] for each in bins), 6) > 0
    page.click("#review")
    expect(page).to_have_url(re.compile(f"/promote.*step={better}"))
    expect(page.get_by_role("button", name="Promote")).to_be_visible()


def test_a_customers_decisions_are_found_by_id_with_their_reasons(page, site, api, db):
    start_recording(api)
    frame = applicants(60, 1).assign(debt=30.0)
    frame.loc[59, ["customer", "region"]] = "<b>C&1", "<i>abroad"
    answer = serve(api, db, frame, month(1), threshold=0.3)
    serve(api, db, frame[59:].assign(debt=1.0, income=60.0))
    post_outcomes(api, frame[59:].assign(status="good"))
    page.goto(f"{site}/models/loans/decisions")
    expect(page.locator(".pager")).to_contain_text("1 to 50 of 61")
    page.get_by_label("customer").fill("<b>C&1")
    press(page, "Look up")
    later, first = page.locator(".decision").all()
    expect(first.locator("h2")).to_contain_text("<b>C&1: bad at 2024-01-15")
    for text in (answer["request_id"], "threshold 0.3", "the same answer", "<i>abroad", "debt >"):
        expect(first).to_contain_text(text)
    expect(first.locator(".reasons")).to_contain_text("debt")
    assert [each.locator(".outcome").inner_text() for each in (later, first)] == ["good", "none yet"]
