"""The worker process: DBOS takes jobs from the queues, and resumes those that this worker left unfinished."""

import os
import signal
import threading
import time
from contextlib import suppress
from typing import NoReturn

from dbos import DBOS, DBOSPortableJSONSerializer

from cart_service import running, tables
from cart_service.config import Config
from cart_service.errors import Unavailable
from cart_service.limits import Limits
from cart_service.registry import blobs, jobs, queue
from cart_service.runtime import Runtime

SLOTS = {queue.QUICK: 2, queue.LONG: 1}
POLL_SECONDS = 0.05
DRAIN_SECONDS = 5.0
RETRY_SECONDS = 2.0


class Worker:
    """DBOS is one to a process, and so is this."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._running: set[str] = set()

    def start(self) -> None:
        runtime = self._runtime
        DBOS(
            config={
                "name": queue.APPLICATION,
                "application_version": queue.WORKFLOWS_VERSION,
                "executor_id": runtime.config.worker_id,
                "system_database_url": runtime.db.url.render_as_string(hide_password=False),
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "log_level": "WARNING",
            }
        )

        @DBOS.step(name="run")
        def run(job: str, on_queue: str) -> None:
            self._run(job, on_queue)

        @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=None)  # the job's row counts its attempts
        def workflow(job: str, on_queue: str) -> None:
            run(job, on_queue)

        blobs.sweep(runtime.db)
        for name, slots in SLOTS.items():
            queue.declare(runtime.db, name, slots, POLL_SECONDS)
        DBOS.launch()

    def stop(self) -> None:
        """Take no more jobs, and give the running ones a moment. The rest start again with the worker."""
        threading.Thread(target=DBOS.destroy, kwargs={"workflow_completion_timeout_sec": 60}, daemon=True).start()
        deadline = time.monotonic() + DRAIN_SECONDS
        while self._running and time.monotonic() < deadline:
            time.sleep(0.02)
        with suppress(Unavailable):
            for job in list(self._running):
                jobs.put_back(self._runtime.db, job)

    def _run(self, job: str, on_queue: str) -> None:
        self._running.add(job)
        while True:
            try:
                running.run(self._runtime, job, on_queue)
                break
            except Unavailable:
                time.sleep(RETRY_SECONDS)
        self._running.discard(job)


def work(config: Config) -> NoReturn:
    """Run a worker until SIGTERM or SIGINT."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    worker = Worker(Runtime(config))
    worker.start()
    # pyarrow's first use imports more, and the first job should not pay for that.
    options = tables.ReadOptions()
    table = tables.read_file(b"x,y\n1,a\n2,b", options, Limits())
    tables.for_training(table, tables.Roles("y"), options, Limits())
    stopping.wait()
    worker.stop()
    os._exit(0)  # a plain exit would wait for the threads of an unfinished fit
