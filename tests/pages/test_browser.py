"""The pages in a real browser, against a real server."""

import csv
import io

from playwright.sync_api import expect

from cart_service import demo
from tests import harness
from tests.pages.browsing import sign_in, train, upload

MARKUP = "<img src=x onerror=alert(1)></title></option>\"'&amp;{{7*7}}"


def sign_in_as_admin(page, server):
    key = harness.expect(server.api.post("/keys", json={"name": "ana", "role": "admin"}), 201)["key"]
    server.api.headers["Authorization"] = f"Bearer {key}"
    sign_in(page, server.url, key)


def test_upload_train_pick_promote_and_find_it_in_the_timeline(page, start_server):
    server = start_server()
    sign_in_as_admin(page, server)
    expect(page.locator("h1")).to_have_text("Models")

    upload(page, server.url, "penguins.csv", demo.PENGUINS.read_bytes())
    page.select_option("[name=target]", label="year")  # three whole numbers: classes or amounts?
    train(page)
    page.get_by_role("alert").locator("[name=task]").select_option("classification")
    page.select_option("[name=target]", label="species")
    train(page)
    page.wait_for_selector("[data-explorer]")

    steps = server.api.read("/models/m/versions/1/steps")["steps"]
    page.click(f".curve [href$='step={steps[-2]['step']}']")
    expect(page.locator("#chosen")).to_have_text(f"Step {steps[-2]['step']}: 2 leaves")
    page.keyboard.press("ArrowRight")
    step = steps[-3]
    expect(page.locator("#chosen")).to_have_text(f"Step {step['step']}: {step['leaves']} leaves")
    expect(page.locator(".node.leaf")).to_have_count(step["leaves"])
    expect(page.locator(".rules tbody tr")).to_have_count(step["leaves"])

    page.click("#promote")
    compared = server.api.post("/models/m/compare", json={"candidate": {"ref": 1, "step": step["step"]}}).json()
    expect(page.locator(".flips strong")).to_have_text(str(compared["decisions"]["changed"]))
    page.fill("[name=reason]", "Small enough to read.")
    page.get_by_role("button", name="Promote to production").click()
    newest = page.locator(".timeline li").first
    expect(newest).to_contain_text(f"ana moved production to version 1, step {step['step']}")
    expect(newest).to_contain_text("Small enough to read.")
    assert server.api.read("/models/m/aliases/production")["subtree"]["step"] == step["step"]


def test_markup_stays_text_on_every_page_and_in_the_report_and_drawing(page, start_server, tmp_path):
    server, table, target = start_server(), io.StringIO(), f"y\n{MARKUP}"
    rows = [[f"{i % 3}{MARKUP}", f"{i % 3 > 0}{MARKUP}"] for i in range(60)]
    csv.writer(table).writerows([[MARKUP, target], *rows])

    def stays_text():
        assert page.locator("img[src=x], [onerror]").count() == 0, page.url
        assert "<img src=x onerror" in page.locator(":root").text_content(), page.url

    upload(page, server.url, f"{MARKUP[:28]}.csv", table.getvalue().encode())
    page.select_option("[name=target]", index=2)
    page.fill("[name=note]", MARKUP)
    stays_text()
    train(page)
    page.wait_for_selector("[data-explorer]")
    harness.expect(server.api.put("/models/m/aliases/production", json={"version": 1, "step": 1, "reason": MARKUP}))
    version, job = "/models/m/versions/1", server.api.read("/jobs")["jobs"][0]["id"]
    of_version = (version, f"{version}?root=1", f"{version}/record", f"{version}/promote", f"{version}/try")
    for path in ("/models/m", *of_version, "/audit", "/train", f"/jobs/{job}", f"/jobs/{job}/retry"):
        page.goto(server.url + path)
        stays_text()
    for format, name in (("report", "report.html"), ("svg", "tree.svg")):
        (tmp_path / name).write_bytes(server.api.get(f"{version}/export?format={format}").content)
        page.goto((tmp_path / name).as_uri())
        stays_text()


def test_follow_cancel_reproduce_archive_and_download(page, start_server, start_worker, tmp_path):
    server = start_server("--no-worker")
    sign_in_as_admin(page, server)

    def queue_a_job():
        job = harness.expect(server.api.upload("/models/m/versions", demo.PENGUINS.read_bytes(), **demo.SETTINGS), 202)
        page.goto(f"{server.url}/jobs/{job['id']}")

    queue_a_job()
    page.click("#cancel")
    expect(page.locator("main")).to_contain_text("cancelled")
    queue_a_job()
    start_worker()
    page.wait_for_selector("[data-explorer]")  # a job that ends leads on to its version

    page.get_by_text("Export…").click()
    with page.expect_download() as started:
        page.get_by_role("link", name="Report").click()
    started.value.save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h1")).to_contain_text("version 1")
    assert "sans-serif" in page.evaluate("getComputedStyle(document.body).fontFamily")  # it carries its own style

    second = server.api.retrain("/models/m/versions/1", max_depth=2)
    page.goto(f"{server.url}{second}/record")
    page.get_by_role("button", name="Reproduce").click()
    expect(page.locator("main")).to_contain_text("the same model")
    page.goto(f"{server.url}{second}/record")
    page.get_by_text("Archive…").click()
    page.fill("[name=reason]", "Too shallow")
    with page.expect_navigation():
        page.get_by_role("button", name="Archive version 2").click()
    assert server.api.read(second)["archived_at"]
