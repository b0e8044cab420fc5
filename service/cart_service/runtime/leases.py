"""Keeps SQL off the prediction path, with no stale answer.

A process trusts what it read of an alias or a key for one short lease. Whoever changes one waits that long before
answering, so by then every process, on every machine, has to read it again.
"""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from cart_service.registry.database import Database

T = TypeVar("T")
LEASE_SECONDS = 0.1


class Leases:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._held: dict[Hashable, tuple[float, Any]] = {}

    def read(self, look_up: Callable[..., T], *arguments: Hashable) -> T:
        """Return `look_up(db, *arguments)`. A miss (None or an error) is not kept, so new things show at once."""
        key = look_up, arguments
        now = time.monotonic()  # before the read: a slow read must shorten the lease, not move it
        held = self._held.get(key)
        if held and now < held[0]:
            return held[1]
        found = look_up(self._db, *arguments)
        if found is not None:
            self._held[key] = now + LEASE_SECONDS, found
        return found


@contextmanager
def outlasting_leases() -> Iterator[None]:
    """After a change, wait until no process can still trust what it read before."""
    yield
    time.sleep(LEASE_SECONDS * 1.05)  # clocks run at slightly different rates
