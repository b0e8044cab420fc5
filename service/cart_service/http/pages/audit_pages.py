"""The audit log: its events, where aliases pointed at a time, and the check of the whole registry."""

from flask import Response
from marshmallow import fields

from cart_service.http.api.audit_routes import EventFilter, KeptHead, verify
from cart_service.http.api.resource import Query
from cart_service.http.call import Call
from cart_service.http.pages.page import PAGE_SIZE, page, render
from cart_service.registry import aliases, audit

FILTERS = ("model", "actor", "action", "since", "until")


class AuditQuery(EventFilter, KeptHead):
    verify = fields.Boolean(load_default=False)


@page("GET", "/audit", "read", AuditQuery, scope="filtered")
def show_audit(call: Call, query: Query) -> Response:
    db = call.runtime.db
    filters = {name: query[name] for name in FILTERS if name in query}
    of_model = "model" in query and call.scope.covers(query["model"])
    return render(
        call,
        "audit.html",
        events=audit.events(db, **filters, limit=PAGE_SIZE, offset=query["offset"], scope=call.scope),
        in_force=aliases.in_force(db, query["model"], query["until"]) if of_model and "until" in query else None,
        verdict=verify(call, query) if query["verify"] else None,
        filters=filters,
        actions=audit.ACTIONS,
        head=query.get("head", ""),
        offset=query["offset"],
    )
