"""What one process holds: its database, its caches and its share of slow work. Every use case takes it first."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import cart_engine
from cart_service.config import Config
from cart_service.errors import Busy, Unavailable
from cart_service.registry.database import Database
from cart_service.registry.decisions.appending import Appender
from cart_service.runtime import turns
from cart_service.runtime.cache import ModelCache
from cart_service.runtime.leases import Leases
from cart_service.runtime.metrics import Metrics
from cart_service.runtime.polling import AuditPoller

kernels_ready = threading.Event()


def load_kernels() -> None:
    """Load the kernels, or compile them on a first start. A forked process inherits them."""
    cart_engine.warm_up()
    kernels_ready.set()


class Runtime:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.limits = config.limits
        self.db = Database(config.database_url)
        self.leases = Leases(self.db)
        self.poller = AuditPoller(self.db)
        self.appender = Appender(self.db, turns.let_the_line_pass)
        self.cache = ModelCache(self.db, config.limits)
        self.metrics = Metrics(self.db)
        self._slow_threads = threading.Semaphore(max(config.web_threads * 3 // 4, 1))
        self._followers = threading.Semaphore(max(config.web_threads // 4, 1))
        self._analysing, self._preparing = threading.Lock(), threading.Lock()

    def check_ready(self) -> None:
        self.db.ping()
        if not kernels_ready.is_set():
            raise Unavailable("The kernels are still being compiled.")

    def spare_thread(self) -> AbstractContextManager[bool]:
        """Say whether this request may hold its thread for long. A quarter of them is kept for predictions."""
        return _if_free(self._slow_threads)

    @contextmanager
    def following(self) -> Iterator[bool]:
        """Say the same for a follower of the audit log. Followers never leave, so they get fewer threads."""
        with (
            _if_free(self._followers) as has_place,
            self.spare_thread() if has_place else nullcontext(False) as granted,
        ):
            yield granted

    def analysis(self) -> AbstractContextManager[None]:
        """Run one analysis of a whole stored table at a time, so that their memory does not add up."""
        return self._in_turn(self._analysing)

    def preparation(self) -> AbstractContextManager[None]:
        """Prepare one training table at a time. These have their own queue, so that a huge one stalls no analysis."""
        return self._in_turn(self._preparing)

    @contextmanager
    def _in_turn(self, turn: threading.Lock) -> Iterator[None]:
        with self.spare_thread() as granted:
            if not granted:
                raise Busy("Too many slow requests are under way (CART_WEB_THREADS). Try again shortly.")
            with turn:
                yield


@contextmanager
def _if_free(places: threading.Semaphore) -> Iterator[bool]:
    granted = places.acquire(blocking=False)
    try:
        yield granted
    finally:
        if granted:
            places.release()
