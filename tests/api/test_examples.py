"""Every example in the specification, which /docs fills in, is accepted as it stands."""

import orjson
import pytest
import yaml

from cart_service import demo
from cart_service.registry import keys
from cart_service.runtime import process as runtime
from tests.harness import expect

pytestmark = pytest.mark.database("sqlite")

# Some calls need what others leave behind. The rest go in the specification's order.
FIRST = ("train", "retrain", "promote", "store_dataset", "remove_alias", "get_rollback_target")
DECIDING = ("get_proposal", "approve_proposal", "reject_proposal")
LAST = ("archive_version", "purge_version", "erase_dataset", "cancel_job", *DECIDING)

OUTCOMES = b"ring,species\nN31,Gentoo\n"


def requests_of(operation, schemas):
    """Yield the example in each form of body. A form holds every field, as /docs sends it."""
    file = OUTCOMES if operation["operationId"] == "post_outcomes" else demo.PENGUINS.read_bytes()
    for media_type, content in operation.get("requestBody", {"content": {None: {}}})["content"].items():
        if media_type == "application/json":
            yield {"json": content["example"]}
        elif media_type == "multipart/form-data":
            members = schemas[content["schema"]["$ref"].rpartition("/")[2]]["properties"]
            examples = {name: member["example"] for name, member in members.items() if name != "data"}
            form = {name: orjson.dumps(each) if isinstance(each, dict) else each for name, each in examples.items()}
            yield {"data": form, "files": {"data": file}}
        elif media_type:
            yield {"content": file, "headers": {"Content-Type": media_type}}
        else:
            yield {}


def proposal_by_another(service):
    name = f"ben-{keys.listing(service.runtime.db).total}"
    ben = service.client(keys.create(service.runtime.db, name, "admin", "cli:test")[1])
    expect(ben.put("/models/penguins/policy", json={"approvals": True, "reason": "A test."}))
    turning_off = ben.put("/models/penguins/policy", json={"approvals": False, "reason": "A test."})
    return expect(turning_off, 202)["proposal"]["id"]


def test_every_example_is_accepted(service, db, monkeypatch):
    monkeypatch.setattr(runtime.kernels_ready, "is_set", lambda: True)  # only a real server waits for them
    api, ids = service.client(keys.create(db, "ana", "admin", "test")[1]), {}
    specification = yaml.load(api.get(f"{api.url}/openapi.yaml").text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    operations = {
        operation["operationId"]: (method, path, operation)
        for path, methods in specification["paths"].items()
        for method, operation in methods.items()
    }
    assert len(operations) > 30
    for name in (*FIRST, *(name for name in operations if name not in FIRST + LAST), *LAST):
        method, path, operation = operations[name]
        if name == "cancel_job":  # the one call that needs a job to be unfinished
            monkeypatch.setattr(service, "run_queued_jobs", lambda: None)
            ids["jobs"] = expect(api.post("/models/penguins/versions/1/retrain"), 202)["id"]
        if name in DECIDING:
            ids["proposals"] = proposal_by_another(service)
        values, query = {"id": ids.get(operation["tags"][0])}, {}
        for parameter in operation.get("parameters", ()):
            if (example := parameter.get("example", parameter["schema"].get("example"))) is not None:
                (values if parameter["in"] == "path" else query)[parameter["name"]] = example
        for request in requests_of(operation, specification["components"]["schemas"]):
            if name == "import_bundle":
                request["content"] = api.get("/models/penguins/versions/1/export?format=bundle").content
            answer = api.request(method, api.url + path.format_map(values), params=query, **request)
            assert answer.status_code in (200, 201), (name, answer.text)
            if name in ("train", "store_dataset", "evaluate"):
                ids["evaluations" if name == "evaluate" else operation["tags"][0]] = answer.json()["id"]
