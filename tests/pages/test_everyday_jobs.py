"""Trying a row, and managing aliases and keys."""

from playwright.sync_api import expect

from tests.api.samples import EXACT, STAIRS
from tests.pages.browsing import press, sign_in


def test_an_alias_is_removed(page, api, site):
    api.train(**STAIRS)
    page.goto(f"{site}/models/m")
    page.get_by_text("Remove…").click()
    page.locator("form[action$=remove] [name=reason]").fill("No longer called.")
    press(page, "Remove production")
    assert api.get("/models/m/aliases/production").status_code == 404


def test_keys_are_made_and_revoked(page, service, site):
    def make(name, role):
        page.goto(f"{site}/keys")
        page.fill("[name=name]", name)
        page.select_option("[name=role]", role)
        press(page, "Make the key")

    make("checkout", "predict")
    expect(page.get_by_role("alert")).to_contain_text("make an admin key first")
    make("ana", "admin")
    sign_in(page, site, page.locator("#secret").inner_text())
    make("ben", "read")
    ben = service.client(page.locator("#secret").inner_text())
    assert ben.get("/models").status_code == 200
    page.get_by_role("row", name="ben").get_by_text("Revoke…").click()
    press(page, "Revoke ben")
    assert ben.get("/models").status_code == 401


def test_a_node_with_too_many_branches_to_draw_lists_them(api):
    towns = [f"town {number}" for number in range(1500)]
    columns = {"town": towns * 2 + towns[-1:], "y": ["a", "b"] * 1500 + ["b"]}
    version = api.train(**EXACT, algorithm="id3", columns=columns, types={"town": "categorical"})
    drawing, _, rest = api.get(api.url + version).text.partition('class="rules branches"')
    assert "town, 30 of 1,500 branches" in drawing and drawing.count('class="node leaf"') == 30
    listed = rest.partition("</table>")[0]
    assert listed.count("<code>") == 200 and listed.partition("<code>")[2].startswith("town = town 1499<")
