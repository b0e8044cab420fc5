"""What a worker does for the decision log by the clock. It has a thread of its own, as it may wait for an erasure."""

import logging
import threading
from time import monotonic

from cart_service.monitoring import gauges
from cart_service.registry import policies, space
from cart_service.registry.decisions import rewriting
from cart_service.runtime.process import Runtime
from cart_service.worker.outages import OUTAGES

TICK_SECONDS = 1.0


def pack(runtime: Runtime) -> None:
    for policy in policies.listing(runtime.db):
        rewriting.pack(runtime.db, policy.model)


def expire(runtime: Runtime) -> None:
    rewriting.expire(runtime.db)
    space.finish_erasure(runtime.db.decision_log)  # even if none expired now, as the last try may have been cut short


SECONDS_BETWEEN = {pack: 1, expire: 3600, gauges.refresh: 60}


def run(runtime: Runtime, stopping: threading.Event) -> None:
    """A task that meets an outage is tried again at the next tick."""
    due = dict.fromkeys(SECONDS_BETWEEN, 0.0)
    while not stopping.wait(TICK_SECONDS):
        for task, seconds in SECONDS_BETWEEN.items():
            if monotonic() >= due[task]:
                try:
                    task(runtime)
                except OUTAGES:
                    continue
                except Exception:
                    logging.getLogger(__name__).exception("The task %s failed", task.__name__)
                due[task] = monotonic() + seconds
