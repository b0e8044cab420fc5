"""Damaged bytes are the service's fault, never pass to a new version, and are repaired by a sound copy."""

import hashlib
import io
import random
from dataclasses import replace

import numpy as np
import pytest
import sqlalchemy as sa

from cart_engine import Training
from cart_service.registry import blobs, datasets
from cart_service.registry.migration import migrate
from cart_service.registry.schema import chunks
from cart_service.registry.verification import verify
from cart_service.training import storing
from tests.api.samples import STAIRS
from tests.harness import expect, refusal

ROW = {"rows": [{"x": 4}]}
STEPS = {"small": {"max_leaves": 40}, "large": {"step": 0}}


def flip_a_bit(db, kind, position=0):
    chunk = chunks.c.kind == kind, chunks.c.position == position
    with db.write() as connection:
        data = bytearray(connection.scalar(sa.select(chunks.c.data).where(*chunk)))
        data[-1] ^= 1
        connection.execute(chunks.update().where(*chunk).values(data=bytes(data)))


@pytest.mark.parametrize(
    "damage",
    [
        lambda db: flip_a_bit(db, "dataset", 1),
        lambda db: flip_a_bit(db, "dataset", 2),
        chunks.delete().where(chunks.c.position == 0),
        chunks.delete().where(chunks.c.position == 2),
        chunks.update().where(chunks.c.position == 0).values(position=3),
    ],
)
def test_sending_a_sound_copy_repairs_a_dataset(db, monkeypatch, damage):
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 100)
    content = random.Random(0).randbytes(250)
    upload = datasets.Upload(blobs.Blob.of("dataset", io.BytesIO(content)))
    stored = datasets.store(db, upload, "test")
    if callable(damage):
        damage(db)
    else:
        with db.write() as connection:
            connection.execute(damage)
    assert not verify(db).intact
    assert datasets.store(db, upload, "test") == stored
    assert datasets.read(db, stored.id) == content and verify(db).intact


def test_a_training_with_the_same_bytes_repairs_the_table_and_the_artifact(api, db):
    first = api.train(**STAIRS)
    flip_a_bit(db, "dataset")
    flip_a_bit(db, "artifact")
    assert "Send the same file again" in refusal(api.post(f"{first}/retrain?wait=60"), 500)
    assert "Reproduce the version" in refusal(api.post(f"{first}/predict", json=ROW), 500)
    for version in (api.train(**STAIRS), first):
        assert expect(api.post(f"{version}/predict", json=ROW))["predictions"] == [12]
    assert verify(db).intact


def test_a_reproduction_repairs_its_artifact(api, db):
    version = api.train(**STAIRS)
    flip_a_bit(db, "artifact")
    assert expect(api.post(f"{version}/reproduce"))["same"]
    assert verify(db).intact


def test_a_model_that_does_not_load_is_not_stored(api, db, monkeypatch):
    run = Training.run

    def with_an_infinite_risk(*arguments, **options):
        model = run(*arguments, **options)
        model.steps.columns["risk"][0] = np.inf
        return model

    monkeypatch.setattr(Training, "run", with_an_infinite_risk)
    assert "does not load, so no version was stored" in refusal(
        api.post("/models/m/versions?wait=60", json=STAIRS), 500
    )
    assert api.read("/models")["total"] == 0 and verify(db).intact


def test_a_model_that_answers_nonsense_is_not_stored(api, monkeypatch):
    monkeypatch.setattr("cart_engine.Subtree.values", lambda *_: np.array([[np.nan]]))
    assert "not numbers" in refusal(api.post("/models/m/versions?wait=60", json=STAIRS), 500)
    assert api.read("/models")["total"] == 0


