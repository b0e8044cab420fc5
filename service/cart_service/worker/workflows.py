"""A job as DBOS workflows: one for the job, and a child for each part of a large forest.

A change to the order of their steps needs a new `queue.WORKFLOWS_VERSION`.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dbos import DBOS

from cart_service.registry import jobs, queue
from cart_service.runtime.process import Runtime
from cart_service.worker import running
from cart_service.worker.outages import OUTAGES
from cart_service.worker.running import Part, Span

POLL_SECONDS = 0.05
GROWING = 0.7  # of the progress of a forest that is grown in parts


def define(runtime: Runtime, active: list[str]) -> None:
    """Register the workflows. `active` holds the ids of those that are under way in this process."""

    @contextmanager
    def under_way() -> Iterator[None]:
        active.append(workflow := str(DBOS.workflow_id))
        try:
            yield
        finally:
            active.remove(workflow)

    @DBOS.step(name="run")
    def run(job: str, on_queue: str) -> list[Span]:
        return running.run(runtime, job, on_queue)

    @DBOS.step(name="grow")
    def grow(job: str, span: Span) -> Part | None:
        return running.grow(runtime, job, span)

    @DBOS.step(name="report")
    def report(job: str, progress: float) -> None:
        with suppress(*OUTAGES):
            jobs.report_progress(runtime.db, job, progress)

    @DBOS.step(name="join")
    def join(job: str, grown: list[Part | None]) -> None:
        running.join(runtime, job, grown, GROWING)

    # DBOS forgets a workflow's attempts when it is resumed, so the job's row counts them.
    @DBOS.workflow(name="part", max_recovery_attempts=None)
    def part(job: str, span: Span) -> Part | None:
        with under_way():
            return grow(job, span)

    @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=None)
    def whole(job: str, on_queue: str) -> None:
        with under_way():
            children = [DBOS.enqueue_workflow(queue.PARTS, part, job, span) for span in run(job, on_queue)]
            grown = []
            for child in children:
                grown.append(child.get_result(polling_interval_sec=POLL_SECONDS))
                report(job, round(GROWING * len(grown) / len(children), 2))
            if children:
                join(job, grown)
