"""Purging versions, hiding retired models and downloading datasets."""

import lzma
import os

import pytest
import sqlalchemy as sa

from cart_service.registry import space
from tests.api.samples import STAIRS, noisy_table
from tests.harness import expect, refusal, until
from tests.registry.test_stored import STORED, open_service

FOREST = {"columns": noisy_table(2000), "target": "y", "algorithm": "forest", "n_trees": 20}


def retire(api, version):
    expect(api.post(f"{version}/archive"))
    return expect(api.post(f"{version}/purge", json={"reason": "Too old."}))


def artifacts_in(db):
    with db.read() as connection:
        return set(connection.scalars(sa.text("SELECT digest FROM chunks WHERE kind = 'artifact'")))


def size_on_disk(db):
    if db.is_sqlite:
        space.flush_journal(db, 5)
        return db.path.stat().st_size
    with db.read() as connection:
        return connection.scalar(sa.text("SELECT pg_total_relation_size('chunks')"))


def test_a_purged_version_keeps_its_record_its_steps_and_its_number(api, db):
    first = api.train_penguins()
    version = api.retrain(first, max_depth=2, cv_repeats=2)
    record, steps = api.read(version), api.read(f"{version}/steps")
    assert "Archive it first" in refusal(api.post(f"{version}/purge"), 409)
    purged = retire(api, version)
    assert purged == record | {name: purged[name] for name in ("archived_at", "purged_at")} and purged["purged_at"]
    assert api.read(f"{version}/steps") == steps and expect(api.post(f"{version}/purge")) == purged
    for answer in (
        api.get(f"{version}/tree"),
        api.get(f"{version}/export?format=bundle"),
        api.post(f"{version}/explain"),
    ):
        assert "was purged" in refusal(answer, 410)
    assert expect(api.post(f"{version}/reproduce"))["same"]
    assert artifacts_in(db) == {api.read(first)["digest"]}
    assert api.retrain(version).endswith("/3")
    assert api.read("/audit", action="version.purged")["total"] == 1 and api.read("/audit/verify")["intact"]


def test_shared_bytes_go_with_the_last_version_that_has_them(api, db):
    first = api.train(**STAIRS)
    one, other = (api.retrain(first, max_depth=1) for _ in range(2))
    steps = api.read(f"{one}/steps")
    assert (digest := retire(api, one)["digest"]) in artifacts_in(db) and api.read(f"{one}/steps") == steps
    assert api.read("/audit/verify")["intact"] and api.read(other)["digest"] == digest
    retire(api, other)
    assert digest not in artifacts_in(db) and api.read("/audit/verify")["intact"]


def test_verification_finds_a_purge_that_no_event_made(api, db):
    api.train(**STAIRS)
    with db.write() as connection:
        connection.execute(sa.text("UPDATE versions SET purged_at = '2030'"))
    assert api.read("/audit/verify")["problems"] == ["Version 1 of 'm' was changed outside the service."]


def test_a_purge_gives_the_disk_back(api, db):
    api.train(**STAIRS)
    version = api.train(**FOREST)
    before = size_on_disk(db)
    freed = retire(api, version)["artifact_bytes"]
    if db.is_sqlite:
        assert before - db.path.stat().st_size > freed / 2
    else:  # it compresses, and keeps what any open transaction might still see
        until(lambda: expect(api.post(f"{version}/purge")) and before - size_on_disk(db) > freed / 10)


@pytest.mark.database("sqlite")
def test_a_file_of_the_first_release_shrinks_too(database_kind, tmp_path):
    (file := tmp_path / "old.db").write_bytes(lzma.decompress((STORED / "0.1.0" / "registry.db.xz").read_bytes()))
    with open_service(file) as old:
        dataset = expect(old.api.upload("/datasets", os.urandom(9_000_000)), 201)["id"]
        later = expect(old.api.upload("/datasets", content := os.urandom(100_000)), 201)["id"]
        before = size_on_disk(old.runtime.db)
        expect(old.api.post(f"/datasets/{dataset}/erase"))
        assert before - file.stat().st_size > 8_900_000
        assert old.api.get(f"/datasets/{later}/data").content == content and old.api.read("/audit/verify")["intact"]


def test_a_model_with_only_archived_versions_is_listed_only_when_asked_for(api):
    version = api.train(**STAIRS)
    expect(api.delete("/models/m/aliases/production?reason=Retired"))
    expect(api.post(f"{version}/archive"))
    assert api.read("/models") == {"total": 0, "models": []}
    assert api.read("/models", archived=True)["models"] == [api.read("/models/m")]
    api.retrain(version)
    assert api.read("/models")["total"] == 1


def test_a_dataset_downloads_as_it_was_stored_until_it_is_erased(api):
    content = "<script>x</script>;y\r\n1,5;ä\r\n".encode("cp1252")
    dataset = expect(api.post("/datasets", files={"data": ("Kredite; März.html", content)}), 201)["id"]
    answer = api.get(f"/datasets/{dataset}/data")
    assert answer.content == content and answer.headers["Content-Type"] == "application/octet-stream"
    assert answer.headers["Content-Disposition"].endswith("filename*=UTF-8''Kredite%3B%20M%C3%A4rz.html")
    expect(api.post(f"/datasets/{dataset}/erase"))
    refusal(api.get(f"/datasets/{dataset}/data"), 410)
