"""What a worker does while the database is out of reach or full: it waits."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from cart_service.errors import StorageFull, Unavailable

T = TypeVar("T")
OUTAGES = (Unavailable, StorageFull)
RETRY_SECONDS = 0.5


def patiently(call: Callable[..., T], *arguments: Any, through: tuple[type[Exception], ...] = (Unavailable,)) -> T:
    """Wait out the database's absence, so that it costs a job neither its work nor an attempt."""
    while True:
        with suppress(*through):
            return call(*arguments)
        time.sleep(RETRY_SECONDS)
