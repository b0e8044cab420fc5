"""What an earlier release stored still opens whole, answers as it did, and reproduces.

Each folder under `stored/` was written once, by `python -m tests.registry.test_stored NAME`. A release that changes
the tables or the artifact adds a folder, and leaves the others as they are.
"""

import lzma
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson
import pytest

from cart_engine import Model
from cart_service import demo
from cart_service.registry import datasets, versions
from cart_service.registry.backup import back_up
from cart_service.registry.database import Database
from cart_service.registry.migration import migrate
from tests.harness import InProcess, expect
from tests.registry.stored_tables import stored_tables

STORED = Path(__file__).with_name("stored")
FOLDERS = sorted(STORED.iterdir())
CHILDREN = [{"algorithm": "forest", "n_trees": 3}, {"algorithm": "c45"}, {"target": "body_mass_g", "max_depth": 3}]
# This forest is older than the first release, which draws its columns in another order. It truly is another model.
GROWN_FROM_OTHER_DRAWS = {"0.1": ["/models/penguins/versions/2"]}
ROWS = [{**demo.ROW, "species": "Gentoo"}, {**demo.ROW, "species": None, "flipper_length_mm": None, "island": "Dream"}]


def open_service(file):
    with closing(Database(url := f"sqlite:///{file}")) as db:
        migrate(db)
    return closing(InProcess(url))


def observe(service):
    api = service.api
    found = {path: api.read(path) for path in ("/audit/verify", "/models/penguins/aliases/production/history")}
    for number in range(1, len(CHILDREN) + 2):
        version = f"/models/penguins/versions/{number}"
        found |= {path: api.read(path) for path in (version, f"{version}/steps")}
        found[f"{version}/predict"] = api.predict(version, ROWS, step=1) | {"request_id": None}
    for name in {model["name"] for model in api.read("/models")["models"]} - {"penguins"}:
        version = f"/models/{name}/versions/1"
        table = datasets.read(service.runtime.db, api.read(version)["dataset"])
        answer = expect(api.upload(f"{version}/predict?step=0", table))
        found[f"{version}/predict"] = {part: answer.get(part) for part in ("predictions", "probabilities")}
    return found


def holds(now, then):
    """A later release may add members to an answer."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then


def answers_in(folder):
    return orjson.loads(lzma.decompress((folder / "answers.json.xz").read_bytes()))


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture
def stored(folder, tmp_path):
    (tmp_path / "registry.db").write_bytes(lzma.decompress((folder / "registry.db.xz").read_bytes()))
    with open_service(tmp_path / "registry.db") as service:
        yield service


def test_a_stored_registry_answers_as_it_did_and_takes_new_versions(folder, stored):
    now = observe(stored)
    assert [path for path, answer in answers_in(folder).items() if not holds(now[path], answer)] == []
    assert stored.api.retrain("/models/penguins/versions/1").endswith("/5")
    assert stored.api.read("/audit/verify")["intact"]


def test_stored_versions_reproduce(folder, stored):
    paths = [path.removesuffix("/predict") for path in answers_in(folder) if path.endswith("/predict")]
    different = [path for path in paths if not expect(stored.api.post(f"{path}/reproduce"))["same"]]
    assert different == GROWN_FROM_OTHER_DRAWS.get(folder.name, [])


def test_a_stored_artifact_answers_as_it_did(folder):
    columns = {name: [row[name] for row in ROWS] for name in ROWS[0]}
    probabilities = Model.load(folder / "tree.safetensors").predict_proba(columns, step=1)
    assert probabilities.tolist() == answers_in(folder)["/models/penguins/versions/1/predict"]["probabilities"]


def test_a_stored_artifact_keeps_its_fingerprint():
    """Registries store it, and verification computes it again."""
    model = Model.load(STORED / "0.1.0" / "tree.safetensors")
    assert model.fingerprint == "49ef18bac6cbc4678da3d299e9c3dd91eabe574977a573049e874d75552fdad2"
    assert Model.from_bytes(model.to_bytes()).fingerprint == model.fingerprint
    assert None in model.subtree().surrogate_use().values()


def write(folder):
    folder.mkdir(exist_ok=True)
    with TemporaryDirectory() as scratch, open_service(Path(scratch, "registry.db")) as service:
        api, db = service.api, service.runtime.db
        first = api.train_penguins()
        for changes in CHILDREN:
            api.retrain(first, **changes)
        for name, (table, settings) in stored_tables().items():
            expect(api.upload(f"/models/{name}/versions?wait=120", table, **settings), 201)
        expect(api.put("/models/penguins/aliases/production", json={"version": 2, "step": 1, "reason": "A forest."}))
        (folder / "answers.json.xz").write_bytes(lzma.compress(orjson.dumps(observe(service))))
        (folder / "tree.safetensors").write_bytes(versions.artifact(db, versions.get(db, "penguins", 1)))
        back_up(db, copy := Path(scratch, "copy.db"))
        (folder / "registry.db.xz").write_bytes(lzma.compress(copy.read_bytes()))


if __name__ == "__main__":
    write(STORED / sys.argv[1])
