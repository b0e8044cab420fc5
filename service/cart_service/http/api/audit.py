"""The audit log and its verification."""

from typing import Any

from marshmallow import Schema, validate

from cart_service.http.api.resource import Query, Resource, listed
from cart_service.http.api.schemas import Paging
from cart_service.http.api.shapes import page_of
from cart_service.http.api.validation import Moment, Text, about
from cart_service.http.call import Call
from cart_service.registry import audit, verification
from cart_service.registry.records import Event, Verification

routes = Resource("audit", "An append-only, hash-chained record of every change.")


class EventFilter(Paging):
    model = Text()
    actor = Text()
    action = Text(validate=validate.OneOf(audit.ACTIONS))
    since = Moment(**about("Only events at or after this time."))
    until = Moment(**about("Only events at or before this time."))


class KeptHead(Schema):
    head = Text(**about("A head hash kept from earlier, which the chain must still pass through."))


@routes.operation("GET", "/audit", role="read", query=EventFilter, answers={200: page_of(Event, "events")})
def list_events(call: Call, query: Query) -> dict[str, Any]:
    """List events, newest first."""
    return listed(audit.events(call.runtime.db, **query), "events")


@routes.operation("GET", "/audit/verify", role="read", query=KeptHead, answers={200: Verification})
def verify(call: Call, query: Query) -> Verification:
    """Check the chain, and every model, version, artifact, step row, alias, job, dataset and key against it."""
    with call.runtime.analysis():
        return verification.verify(call.runtime.db, query.get("head"))
