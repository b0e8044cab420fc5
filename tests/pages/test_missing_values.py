"""What the API, the pages and the report say where values are missing."""

import numpy as np
from playwright.sync_api import expect

from tests import harness
from tests.pages.browsing import press, show_file


def applicants(missing_is_risky):
    """Income decides, and age follows it closely. A fifth of the incomes is missing."""
    rng = np.random.default_rng(0)
    income, is_missing = rng.normal(size=600).round(2), rng.random(600) < 0.2
    is_bad = (income < -0.5) | (is_missing & missing_is_risky)
    return {
        "income": [None if missing else value for missing, value in zip(is_missing, income.tolist(), strict=True)],
        "age": (income + rng.normal(size=600) / 4).round(2).tolist(),
        "y": np.where(is_bad, "bad", "good").tolist(),
    }


def test_a_surrogate_is_named_as_the_reason_and_shown_beside_the_importances(page, api, site):
    version = api.train(target="y", columns=applicants(False), max_depth=1, missing_rule="surrogates")
    found = api.read(f"{version}/importances")
    assert found["importances"] == {"income": 1, "age": 0}
    assert found["surrogate_use"]["income"] == 0 and 0.1 < found["surrogate_use"]["age"] < 0.3
    page.goto(site + version)
    expect(page.locator(".surrogates th")).to_have_text(["age"])
    page.get_by_role("link", name="Try it").click()
    page.get_by_label("age").fill("-2")
    press(page, "Explain")
    expect(page.locator("#contributions tbody th")).to_have_text(["age"])
    expect(page.locator("#path")).to_contain_text("in place of income")
    show_file(page, api.get(f"{version}/export?format=report").text)
    expect(page.locator(".surrogates th")).to_have_text(["age"])


def test_a_learned_branch_and_an_empty_row_are_put_in_words(page, api, site):
    version = api.train(target="y", columns=applicants(True), max_depth=1)
    root, *leaves = api.read(f"{version}/tree")["nodes"]
    risky = leaves[root["split"]["missing_branch"]]
    assert risky["prediction"] == "bad" and "income is missing" in risky["condition"]
    page.goto(f"{site}{version}?root={risky['id']}")
    for part in (".path", ".rules"):
        expect(page.locator(part)).to_contain_text("missing")
    page.get_by_role("link", name="Try it").click()
    press(page, "Explain")
    expect(page.locator("#answer")).to_contain_text("No feature has a value in 1 row.")
    page.get_by_label("age").fill("2")
    press(page, "Explain")
    expect(page.locator("#prediction")).to_have_text("bad")
    expect(page.locator("#path")).to_contain_text("income is missing")

    empty = {"rows": [{"income": None, "age": None}]}
    as_csv = api.post(f"{version}/predict", json=empty, headers={"Accept": "text/csv"})
    assert as_csv.headers["Cart-Warnings"] == '[{"code": "empty_row", "column": null, "count": 1}]'
    assert "empty_row" in harness.refusal(api.post(f"{version}/predict?strict=true", json=empty))
