"""A registry with a past opens whole on both databases.

`history/` was written by release 0.1.0: promotions, rollbacks, a removal, an archived version, jobs that failed, were
cancelled or reproduced, and two first versions still in the queue. Its answers are kept beside it.
"""

import lzma
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from cart_engine import Model
from cart_service.registry import keys, migration, schema
from cart_service.registry.database import Database
from tests.harness import InProcess, expect
from tests.registry.test_stored import FOLDERS, answers_in, holds

HISTORY = Path(__file__).with_name("history")
PRODUCTION = "/models/m/aliases/production"


@pytest.fixture
def upgraded(empty_database_url, tmp_path, monkeypatch):
    """`upgraded(folder, *edits)`: the service on a copy of a stored registry. Any key is the admin's."""
    services = []

    def upgrade(folder, *edits):
        (file := tmp_path / "stored.db").write_bytes(lzma.decompress((folder / "registry.db.xz").read_bytes()))
        with closing(Database(f"sqlite:///{file}")) as source, closing(Database(empty_database_url)) as db:
            with source.read() as old, db.write() as new:
                config = Config(attributes={"connection": new})
                config.set_main_option("script_location", str(migration.SCRIPTS))
                command.upgrade(config, old.exec_driver_sql("SELECT version_num FROM alembic_version").scalar())
                (tables := sa.MetaData()).reflect(new, only=lambda name, _: name in schema.metadata.tables)
                for table in tables.sorted_tables:
                    new.execute(table.delete())
                    if rows := old.execute(table.select()).mappings().all():
                        new.execute(table.insert(), rows)
                for edit in edits:
                    new.exec_driver_sql(edit)
            migration.migrate(db)
        monkeypatch.setattr(keys, "by_secret", lambda *_: keys.Key("admin", "admin", "", "", None))
        services.append(service := InProcess(empty_database_url, worker=False))
        service.api = service.client("any")
        return service

    yield upgrade
    for service in services:
        service.close()


def test_the_past_reads_as_it_did_and_the_present_goes_on_from_it(upgraded):
    api = (service := upgraded(HISTORY)).api
    assert [path for path, answer in answers_in(HISTORY).items() if not holds(api.read(path), answer)] == []
    history = api.read(f"{PRODUCTION}/history")["history"]
    assert {move["revision"]: move["restores"] for move in history if move["restores"]} == {5: 3, 6: 2, 8: 2}
    assert expect(api.post(f"{PRODUCTION}/rollback", json={"reason": "past the archived 2"}))["version"] == 1

    service.run_queued_jobs()
    assert [list(api.read(f"/models/by-{who}")["aliases"]) for who in ("admin", "trainer")] == [["production"], []]
    assert api.read("/audit/verify")["intact"]


def test_a_mangled_event_does_not_stop_the_upgrade_and_is_still_found(upgraded):
    api = upgraded(HISTORY, "UPDATE audit_events SET details = 'nothing' WHERE action = 'alias.removed'").api
    assert api.read(PRODUCTION)["version"] == 3
    assert "was edited" in api.read("/audit/verify")["problems"][0]


@pytest.mark.database("postgres")
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_each_stored_registry_is_upgraded_on_postgres_too(upgraded, folder):
    api = upgraded(folder).api
    reads = {path: answer for path, answer in answers_in(folder).items() if not path.endswith("/predict")}
    assert [path for path, answer in reads.items() if not holds(api.read(path), answer)] == []
    shown = api.read("/models/penguins/versions/1")["fingerprint"]
    assert shown == Model.load(folder / "tree.safetensors").fingerprint
