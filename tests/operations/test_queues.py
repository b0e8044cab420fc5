"""Small jobs stay quick, long ones give way, and what has ended is forgotten."""

import os
import sys
import threading

import pytest
import sqlalchemy as sa

from cart_engine import Training
from cart_engine.parallel import each
from cart_service.registry import jobs, queue
from cart_service.worker import running
from cart_service.worker.heartbeat import Heartbeat
from tests.api.samples import STAIRS
from tests.harness import expect, until


def submit(service):
    return expect(service.api.post("/models/m/versions", json=STAIRS), 202)["id"]


def workflows(db):
    return sa.table(
        "workflow_status", *map(sa.column, ("workflow_uuid", "status")), schema=None if db.is_sqlite else "dbos"
    )


def workflow_ids(db):
    with db.read() as connection:
        return set(connection.scalars(sa.select(workflows(db).c.workflow_uuid)))


def test_a_small_job_that_turns_out_slow_shows_progress_and_moves_to_the_long_queue(start_service, monkeypatch):
    service = start_service(worker=False)
    db, job, seen = service.runtime.db, submit(service), []

    def crawl(training, threads, monitor, parts):
        monitor.advance(0.0003)
        seen.append(until(lambda: jobs.get(db, job).progress))
        monkeypatch.setattr(running, "QUICK_TRIAL_SECONDS", 0)
        until(monitor.advance, "the fit to be stopped")

    with monkeypatch.context() as patch:
        patch.setattr(running, "QUICK_TRIAL_SECONDS", 120)
        patch.setattr(Training, "run", crawl)
        running.run(service.runtime, job, queue.QUICK)
    assert seen == [0.0003] and f"{job}-long" in workflow_ids(db)
    assert (jobs.get(db, job).status, jobs.get(db, job).attempts) == ("queued", 0)
    running.run(service.runtime, job, queue.LONG)
    assert (jobs.get(db, job).version, jobs.get(db, job).attempts) == (1, 1)


@pytest.mark.database("sqlite")
@pytest.mark.skipif(sys.platform != "linux" or os.nice(0) == 19, reason="needs a thread whose priority can fall")
def test_a_long_jobs_low_priority_stays_with_its_own_work(start_service, monkeypatch):
    service, run, priorities = start_service(worker=False), Training.run, []

    def on_two_threads(*arguments, **options):
        both = threading.Barrier(2)
        each(lambda _: (both.wait(), priorities.append(os.nice(0))), range(2), 2)
        return run(*arguments, **options)

    monkeypatch.setattr(Training, "run", on_two_threads)
    monkeypatch.setattr(running, "LONG_NICENESS", 19)
    for name in (queue.LONG, queue.QUICK, queue.LONG):
        running.run(service.runtime, submit(service), name)
    assert priorities == [19, 19, os.nice(0), os.nice(0), 19, 19]


def test_finished_workflows_are_deleted_unless_their_job_still_needs_them(start_service, monkeypatch):
    monkeypatch.setattr(queue, "FORGOTTEN_AT_ONCE", 3)
    service = start_service(worker=False, worker_timeout_seconds=3600)
    db, table = service.runtime.db, workflows(service.runtime.db)
    for _ in range(7):
        submit(service)
    service.run_queued_jobs()
    forest = submit(service)
    with db.write() as connection:
        queue.enqueue(connection, forest, queue.PARTS, part := f"{forest}-quick-2")
        connection.execute(table.update().where(table.c.workflow_uuid != f"{forest}-quick").values(status="SUCCESS"))
    heartbeat = Heartbeat(service.runtime, [])
    heartbeat.join()
    for _ in range(4):
        heartbeat.beat()
    assert workflow_ids(db) == {f"{forest}-quick", part}
    assert service.api.read("/jobs")["total"] == 8
