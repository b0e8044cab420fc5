"""The training form trains exactly what it holds, and loses nothing that was typed."""

import orjson
import pytest
from playwright.sync_api import expect

from cart_service.http.api.schemas import TrainingRequest
from tests import harness
from tests.api.samples import noisy_table
from tests.pages.browsing import press, send_twice, train, upload

TABLE = noisy_table(120) | {
    "other": ["bad", "good", "good"] * 40,
    "grade": [2, 3, 4, 5] * 30,
    "w": [1.5, 2.5, 0.5] * 40,
    "month": [f"2030-{1 + row // 10:02}-01" for row in range(120)],
}
COSTS = {"costs": {"bad": {"good": 5}}, "priors": "balanced"}
SMALL = {"target": "y", "max_depth": 2}


@pytest.fixture
def retrain(page, api, site):
    """Train a parent with these settings, and open the form that retrains it."""

    def open_form(**settings):
        page.goto(site + api.train(columns=TABLE, **SMALL, **settings))
        with page.expect_navigation():
            page.get_by_role("link", name="Retrain…").click()

    return open_form


def child(api):
    version = api.read("/models/m/versions/2")
    return version["requested_settings"], [feature["name"] for feature in version["features"]]


def test_another_target_keeps_the_costs_and_the_task_that_are_shown(page, api, retrain):
    retrain(**COSTS)
    page.select_option("[name=target]", label="other")
    train(page)
    settings, features = child(api)
    assert settings == SMALL | COSTS | {"target": "other", "task": "classification", "ignore": ["y"]}
    assert "y" not in features  # the form showed the former target as left out
    page.goto(page.url.replace("/versions/2", "/versions/2/record"))
    expect(page.locator(".changed")).to_contain_text(["version 1: y"])


def test_a_target_of_a_few_whole_numbers_takes_the_task_that_is_shown(page, api, retrain):
    retrain()
    page.select_option("[name=target]", label="grade")
    train(page)
    assert api.read("/models/m/versions/2")["classes"] == [2, 3, 4, 5]


def test_a_former_weight_is_a_feature_if_the_form_says_so(page, api, retrain):
    retrain(weight="w", missing="9,5")
    expect(page.locator("[name=missing]")).to_have_value('["9,5"]')
    page.fill("[name=missing]", "")
    page.select_option("[name=weight]", label="none")
    page.get_by_label("Use of w", exact=True).select_option(label="numeric")
    train(page)
    settings, features = child(api)
    assert settings == SMALL | {"task": "classification", "types": {"w": "numeric"}, "missing": []}
    assert "w" in features and "missing" not in api.read("/models/m/versions/2")["readings"]["columns"]["x"]


def test_two_ways_to_hold_rows_out_are_refused_and_neither_is_dropped(page, api, retrain):
    retrain(cv_time_column="month")
    page.fill("[name=validation_fraction]", "0.3")
    train(page)
    expect(page.get_by_role("alert")).to_contain_text("cv_time_column and validation_fraction")
    expect(page.locator("[name=cv_time_column]")).to_have_value('"month"')
    assert api.read("/jobs")["total"] == 1


def test_the_form_has_every_setting_and_sent_twice_it_trains_once(page, api, retrain):
    retrain()
    names = page.locator("main form [name]").evaluate_all("fields => fields.map(field => field.name)")
    assert TrainingRequest().fields.keys() - set(names) == {"rows", "columns", "dataset", "types", "ignore"}
    page.select_option("[name=missing_rule]", "surrogates")
    page.fill("[name=level_penalty]", "0")
    send_twice(page, page.locator("main form"))
    page.wait_for_selector("[data-explorer]")
    assert child(api)[0] == SMALL | {"task": "classification", "missing_rule": "surrogates", "level_penalty": 0}
    assert api.read("/jobs")["total"] == 2


def test_another_table_keeps_what_was_typed_and_a_stored_one_can_validate(page, api, site):
    held_out = harness.expect(api.post("/datasets", json={"columns": noisy_table(50, seed=2)}), 201)["id"]
    first, second = (orjson.dumps({"columns": noisy_table(80, seed)}) for seed in (0, 1))
    upload(page, site, "first.json", first)
    page.select_option("[name=target]", label="y")
    page.fill("[name=note]", "Typed once")
    page.get_by_label("Use of z").select_option(label="leave out")
    page.get_by_text("Pruning and scoring").click()
    page.select_option("[name=validation_dataset]", held_out)
    press(page, "Use another table")
    page.set_input_files("[name=data]", {"name": "second.json", "mimeType": "application/json", "buffer": second})
    press(page, "Upload")
    page.press("[name=note]", "Enter")
    page.wait_for_selector("[data-explorer]")
    version = api.read("/models/m/versions/1")
    typed = {"target": "y", "note": "Typed once", "ignore": ["z"], "validation_dataset": held_out}
    assert version["requested_settings"] == typed
    assert api.read(f"/datasets/{version['dataset']}")["name"] == "second.json"


def test_retraining_on_erased_rows_asks_for_a_table(page, api, site):
    version = api.train(columns=TABLE, **SMALL)
    harness.expect(api.post(f"/datasets/{api.read(version)['dataset']}/erase"))
    page.goto(site + version)
    page.get_by_role("link", name="Retrain…").click()
    expect(page.get_by_role("alert")).to_contain_text("erased")
    table = {"name": "new.json", "mimeType": "application/json", "buffer": orjson.dumps({"columns": noisy_table(80)})}
    page.set_input_files("[name=data]", table)
    press(page, "Upload")
    train(page)
    assert child(api)[0] == SMALL | {"task": "classification"}


def test_a_file_with_no_header_is_asked_about_and_then_shown_as_it_will_be_read(page, api, site):
    upload(page, site, "bare.csv", "".join(f"{row / 7:.2f},{row % 5},{row // 20}.5\n" for row in range(40)).encode())
    page.get_by_role("alert").locator("[name=header]").fill("none")
    press(page, "Read the file again")
    page.select_option("[name=target]", label="x2")
    page.select_option("[name=task]", "regression")
    train(page)
    version = api.read("/models/m/versions/1")
    assert (version["n_rows"], version["requested_settings"]["header"]) == (40, "none")
