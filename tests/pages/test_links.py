"""No link or button ends on an error page, for any role, whatever state the registry is in."""

import re

from cart_service.http.pages import training_pages
from cart_service.registry import keys
from tests.pages import awkward
from tests.pages.crawling import Visitor

NEVER_OFFERED = {"pages.asset", "pages.ask_for_key", "pages.sign_in", "pages.sign_out"}  # test_sessions.py has these


def test_every_link_and_button_works_or_says_why(service, api, db, admin, monkeypatch):
    awkward.fill(service, api)
    monkeypatch.setattr(training_pages, "WAIT_SECONDS", 0)
    visitors = []
    for name, role, models in (("cleo", "read", None), ("dan", "train", ["m"]), ("eve", "admin", None)):
        client, secret = service.client(), keys.create(db, name, role, "cli:root", models=models)[1]
        token = re.search(r'name="csrf_token" value="(\w+)"', client.get(f"{client.url}/sign-in").text)[1]
        assert client.post(f"{client.url}/sign-in", data={"csrf_token": token, "key": secret}).status_code == 303
        visitors.append(visitor := Visitor(client, *visitors[-1:]))
        visitor.roam()
        visitor.press_buttons(unless=f"/sign-out|/keys/({name}|ben)/revoke")  # ben has proposals to approve
    dead_ends = [end for visitor in visitors for end in visitor.dead_ends]
    assert not dead_ends, "\n".join(dead_ends)

    routes = service.app.url_map.bind("")
    reached = {routes.match(path, method)[0] for visitor in visitors for method, path in visitor.visited}
    assert {name for name in service.app.view_functions if name.startswith("pages.")} - reached <= NEVER_OFFERED
