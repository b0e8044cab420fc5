"""`cart copy`: a whole registry goes between SQLite and PostgreSQL, or nothing of it does."""

import lzma
import os
import re
import shlex
from contextlib import ExitStack, closing

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from cart_service import demo
from cart_service.cli import main
from cart_service.registry import copying, keys, schema
from cart_service.registry.database import Database
from cart_service.registry.decisions import schema as log_schema
from tests import databases
from tests.api.samples import STAIRS
from tests.harness import InProcess, expect
from tests.registry.test_stored import STORED

pytestmark = pytest.mark.database("sqlite")
MODEL = "/models/penguins"


@pytest.fixture
def new_database(tmp_path_factory):
    with ExitStack() as stack:
        yield lambda kind: stack.enter_context(databases.new(kind, tmp_path_factory.mktemp(kind)))


def copy(source, target, status=0):
    result = CliRunner().invoke(main, shlex.split(f"copy '{source}' '{target}'"), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def count(url, table):
    with closing(Database(url)) as db, db.read() as connection:
        return connection.scalar(sa.text(f"SELECT count(*) FROM {table}"))


def fill(service):
    """Use every feature that stores something. Return an admin's secret."""
    ana, ben = (keys.create(service.runtime.db, name, "admin", "cli:root")[1] for name in ("ana", "ben"))
    api, why = service.client(ana), {"reason": "Größer\tund\\besser\n"}
    first = api.train_penguins()
    retired = api.retrain(first, algorithm="forest", n_trees=3)
    expect(api.post(f"{MODEL}/import", content=api.get(f"{retired}/export?format=bundle").content), 201)
    api.retrain(first, max_depth=1)
    for action in "archive", "purge":
        expect(api.post(f"{retired}/{action}"))
    expect(api.upload(f"{first}/evaluate?save=true", demo.PENGUINS.read_bytes()))
    expect(api.post(f"{first}/retrain?wait=60", json={"target": "none"}), 422)
    expect(api.post("/keys", json={"name": "ci", "role": "read", "models": ["p*"], "expires_at": "2999-01-01"}), 201)
    expect(api.put(f"{MODEL}/policy", json={"record": True, "id": "ring", "approvals": True, **why}))
    proposal = expect(api.put(f"{MODEL}/aliases/production", json={"version": 3, **why}), 202)["proposal"]
    expect(service.client(ben).post(f"{MODEL}/proposals/{proposal['id']}/approve", json=why))
    for size in 1, 2000:
        decide(api, size)
    expect(api.post(f"{MODEL}/outcomes", json={"rows": [{"ring": "r7", "species": "Adelie"}]}))
    return ana


def decide(api, size):
    rows = [demo.ROW | {"ring": f"r{row}", "body_mass_g": 3000 + row} for row in range(size)]
    expect(api.post(f"{MODEL}/predict", json={"rows": rows}, headers={"Idempotency-Key": os.urandom(8).hex()}))


def observe(api):
    paths = ["/audit", "/audit/verify", "/jobs", "/datasets", "/keys", "/models"]
    parts = "policy", "proposals", "aliases/production/history", "decisions?limit=3000", "decisions?id=r7&explain=true"
    paths += [f"{MODEL}/{part}" for part in parts]
    paths += [f"{MODEL}/versions/{number}{part}" for number in (1, 2, 3, 4) for part in ("", "/steps", "/evaluations")]
    found = {path: expect(api.get(path)) for path in paths}
    for number in 1, 3, 4:
        scored = expect(api.upload(f"{MODEL}/versions/{number}/evaluate", demo.PENGUINS.read_bytes()))
        found[number] = (
            scored | {"request_id": None},
            api.get(f"{MODEL}/versions/{number}/export?format=bundle").content,
        )
    return found


@pytest.mark.parametrize("between", ["sqlite", "postgres"])
def test_a_registry_keeps_its_head_its_decisions_and_every_answer_there_and_back(
    service, database_url, new_database, between
):
    there, back = new_database(between), new_database("sqlite")
    before = observe(service.client(secret := fill(service)))
    assert before[f"{MODEL}/decisions?limit=3000"]["total"] == 2001
    for source, target in (database_url, there), (there, back):
        said = copy(source, target)
        assert before["/audit/verify"]["head"] in said and "Warning" not in said
    for url in there, back:
        with closing(InProcess(url)) as copied:
            api = copied.client(secret)
            assert observe(api) == before
            decide(api, 1)  # its counters go on from where they were
            assert api.retrain(f"{MODEL}/versions/1").endswith("/5") and api.read("/audit/verify")["intact"]
            assert expect(api.post(f"{MODEL}/versions/1/reproduce"))["same"]


@pytest.mark.database("postgres")
def test_the_metadata_that_a_copy_follows_has_every_table(db):
    stored = set(sa.inspect(db.engine).get_table_names())
    assert stored == {"alembic_version", *schema.metadata.tables, *log_schema.metadata.tables}


def test_a_copy_is_refused_before_it_could_lose_anything(start_service, database_url, new_database, tmp_path):
    service, target = start_service(worker=False), new_database("sqlite")
    assert "no registry at" in copy(f"sqlite:///{tmp_path}/typo.db", target, 1) and not (tmp_path / "typo.db").exists()
    assert "same database" in copy(database_url, database_url, 1)
    expect(service.api.post("/models/m/versions", json=STAIRS), 202)
    assert "unfinished jobs" in copy(database_url, target, 1)
    service.run_queued_jobs()
    copy(database_url, target)
    assert "not empty" in copy(database_url, target, 1) and count(target, "versions") == 1
    (old := tmp_path / "old.db").write_bytes(stored := lzma.decompress((STORED / "0.1.0/registry.db.xz").read_bytes()))
    assert "not empty" in copy(database_url, f"sqlite:///{old}", 1) and old.read_bytes() == stored


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_copy_that_goes_wrong_leaves_nothing_and_can_run_again(api, database_url, new_database, kind, monkeypatch):
    api.train(**STAIRS)
    target, insert_many = new_database(kind), copying.insert_many
    with monkeypatch.context() as patch:
        patch.setattr(
            copying, "insert_many", lambda to, table, rows: table.name == "aliases" or insert_many(to, table, rows)
        )
        assert "`aliases` does not read back" in copy(database_url, target, 1)
    assert [count(target, table) for table in ("chunks", "versions", "audit_events", "audit_head")] == [0, 0, 0, 1]
    assert "is intact" in copy(database_url, target)


def test_an_edited_registry_is_copied_as_it_is_or_not_at_all(api, db, database_url, new_database):
    api.train(**STAIRS)
    with db.write() as connection:
        connection.execute(sa.text("UPDATE versions SET n_rows = 'many'"))
    assert "Version 1 of 'm' was changed" in copy(database_url, new_database("sqlite"), 8)
    assert re.search("`versions` cannot be copied.*bigint", copy(database_url, target := new_database("postgres"), 1))
    assert count(target, "chunks") == 0


def test_a_source_that_changes_meanwhile_is_copied_as_it_was(api, db, new_database):
    version = api.train(**STAIRS)
    head = api.read("/audit/verify")["head"]
    with closing(Database(new_database("sqlite"))) as target:
        copied = copying.copy(db, target, lambda table, _: table == "chunks" and api.retrain(version))
    assert copied.source_changed and copied.verdict.intact and copied.verdict.head == head
