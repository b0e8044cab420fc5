"""The steps of a job: read, fit, store. Any of them may run twice, on any worker; the job still ends once."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

import cart_engine
from cart_engine import Cancelled, Monitor
from cart_engine.parallel import blocks
from cart_service.errors import Problem, TooLarge, problem_of
from cart_service.logs import log
from cart_service.registry import jobs, parts, queue, workers
from cart_service.registry.records import Job
from cart_service.runtime.process import Runtime
from cart_service.training.preparing import Prepared
from cart_service.worker.kinds import HANDLERS
from cart_service.worker.outages import OUTAGES, patiently

T = TypeVar("T")
Span = list[int]  # a part's first tree, and the one after its last
Part = dict[str, str]  # a stored part's `digest`, and the `engine` version that grew it

MOST_ATTEMPTS = 4
QUICK_ATTEMPTS = 2  # then a job takes the long queue's one slot, so that its crashes no longer end a long job
QUICK_CELLS = 30_000_000  # rows times columns times trees: a second or two of fitting
# Some tables take far longer than their size suggests. After a trial, a small job must be on pace to end in time.
QUICK_TRIAL_SECONDS = 2.0
QUICK_SECONDS = 15.0
PARTS_PER_WORKER = 2  # each reads the table again; more than one evens out fast and slow machines
LONG_NICENESS = 19
WATCH_SECONDS = 0.2


class _TooSlow(Exception):
    """A job in the quick queue has turned out to be slow."""


def run(runtime: Runtime, job_id: str, on_queue: str) -> list[Span]:
    """Run the job to its end, or pass it to the long queue, or return the parts to share among the workers."""
    db = runtime.db
    with _attempt(runtime, job_id) as job:
        if job is None:
            return []
        quick = on_queue == queue.QUICK
        # Only a prepared table shows that a job is long. It is then prepared again, perhaps by another worker.
        prepared = None if quick and job.attempts > QUICK_ATTEMPTS else patiently(_prepare, runtime, job)
        spans = patiently(_spans, runtime, prepared) if prepared else []
        if prepared is None or (quick and (spans or _is_long(prepared))):
            patiently(jobs.put_back, db, job.id, queue.LONG)
        elif spans:
            return spans
        else:
            try:
                _finish(runtime, job, prepared, quick=quick)
            except _TooSlow:
                patiently(jobs.put_back, db, job.id, queue.LONG)
    return []


def grow(runtime: Runtime, job_id: str, span: Span) -> Part | None:
    """Grow and store some of a forest's trees. Return None if the job has ended."""
    with _attempt(runtime, job_id) as job:
        if job:
            prepared = patiently(_prepare, runtime, job)
            grow_part = partial(prepared.training.grow_part, range(*span), runtime.config.training_threads)
            digest = patiently(parts.store, runtime.db, job.id, _watch(runtime, job, grow_part, None))
            return {"digest": digest, "engine": cart_engine.__version__}
    return None


def join(runtime: Runtime, job_id: str, grown: Sequence[Part | None], progress: float) -> None:
    """Make a forest of its parts, and store it. From the first part that cannot be used, the trees are grown here."""

    def usable() -> Iterator[bytes]:
        for part in grown:
            # During an upgrade, another engine may grow other trees, and the version could not be reproduced.
            if not part or part["engine"] != cart_engine.__version__:
                return
            if not (content := patiently(parts.read, runtime.db, job_id, part["digest"])):
                return
            yield content

    with _attempt(runtime, job_id) as job:
        if job:
            _finish(runtime, job, patiently(_prepare, runtime, job), usable(), progress)
    patiently(parts.discard, runtime.db, job_id, through=OUTAGES)