def test_a_stored_version_that_never_loaded_is_a_500_and_is_found(api, db, monkeypatch):
    """The first release stored such versions, with a hash that matches."""
    api.train(**STAIRS)
    describe, nonsense = storing.describe, b"no artifact"
    with monkeypatch.context() as patch:
        blob = blobs.Blob.of("artifact", io.BytesIO(nonsense))
        patch.setattr(storing, "describe", lambda *given: replace(describe(*given), artifact=blob))
        broken = api.train(**STAIRS)
    with db.write() as connection:
        connection.execute(sa.text("DELETE FROM fingerprints"))
    migrate(db)
    assert [bool(version["fingerprint"]) for version in api.read("/models/m/versions")["versions"]] == [False, True]
    assert hashlib.sha256(nonsense).hexdigest() in refusal(api.post(f"{broken}/predict", json=ROW), 500)
    assert verify(db).problems == ["The artifact of version 2 of 'm' does not load."]
    refusal(api.put("/models/m/aliases/production", json={"version": 2, "reason": "unaware"}), 500)
    assert expect(api.post(f"{broken}/archive"))["archived_at"] and verify(db).intact


def test_a_rollback_does_not_put_a_damaged_version_live(start_service):
    api, db = (service := start_service()).api, service.runtime.db
    for last in (12, 13, 14):
        version = api.read(api.train(**STAIRS | {"columns": {"x": [1, 2, 3, 4], "y": [0, 2, 10, last]}}))["version"]
        expect(api.put("/models/m/aliases/production", json={"version": version, "reason": "newer"}))
    with db.write() as connection:
        connection.execute(chunks.delete().where(chunks.c.digest == api.read("/models/m/versions/2")["digest"]))
    fresh, path, order = start_service(worker=False).api, "/models/m/aliases/production/rollback", {"reason": "undo"}
    assert "version 2, which cannot be served" in refusal(fresh.post(path, json=order), 409)
    expect(fresh.post("/models/m/versions/2/archive"))
    assert expect(fresh.post(path, json=order))["version"] == 1


@pytest.fixture
def forest(api, monkeypatch):
    """A version in many chunks, and what it answers at its largest and its smallest steps."""
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 20_000)
    rng = np.random.default_rng(0)
    columns = {"x": rng.random(3000).tolist(), "y": rng.random(3000).tolist()}
    version = api.train(target="y", algorithm="forest", n_trees=4, columns=columns)
    return version, {name: api.predict(version, [{"x": 0.4}], **step)["predictions"] for name, step in STEPS.items()}


@pytest.mark.parametrize("keeps_checksums", [True, False])
def test_a_step_answers_only_from_sound_chunks(forest, db, start_service, keeps_checksums):
    version, answers = forest
    flip_a_bit(db, "artifact", 5)
    if not keeps_checksums:
        with db.write() as connection:
            connection.execute(chunks.update().values(checksum=None))
    api = start_service(worker=False).api
    small, large = (api.post(f"{version}/predict", params=step, json={"rows": [{"x": 0.4}]}) for step in STEPS.values())
    assert expect(small)["predictions"] == answers["small"] if keeps_checksums else refusal(small, 500)
    assert "no longer matches its hash" in refusal(large, 500)
    refusal(api.put("/models/m/aliases/a", json={"version": 1, "step": 0, "reason": "unaware"}), 500)
    assert not verify(db).intact


def test_the_chunks_of_another_artifact_do_not_answer(forest, api, db, start_service):
    first, other = (api.read(path)["digest"] for path in (forest[0], api.retrain(forest[0], seed=1)))
    with db.write() as connection:
        connection.execute(chunks.delete().where(chunks.c.digest == first))
        connection.execute(chunks.update().where(chunks.c.digest == other).values(digest=first))
    refusal(start_service(worker=False).api.post(f"{forest[0]}/predict", params=STEPS["small"], json=ROW), 500)


def test_the_cache_holds_a_forest_only_as_far_as_it_is_used(forest, start_service):
    (version, answers), service, sizes = forest, start_service(worker=False), []
    for name, step in STEPS.items():
        assert service.api.predict(version, [{"x": 0.4}], **step)["predictions"] == answers[name]
        sizes.append(service.runtime.cache.nbytes)
    expect(service.api.post(f"{version}/explain", json=ROW))
    assert 3 * sizes[0] < sizes[1] < service.runtime.cache.nbytes / 3
