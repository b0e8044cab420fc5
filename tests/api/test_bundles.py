"""A version goes to another registry as a bundle, and answers there as it did."""

import hashlib
import json
import lzma
from contextlib import closing
from copy import copy
from dataclasses import replace

import pytest

from cart_engine import Model
from cart_service import demo
from cart_service.registry import datasets, keys
from tests import databases
from tests.api.samples import STAIRS
from tests.harness import InProcess, expect, refusal
from tests.registry.test_stored import STORED, open_service
from tests.tables.saving import as_bundle

EUROPEAN = "day;amount;town;y\n" + "".join(
    f"{1 + row % 28:02}.03.2021;{row}.{row % 7}00,5;{'Köln' if row % 3 else 'Ulm'};{'ab'[row % 3 == 0 or row > 30]}\n"
    for row in range(1, 41)
)
OF_THIS_REGISTRY = ("model", "version", "dataset", "parent", "job", "origin", "created_at", "created_by")


@pytest.fixture
def development(template_of, tmp_path_factory):
    folder = tmp_path_factory.mktemp("development")
    with databases.new("sqlite", folder, like=template_of("sqlite")) as url, closing(InProcess(url)) as service:
        yield service.api


def bundle_of(api, version):
    answer = api.get(f"{version}/export?format=bundle")
    assert answer.status_code == 200, answer.text
    return answer.content


def carry(source, version, target, model):
    imported = expect(target.post(f"/models/{model}/import", content=bundle_of(source, version)), 201)
    return f"/models/{model}/versions/{imported['version']}"


def without(answer, *names):
    return {name: value for name, value in answer.items() if name not in (*OF_THIS_REGISTRY, "request_id", *names)}


def answers(api, version, table):
    steps = api.read(f"{version}/steps")
    found = [steps, expect(api.upload(f"{version}/explain", table))]
    found += [expect(api.upload(f"{version}/predict?step={step}", table)) for step in (0, steps["total"] - 1)]
    return list(map(without, found))


def test_a_version_answers_in_another_registry_as_it_did(development, api):
    penguins, european = demo.PENGUINS.read_bytes(), EUROPEAN.encode("cp1252")
    first = development.train_penguins(note="Checked.")
    expect(development.upload("/models/e/versions?wait=60", european, target="y", min_samples_leaf=2), 201)
    tables = {first: penguins, "/models/e/versions/1": european}
    for changes in {"algorithm": "forest", "n_trees": 3}, {"target": "body_mass_g"}:
        tables[development.retrain(first, **changes)] = penguins
    for number, (version, table) in enumerate(tables.items(), 1):
        there = carry(development, version, api, "m")
        assert there == f"/models/m/versions/{number}"
        assert answers(api, there, table) == answers(development, version, table)
        assert without(api.read(there)) == without(trained := development.read(version))
        origin = api.read(there)["origin"]
        events = development.read("/audit", action="version.trained")["events"]
        (event,) = [each for each in events if each["hash"] == origin["event_hash"]]
        assert event["details"]["digest"] == trained["digest"]
        assert without(origin, "event_hash") == {} and all(trained[name] == origin[name] for name in list(origin)[:-1])
        assert bundle_of(api, there) == bundle_of(development, version)
    assert api.read("/audit/verify")["intact"] and api.read("/datasets")["total"] == 0


def test_versions_of_the_first_release_answer_as_they_did(api, tmp_path):
    (file := tmp_path / "old.db").write_bytes(lzma.decompress((STORED / "0.1.0" / "registry.db.xz").read_bytes()))
    with open_service(file) as old:
        for model in old.api.read("/models")["models"]:
            for version in old.api.read(f"/models/{model['name']}/versions")["versions"]:
                path, table = f"/models/{model['name']}/versions/{version['version']}", version["dataset"]
                table, there = datasets.read(old.runtime.db, table), carry(old.api, path, api, "m")
                then, now = (each.upload(f"{at}/predict?step=0", table) for each, at in ((old.api, path), (api, there)))
                assert without(expect(now)) == without(expect(then)), path
    assert api.read("/audit/verify")["intact"]


def test_an_import_moves_no_alias_even_for_an_admins_first_version(development, service, db):
    admin = service.client(keys.create(db, "ana", "admin", "test")[1])
    carry(development, development.train(**STAIRS), admin, "m")
    assert admin.read("/models/m")["aliases"] == {}
    expect(admin.put("/models/m/aliases/production", json={"version": 1, "reason": "Validated."}))
    assert expect(admin.post("/models/m/predict", json={"rows": [{"x": 4}]}))["predictions"] == [12]


