"""The pages and the report say what is so."""

import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from cart_service.registry import jobs, keys
from tests import harness
from tests.api.samples import STAIRS, noisy_table
from tests.pages.browsing import show_file, sign_in


def change(db, statement):
    with db.write() as connection:
        connection.execute(sa.text(statement))


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE audit_events SET details = 'nothing'",
        "UPDATE audit_events SET action = 'nothing', at = 'never', subject = '', model = 'm'",
        "UPDATE audit_events SET action = 'version.archived'",
        "DELETE FROM audit_events",
    ],
)
def test_an_edited_log_is_shown_as_not_intact(page, api, db, site, edit):
    version = api.train(**STAIRS)
    change(db, edit)
    for path in ("/audit", "/models/m", f"{version}/record"):
        assert page.goto(site + path).status == 200
        if edit.startswith("UPDATE"):
            expect(page.locator(".timeline")).to_contain_text("Not intact")
    for path in (version, f"{version}/promote", f"{version}/export?format=report", "/"):
        assert api.get(api.url + path).status_code == 200
    page.goto(f"{site}/audit?verify=1")
    expect(page.get_by_role("status")).to_contain_text("Not intact")


def test_the_report_names_the_rule_that_chose_its_subtree(page, api, site):
    version = api.train(target="y", columns=noisy_table(200))
    page.goto(site + version)
    page.get_by_text("Export…").click()
    with page.expect_download() as started:
        page.get_by_role("link", name="Report").click()
    show_file(page, started.value.path().read_text())
    expect(page.locator("main")).to_contain_text("Chosen by cv_min.")
    expect(page.locator("main")).to_contain_text(api.read(version)["fingerprint"])
    show_file(page, api.get(f"{version}/export?format=report&step={api.read(version)['subtree']['step']}").text)
    expect(page.locator("main")).to_contain_text("It is the choice of cv_min")


@pytest.mark.parametrize(
    ("settings", "heading"),
    [({"validation_fraction": 0.3}, "Hold-out"), ({"algorithm": "forest", "n_trees": 5}, "Out-of-bag")],
)
def test_a_score_is_headed_by_how_it_was_made(page, api, site, settings, heading):
    version = api.train(target="y", columns=noisy_table(200), **settings)
    for path in (version, f"{version}/promote?step=0", "/models/m"):
        page.goto(site + path)
        text = page.locator("main").inner_text()
        assert "CV" not in text and (f"{heading} Brier score" in text or path == "/models/m"), path
    assert "CV " not in api.get(f"{version}/export?format=report").text


def test_a_failed_reproduction_is_not_headed_as_a_success(page, api, db, site):
    harness.expect(api.post(f"{api.train(**STAIRS)}/reproduce"))
    change(db, "UPDATE jobs SET result = replace(result, 'true', 'false') WHERE kind = 'reproduce'")
    page.goto(f"{site}/jobs/{jobs.listing(db).items[0].id}")
    expect(page.locator("main .bad")).to_contain_text(["not reproduced", "another model"])
    assert "succeeded" not in page.title() + page.locator("main").inner_text()
    page.goto(f"{site}/jobs")
    expect(page.locator("tbody tr").first.locator(".good")).to_have_count(0)


def test_the_review_shows_probabilities_that_move_while_no_class_does(page, api, site):
    columns = {"x": [1] * 10 + [2] * 10, "y": ["bad"] * 4 + ["good"] * 16}  # 40% and 0% bad; 20% at the root
    version = api.train(target="y", columns=columns, cv_folds=0)
    page.goto(f"{site}{version}/promote?step=1")
    expect(page.locator(".flips")).to_contain_text("0 of 20 rows")
    expect(page.locator(".probabilities")).to_contain_text("20 rows would move, by up to 0.20")


def test_a_versions_notes_are_plainly_seen_wherever_it_is_judged(page, api, site):
    version = api.train(target="y", columns=noisy_table(60) | {"ticket": [f"T{row}" for row in range(60)]})
    about = api.read(version)
    note = next(note for note in about["notes"] if "ticket" in note).replace("`", "")
    for path in (version, f"{version}/record", f"{version}/promote", f"/jobs/{about['job']}"):
        page.goto(site + path)
        expect(page.locator(".notes li").filter(has_text=note)).to_be_in_viewport()
    show_file(page, api.get(f"{version}/export?format=report").text)
    expect(page.locator(".notes")).to_contain_text(note)
    assert harness.expect(api.post("/models/m/compare"))["candidate"]["notes"] == about["notes"]


def test_a_reader_is_not_shown_the_cell_that_a_job_failed_on(page, api, db, site):
    table = {"x": ["1", "Rosalind", "3"], "y": list("aba")}
    job = api.post("/models/m/versions?wait=60", json={"target": "y", "types": {"x": "numeric"}, "columns": table})
    for role in ("read", "train"):
        sign_in(page, site, keys.create(db, role, role, "test")[1])
        for path in ("/jobs", f"/jobs/{job.json()['job']}"):
            page.goto(site + path)
            assert ("Rosalind" in page.content()) == (role == "train")
