"""The audit log as a feed, for which other systems wait."""

import threading
import time
from typing import Any

from cart_service.registry import audit
from cart_service.registry.records import Event, Page
from cart_service.runtime.process import Runtime

POLL_SECONDS = 0.1

# Followers take turns to ask. All at once, they would keep a prediction from the GIL and the pool.
_polling = threading.Lock()


def events_after(runtime: Runtime, after: int, wait: float = 0, **query: Any) -> Page[Event]:
    """Return the next events once there are any or the time is up; at once, if too many requests wait already."""
    deadline, head = time.monotonic() + wait, audit.last_id(runtime.db)
    found = audit.events(runtime.db, after=after, **query)
    with runtime.following() as granted:
        while granted and not found.items and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(POLL_SECONDS, left))
            with _polling:
                seen, head = head, audit.last_id(runtime.db)
                if head != seen:
                    found = audit.events(runtime.db, after=max(after, seen), **query)
    return found
