"""What an earlier release stored still opens whole, and answers as it did.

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
from cart_service.registry import versions
from cart_service.registry.backup import back_up
from cart_service.registry.database import Database
from cart_service.registry.migration import migrate
from tests.harness import InProcess, expect

STORED = Path(__file__).with_name("stored")
FOLDERS = sorted(STORED.iterdir())
CHILDREN = [{"algorithm": "forest", "n_trees": 3}, {"algorithm": "c45"}, {"target": "body_mass_g", "max_depth": 3}]
ROWS = [{**demo.ROW, "species": "Gentoo"}, {**demo.ROW, "species": None, "flipper_length_mm": None, "island": "Dream"}]


def open_service(file):
    with closing(Database(url := f"sqlite:///{file}")) as db:
        migrate(db)
    return closing(InProcess(url))


def observe(api):
    found = {path: api.read(path) for path in ("/audit/verify", "/models/penguins/aliases/production/history")}
    for number in range(1, len(CHILDREN) + 2):
        version = f"/models/penguins/versions/{number}"
        found |= {path: api.read(path) for path in (version, f"{version}/steps")}
        found[f"{version}/predict"] = api.predict(version, ROWS, step=1) | {"request_id": None}
    return found


def holds(now, then):
    """A later release may add members to an answer."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then


def answers_in(folder):
    return orjson.loads(lzma.decompress((folder / "answers.json.xz").read_bytes()))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_registry_answers_as_it_did_and_takes_new_versions(folder, tmp_path):
    (tmp_path / "registry.db").write_bytes(lzma.decompress((folder / "registry.db.xz").read_bytes()))
    with open_service(tmp_path / "registry.db") as service:
        now = observe(service.api)
        assert [path for path, answer in answers_in(folder).items() if not holds(now[path], answer)] == []
        assert service.api.retrain("/models/penguins/versions/1").endswith("/5")
        assert service.api.read("/audit/verify")["intact"]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_artifact_answers_as_it_did(folder):
    columns = {name: [row[name] for row in ROWS] for name in ROWS[0]}
    probabilities = Model.load(folder / "tree.safetensors").predict_proba(columns, step=1)
    assert probabilities.tolist() == answers_in(folder)["/models/penguins/versions/1/predict"]["probabilities"]


def write(folder):
    folder.mkdir(exist_ok=True)
    with TemporaryDirectory() as scratch, open_service(Path(scratch, "registry.db")) as service:
        api, db = service.api, service.runtime.db
        first = api.train_penguins()
        for changes in CHILDREN:
            api.retrain(first, **changes)
        expect(api.put("/models/penguins/aliases/production", json={"version": 2, "step": 1, "reason": "A forest."}))
        (folder / "answers.json.xz").write_bytes(lzma.compress(orjson.dumps(observe(api))))
        (folder / "tree.safetensors").write_bytes(versions.artifact(db, versions.get(db, "penguins", 1)))
        back_up(db, copy := Path(scratch, "copy.db"))
        (folder / "registry.db.xz").write_bytes(lzma.compress(copy.read_bytes()))


if __name__ == "__main__":
    write(STORED / sys.argv[1])
