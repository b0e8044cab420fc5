"""Hands jobs to DBOS, in the transaction that records them, and back to it when they stall. It gets only ids."""

from collections.abc import Iterable
from dataclasses import dataclass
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
# A job keeps its slot while it waits for its parts, so they need a queue of their own.
PARTS = "parts"
FORGOTTEN_AT_ONCE = 500


@dataclass(frozen=True)
class Claim:
    """A workflow that a worker has taken: a job's own, or one of its parts."""

    workflow: str
    executor: str | None

    @property
    def job(self) -> str:
        return _job_of(self.workflow)


def enqueue(connection: sa.Connection, job: str, queue: str, workflow: str | None = None) -> None:
    """Queue a job. Doing so twice changes nothing."""
    _client(connection.engine).enqueue_in_transaction(
        connection,
        {
            "workflow_name": WORKFLOW,
            "workflow_id": workflow or f"{job}-{queue}",
            "queue_name": queue,
            "app_version": WORKFLOWS_VERSION,
        },
        job,
        queue,
    )


def declare(db: Database, queue: str, slots: int, poll_seconds: float) -> None:
    """Say how many of a queue's jobs one worker runs at a time. A worker that finds it at launch starts sooner."""
    with db.outages():
        _client(db.engine).register_queue(queue, worker_concurrency=slots, polling_interval_sec=poll_seconds)


def claims(db: Database) -> list[Claim]:
    with db.outages():
        pending = _client(db.engine).list_workflows(status="PENDING", load_input=False, load_output=False)
    return [Claim(workflow.workflow_id, workflow.executor_id) for workflow in pending]


def release(db: Database, claimed: Iterable[Claim]) -> None:
    """Put workflows back on their queues. Each resumes after its last finished step."""
    if workflows := [claim.workflow for claim in claimed]:
        with db.outages():
            _client(db.engine).resume_workflows(workflows)


def replace_broken(db: Database) -> None:
    """Queue anew the jobs whose workflow ended in an error, as when DBOS found no room to record a step."""
    client = _client(db.engine)
    with db.outages():
        for broken in client.list_workflows(name=WORKFLOW, status="ERROR", load_output=False):
            assert broken.input
            job, queue = broken.input["args"]
            with db.write() as connection:
                enqueue(connection, job, queue, f"{job}-{queue}-{broken.created_at}")
            client.delete_workflow(broken.workflow_id)


def forget_finished(db: Database) -> bool:
    """Delete a batch of the workflows that have ended, and say whether more are left. Their jobs' rows stay."""
    client = _client(db.engine)
    with db.outages():
        ended = client.list_workflows(status="SUCCESS", limit=FORGOTTEN_AT_ONCE, load_input=False, load_output=False)
        open_ones = client.list_workflows(status=["ENQUEUED", "PENDING"], load_input=False, load_output=False)
        needed = {_job_of(each.workflow_id) for each in open_ones}  # a forest's job reads the results of its parts
        if spent := [each.workflow_id for each in ended if _job_of(each.workflow_id) not in needed]:
            client.delete_workflows(spent)
    return bool(spent) and len(ended) == FORGOTTEN_AT_ONCE


def _job_of(workflow: str) -> str:
    return workflow.partition("-")[0]  # DBOS names a child after its parent


@cache
def _client(engine: sa.Engine) -> DBOSClient:
    return DBOSClient(
        system_database_engine=engine,
        serializer=DBOSPortableJSONSerializer(),
        application_name=APPLICATION,
        lazy=True,
        retry_connection_errors=False,
    )
