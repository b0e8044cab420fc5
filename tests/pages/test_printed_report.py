"""The report as Chromium prints it, read back from the PDF with Poppler."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
import pytest

from cart_service.registry import keys
from cart_service.reports import report
from tests.api.samples import EXACT, noisy_table
from tests.harness import expect
from tests.months import applicants, month, post_outcomes, serve, start_recording
from tests.pages.browsing import show_file

pytestmark = pytest.mark.skipif(not shutil.which("pdftohtml"), reason="Poppler is not installed")

ZOOM = 3  # the most that Poppler takes; it rounds sizes to whole numbers
MARGIN = 10 * 72 / 25.4


@dataclass
class Printed:
    texts: list[str]
    smallest_points: float
    outside_the_margins: list[str]
    links: int

    def holds(self, text):
        """A line may break anywhere, even between pages."""
        return re.sub(r"\s", "", text) in re.sub(r"\s", "", "".join(self.texts))


def printed(page, html, paper):
    show_file(page, html)
    command = "pdftohtml", "-xml", "-stdout", "-i", "-noroundcoord", "-zoom", str(ZOOM), "-", "unused"
    pages = ElementTree.fromstring(subprocess.check_output(command, input=page.pdf(format=paper)))
    sizes, texts, outside = {each.get("id"): float(each.get("size")) for each in pages.iter("fontspec")}, [], []
    for sheet in pages.iter("page"):
        right, bottom = (float(sheet.get(name)) / ZOOM - MARGIN for name in ("width", "height"))
        for run in sheet.iter("text"):
            left, top, width, height = (float(run.get(name)) / ZOOM for name in ("left", "top", "width", "height"))
            text, is_footer = "".join(run.itertext()), top > bottom - 4 * 72 / 25.4
            texts += [] if is_footer else [text]
            if text.strip() and not (left > MARGIN - 2 and left + width < right + 4 and top > MARGIN):
                outside.append(text)
            assert is_footer or top + height < bottom, text
    return Printed(texts, min(sizes.values()) / ZOOM, outside, len(list(pages.iter("a"))))


def report_of(api, version, **query):
    return api.get(f"{version}/export", params={"format": "report", **query}).text


def check_legible(paper):
    assert paper.smallest_points - 0.5 / ZOOM >= 7 and paper.outside_the_margins == []


def save_evaluation(api, version, table, **query):
    return expect(api.post(f"{version}/evaluate", params={"save": True, **query}, json={"columns": table}))


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_a_regression_tree_is_whole_in_linked_parts(page, api, paper):
    table = noisy_table(400)
    table["x"] = [x * 1e9 for x in table["x"]]
    version = api.train(target="x", columns=table, max_depth=5, cv_folds=2)
    saved = save_evaluation(api, version, table, step=0, by="group")
    sheets = printed(page, report_of(api, version, step=0), paper)
    check_legible(sheets)
    nodes = api.read(f"{version}/tree", step=0)["nodes"]
    drawn = {int(found) for text in sheets.texts for found in re.findall(r"#(\d+)", text)}
    assert drawn == {node["id"] for node in nodes} and len(nodes) > 40 and not sheets.holds("That leaves out")
    parts = page.locator(".tree-parts figure").count()
    assert sheets.holds(f"drawn in {parts} parts") and sheets.links >= 2 * (parts - 1) > 4
    for link in page.locator(".tree-parts .node a").all():
        start = page.locator(link.get_attribute("href")).locator(".node").first
        assert start.get_attribute("data-node") == link.locator("..").get_attribute("data-node")
    figures = [step["cv_se"] for step in api.read(f"{version}/steps")["steps"]]
    assert all(sheets.holds(f"{figure:.2g}") for figure in figures) and sheets.holds(f"{saved['score']:.4g}")


def test_a_large_forest_says_what_it_leaves_out(page, api, monkeypatch):
    monkeypatch.setattr(report, "NODES", 31)
    monkeypatch.setattr(report, "RULES", 20)
    version = api.train(target="y", columns=noisy_table(600), algorithm="forest", n_trees=3)
    save_evaluation(api, version, noisy_table(300, seed=1), threshold=0.3)
    sheets = printed(page, report_of(api, version, step=0, tree=1), "A4")
    check_legible(sheets)
    leaves = {node["id"]: node for node in api.read(f"{version}/tree", step=0, tree=1)["nodes"] if not node["children"]}
    drawn = page.locator(".tree-parts .node.leaf").evaluate_all("nodes => nodes.map(node => +node.dataset.node)")
    hidden = 1 - sum(leaves[node]["share"] for node in drawn)
    assert sheets.holds(f"leaves out {len(leaves) - len(drawn)} leaves, with {100 * hidden:.3g}%")
    assert sheets.holds(f"the 20 commonest of {len(leaves)} rules") and sheets.holds("ROC curve")


def test_long_names_long_rules_and_many_branches_fit(page, api):
    levels = [f"{'W' * 30}{number:03}" for number in range(400)]
    name, classes = "ACCOUNT_" * 25, ["M" * 90, "W" * 90]
    columns = {name: levels * 2, "y": classes * 400}
    version = api.train(**EXACT, columns=columns, types={name: "categorical"}, level_penalty=0, note="N" * 500)
    save_evaluation(api, version, {name: levels[:4] * 20, "y": classes * 40}, by=name)
    sheets = printed(page, report_of(api, version), "A4")
    check_legible(sheets)
    assert all(map(sheets.holds, [name, *levels]))

    version = api.train(**EXACT, columns={"c": levels[:9] * 2, "y": list("abc") * 6}, algorithm="id3")
    check_legible(printed(page, report_of(api, version), "Letter"))
    assert page.locator(".tree-parts .node.leaf").count() == 9


def test_it_holds_the_approvals_and_only_what_a_read_key_may_see(page, service, db, no_leases):
    ana, ben = (service.client(keys.create(db, name, "admin", "cli:root")[1]) for name in ("ana", "ben"))
    first = ana.train(target="y", columns=noisy_table(200), cv_folds=2)
    version = ana.retrain(first, max_depth=2)
    expect(ana.put("/models/m/policy", json={"approvals": True, "reason": "Two people"}))
    expect(ana.put("/models/m/aliases/production", json={"version": 2, "reason": "Simpler <b>"}), 202)
    expect(ben.post("/models/m/proposals/1/approve", json={"reason": "Checked in March"}))
    table = noisy_table(100, seed=1) | {"who": np.repeat(["Mrs Rare", "few", "most"], [1, 19, 80]).tolist()}
    assert len(save_evaluation(ana, version, table, by="who")["segments"]) == 3
    alone = save_evaluation(ana, version, noisy_table(3))

    show_file(page, html := report_of(ana, version))
    proposal, made, closed = page.locator("#approvals td").all_inner_texts()
    assert "production to version 2" in proposal and "From version 1" in proposal
    assert "By ana" in made and "Simpler <b>" in made and "approved by ben" in closed and "Checked in March" in closed
    assert ">most<" in html and "Mrs Rare" not in html and alone["id"][:8] not in page.inner_text("#evaluations")
    assert "Checked in March" not in report_of(ana, first).partition('id="approvals"')[2]


def test_it_holds_what_the_monitor_found(page, api, db):
    start_recording(api, rule="unpruned", max_depth=3, cv_folds=2)
    version = "/models/loans/versions/1"
    assert "No decision of this version is on record" in report_of(api, version)
    for number, drift in ((1, 0), (2, 1)):
        serve(api, db, frame := applicants(1500, number, drift), month(number))
        post_outcomes(api, frame[:1000])
    api.predict(version, applicants(7, 3).to_dict("records"))
    sheets, found = printed(page, report_of(api, version), "A4"), api.read("/models/loans/monitor")
    check_legible(sheets)
    assert sheets.holds("3,000 decisions, of which 1,000") and sheets.holds("Not monitored: 7 recorded decisions")
    assert sheets.holds(found["recommendation"]["text"]) and sheets.holds("Every step on live outcomes")
    assert all(sheets.holds(f"{period['outcomes']['score']:.4f}") for period in found["periods"])
