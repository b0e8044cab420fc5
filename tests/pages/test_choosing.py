"""The explorer judges a subtree on labelled rows, and says which rows those are."""

import re

import orjson
import pytest
from playwright.sync_api import expect

from cart_engine.wording import figure, percent
from cart_service.registry import keys
from tests import harness
from tests.api.samples import noisy_table
from tests.pages.browsing import choose_file, press, shows_step

LATER = {"columns": noisy_table(150, seed=1)}


def score_on(html):
    return re.search(r'id="scores">[^<]*<strong>([^<]+)', html)[1]


def test_a_cut_off_is_chosen_on_later_rows_saved_and_promoted_with_its_step(page, api, site, signed_in):
    version = api.train(target="y", columns=noisy_table(200), min_samples_leaf=15)
    page.goto(f"{site}{version}")
    expect(page.locator("#which-rows")).to_contain_text("200 rows of the training table")
    expect(page.locator(".plots h3")).to_have_count(4)
    page.keyboard.press("p")
    shows_step(page, step := api.read(f"{version}/steps")["cv_paired"])

    page.get_by_text("A file…").click()
    choose_file(page, "later.json", orjson.dumps(LATER))
    press(page, "Score the file")
    expect(page.locator("#which-rows")).to_contain_text("150 labelled rows of another table")
    expect(page.locator(".curve .legend")).to_contain_text("later.json")
    cutoff = harness.expect(api.post(f"{version}/evaluate?step={step}", json=LATER))["cutoffs"][1]
    page.get_by_text("The cut-offs as a table").click()
    threshold = page.locator("#cutoff-2").inner_text()
    page.click("#cutoff-2")
    assert len(threshold) < 8  # it is rounded, and still flags the same rows
    expect(page.locator("#scores")).to_contain_text(f"The threshold flags {percent(cutoff['flagged'])} of the rows")

    press(page, "Save")
    (saved,) = api.read(f"{version}/evaluations")["evaluations"]
    assert (saved["rows"], saved["subtree"]["step"], saved["subtree"]["threshold"]) == (150, step, float(threshold))
    page.keyboard.press("ArrowLeft")
    page.locator("#other-step").get_by_role("link").click()
    shows_step(page, step)

    page.click("#promote")
    page.fill("[name=reason]", "It flags few enough.")
    press(page, "Promote to production")
    promoted = api.read("/models/m/aliases/production")["subtree"]
    assert (promoted["step"], promoted["threshold"]) == (step, float(threshold))


@pytest.mark.parametrize("settings", [{"target": "y", "priors": "balanced"}, {"target": "x", "weight": "w"}])
def test_the_held_out_rows_are_those_that_scored_the_steps(api, settings):
    table = noisy_table(200) | {"w": [0, 1, 2.5, 1] * 50}
    table[settings["target"]][3] = None
    version = api.train(columns=table, validation_fraction=0.3, **settings)
    for step in api.read(f"{version}/steps")["steps"][:2]:
        html = api.get(f"{api.url}{version}?step={step['step']}").text
        assert "were held out" in html and score_on(html) == figure(step["cv_score"])


def test_a_reader_scores_a_file_that_is_not_stored_and_is_shown_no_small_leaf(service, api, db):
    version = api.train(target="y", columns=noisy_table(200))
    right = harness.expect(api.post(f"{version}/evaluate?step=0", json=LATER))
    reader = service.client(keys.create(db, "ben", "read", "test")[1])
    leaves = reader.get(f"{api.url}{version}?step=0").text.partition('id="leaves"')[2].partition("</table>")[0]
    assert min(map(int, re.findall(r'</a></td>\s*<td class="number">(\d+)', leaves))) >= 10
    file = {"data": orjson.dumps(LATER)}
    assert score_on(reader.post(f"{api.url}{version}?step=0", files=file).text) == figure(right["score"])
    assert reader.post(api.url + version, files=file, data={"keep": "on"}).status_code == 403
    assert len(service.client(keys.create(db, "ana", "train", "test")[1]).read("/datasets")["datasets"]) == 1
