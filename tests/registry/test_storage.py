"""Migrations, chunks, and many processes on one registry."""

import io
import random
import subprocess
import sys
from contextlib import closing
from datetime import timedelta

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from cart_service.errors import SetupError
from cart_service.registry import blobs, datasets, migration, schema, versions
from cart_service.registry.database import Database
from cart_service.registry.verification import verify
from tests.harness import PATIENCE, cart_environment, refusal

TEN_TRAININGS = """
import io, sys
from cart_service.training import submitting
from cart_service.worker import running
from cart_service.config import Config
from cart_service.registry import jobs, migration, queue
from cart_service.runtime.process import Runtime

runtime = Runtime(Config(sys.argv[1]))
migration.migrate(runtime.db)
for seed in range(10):
    table = submitting.upload(runtime, io.BytesIO(b"x,y\\n1,a\\n2,b"))
    job = submitting.train(runtime, "m", table, {"target": "y", "seed": seed}, "test")
    running.run(runtime, job.id, queue.LONG)
    print(jobs.get(runtime.db, job.id).version)
"""


def chunk_count(db):
    with db.read() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(schema.chunks))


def test_forty_trainings_from_four_processes_take_each_number_once(empty_database_url):
    """The four also migrate the empty database at once."""
    command = [sys.executable, "-c", TEN_TRAININGS, empty_database_url]
    processes = [subprocess.Popen(command, env=cart_environment(), stdout=subprocess.PIPE) for _ in range(4)]
    numbers = [int(line) for process in processes for line in process.communicate(timeout=PATIENCE)[0].split()]
    assert sorted(numbers) == list(range(1, 41))
    with closing(Database(empty_database_url)) as db:
        assert versions.listing(db, "m").total == 40
        assert verify(db).intact


def test_the_migrations_build_the_declared_tables(db):
    ours = {"include_name": lambda name, kind, _: kind != "table" or name in schema.metadata.tables}
    with db.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=ours), schema.metadata) == []


def test_a_database_of_another_release_gets_a_clear_message(db):
    migration.require_current(db)
    for edit, check, message in [
        ("UPDATE alembic_version SET version_num = '9999'", migration.migrate, "too new"),
        ("DELETE FROM alembic_version", migration.require_current, "cart migrate"),
    ]:
        with db.write() as connection:
            connection.execute(sa.text(edit))
        with pytest.raises(SetupError, match=message):
            check(db)


@pytest.mark.parametrize("url", ["registry.db", "sqlite://", "mysql://host/db", f"sqlite:///{__file__}"])
def test_an_unusable_database_is_refused(url):
    with pytest.raises(SetupError, match="database"):
        migration.migrate(Database(url))


@pytest.mark.parametrize("size", [1, 99, 100, 101, 1000])
def test_a_file_comes_back_whole_from_its_chunks(db, monkeypatch, size):
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 100)
    content = random.Random(size).randbytes(size)
    for _ in range(2):
        stored = datasets.store(db, datasets.Upload(blobs.Blob.of("dataset", io.BytesIO(content))), "test")
    assert datasets.read(db, stored.id) == content
    assert chunk_count(db) == -(-size // 100)


def test_an_abandoned_upload_is_swept_and_a_finished_one_is_not(db, monkeypatch):
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 100)
    datasets.store(db, datasets.Upload(blobs.Blob.of("dataset", io.BytesIO(b"a" * 300))), "test")
    with blobs.staged(db, blobs.Blob.of("dataset", io.BytesIO(b"b" * 300))):
        pass
    blobs.sweep(db)
    assert chunk_count(db) == 5
    blobs.sweep(db, older_than=timedelta(0))
    assert chunk_count(db) == 3
    assert verify(db).intact


def test_a_refused_training_leaves_none_of_its_rows(api, db, monkeypatch):
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 100)
    refusal(api.upload("/models/m/versions", b"x,y\n" + b"1,a\n" * 200, target="y", validation_dataset="typo"), 404)
    assert chunk_count(db) == 0
