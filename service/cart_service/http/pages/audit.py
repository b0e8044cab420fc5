"""The audit log: its events, where aliases pointed at a time, and the check of the whole registry."""

from contextlib import suppress
from datetime import datetime

from flask import Response
from marshmallow import fields

from cart_service.contract.settings import PRODUCTION
from cart_service.errors import NotFound
from cart_service.http.api.audit import EventFilter, KeptHead
from cart_service.http.api.resource import Query
from cart_service.http.call import Call
from cart_service.http.pages.page import PAGE_SIZE, page, render
from cart_service.registry import aliases, audit, verification
from cart_service.registry.database import Database
from cart_service.registry.records import Move

FILTERS = ("model", "actor", "action", "since", "until")
MOST_MOVES_SEARCHED = 1000


class AuditQuery(EventFilter, KeptHead):
    verify = fields.Boolean(load_default=False)


@page("GET", "/audit", "read", AuditQuery)
def show_audit(call: Call, query: Query) -> Response:
    db, verdict = call.runtime.db, None
    if query["verify"]:
        with call.runtime.analysis():
            verdict = verification.verify(db, query.get("head"))
    filters = {name: query[name] for name in FILTERS if name in query}
    return render(
        call,
        "audit.html",
        events=audit.events(db, **filters, limit=PAGE_SIZE, offset=query["offset"]),
        in_force=_in_force(db, query["model"], query["until"]) if {"model", "until"} <= filters.keys() else None,
        verdict=verdict,
        filters=filters,
        actions=audit.ACTIONS,
        head=query.get("head", ""),
        offset=query["offset"],
    )


def _in_force(db: Database, model: str, at: datetime) -> list[Move]:
    """Return the move in force at that time for each alias, also for those that have been removed since."""
    moved = audit.events(db, model=model, action="alias.moved", until=at, limit=MOST_MOVES_SEARCHED).items
    found = []
    for alias in sorted({PRODUCTION, *(event.subject for event in moved)}):
        with suppress(NotFound):
            found.append(aliases.get(db, model, alias, at))
    return found
