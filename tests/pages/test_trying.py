"""The page Try it says what the API says."""

import csv

import numpy as np
import pytest
from playwright.sync_api import expect

import cart_engine
from cart_service import demo
from cart_service.prediction import stability
from tests import harness
from tests.api.samples import EXACT, noisy_table
from tests.pages.browsing import choose_file, press


def test_a_row_gets_its_answer_its_reasons_and_its_path_at_any_step(page, api, site, signed_in):
    version = api.train_penguins()
    row = demo.ROW | {"flipper_length_mm": None, "body_mass_g": 9000.5}
    page.goto(f"{site}{version}?step=1")
    page.get_by_role("link", name="Try it").click()
    for name, value in row.items():
        if isinstance(value, str):
            page.get_by_label(name).select_option(label=value)
        elif value is not None:
            page.get_by_label(name).fill(str(value))
    root = api.read(version)["n_steps"] - 1
    for button, step in (("Explain", 1), (f"step {root}", root)):
        press(page, button)
        (right,) = harness.expect(api.post(f"{version}/explain?step={step}", json={"rows": [row]}))["explanations"]
        expect(page.locator("#prediction")).to_have_text(right["prediction"])
        assert page.locator("#contributions tbody th").all_inner_texts() == list(right["contributions"])
        assert page.locator("#path code").all_inner_texts() == [turn["condition"] for turn in right["path"]]
        lit = page.locator(".node.lit").evaluate_all("nodes => nodes.map(node => +node.dataset.node)")
        assert sorted(lit) == [*(turn["node"] for turn in right["path"]), right["leaf"]["node"]]
        expect(page.locator("#answer")).to_contain_text("'body_mass_g' has a value outside the training range")
        expect(page.get_by_label("island")).to_have_value('"Biscoe"')


def test_a_file_is_asked_about_answered_row_by_row_and_downloaded(page, api, site, signed_in):
    days = [f"2030-{1 + row % 12:02}-15" for row in range(150)]
    version = api.train(target="y", columns=noisy_table(150) | {"day": days})
    new = noisy_table(60, seed=1)
    lines = (f"C{at};{new['x'][at]};{new['z'][at]};{new['group'][at]};03/04/2030\n" for at in range(60))
    content = ("customer;x;z;group;day\n" + "".join(lines)).encode()
    options = {
        "threshold": 0.3,
        "date_order": "dmy",
        "decimal": ".",
        "class": api.read(version)["settings"]["positive"],
    }
    right = harness.expect(api.post(f"{version}/explain", params=options, files={"data": content}))["explanations"]

    page.goto(f"{site}{version}/try?threshold=0.3")
    page.get_by_label("Column of ids").fill("customer")
    for setting in ("date_order", "decimal"):
        choose_file(page, "new.csv", content)
        press(page, "Show the answers")
        if page.get_by_role("alert").count():
            asked = page.locator("[name=date_order], [name=decimal]").last
            asked.select_option("dmy") if asked.get_attribute("name") == setting else asked.fill(".")
    expect(page.locator("#totals")).to_contain_text(f"{sum(each['prediction'] == 'bad' for each in right)} (")
    shown = page.locator("#file tbody tr").evaluate_all(
        "rows => rows.map(row => [1, 3].map(at => row.cells[at].innerText))"
    )
    assert shown == [[each["prediction"], ", ".join(each["reasons"])] for each in right[:50]]

    press(page, "Row 7: C6")
    expect(page.locator("#prediction")).to_have_text(right[6]["prediction"])
    expect(page.get_by_label("day")).to_have_value("2030-04-03")
    expect(page.locator("#file tbody tr")).to_have_count(50)

    choose_file(page, "new.csv", content.replace(b"03/04/2030", b"2030-04-03").replace(b";", b","))
    with page.expect_download() as started:
        page.get_by_role("button", name="Download them all").click()
    answers = list(csv.DictReader(started.value.path().read_text().splitlines()))
    assert [each["prediction"] for each in answers] == [each["prediction"] for each in right]


@pytest.mark.parametrize("settings", [{}, {"algorithm": "c45"}, {"algorithm": "forest", "n_trees": 3}])
def test_the_answers_along_the_sequence_are_those_of_each_step(settings):
    columns = noisy_table(300)
    model = cart_engine.fit({name: columns[name] for name in ("x", "z", "group")}, columns["y"], **settings)
    rows = model.encode({"x": [0.1, np.nan, -1.0, np.nan], "z": [0.2, 1.0, np.nan, np.nan], "group": ["west"] * 4})
    for row in rows[:, None]:
        along = stability.along_sequence(model.subtree(threshold=0.3), row, "bad")
        found = {step: each for each in along.stretches for step in range(each.first, each.last + 1)}
        assert along.is_complete and list(found) == list(range(len(model.steps)))
        for step, stretch in found.items():
            subtree = model.subtree(step=step, threshold=0.3)
            assert (stretch.value, [stretch.prediction]) == (
                subtree.values(row)[0, 0],
                subtree.answers(subtree.values(row)),
            )


def test_a_threshold_on_the_path_has_no_noise(api, admin):
    version = api.train(**EXACT, columns={"x": [58.1, 58.2], "y": ["a", "b"]})
    assert "<code>x &lt;= 58.15</code>" in api.post(f"{api.url}{version}/try", data={"feature-0": "1"}).text
