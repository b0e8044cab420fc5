"""One attempt at one job: read, fit, store. It may run twice; the job still ends once."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cart_engine import Cancelled, InputError, Monitor, Training
from cart_service import fitting
from cart_service.errors import Refusal, Unavailable
from cart_service.logs import log
from cart_service.registry import jobs, queue, versions
from cart_service.registry.records import Job
from cart_service.runtime import Runtime

MOST_ATTEMPTS = 3
QUICK_CELLS = 30_000_000  # rows times columns times trees: a second or two of fitting
WATCH_SECONDS = 0.2


def run(runtime: Runtime, job_id: str, on_queue: str) -> None:
    """Run the job to its end, or pass it to the long queue. Raises only `Unavailable`, which is worth a retry."""
    if (job := jobs.start(runtime.db, job_id)) is None:
        return
    start = time.monotonic()
    try:
        _attempt(runtime, job, on_queue)
    except Cancelled:
        pass
    except Unavailable:
        raise
    except (InputError, Refusal) as error:
        jobs.fail(runtime.db, job, str(error), error.status if isinstance(error, Refusal) else 422)
    except MemoryError:
        jobs.fail(runtime.db, job, "The worker ran out of memory. Train on fewer rows, columns or trees.", 413)
    except Exception:
        logging.getLogger(__name__).exception("Job %s failed", job.id)
        jobs.fail(runtime.db, job, "The job failed through a fault in the service. The worker's log has more.", 500)
    job, seconds = jobs.get(runtime.db, job.id), round(time.monotonic() - start, 3)
    log("job", job=job.id, kind=job.kind, model=job.model, status=job.status, version=job.version, seconds=seconds)


def _attempt(runtime: Runtime, job: Job, on_queue: str) -> None:
    db = runtime.db
    if job.attempts > MOST_ATTEMPTS:
        reason = f"The job was cut short {MOST_ATTEMPTS} times: its worker died (out of memory?) or lost the database."
        return jobs.fail(db, job, reason, 500)
    original = versions.get(db, job.model, job.version) if job.version else None
    if original:
        prepared = fitting.prepare_again(runtime, original)
    else:
        prepared = fitting.prepare(runtime, job.model, job.dataset, job.parent, job.settings)
    if on_queue == queue.QUICK and _cells(prepared.training) > QUICK_CELLS:
        return jobs.put_back(db, job.id, onto=queue.LONG)
    with _watched(runtime, job) as monitor:
        model = prepared.training.run(threads=runtime.config.training_threads, monitor=monitor)
    if original:
        return versions.add_reproduction(db, job, vars(fitting.compare_refit(original, model)))
    versions.add(db, job, fitting.describe(prepared, model))
    return None


def _cells(training: Training) -> int:
    return training.n_rows * len(training.features) * (training.settings.n_trees or 1) * (training.n_folds + 1)


@contextmanager
def _watched(runtime: Runtime, job: Job) -> Iterator[Monitor]:
    """Carry progress from the fit to the job's row, and a cancellation the other way."""
    monitor, done = Monitor(), threading.Event()

    def watch() -> None:
        while not done.wait(WATCH_SECONDS):
            with suppress(Unavailable):
                stored = jobs.get(runtime.db, job.id)
                progress = min(round(monitor.progress, 2), 0.99)
                if stored.finished:
                    monitor.cancel()
                elif progress > stored.progress:
                    jobs.report_progress(runtime.db, job.id, progress)

    threading.Thread(target=watch, name=f"watch-{job.id}", daemon=True).start()
    try:
        yield monitor
    finally:
        done.set()
