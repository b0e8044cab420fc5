"""The worker process: DBOS takes jobs from the queues until a signal says to drain."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from dbos import DBOS, DBOSPortableJSONSerializer
from dbos import error as dbos_error

from cart_service import tables
from cart_service.config import Config
from cart_service.limits import Limits
from cart_service.logs import capture_library_logs, log
from cart_service.registry import jobs, queue
from cart_service.runtime.process import Runtime
from cart_service.worker import upkeep, workflows
from cart_service.worker.heartbeat import Heartbeat
from cart_service.worker.outages import OUTAGES

SLOTS = {queue.QUICK: 2, queue.LONG: 1, queue.PARTS: 1}
IDLE_POLL_SECONDS = 5.0
DRAIN_SECONDS = 5.0
DBOS_CONNECTIONS = 6


def work(config: Config, when_ready: Callable[[], None] = lambda: None) -> NoReturn:
    """Run a worker until SIGTERM or SIGINT. DBOS is one to a process, and so is this."""
    status = 1
    try:
        runtime = Runtime(config)
        with runtime.db.setting_up_other_pools():
            _work(runtime, when_ready)
        status = 0
    except OUTAGES as error:
        logging.getLogger(__name__).error("The worker cannot start. %s", error)
    except Exception:
        logging.getLogger(__name__).exception("The worker cannot go on")
    os._exit(status)  # a plain exit would wait for the threads of an unfinished fit


def _work(runtime: Runtime, when_ready: Callable[[], None]) -> None:
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    active: list[str] = []
    heartbeat = Heartbeat(runtime, active)
    heartbeat.join()
    _launch(runtime, heartbeat.executor, active)
    threading.Thread(target=_wake_queues, args=(runtime, stopping), daemon=True).start()
    threading.Thread(target=upkeep.run, args=(runtime, stopping), daemon=True).start()
    _import_readers()
    log("worker_started", worker=heartbeat.executor)
    when_ready()
    while not stopping.is_set():
        with suppress(*OUTAGES):
            heartbeat.beat()
        stopping.wait(heartbeat.interval)

    # This stops the taking of jobs at once. The process ends long before its timeout.
    threading.Thread(target=DBOS.destroy, kwargs={"workflow_completion_timeout_sec": 600}, daemon=True).start()
    deadline = time.monotonic() + DRAIN_SECONDS
    time.sleep(2 * workflows.POLL_SECONDS)  # for a job that was being taken just then
    while active and time.monotonic() < deadline:
        with suppress(*OUTAGES):
            heartbeat.renew()
        time.sleep(heartbeat.interval / 5)
    with suppress(*OUTAGES):  # else another worker takes over when this one's lease ends
        heartbeat.leave()
    log("worker_stopped", worker=heartbeat.executor)


def _launch(runtime: Runtime, executor: str, active: list[str]) -> None:
    DBOS(
        config={
            "name": queue.APPLICATION,
            "application_version": queue.WORKFLOWS_VERSION,
            "executor_id": executor,
            "system_database_url": runtime.db.url.render_as_string(hide_password=False),
            "sys_db_pool_size": DBOS_CONNECTIONS,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "use_listen_notify": False,  # no job waits for a message, and PgBouncer cannot pass one on
            "log_level": "WARNING",
        }
    )
    capture_library_logs()
    workflows.define(runtime, active)
    for name, slots in SLOTS.items():
        queue.declare(runtime.db, name, slots, IDLE_POLL_SECONDS)
    DBOS.launch()


def _wake_queues(runtime: Runtime, stopping: threading.Event) -> None:
    """Have DBOS look at its queues only while there is a job. Its look costs many times as much as this one."""
    while not stopping.wait(workflows.POLL_SECONDS):
        with suppress(*OUTAGES, dbos_error.DBOSException):  # the latter as the worker stops
            for name in SLOTS if jobs.any_unfinished(runtime.db) else ():
                DBOS.wake_queue(name)


def _import_readers() -> None:
    """pyarrow's first use imports more, and the first job should not pay for that."""
    table = tables.read_file(b"x,y\n1,a\n2,b", tables.ReadOptions(), Limits())
    tables.for_training(table, {"target": "y"}, Limits())
