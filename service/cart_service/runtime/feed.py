"""The audit log as a feed, for which other systems wait."""

from typing import Any

from cart_service.registry import audit
from cart_service.registry.records import Event, Page
from cart_service.runtime.process import Runtime


def events_after(runtime: Runtime, after: int, wait: float = 0, **query: Any) -> Page[Event]:
    """Return the next events once there are any or the time is up. If too many requests wait, return at once."""
    found = audit.events(runtime.db, after=after, **query)
    with runtime.following() as granted:
        for seen in runtime.poller.changes(wait) if granted and not found.items else ():
            if (found := audit.events(runtime.db, after=max(after, seen), **query)).items:
                break
    return found
