"""The explorer keeps the step that was chosen, and each number that it shows selects that step."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from cart_engine.charts.sequence import number_within
from tests.api.samples import noisy_table
from tests.pages.browsing import show_file, shows_step


@pytest.fixture
def version(api):
    return api.train(target="x", columns=noisy_table(150), min_samples_leaf=6)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1e300), min_size=2, max_size=2, unique=True), st.booleans())
def test_a_rounded_end_stays_inside_its_interval(ends, near_end):
    start, end = sorted(ends)
    assert start <= float(number_within(start, end, near_end=near_end)) < end


def test_a_shown_alpha_or_cp_selects_its_step(page, api, site, version):
    n_steps = api.read(version)["n_steps"]
    show_file(page, api.get(f"{version}/export?format=report").text)
    rows = page.locator(".steps tbody tr").evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.innerText))")
    assert len(rows) == n_steps > 10
    for step, _, _, alpha, cp, *_ in rows:
        shown = api.get(f"{api.url}{version}?step={step}").text
        low, _, high = re.search(r'class="alpha"[^>]*>([^<]+)', shown)[1].removesuffix(" and above").partition(" to ")
        assert (low, re.search(r'class="cp">([^<]+)', shown)[1]) == (alpha, cp)
        for selector in ({"alpha": alpha}, {"alpha": high or low}, {"cp": cp}):
            assert api.read(f"{version}/importances", **selector)["subtree"]["step"] == int(step), selector

    page.goto(f"{site}{version}?step=0")
    for step, _, _, alpha, cp, *_ in rows[3:7]:
        page.select_option("#by", "alpha" if int(step) % 2 else "cp")
        page.fill("#value", alpha if int(step) % 2 else cp)
        page.click("#go")
        shows_step(page, step)


def test_the_selector_and_the_chosen_step_stay(page, site, version, signed_in):
    page.goto(site + version)
    page.select_option("#by", "step")
    for step in ("5", "2"):
        page.fill("#value", step)
        page.click("#go")
        shows_step(page, step)
        expect(page.locator("#by")).to_have_value("step")
    for tab in ("Record", "Explorer"):
        with page.expect_navigation():
            page.get_by_role("link", name=tab, exact=True).click()
    shows_step(page, 2)
    page.get_by_text("Export…").click()
    with page.expect_download() as started:
        page.get_by_role("link", name="SQL").click()
    assert started.value.suggested_filename == "m-v1-step2.sql"
    page.click("#promote")
    expect(page.locator("h1")).to_contain_text("version 1, step 2")


def test_quick_keys_all_count_and_the_open_branch_stays(page, api, site, version):
    page.goto(f"{site}{version}?step=0&root=1")
    for _ in range(5):
        page.keyboard.press("ArrowLeft")
    shows_step(page, 5)
    expect(page.locator(".drawing .node").first).to_have_attribute("data-node", "1")
    leaves = [node["id"] for node in api.read(f"{version}/tree", step=5, root=1)["nodes"] if not node["children"]]
    assert sorted(page.locator(".rules small.nowrap").all_inner_texts()) == sorted(f"node {node}" for node in leaves)
    page.goto(f"{site}{version}?step={api.read(version)['n_steps'] - 1}&root=1")  # this step has pruned the branch
    expect(page.locator(".drawing .node")).to_have_attribute("data-node", "0")


def test_an_export_that_cannot_be_made_says_why_in_the_explorer(page, api, site):
    version = api.train_penguins(algorithm="forest", n_trees=3)
    page.goto(f"{site}{version}/export?format=rules&step=1")
    expect(page.get_by_role("alert")).to_contain_text("That export cannot be made")
    shows_step(page, 1)
    assert page.goto(f"{site}{version}?stpe=1").status == 422  # a slip must not pass for the default
    page.goto(f"{site}{version}?by=step&value=9999")
    expect(page.get_by_role("alert")).to_contain_text("9999")
    expect(page.locator("#chosen")).to_be_visible()


def test_cancel_takes_a_click_while_the_page_is_redrawn(page, api, service, site, signed_in, monkeypatch):
    monkeypatch.setattr(service, "run_queued_jobs", lambda: None)
    job = api.post("/models/m/versions", json={"target": "y", "columns": noisy_table(20)}).json()["id"]
    page.goto(f"{site}/jobs/{job}")
    page.hover("#cancel")
    page.mouse.down()
    page.evaluate("document.querySelector('h1').append('…')")  # so that the next answer differs from the page
    with page.expect_response(f"**/jobs/{job}") as polled:
        pass
    polled.value.finished()
    page.wait_for_timeout(100)
    with page.expect_navigation():
        page.mouse.up()
    assert api.read(f"/jobs/{job}")["status"] == "cancelled"
