"""Take the README's pictures, of the tutorial's made-up loans: `python -m tests.pages.pictures`. It needs Chromium."""

import random
import shutil
import tempfile
from contextlib import closing
from datetime import date
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

from cart_service.registry.database import Database
from cart_service.registry.migration import migrate
from examples.make_loans import loan
from tests.harness import ROOT, InProcess, Server, expect
from tests.months import POLICY, as_file, month, post_outcomes, serve
from tests.pages.conftest import FLAGS

WIDTH = 1200
# Each picture ends below the element that is named.
PICTURES = {
    "explorer.png": ("/models/loans/versions/1?max_leaves=6&depth=3", "#tree"),
    "monitor.png": ("/models/loans/monitor", "#recommendation + .columns"),
}


def loans(n_rows, seed, squeeze=0.0):
    """With `squeeze`, incomes are lower by that share, and more loans go bad."""
    draw = random.Random(seed)
    table = pd.DataFrame(loan(seed * 10_000 + number, date.min, draw) for number in range(n_rows))
    table["income"] = [round(income * (1 - squeeze)) if income else "" for income in table["income"]]
    table["status"] = ["bad" if draw.random() < squeeze / 4 else status for status in table["status"]]
    return table.drop(columns="applied").rename(columns={"loan_id": POLICY["id"]})


def half_a_year(api, db):
    expect(api.upload("/models/loans/versions?wait=120", as_file(loans(6000, 0)), target="status"), 201)
    expect(api.put("/models/loans/policy", json=POLICY))
    for number, squeeze in enumerate((0, 0, 0.04, 0.1, 0.17, 0.24), 1):
        serve(api, db, table := loans(2400 + 150 * number, number, squeeze), month(number))
        post_outcomes(api, table[: 2500 - 50 * number**2 // 2])


def take(site):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS.split())
        page = browser.new_page(viewport={"width": WIDTH, "height": 900})
        for name, (address, last) in PICTURES.items():
            page.goto(site + address)
            box = page.locator(last).bounding_box()
            clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + 12}
            page.screenshot(path=ROOT / "docs" / name, full_page=True, clip=clip)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with closing(Database(url := f"sqlite:///{folder}/registry.db")) as db:
            migrate(db)
        with closing(InProcess(url)) as service:
            half_a_year(service.api, service.runtime.db)
        with closing(Server(url, Path(folder))) as server:
            take(server.url)
