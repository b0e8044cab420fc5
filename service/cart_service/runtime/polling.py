"""Waiting for the audit log to grow. Its followers do so, and those who wait for the event of a job's end."""

import threading
import time
from collections.abc import Iterator

from cart_service.registry import audit
from cart_service.registry.database import Database

SHORTEST_PAUSE, LONGEST_PAUSE = 0.01, 0.1


class AuditPoller:
    """A process's waiting requests share their queries. With one each, a crowd would keep predictions from the GIL."""

    def __init__(self, db: Database) -> None:
        self._db, self._lock = db, threading.Lock()
        self._asked_at, self._last_id = 0.0, 0

    def changes(self, seconds: float) -> Iterator[int]:
        """Until the time is up, yield whenever there are new events: first 0, and then the id of the last old one."""
        start, seen = time.monotonic(), 0
        while (waited := (now := time.monotonic()) - start) < seconds:
            time.sleep(min(max(waited / 50, SHORTEST_PAUSE), LONGEST_PAUSE, seconds - waited))
            if (last_id := self._last_id_since(now)) != seen:
                yield seen
                seen = last_id

    def _last_id_since(self, moment: float) -> int:
        with self._lock:
            if self._asked_at < moment:
                self._asked_at, self._last_id = time.monotonic(), audit.last_id(self._db)
            return self._last_id
