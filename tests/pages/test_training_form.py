"""The training form trains exactly what it holds, and loses nothing that was typed."""

import orjson
import pytest
from playwright.sync_api import expect

from cart_service.http.api.schemas import TrainingRequest
from tests import harness
from tests.api import recorded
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
OF_THE_TABLE = ("rows", "columns", "dataset", "decisions", "append")  # the page before the form takes these

pytestmark = pytest.mark.usefixtures("signed_in")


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
    names = {orjson.loads(name)[0] if name.startswith("[") else name for name in names}
    assert TrainingRequest().fields.keys() - names == {*OF_THE_TABLE, "types", "ignore"}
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
    page.keyboard.press("Tab")
    page.select_option("[name=target]", label="x2")
    page.select_option("[name=task]", "regression")
    train(page)
    version = api.read("/models/m/versions/1")
    assert (version["n_rows"], version["requested_settings"]["header"]) == (40, "none")


def read_as(page, column):
    return page.get_by_role("row").filter(has=page.get_by_label(f"Use of {column}", exact=True)).locator(".read")


def test_the_preview_shows_how_each_column_is_read_and_a_question_leaves_no_job(page, api, site):
    lines = (f"C{row};0{row % 9 + 1}/02/2030;{row % 7},5%;{row % 3};{row % 4 + 1}\n" for row in range(60))
    upload(page, site, "loans.csv", ("id;opened;rate;branch;grade\n" + "".join(lines)).encode())
    expect(read_as(page, "id")).to_contain_text("left out because it is different in nearly every row")
    expect(read_as(page, "rate")).to_contain_text("numeric: 0.005 to 0.065, with a decimal comma")
    expect(read_as(page, "opened")).to_contain_text("may have the day or the month first")
    page.fill("[name=note]", "Typed before the preview")
    page.get_by_label("Use of branch").select_option("categorical")
    expect(read_as(page, "branch")).to_contain_text("categorical: 3 levels")
    page.select_option("[name=target]", label="grade")
    expect(read_as(page, "grade")).to_contain_text("may be classes or amounts")

    for setting, answer in (("date_order", "dmy"), ("task", "regression")):
        train(page)
        page.get_by_role("alert").locator(f"[name={setting}]").select_option(answer)
    expect(read_as(page, "opened")).to_contain_text("date: 2030-02-01 to 2030-02-09, day first")
    train(page)
    version = api.read("/models/m/versions/1")
    types = {feature["name"]: feature["type"] for feature in version["features"]}
    assert types == {"opened": "date", "rate": "numeric", "branch": "categorical"}
    assert version["note"] == "Typed before the preview"
    assert [job["status"] for job in api.read("/jobs")["jobs"]] == ["succeeded"]


def test_priors_costs_and_constraints_have_controls_that_a_retraining_fills_in(page, api, site):
    upload(page, site, "table.json", orjson.dumps({"columns": noisy_table(120)}))
    page.select_option("[name=target]", label="y")
    page.select_option("[name=positive]", label="good")
    for label, text in {"Prior of bad": "0.1", "Prior of good": "0.9", "Cost of taking bad for good": "5"}.items():
        page.get_by_label(label).fill(text)
    page.get_by_label("Direction of x").select_option("increasing")
    page.get_by_text("Order its levels").click()
    page.get_by_label("Levels of group").fill("west\nnorth\nsouth\n")
    page.get_by_label("Balanced").check()
    train(page)
    expect(page.get_by_role("alert")).to_contain_text("priors is given in two ways")
    page.get_by_label("Balanced").uncheck()
    train(page)
    typed = {"target": "y", "positive": "good", "priors": {"bad": 0.1, "good": 0.9}, "costs": {"bad": {"good": 5}}}
    typed |= {"monotone": {"x": "increasing"}, "order": {"group": ["west", "north", "south"]}}
    assert api.read("/models/m/versions/1")["requested_settings"] == typed

    page.get_by_role("link", name="Retrain…").click()
    expect(page.get_by_label("Cost of taking bad for good")).to_have_value("5")
    train(page)
    assert child(api)[0] == typed | {"task": "classification"}


def test_a_table_to_validate_on_is_uploaded_from_the_form_even_after_the_session_has_ended(page, api, site, admin):
    upload(page, site, "first.json", orjson.dumps({"columns": noisy_table(80)}))
    page.select_option("[name=target]", label="y")
    page.get_by_text("Pruning and scoring").click()
    press(page, "Upload a table to validate on…")
    file = {"name": "later.json", "mimeType": "text/plain", "buffer": orjson.dumps({"columns": noisy_table(50, 1)})}
    page.context.clear_cookies()
    page.set_input_files("[name=data]", file)
    press(page, "Upload")
    page.fill("[name=key]", admin)
    press(page, "Sign in")
    press(page, "Send it now")
    page.set_input_files("[name=data]", file)
    press(page, "Upload")
    train(page)
    version = api.read("/models/m/versions/1")
    names = [
        api.read(f"/datasets/{id}")["name"] for id in (version["dataset"], version["settings"]["validation_dataset"])
    ]
    assert names == ["first.json", "later.json"]


def test_recorded_decisions_judge_a_version_and_are_added_to_its_rows(page, api, site):
    version, customers = recorded.start_recording(api), recorded.customers(70)
    recorded.serve(api, customers)
    recorded.post_outcomes(api, customers)
    page.goto(site + version)
    page.get_by_label("The rows to score on").select_option("decisions")
    expect(page.locator("#which-rows")).to_contain_text("70 recorded decisions with an outcome")

    page.goto(f"{site}/train?model=m&parent=1")
    page.get_by_label("Keep the rows of version 1").check()
    press(page, "Use these decisions")
    expect(page.locator(".title")).to_contain_text("370 rows")
    train(page)
    by_api = api.retrain(version, decisions={}, append=True)
    assert api.read("/models/m/versions/2")["fingerprint"] == api.read(by_api)["fingerprint"]
    page.get_by_label("The rows to score on").select_option("decisions")  # it has learnt from all of them
    expect(page.locator("#judged")).to_contain_text("No recorded decision of 'm' is in this window")
