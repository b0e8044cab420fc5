"""Jobs whose worker dies, a database that is gone, and a disk that is full."""

import os
import random
import subprocess
from contextlib import closing

import pytest
import sqlalchemy as sa

from cart_service.errors import Unavailable
from cart_service.registry import jobs, parts, queue, schema, space, versions, workers
from cart_service.registry.database import Database
from cart_service.registry.migration import migrate
from cart_service.training import preparing
from cart_service.worker import running
from cart_service.worker.heartbeat import Heartbeat
from tests.api.samples import STAIRS, noisy_table
from tests.databases import POSTGRES_VARIABLE
from tests.harness import InProcess, expect, refusal

FOREST = {"target": "y", "algorithm": "forest", "n_trees": 10, "columns": noisy_table(200)}


def submit(service, body=STAIRS):
    return expect(service.api.post("/models/m/versions", json=body), 202)["id"]


def set_workflows(db, **values):
    """Do to every workflow's row what DBOS would."""
    table = sa.table("workflow_status", *map(sa.column, values), schema=None if db.is_sqlite else "dbos")
    with db.write() as connection:
        connection.execute(table.update().values(values))


def kinds_of_chunks(db):
    with db.read() as connection:
        return set(connection.scalars(sa.select(schema.chunks.c.kind)))


def test_a_job_that_keeps_killing_its_worker_leaves_the_quick_queue_and_then_fails(start_service, monkeypatch):
    service = start_service(worker=False, worker_id="restarted")
    db, job, on_queue = service.runtime.db, submit(service), queue.QUICK
    monkeypatch.setattr(preparing, "prepare", lambda *_: exit(9))
    deaths = []
    while not jobs.get(db, job).finished:
        heartbeat = Heartbeat(service.runtime, [])
        heartbeat.join()
        heartbeat.beat()
        assert queue.claims(db) == []
        try:
            running.run(service.runtime, job, on_queue)
            on_queue = queue.LONG
        except SystemExit:
            set_workflows(db, status="PENDING", executor_id=heartbeat.executor)
            deaths.append(on_queue)
    assert deaths == ["quick", "quick", "long", "long"]
    assert "died 4 times" in jobs.get(db, job).error


def test_only_stalled_workflows_are_queued_again(start_service, monkeypatch):
    service = start_service(worker=False, worker_timeout_seconds=3600)
    db, job, active = service.runtime.db, submit(service), []
    heartbeat = Heartbeat(service.runtime, active)
    heartbeat.join()
    workers.join(db, "~other", "other", 3600)
    set_workflows(db, status="PENDING", executor_id="~other")
    heartbeat.beat()
    assert len(queue.claims(db)) == 1

    set_workflows(db, executor_id=heartbeat.executor)
    active.append(f"{job}-quick")
    clock = [heartbeat._last_beat]
    monkeypatch.setattr("cart_service.worker.heartbeat.monotonic", lambda: clock[0])
    for claims_left in (1, 0):
        for _ in range(5):
            clock[0] += 1000
            heartbeat.beat()
        assert len(queue.claims(db)) == claims_left
        active.clear()

    set_workflows(db, status="ERROR")
    heartbeat.beat()
    set_workflows(db, status="PENDING")
    assert [(claim.job, claim.workflow != f"{job}-quick") for claim in queue.claims(db)] == [(job, True)]


def test_a_forest_is_divided_only_among_several_workers_and_survives_bad_parts(start_service):
    service = start_service(worker=False, spread_cells=1000)
    runtime, db = service.runtime, service.runtime.db
    workers.join(db, "a", "a", 3600)
    assert running.run(runtime, submit(service, FOREST), queue.LONG) == []
    workers.join(db, "b", "b", 3600)
    for number, spoilt in enumerate([{}, {"digest": "gone"}, {"engine": "another"}], 2):
        spans = running.run(runtime, job := submit(service, FOREST), queue.LONG)
        assert spans == [[0, 3], [3, 6], [6, 9], [9, 10]]
        grown = [running.grow(runtime, job, span) for span in spans]
        if "engine" in spoilt:
            spoilt["digest"] = parts.store(db, job, parts.read(db, job, grown[0]["digest"]))
        grown[1] |= spoilt
        running.join(runtime, job, grown, 0.7)
        assert versions.get(db, "m", number).digest == versions.get(db, "m", 1).digest
    assert kinds_of_chunks(db) == {"dataset", "artifact"}


