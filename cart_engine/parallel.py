"""Run kernels on threads, and watch or stop them from another."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from math import ceil
from threading import Lock
from typing import TypeVar

from cart_engine.errors import Cancelled, InputError

Task = TypeVar("Task")
Result = TypeVar("Result")


class Monitor:
    """A handle on a training in progress, for use from any thread."""

    def __init__(self) -> None:
        self.progress = 0.0
        self._cancelled = False
        self._lock = Lock()

    def cancel(self) -> None:
        self._cancelled = True

    def advance(self, part: float = 0.0) -> None:
        """Count `part` of the whole as done. This is also where a cancelled training stops."""
        if self._cancelled:
            raise Cancelled("The training was cancelled.")
        with self._lock:
            self.progress = min(1.0, self.progress + part)


def thread_count(threads: int | None) -> int:
    if threads is None:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}.")
    return threads


def in_order(work: Callable[[Task], Result], tasks: Sequence[Task], threads: int) -> Iterator[Result]:
    """Yield each task's result in the tasks' order, working only a few ahead so that results do not pile up."""
    if threads == 1 or len(tasks) == 1:
        yield from map(work, tasks)
        return
    pool = ThreadPoolExecutor(threads)
    started: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            started.append(pool.submit(work, task))
            if len(started) > 2 * threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def each(work: Callable[[Task], object], tasks: Sequence[Task], threads: int) -> None:
    """Do the tasks in any order. The caller starts on them at once, so a short job never waits for a thread."""
    left = iter(tasks)

    def take_turns() -> None:
        for task in left:
            work(task)

    helpers = [_lasting_pool(os.getpid(), _priority()).submit(take_turns) for _ in range(min(threads, len(tasks)) - 1)]
    try:
        take_turns()
    finally:
        deque(left, maxlen=0)  # drop the remaining tasks, so that none starts after a failure
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def _priority() -> int:
    return os.nice(0) if hasattr(os, "nice") else 0


@cache
def _lasting_pool(process: int, priority: int) -> ThreadPoolExecutor:
    """Keep a pool for each process and priority, since threads inherit a priority and do not survive a fork."""
    return ThreadPoolExecutor(os.cpu_count())


def blocks(n: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def shared_blocks(n: int, most: int, threads: int, multiple: int = 1) -> list[slice]:
    """Cut `n` rows into blocks of up to about `most`, as many for each thread. Their size is a `multiple`."""
    count = threads * (n // (threads * most) + 1)
    return blocks(n, multiple * max(1, ceil(n / (count * multiple))))