def test_without_its_rows_a_version_retrains_on_new_data_and_does_not_reproduce(development, api):
    first = development.train_penguins(max_depth=2)
    validated = development.retrain(first, validation_dataset=development.read(first)["dataset"])
    assert api.get(api.url + carry(development, validated, api, "validated")).status_code == 200
    on_given_splits = development.retrain(first, structure=1)
    api.train(**STAIRS)  # version 1 is another tree here
    there = carry(development, on_given_splits, api, "m")
    for action in "reproduce", "retrain":
        assert "was imported" in refusal(api.post(f"{there}/{action}"), 410)
    job = expect(api.upload(f"{there}/retrain?wait=60", demo.PENGUINS.read_bytes()), 201)
    assert api.read("/models/m/versions/3")["fingerprint"] == api.read(there)["fingerprint"] and job["parent"] == 2
    sides = {"baseline": {"ref": 3}, "candidate": {"ref": 2}}
    assert expect(api.post("/models/m/compare", json=sides))["decisions"]["training_rows_of"] == 3
    for page in there, f"{there}/record", f"{there}/export?format=report", "/models/m/versions/3/record", "/models/m":
        assert api.get(api.url + page).status_code == 200, page


def test_a_bundle_that_was_damaged_or_edited_is_refused_and_leaves_nothing(development, api):
    bundle = bundle_of(development, development.train(**STAIRS))
    other = bundle_of(development, development.train_penguins()).split(b"\n", 2)
    _, text, artifact = bundle.split(b"\n", 2)
    manifest = json.loads(text)

    def edited(part=None, **changes):
        return as_bundle(manifest | ({part: manifest[part] | changes} if part else changes), artifact)

    causes = [
        (b"", "not a bundle"),
        (artifact, "not a bundle"),
        (bundle.replace(b"cart-bundle 1", b"cart-bundle 2"), "format 2"),
        (bundle.replace(b'"n_rows":4', b'"n_rows":5'), "checksum"),
        (bundle[:-1], "cut off"),
        (as_bundle(manifest | {"digest": json.loads(other[1])["digest"]}, other[2]), "each of its columns"),
        (edited(fingerprint="0" * 64), "other splits"),
        (edited(n_rows="4"), "wrong type"),
        (edited(aliases={"production": 1}), "must not have it"),
        (edited("origin", created_at="2020-13-01T00:00:00.000000Z"), "no time"),
        (edited("readings", edition=99), "later release"),
        (edited("readings", dialect={"encoding": "punycode"}), "encoding"),
        (edited("requested_settings", dataset="0" * 64), "Unknown setting"),
        (edited("requested_settings", structure=1), "no list of nodes"),
    ]
    for content, cause in causes:
        assert cause in refusal(api.post("/models/m/import", content=content))
    assert "cannot name" in refusal(api.post("/models/-m/import", content=bundle))
    assert api.read("/audit")["total"] == 0
    expect(api.upload("/models/m/import", edited()), 201)


def test_a_model_that_loads_but_that_no_training_gives_is_refused(development, api):
    expect(development.upload("/models/e/versions?wait=60", EUROPEAN.encode(), target="y"), 201)
    _, text, artifact = bundle_of(development, "/models/e/versions/1").split(b"\n", 2)
    model = Model.from_bytes(artifact)
    day, *others = model.features
    for name, value in ("features", (replace(day, maximum=1e308), *others)), ("classes", ("\ud800", "b")):
        vars(edited := copy(model))[name] = value
        hashes = {"digest": hashlib.sha256(content := edited.to_bytes()).hexdigest()}
        said = refusal(api.post("/models/m/import", content=as_bundle(json.loads(text) | hashes, content)))
        assert "out of range" in said or "not Unicode" in said


def test_a_bundle_is_measured_by_the_memory_that_its_trees_take(development, start_service):
    bundle = bundle_of(development, development.train_penguins(algorithm="forest", n_trees=100))
    api = start_service(worker=False, max_upload_bytes=2 * len(bundle)).api
    assert "unpacks to" in refusal(api.post("/models/m/import", content=bundle), 413)


def test_a_bundle_is_held_to_the_limits_of_an_upload(development, start_service):
    bundle = bundle_of(development, development.train_penguins(algorithm="forest", n_trees=3))
    for limit, size in ("max_upload_bytes", len(bundle) - 1), ("max_trees", 2), ("max_classes", 2):
        api = start_service(worker=False, **{limit: size}).api
        assert limit.upper() in refusal(api.post("/models/m/import", content=bundle), 413)