@pytest.mark.database("sqlite")
def test_an_outage_costs_a_job_neither_its_fit_nor_an_attempt(start_service, monkeypatch):
    service = start_service(worker=False)
    job, add, fits = submit(service), versions.add, []

    def flaky_add(db, job, fit):
        fits.append(fit)
        if len(fits) == 1:
            raise Unavailable("gone")
        return add(db, job, fit)

    monkeypatch.setattr(versions, "add", flaky_add)
    service.run_queued_jobs()
    assert fits[0] is fits[1]
    assert (service.api.read(f"/jobs/{job}")["version"], jobs.get(service.runtime.db, job).attempts) == (1, 1)


@pytest.mark.database("postgres")
def test_without_its_database_the_service_says_503_and_then_recovers(api, db):
    version = api.train(**STAIRS)
    with closing(Database(os.environ[POSTGRES_VARIABLE])) as server, server.read() as admin:
        admin.execution_options(isolation_level="AUTOCOMMIT")
        admin.exec_driver_sql(f"ALTER DATABASE {db.url.database} ALLOW_CONNECTIONS false")
        admin.exec_driver_sql(
            f"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '{db.url.database}'"
        )
        for response in (api.post("/models/m/versions", json=STAIRS), api.get(f"{api.url}/readyz")):
            assert "database" in refusal(response, 503) and response.headers["Retry-After"]
        expect(api.get(f"{api.url}/healthz"))
        admin.exec_driver_sql(f"ALTER DATABASE {db.url.database} ALLOW_CONNECTIONS true")
    assert api.predict(api.retrain(version), [{"x": 4}])["predictions"] == [12]
    assert api.read("/jobs")["total"] == 2


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", tmp_path]
    if os.getuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("a really full disk needs the right to mount a tmpfs")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_gives_507_stores_nothing_and_heals(small_disk, monkeypatch):
    with closing(Database(url := f"sqlite:///{small_disk}/registry.db")) as db:
        migrate(db)
    with closing(InProcess(url, worker=False)) as service:
        api, db = service.api, service.runtime.db
        table, settings = noisy_table(3000), {"algorithm": "forest", "n_trees": 1200}
        first, too_large = submit(service), submit(service, {"target": "y", "columns": table, **settings})
        service.run_queued_jobs()
        assert [jobs.get(db, job).error_status for job in (first, too_large)] == [None, 507]
        upload = {"content": random.Random(0).randbytes(9 * 2**20), "headers": {"Content-Type": "text/csv"}}
        assert "disk is full" in refusal(api.post("/datasets", **upload), 507)

        space.flush_journal(db, 5)
        with pytest.raises(OSError, match="No space"):
            (small_disk / "filler").write_bytes(bytes(9 * 2**20))
        promotion = {"version": 1, "step": 1, "reason": "smaller"}
        for response in (api.post("/models/m/versions", json=STAIRS), api.put("/models/m/aliases/a", json=promotion)):
            assert "disk is full" in refusal(response, 507)
        with monkeypatch.context() as patch:
            patch.setattr("tempfile.tempdir", str(small_disk))
            assert "TMPDIR" in refusal(api.upload("/datasets", upload["content"]), 507)
        assert api.predict("/models/m", [{"x": 4}])["predictions"] == [12]

        (small_disk / "filler").unlink()
        assert (api.read("/jobs")["total"], api.read("/datasets")["total"]) == (2, 2)
        assert expect(api.put("/models/m/aliases/a", json=promotion))["revision"] == 1
        assert api.read("/audit/verify")["intact"]
