"""Keys, roles, and who is served before the first key."""

import re

import pytest
import sqlalchemy as sa

from cart_service.config import Config
from cart_service.governance.access import ROLES, revoke_key
from cart_service.http.app import create_app
from cart_service.http.guard import Requirement, requirement_of, scope_of
from cart_service.registry import keys
from tests.harness import expect, refusal


def least_role(method, path):
    """The policy, written apart from the routes' own rules."""
    if path in ("/healthz", "/readyz", "/v2/health/live", "/v2/health/ready", "/sign-in", "/sign-out", "/assets/x"):
        return "public"
    if re.search(r"/(predict|explain)$|^/v2|^/docs|^/openapi", path):
        return "predict"
    if re.search(r"/keys|/(approve|reject|archive|purge|erase|remove)$", path) or method in ("PUT", "DELETE"):
        return "admin"
    if path.endswith(("/promote", "/rollback", "/policy")):
        return "admin" if method == "POST" else "read"
    if re.search(r"/decisions$|^/train|^/import|/retry$", path):
        return "train"
    if "/datasets" in path or (
        method == "POST" and not path.endswith(("/evaluate", "/drift", "/compare", "/try", "/versions/x"))
    ):
        return "train"
    return "read"


def refusal_of_a_key_scoped_elsewhere(path):
    """The status for an admin of other models, written apart from the routes' own scopes."""
    if "/models/x" in path or path == "/api/v1/datasets/x/erase":
        return 403
    return 404 if re.search(r"/(jobs|datasets|keys)/x", path) else None


def test_every_route_with_every_role_with_a_key_scoped_elsewhere_and_with_no_key(service, db):
    elsewhere = service.client(keys.create(db, "elsewhere", "admin", "test", models=["other-*"])[1])
    clients = {role: service.client(keys.create(db, role, role, "test")[1]) for role in ROLES}
    walked = 0
    for route in service.app.url_map.iter_rules():
        assert (rule := requirement_of(service.app, route.endpoint)), f"{route} states no rule"
        assert scope_of(rule, route.rule), f"{route} states no scope"
        path = re.sub(r"<[^>]+>", "x", route.rule)
        for method in route.methods - {"HEAD", "OPTIONS"}:
            needed, url, walked = least_role(method, path), service.api.url + path, walked + 1
            assert (service.api.request(method, url).status_code == 401) == (needed != "public"), (method, path)
            for role, client in clients.items():
                status = client.request(method, url).status_code
                allowed = needed == "public" or ROLES.index(role) >= ROLES.index(needed)
                assert status != 401 and status != 500 and (status != 403) == allowed, (method, path, role, status)
            status, refused = elsewhere.request(method, url).status_code, refusal_of_a_key_scoped_elsewhere(path)
            assert status == refused if refused else status not in (401, 403, 500), (method, path, status)
    assert walked > 35


def test_a_route_that_states_no_rule_or_no_scope_is_closed():
    app = create_app(Config())
    app.add_url_rule("/api/v1/forgotten", "forgotten", lambda: "oops")
    app.add_url_rule("/api/v1/unscoped", "unscoped", Requirement("read")(lambda: "oops"))
    for path, words in ("forgotten", "no access rule"), ("unscoped", "no scope"):
        response = app.test_client().get(f"/api/v1/{path}")
        assert response.status_code == 403 and words in response.json["detail"]


def test_the_first_key_closes_the_service_for_good(service, api, db):
    secret = expect(api.post("/keys", json={"name": "ana", "role": "admin"}), 201)["key"]
    assert api.get("/models").status_code == api.get("/no/such/path").status_code == 401
    ana = service.client(secret)
    assert "taken" in refusal(ana.post("/keys", json={"name": "ana", "role": "read"}), 409)
    assert "cannot name" in refusal(ana.post("/keys", json={"name": "local", "role": "read"}))
    expect(ana.post("/keys", json={"name": "bot", "role": "read"}), 201)
    assert [event["actor"] for event in ana.read("/audit")["events"]] == ["ana", "local"]
    with db.read() as connection:
        for table in ("api_keys", "audit_events"):
            assert secret not in str(connection.execute(sa.text(f"SELECT * FROM {table}")).all())
    assert expect(ana.delete("/keys/bot"))["revoked_at"]
    assert "only admin key" in refusal(ana.delete("/keys/ana"), 409)
    revoke_key(db, "ana", "cli:root")
    assert "revoked" in refusal(ana.get("/models"), 401)
    assert api.get("/models").status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),  # a link to the service
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, 403),
        ({"Host": "example.com"}, 403),
        ({"Host": "127.0.0.1.example.com"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"X-Forwarded-For": "127.0.0.1"}, 403),
        ({"X-Forwarded-Port": "443"}, 403),
        ({"Forwarded": "for=127.0.0.1"}, 403),
        ({"Authorization": "Bearer wrong"}, 401),
    ],
)
def test_before_the_first_key_only_local_callers_are_served(api, headers, status):
    assert api.get("/models", headers=headers).status_code == status


def test_an_admin_may_revoke_its_own_key_while_another_admin_is_left(service, db):
    ana, ben = (service.client(keys.create(db, name, "admin", "test")[1]) for name in ("ana", "ben"))
    expect(ana.delete("/keys/ana"))
    refusal(ben.delete("/keys/ben"), 409)


def test_a_read_key_learns_nothing_of_a_table_from_its_failed_job_or_the_audit_log(service, db):
    trainer, reader = (service.client(keys.create(db, role, role, "test")[1]) for role in ("train", "read"))
    table = b"x,y\n1,1\n2,2\nMs Private,3\n"
    failure = expect(trainer.upload("/models/m/versions?wait=60", table, target="y", types={"x": "numeric"}), 422)
    for path in (f"/jobs/{failure['job']}", "/jobs"):
        assert "Ms Private" in trainer.get(path).text
        assert "needs the role 'train'" in reader.get(path).text and "Ms Private" not in reader.get(path).text
    assert "job.failed" in reader.get("/audit").text and "Ms Private" not in reader.get("/audit").text


def test_no_other_address_and_no_other_server_is_open(service, start_service):
    assert service.client(remote_addr="192.0.2.1").get("/models").status_code == 403
    assert start_service(open_to_local_callers=False).api.get("/models").status_code == 401


def test_only_the_docs_take_a_key_as_a_password(api, db):
    login = ("anyone", keys.create(db, "ana", "admin", "test")[1])
    assert api.get(f"{api.url}/docs").headers["WWW-Authenticate"].startswith("Basic")
    assert api.get(f"{api.url}/docs", auth=login).status_code == 200
    assert api.get("/models", auth=login).status_code == 401