@contextmanager
def _attempt(runtime: Runtime, job_id: str) -> Iterator[Job | None]:
    """Give the job, unless it has ended. Whatever goes wrong in the block fails the job, with the reason."""
    db = runtime.db
    if (job := patiently(jobs.start, db, job_id, through=OUTAGES)) is None:
        yield None
        return
    start = time.monotonic()
    try:
        if job.attempts <= MOST_ATTEMPTS:
            yield job
        else:
            reason = f"The job's worker died {MOST_ATTEMPTS} times while running it. Did it run out of memory?"
            patiently(jobs.fail, db, job, Problem(500, reason, "worker_died"), through=OUTAGES)
            yield None
    except Cancelled:
        pass
    except Exception as error:
        patiently(jobs.fail, db, job, problem_of(error) or _unexpected(job, error), through=OUTAGES)
    job, seconds = patiently(jobs.get, db, job.id), round(time.monotonic() - start, 3)
    log("job", job=job.id, kind=job.kind, model=job.model, status=job.status, version=job.version, seconds=seconds)


def _unexpected(job: Job, error: Exception) -> Problem:
    if isinstance(error, MemoryError):
        return Problem(413, "The worker ran out of memory. Train on fewer rows, columns or trees.", TooLarge.code)
    logging.getLogger(__name__).error("Job %s failed", job.id, exc_info=error)
    return Problem(500, "The job failed through a fault in the service. The worker's log has more.", "internal_error")


def _prepare(runtime: Runtime, job: Job) -> Prepared:
    return HANDLERS[job.kind].prepare(runtime, job)


def _is_long(prepared: Prepared) -> bool:
    return prepared.cells * (prepared.training.n_folds + 1) > QUICK_CELLS


def _spans(runtime: Runtime, prepared: Prepared) -> list[Span]:
    """Divide a large forest, if there are other workers to share it with."""
    n_trees = prepared.training.settings.n_trees or 1
    if n_trees == 1 or prepared.cells < runtime.config.spread_cells or (n := len(workers.alive(runtime.db))) < 2:
        return []
    return [[block.start, block.stop] for block in blocks(n_trees, -(-n_trees // (PARTS_PER_WORKER * n)))]


def _finish(
    runtime: Runtime, job: Job, prepared: Prepared, grown: Iterable[bytes] = (), done: float = 0.0, quick: bool = False
) -> None:
    fit = partial(prepared.training.run, runtime.config.training_threads, parts=grown)
    HANDLERS[job.kind].finish(runtime, job, prepared, partial(_watch, runtime, job, fit, done, quick))


def _watch(runtime: Runtime, job: Job, fit: Callable[[Monitor], T], done: float | None, quick: bool = False) -> T:
    """Fit on another thread, and stop it if the job ends. `done` is the progress so far, or None to report none."""
    monitor, start = Monitor(), time.monotonic()
    with ThreadPoolExecutor(1, initializer=None if quick else _give_way) as thread:
        fitted = thread.submit(fit, monitor)
        while wait([fitted], WATCH_SECONDS).not_done:
            if quick and time.monotonic() - start > max(QUICK_TRIAL_SECONDS, monitor.progress * QUICK_SECONDS):
                monitor.cancel()
                raise _TooSlow
            with suppress(*OUTAGES):
                stored = jobs.get(runtime.db, job.id)
                progress = 0.0 if done is None else _rounded(done + (1 - done) * monitor.progress)
                if stored.finished:
                    monitor.cancel()
                elif progress > stored.progress:
                    jobs.report_progress(runtime.db, job.id, progress)
        return fitted.result()


def _rounded(progress: float) -> float:
    """Two significant digits keep the writes few, and still show that a very long job has begun to move."""
    return min(float(f"{progress:.2g}"), 0.99)


def _give_way() -> None:
    """Let predictions, small jobs and heartbeats have a core before this thread and those that it starts."""
    if sys.platform == "linux":  # elsewhere a priority is the whole process's
        # Not SCHED_IDLE: a thread that is starved while it holds the GIL silences the heartbeat.
        os.nice(LONG_NICENESS)
