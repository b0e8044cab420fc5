"""The audit log: its events, where aliases pointed at a time, and the check of the whole registry."""

from flask import Response
from marshmallow import fields

from cart_service.contract.settings import part_for
from cart_service.governance.access import check_model
from cart_service.http.api.audit_routes import EventFilter, KeptHead, verify
from cart_service.http.api.resource import Query
from cart_service.http.api.validation import Moment, Text
from cart_service.http.call import Call
from cart_service.http.pages.page import PAGE_SIZE, page, render, showing_refusals
from cart_service.registry import audit, models, moves

FILTERS = ("model", "actor", "action", "since", "until")
MOST_MODELS_OFFERED = 1000


class AuditQuery(EventFilter, KeptHead):
    verify = fields.Boolean(load_default=False)
    served_by = Text()  # a model, whose aliases are looked up as they were `at` a time
    at = Moment()


@page("GET", "/audit", "read", AuditQuery, scope="filtered")
def show_audit(call: Call, query: Query) -> Response:
    db, scope, in_force = call.runtime.db, call.scope, None
    filters = part_for(FILTERS, query)
    if {"served_by", "at"} <= query.keys():
        with showing_refusals(call):
            check_model(call.caller, query["served_by"])
            found = moves.last_of_each(db, models.get(db, query["served_by"]).name, query["at"])
            in_force = [move for move in found if move.target]
    return render(
        call,
        "audit.html",
        events=audit.events(db, **filters, limit=PAGE_SIZE, offset=query["offset"], scope=scope),
        newest=next(iter(audit.events(db, limit=1, scope=scope).items), None),
        in_force=in_force,
        verdict=verify(call, query) if query["verify"] else None,
        asked=query,
        filters=filters,
        actions=audit.ACTIONS,
        models=models.listing(db, MOST_MODELS_OFFERED, scope=scope, archived=True).items,
    )
