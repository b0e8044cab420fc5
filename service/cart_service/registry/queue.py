"""Hands jobs to DBOS, in the transaction that records them. Only a job's id travels."""

from functools import cache

import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer

from cart_service.registry.database import Database

APPLICATION = "cart-service"
# DBOS resumes only the workflows of its own version. Left to itself it would hash the code, and strand jobs on upgrade.
WORKFLOWS_VERSION = "1"
WORKFLOW = "job"

# Two queues, so that a small training never waits behind a long one.
QUICK = "quick"
LONG = "long"
QUICK_DATASET_BYTES = 16 * 2**20


def enqueue(connection: sa.Connection, job: str, queue: str) -> None:
    _client(connection.engine).enqueue_in_transaction(
        connection,
        {
            "workflow_name": WORKFLOW,
            "workflow_id": f"{job}-{queue}",
            "queue_name": queue,
            "app_version": WORKFLOWS_VERSION,
        },
        job,
        queue,
    )


def declare(db: Database, queue: str, slots: int, poll_seconds: float) -> None:
    """Say how many of a queue's jobs one worker runs at a time. A worker that finds it at launch starts sooner."""
    _client(db.engine).register_queue(queue, worker_concurrency=slots, polling_interval_sec=poll_seconds)


@cache
def _client(engine: sa.Engine) -> DBOSClient:
    serializer = DBOSPortableJSONSerializer()
    return DBOSClient(system_database_engine=engine, serializer=serializer, application_name=APPLICATION, lazy=True)
