"""Take the README's pictures, of the tutorial's made-up loans: `python -m tests.pages.pictures`.

It needs Chromium and pngquant.
"""

import random
import subprocess
import tempfile
from contextlib import closing
from datetime import date
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

from cart_service.registry.database import Database
from cart_service.registry.migration import migrate
from examples.make_loans import loan
from tests.harness import CHROMIUM, ROOT, InProcess, Server, expect
from tests.months import POLICY, as_file, month, post_outcomes, serve
from tests.pages.browsing import press
from tests.pages.conftest import FLAGS

WIDE, NARROW = {"width": 1320, "height": 900}, {"width": 900, "height": 900}
APPLICANT = {"income": "2100", "debt_ratio": "0.52", "years_employed": "1", "arrears": "0", "amount": "9000"}


def loans(n_rows, seed, squeeze=0.0):
    """With `squeeze`, incomes are lower by that share, and more loans go bad."""
    draw = random.Random(seed)
    table = pd.DataFrame(loan(seed * 10_000 + number, date.min, draw) for number in range(n_rows))
    table["income"] = [round(income * (1 - squeeze)) if income else "" for income in table["income"]]
    table["status"] = ["bad" if draw.random() < squeeze / 4 else status for status in table["status"]]
    return table.drop(columns="applied").rename(columns={"loan_id": POLICY["id"]})


def half_a_year(api, db):
    expect(
        api.upload("/models/loans/versions?wait=120", as_file(loans(6000, 0)), target="status", ignore=[POLICY["id"]]),
        201,
    )
    expect(api.put("/models/loans/policy", json=POLICY))
    for number, squeeze in enumerate((0, 0, 0.04, 0.1, 0.17, 0.24), 1):
        serve(api, db, table := loans(2400 + 150 * number, number, squeeze), month(number))
        post_outcomes(api, table[: 2500 - 50 * number**2 // 2])


def save(page, name, first, last):
    """Keep the page from the top of one element to the bottom of another, in few colours."""
    page.evaluate("scrollTo(0, 0)")
    start, end = (page.locator(each).bounding_box() for each in (first, last))
    top = max(start["y"] - 8, 0)
    clip = {"x": 0, "y": top, "width": page.viewport_size["width"], "height": end["y"] + end["height"] - top}
    small = subprocess.check_output(["pngquant", "--nofs", "96", "-"], input=page.screenshot(full_page=True, clip=clip))
    (ROOT / "docs" / name).write_bytes(small)


def take(model):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS.split())
        page = browser.new_page(viewport=WIDE)
        page.goto(f"{model}/versions/1?rule=cv_1se&threshold=0.3&rows=decisions")
        save(page, "explorer.png", "body", "#judged")
        page.set_viewport_size(NARROW)
        page.goto(f"{model}/versions/1/try?max_leaves=6")
        for name, text in APPLICANT.items():
            page.get_by_label(name).first.fill(text)
        press(page, "Explain")
        save(page, "path.png", "section:has(.drawing)", "section:has(.drawing)")
        page.goto(f"{model}/monitor")
        save(page, "monitor.png", "#recommendation", "#recommendation + .columns")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with closing(Database(url := f"sqlite:///{folder}/registry.db")) as db:
            migrate(db)
        with closing(InProcess(url)) as service:
            half_a_year(service.api, service.runtime.db)
        with closing(Server(url, Path(folder))) as server:
            take(f"{server.url}/models/loans")
