"""The pages for a policy, a proposal, a challenger and an alias, as signed-in people use them."""

import pytest
from playwright.sync_api import expect

from cart_service.registry import keys
from tests import harness
from tests.api.samples import STAIRS, noisy_table
from tests.pages.browsing import press, send_twice, sign_in

pytestmark = pytest.mark.usefixtures("no_leases", "signed_in")
ALIAS, POLICY = "/models/m/aliases/production", "/models/m/policy"


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.click()


def confirm(page, menu, button):
    page.get_by_text(menu).click()
    page.locator(".menu[open] [name=reason]").fill("A test.")
    press(page, button)


def test_a_step_and_its_threshold_are_proposed_and_then_approved_by_another(page, site, api, db):
    api.train(target="y", columns=noisy_table(200))
    second = api.train(target="y", columns=noisy_table(200, 1))
    saved = harness.expect(api.post(f"{second}/evaluate?save=true", json={"columns": noisy_table(77, 2)}))
    harness.expect(api.put(POLICY, json={"approvals": True, "reason": "The rules."}))
    page.goto(f"{site}{second}/promote?step=1")
    page.fill("[name=reason]", "Fewer <b>misses</b>.")
    page.get_by_label("Threshold").fill("0.25")
    page.get_by_role("button", name="Review").click()
    expect(page.locator("#plan")).to_contain_text("version 2, step 1, threshold 0.25")
    send_twice(page, page.locator("main form[method=post]"))
    (proposal,) = api.read("/models/m/proposals")["proposals"]
    expect(page.locator("#obstacle")).to_contain_text("'ana' proposed it")
    assert (
        page.get_by_role("button", name="Withdraw").count() and not page.get_by_role("button", name="Approve").count()
    )

    sign_in(page, site, keys.create(db, "ben", "admin", "cli:root")[1])
    follow(page, "1 proposal to decide")
    follow(page, "Proposal 1")
    expect(page.locator("#proposed")).to_contain_text("Fewer <b>misses</b>.")
    expect(page.locator(".flips strong")).to_have_text(str(proposal["comparison"]["decisions"]["changed"]))
    expect(page.locator("#evaluations")).to_contain_text(saved["dataset"][:12])
    page.fill("[name=reason]", "Checked.")
    press(page, "Approve")
    expect(page.locator("#verdict")).to_contain_text("approved by ben")
    move = api.read(ALIAS)
    assert (move["version"], move["subtree"]["step"], move["subtree"]["threshold"]) == (2, 1, 0.25)

    harness.expect(api.put(ALIAS, json={"version": 1, "reason": "Overtaken."}), 202)
    page.goto(f"{site}/models/m/proposals/2")
    harness.expect(api.post(f"{ALIAS}/rollback", json={"reason": "While the page is open."}))
    page.fill("[name=reason]", "Too late.")
    press(page, "Reject")
    expect(page.get_by_role("alert")).to_contain_text("Proposal 2 has lapsed")
    page.goto(f"{site}/models/m")
    assert page.locator(".timeline li.proposal").count() == 4 and not page.locator(".timeline .edited").count()


def test_a_challenger_is_started_widened_ended_and_promoted(page, site, api):
    for _ in range(2):
        api.train(**STAIRS)
    page.goto(f"{site}/models/m")
    follow(page, "Try version 2 as a challenger")
    page.fill("[name=reason]", "A trial.")
    press(page, "Challenge production")
    expect(page.locator(".challenger")).to_contain_text("version 2, step 0, for 10% of requests")
    follow(page, "Change its share")
    page.get_by_label("As a challenger").fill("29")
    page.keyboard.press("Enter")
    expect(page.locator("#plan")).to_contain_text("29% of its requests")
    page.fill("[name=reason]", "Wider.")
    press(page, "Challenge production")
    assert api.read(ALIAS)["challenger"] == {"version": 2, "step": 0, "threshold": None, "share": 0.29}
    for address, words in [("1/promote?percent=5", "the very subtree"), ("2/promote?percent=5&alias=new", "no alias")]:
        page.goto(f"{site}/models/m/versions/{address}")
        expect(page.locator("#obstacle")).to_contain_text(words)
    page.goto(f"{site}/models/m/versions/2/record")
    page.get_by_text("Archive…").click()
    follow(page, "Move or remove that first")
    confirm(page, "End challenge…", "End the challenge")
    assert api.read(ALIAS)["challenger"] is None
    confirm(page, "Roll back…", "Undo the last move")
    follow(page, "Promote it")
    page.fill("[name=reason]", "It won.")
    press(page, "Promote to production")
    assert api.read("/models/m")["aliases"]["production"] == {
        "version": 2,
        "step": 0,
        "threshold": None,
        "challenger": None,
    }
    confirm(page, "Remove…", "Remove production")
    confirm(page, "Bring back…", "Undo the last move")
    follow(page, "History")
    assert page.locator("tbody tr").count() == api.read(ALIAS)["revision"] == 8


def test_the_policy_form_sets_what_it_shows_and_undoes_nobody_elses_change(page, site, api):
    api.train(**STAIRS)
    page.goto(f"{site}/models/m")
    follow(page, "Policy")
    page.get_by_label("Record every answer").check()
    page.get_by_label("Ask a second person").check()
    page.fill("[name=id]", "customer")
    page.fill("[name=keep_columns]", "region, long\n\ncustomer")
    page.fill("[name=reason]", "Typed once.")
    press(page, "Save the policy")
    expect(page.get_by_role("alert")).to_contain_text("Name each column once")
    page.fill("[name=keep_columns]", "region, long\n")
    send_twice(page, page.locator("main form"))
    wanted = {
        "record": True,
        "id": "customer",
        "keep_columns": ["region, long"],
        "approvals": True,
        "reason": "Typed once.",
    }
    assert api.read(POLICY).items() >= wanted.items() and not page.get_by_role("alert").count()

    harness.expect(api.put(POLICY, json={"keep_days": 400, "reason": "Meanwhile."}))
    page.get_by_label("Ask a second person").uncheck()
    page.fill("[name=reason]", "Too slow.")
    press(page, "Save the policy")
    expect(page.get_by_role("alert")).to_contain_text("Meanwhile.")
    expect(page.locator("[name=keep_days]")).to_have_value("")
    page.fill("[name=keep_days]", "400")
    press(page, "Save the policy")
    expect(page.locator("#proposed")).to_contain_text("set approvals=false in the policy")
    assert api.read(POLICY)["approvals"]
