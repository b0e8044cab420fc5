"""Promotions and rollbacks do what their forms say, once."""

import pytest
from playwright.sync_api import expect

from tests import harness
from tests.api.samples import EXACT, STAIRS
from tests.pages.browsing import press, send_twice, sign_in

ALIAS = "/models/m/aliases/production"


def promote(api, version, **more):
    return harness.expect(api.put(ALIAS, json={"version": version, "reason": "A test.", **more}))


def served(api):
    move = api.read(ALIAS)
    return move["version"], move["subtree"]["step"], move["revision"]


def rollback_form(page, site):
    page.goto(f"{site}/models/m")
    page.get_by_text("Roll back…").click()
    form = page.locator("form[action*=rollback]")
    form.locator("[name=reason]").fill("Undo it.")
    return form


@pytest.fixture
def three_versions(api):
    for _ in range(3):
        api.train(**STAIRS)


def test_a_double_click_acts_once_and_says_so(page, api, site, three_versions):
    promote(api, 2)
    page.goto(f"{site}/models/m/versions/3/promote?step=1")
    page.fill("[name=reason]", "Smaller.")
    send_twice(page, page.locator("form[method=post]"))
    expect(page.locator(".move")).to_contain_text("version 3, step 1")
    assert served(api) == (3, 1, 3) and not page.get_by_role("alert").count()

    send_twice(page, rollback_form(page, site))
    expect(page.locator(".move strong").first).to_have_text("version 2, step 0")
    assert served(api) == (2, 0, 4) and not page.get_by_role("alert").count()

    page.goto(f"{site}/models/m/versions/3/record")
    send_twice(page, page.locator("form[action*=reproduce]"))
    assert [job["kind"] for job in api.read("/jobs")["jobs"]].count("reproduce") == 1


def test_the_rollback_form_names_where_it_goes(page, api, site, three_versions):
    page.goto(f"{site}/models/m")
    expect(page.get_by_text("Roll back…")).to_have_count(0)
    for version, step in ((2, 0), (3, 0), (3, 1)):
        promote(api, version, step=step)
    harness.expect(api.post(f"{ALIAS}/rollback", json={"reason": "A test."}))
    expect(rollback_form(page, site)).to_contain_text("Back to version 2, step 0")

    harness.expect(api.post("/models/m/versions/2/archive"))  # while the form is open
    press(page, "Undo the last move")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")
    assert served(api)[0] == 3
    expect(rollback_form(page, site)).to_contain_text("Back to version 1, step 0")
    press(page, "Undo the last move")
    assert served(api)[0] == 1

    harness.expect(api.delete(ALIAS, params={"reason": "A test."}))
    promote(api, 3)
    expect(rollback_form(page, site)).to_contain_text("removes the alias")
    press(page, "Undo the last move")
    assert api.get(ALIAS).status_code == 404


def test_another_target_needs_a_tick_both_ways(page, api, site):
    api.train(**STAIRS)
    api.train(**EXACT | {"target": "grade"}, columns={"x": [1, 2, 3, 4], "grade": list("aabb")})
    page.goto(f"{site}/models/m/versions/2/promote")
    page.fill("[name=reason]", "Grades from now on.")
    tick = page.get_by_label("predicts 'y' as a number, and version 2 predicts 'grade'")
    tick.evaluate("box => box.required = false")  # the service must not rest on the browser's check
    press(page, "Promote to production")
    assert served(api)[0] == 1
    tick.check()
    press(page, "Promote to production")
    expect(page.locator(".timeline li").first).to_contain_text("another target, other classes")
    rollback_form(page, site).get_by_label("Its callers are ready").check()
    press(page, "Undo the last move")
    assert served(api) == (1, 0, 3)


def test_the_review_keeps_the_reason_and_offers_no_archived_version(page, api, site, three_versions):
    page.goto(f"{site}/models/m/versions/2/promote")
    page.fill("[name=reason]", "Typed once.")
    page.fill("#alias", "staging")
    page.keyboard.press("Enter")
    press(page, "Promote to staging")
    assert api.read("/models/m/aliases/staging")["reason"] == "Typed once." and served(api)[0] == 1
    harness.expect(api.post("/models/m/versions/3/archive"))
    page.goto(f"{site}/models/m/versions/3/promote?utm_source=mail")
    expect(page.locator("main")).to_contain_text("is archived, so no alias can point at it")
    expect(page.get_by_role("button", name="Promote")).to_have_count(0)


def test_racing_promotions_across_two_web_processes_have_one_winner(browser, start_server):
    servers = start_server(), start_server("--no-worker")
    api = servers[0].api
    api.train(**STAIRS)
    racers = []
    for name, server in zip(("ana", "ben"), servers, strict=True):
        key = harness.expect(api.post("/keys", json={"name": name, "role": "admin"}), 201)["key"]
        api.headers["Authorization"] = f"Bearer {key}"
        sign_in(page := browser.new_page(), server.url, key)
        racers.append((name, server.url, page))
    for revision in (2, 3, 4):
        for step, (name, url, page) in enumerate(racers, 1):
            page.goto(f"{url}/models/m/versions/1/promote?step={step}")
            page.fill("[name=reason]", f"{name} wants step {step} in round {revision}.")
        moment = page.evaluate("Date.now() + 300")
        for _, _, page in racers:
            page.evaluate("at => setTimeout(() => document.querySelector('.primary').click(), at - Date.now())", moment)
        for _, _, page in racers:
            page.wait_for_selector(".timeline, [role=alert]")
        move = api.read(ALIAS)
        assert move["revision"] == revision
        for step, (name, _, page) in enumerate(racers, 1):
            if name == move["actor"]:
                assert move["subtree"]["step"] == step
                expect(page.locator(".move")).to_contain_text(move["reason"])
            else:
                expect(page.get_by_role("alert")).to_contain_text(f"'{move['actor']}' pointed it at version 1")
                expect(page.get_by_role("alert")).to_contain_text(move["reason"])
                expect(page.locator("[name=reason]")).to_have_value(f"{name} wants step {step} in round {revision}.")
    for _, _, page in racers:
        page.close()
